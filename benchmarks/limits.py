"""An input just under each stated limit, through `aplens eval` in a process held to 4 GB. Linux only."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

from aplens import limits
from aplens.geometry.rle import encode_runs
from benchmarks.table import seconds, show

MEMORY = 4 * 2**30
SHARE = 0.99


def coco(objects, images=1, size=1000, classes=1):
    return json.dumps(
        {
            "images": [{"id": k, "width": size, "height": size} for k in range(images)],
            "categories": [{"id": k, "name": f"class {k}"} for k in range(classes)],
            "annotations": objects,
        }
    )


def row(k, images=1, classes=1, **more):
    box = [k * 37 % 900, k * 91 % 900, 40 + k % 7, 40 + k % 11]
    return {"image_id": k % images, "category_id": k % classes, "bbox": box} | more


def write_lines(path, head, lines, tail="", most_bytes=float("inf")):
    with path.open("w") as stream:
        size = stream.write(head)
        for line in lines:
            if (size := size + len(line)) > SHARE * most_bytes:
                break
            stream.write(line)
        stream.write(tail)


def write_results(path, rows, most_bytes=float("inf")):
    rows = iter(rows)
    last = json.dumps(next(rows))
    lines = (json.dumps(row, separators=(",", ":")) + "," for row in rows)
    write_lines(path, "[", lines, last + "]", most_bytes)


def scored(count, images, classes=1, **more):
    return (row(k, images, classes, score=k * 7919 % 100_003 / 100_003, **more) for k in range(int(count)))


def rows(folder):
    (folder / "gt.json").write_text(coco([row(k, 100_000, 80) for k in range(700_000)], 100_000, classes=80))
    padding = "x" * (limits.FILE_BYTES // limits.ROWS - 100)
    write_results(
        folder / "results.json", scored(SHARE * limits.ROWS, 100_000, 80, note=padding), limits.FILE_BYTES
    )


def dataset_bytes(folder):
    head = coco([], 200_000, classes=80).removesuffix("]}")
    lines = (
        json.dumps(row(k, 200_000, 80, id=k + 1, area=1600, iscrowd=0)) + "," for k in range(limits.ROWS)
    )
    write_lines(folder / "gt.json", head, lines, json.dumps(row(0)) + "]}", limits.JSON_BYTES)
    write_results(folder / "results.json", scored(500_000, 200_000, 80))


def table_bytes(folder):
    def lines():
        return (
            "{},{},{},{},{},{},{score}\n".format(r["image_id"], r["category_id"], *r["bbox"], **r)
            for r in scored(limits.ROWS, 50_000, 80)
        )

    (folder / "gt.json").write_text(coco([row(k, 50_000, 80) for k in range(300_000)], 50_000, classes=80))
    write_lines(folder / "results.csv", "image,class,x,y,w,h,score\n", lines(), most_bytes=limits.TEXT_BYTES)


def xml_bytes(folder):
    boxes = "".join(f'<box label="a" xtl="{k * 20}" ytl="1" xbr="{k * 20 + 9}" ybr="9"/>' for k in range(40))
    lines = (f'<image name="{k}.jpg">{boxes}</image>' for k in range(10**6))
    write_lines(folder / "gt.xml", "<annotations>", lines, "</annotations>", limits.TEXT_BYTES)
    (folder / "results.csv").write_text("image,class,x,y,w,h,score\n0.jpg,a,0,1,9,8,0.9")


def zipped_files(folder):
    for name, end in (("gt", ""), ("results", " 0.9")):
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            for k in range(int(SHARE * limits.FILES)):
                archive.writestr(f"{k}.txt", f"0 0.5 0.5 0.2 0.{k % 9 + 1}{end}")


def pairs(folder):
    side = int((SHARE * limits.OVERLAPS) ** 0.5)
    boxes = (np.random.default_rng(0).random((2, side, 4)) * 5 + [0, 0, 100, 100]).tolist()
    (folder / "gt.json").write_text(coco([row(0, bbox=box) for box in boxes[0]]))
    write_results(
        folder / "results.json", [r | {"bbox": box} for r, box in zip(scored(side, 1), boxes[1], strict=True)]
    )


def mask_characters(folder):
    mask = {"size": [1000, 1000], "counts": encode_runs([10] * 1999 + [10**6 - 19_990], (1000, 1000))}
    count = int(SHARE * limits.MASK_CHARACTERS / len(json.dumps(mask)))
    images = count // 20
    (folder / "gt.json").write_text(coco([row(k, images, segmentation=mask) for k in range(images)], images))
    write_results(folder / "results.json", scored(count, images, segmentation=mask))
    return ["--masks"]


def outline(folder):
    zigzag = [
        value
        for k in range(int(SHARE * limits.OUTLINE_PIXELS / 40_000))
        for value in (k % 2 * 39_999, k * 300)
    ]
    own = [row(0, segmentation=[zigzag, [0, 0, 9, 0, 9, 9]], score=1)]
    (folder / "gt.json").write_text(coco([own[0] | {"score": None}], size=46_000))
    write_results(folder / "results.json", own)
    return ["--masks"]


def row_order(folder):
    runs = f"1 {int(SHARE * limits.ROW_ORDER_PIXELS)}"
    (folder / "gt.csv").write_text(f"id,annotation,width,height\na,{runs},46000,46000")
    (folder / "results.csv").write_text(f"id,predicted,score\na,{runs},1")


def classes(folder):
    count = limits.CLASSES
    (folder / "gt.json").write_text(
        coco([row(k, 5000, count) for k in range(2 * count)], 5000, classes=count)
    )
    write_results(folder / "results.json", scored(500_000, 5000, count))


def ranked_objects(folder):
    (folder / "gt.csv").write_text("TP FP " * 1000)
    return ["--objects", str(limits.RANKED_ROWS)]


CASES = {
    "Rows, in a list of the largest size": rows,
    "A COCO dataset": dataset_bytes,
    "A CSV": table_bytes,
    "An XML file": xml_bytes,
    "Files, in two zips": zipped_files,
    "Overlapping pairs": pairs,
    "Compressed masks": mask_characters,
    "A polygon's outline": outline,
    "A mask written row by row": row_order,
    "Classes": classes,
    "Objects of a ranked list": ranked_objects,
}


def run(make):
    with tempfile.TemporaryDirectory() as folder:
        options = make(Path(folder)) or []
        line = [
            sys.executable,
            "-m",
            "aplens_dashboard",
            "eval",
            *sorted(Path(folder).iterdir()),
            "--json",
            *options,
        ]
        began = time.perf_counter()
        process = subprocess.Popen(
            line,
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)),
        )
        _, status, usage = os.wait4(process.pid, 0)
    outcome = "a number" if status == 0 else f"failed with status {os.waitstatus_to_exitcode(status)}"
    return [outcome, seconds(time.perf_counter() - began), f"{usage.ru_maxrss / 1024:,.0f} MB"]


def at_the_limits():
    show(
        "At each limit, in 4 GB",
        ["Input", "Result", "Time", "Peak memory"],
        ([name, *run(make)] for name, make in CASES.items()),
    )

"""The library: against its peers, and feature by feature."""

import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np

import aplens
from aplens_dashboard.exports.report import Choices, report
from benchmarks import synthetic
from benchmarks.table import at_least, at_most, seconds, show, show_targets, timed, times

PEERS = ("ultrafast-pycocotools", "hotcoco")
WITH_PYCOCOTOOLS = ("standard", "masks")
TASK_PEERS = {"keypoints": (*PEERS, "pycocotools"), "oriented": ("hotcoco",), "lvis": PEERS}


def measure(tool, shape):
    runs = 1 if tool == "pycocotools" else 4 if shape in ("tenfold", "lvis") else 10
    line = [
        sys.executable,
        "-m",
        "benchmarks.peers",
        tool,
        *map(str, synthetic.coco_pair(shape)),
        synthetic.INPUTS[shape].task,
        str(runs),
    ]
    return json.loads(subprocess.check_output(line, text=True).splitlines()[-1])


def side_by_side(title, figures, peers_by_shape):
    """Shows the times, and stops if a peer's numbers differ from ours."""
    results, rows = {}, []
    for shape, tools in peers_by_shape.items():
        for tool in ("aplens", *tools):
            got = results[shape, tool] = measure(tool, shape)
            ours, theirs = (np.nan_to_num(r["figures"], nan=-1) for r in (results[shape, "aplens"], got))
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12, err_msg=f"{tool} on {shape}")
            taken = [seconds(got[key]) if key in got else "" for key in ("load", "map", "summary", "total")]
            rows.append([shape if tool == "aplens" else "", tool, *taken, f"{got['memory']:,.0f} MB"])
    show(
        title,
        ["Input", "Tool", "Load", "mAP alone", figures, "Files to numbers", "Peak memory"],
        rows,
    )
    return results


def tasks():
    results, targets = side_by_side("Keypoints, oriented boxes and LVIS", "All figures", TASK_PEERS), []
    for shape, tools in TASK_PEERS.items():
        taken = {tool: results[shape, tool]["summary"] for tool in ("aplens", *tools)}
        fastest = min(tools, key=taken.get)
        targets.append(
            at_least(f"All figures, {shape}, faster than {fastest}", taken[fastest] / taken["aplens"], 2)
        )
    show_targets("The tasks against their target", targets)


def peers():
    tools = {shape: (*PEERS, *["pycocotools"] * (shape in WITH_PYCOCOTOOLS)) for shape in synthetic.SHAPES}
    results = side_by_side("Side by side", "Twelve figures", tools)
    ours, large, masks = (results[shape, "aplens"] for shape in ("standard", "tenfold", "masks"))
    fastest = {key: min(results["standard", tool][key] for tool in PEERS) for key in ("summary", "total")}
    targets = [
        at_least(
            "mAP and per-class AP, faster than the fastest peer's evaluation",
            fastest["summary"] / ours["map"],
            3,
        ),
        at_least("All twelve figures, faster than the fastest peer", fastest["summary"] / ours["summary"], 3),
        at_most(
            "Files to numbers, as a multiple of the fastest peer's time",
            ours["total"] / fastest["total"],
            1.5,
            times,
        ),
        at_most("Peak memory", ours["memory"], 600, "{:.0f} MB".format),
        at_most("Time for ten times the data", large["total"] / ours["total"], 12, times),
        at_most("Memory for ten times the data", large["memory"] / ours["memory"], 12, times),
        at_least(
            "Masks, faster than pycocotools", results["masks", "pycocotools"]["total"] / masks["total"], 12
        ),
        [
            "Masks, faster than ultrafast-pycocotools",
            times(results["masks", PEERS[0]]["total"] / masks["total"]),
            "",
            "",
        ],
        at_most("Mask memory for 100 times the pixels", mask_memory(10) / mask_memory(1), 12, times),
    ]
    show_targets("Against the targets", targets)


def mask_memory(scale):
    """Run lengths grow with a mask's width. Decoded masks would grow with its square."""
    truth = json.loads(synthetic.coco_pair("masks")[0].read_text())
    for image in truth["images"]:
        image.update(width=scale * image["width"], height=scale * image["height"])
    rows = [
        a | {"segmentation": [[scale * v for v in a["segmentation"][0]]], "score": 1}
        for a in truth["annotations"]
    ]
    paths = [synthetic.FOLDER / f"scaled-{name}.json" for name in ("gt", "results")]
    for path, content in zip(paths, (truth | {"annotations": rows}, rows), strict=True):
        path.write_text(json.dumps(content))
    tracemalloc.start()
    aplens.evaluate(aplens.load(*paths, masks=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def loader(shape, seed=0):
    return partial(aplens.load, *synthetic.coco_pair(shape, seed), **synthetic.switches(shape))


def write_report(data):
    return report("Simulated", {"run": data}, Choices.of_presets(data, "coco", "ultralytics-8.4.36", None))


def two_pipelines():
    """Another model with a score cut, on a ground truth without its crowd flags and its smallest objects."""
    other = aplens.ScoreCut(0.01)(loader("standard", 1)())
    objects = other.objects.take(other.objects.area > 16**2)
    objects = objects.with_columns(crowd=np.zeros(len(objects)), stated_area=objects.geometry.area)
    return loader("standard")(), replace(other, objects=objects)


def explain_two(runs):
    bridge = aplens.explain(runs[0], "ultralytics-8.4.36", "voc2007", other=runs[1], samples=0)
    assert {step.source for step in bridge.steps} == {"ground truth", "export", "detections", "evaluator"}
    return bridge.headline, bridge.largest.evidence


FEATURES = {
    "all presets": (lambda data: [aplens.evaluate(data, name).map for name in aplens.PROTOCOLS], 3),
    "explain": (lambda data: aplens.explain(data, "ultralytics-8.4.36", "voc2007").largest.evidence, 1.5),
    "check": (aplens.check, 2),
    "report": (write_report, 5),
    "identify": (lambda data: aplens.identify(data, "48.5"), None),
    "error types": (lambda data: aplens.error_types(data).overall, None),
    "sweep": (aplens.sweep, None),
}


def features():
    for job, _ in FEATURES.values():
        job(loader("tiny")())
    explain_two(two_pipelines())
    taken = {
        shape: {
            name: timed(job, loader(shape), 1 if shape == "tenfold" else 3)
            for name, (job, _) in FEATURES.items()
        }
        for shape in synthetic.SHAPES
    }
    show(
        "Features, each on freshly loaded data",
        ["Input", *FEATURES],
        ([shape, *map(seconds, row.values())] for shape, row in taken.items()),
    )

    folders, both = synthetic.label_folders(), lambda: (loader("standard")(), loader("standard", 1)())
    targets = [
        at_most(name.capitalize(), taken["standard"][name], limit)
        for name, (_, limit) in FEATURES.items()
        if limit
    ]
    targets += [
        at_most(
            "Report size", len(write_report(loader("standard")()).encode()) / 1e6, 10, "{:.1f} MB".format
        ),
        at_most(
            "Two pipelines, as a multiple of one dataset's explain",
            timed(explain_two, two_pipelines) / taken["standard"]["explain"],
            3,
            times,
        ),
        at_most(
            "1,000 bootstrap samples of two runs", timed(lambda runs: aplens.compare(*runs), both, 1), 10
        ),
        at_most(
            "Load 5,000 YOLO labels and 5,000 YOLO results",
            timed(lambda _: aplens.load(folders["labels"], folders["predictions"])),
            1.5,
        ),
        at_most(
            "Load 5,000 VOC files and 5,000 YOLO results",
            timed(lambda _: aplens.load(folders["Annotations"], folders["predictions"])),
            1.5,
        ),
    ]
    show_targets("Features at 500,000 detections", targets)

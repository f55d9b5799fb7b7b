"""Seeded trees of known content, with awkward names, in the layouts that tools write."""

import io
import json
import random
from dataclasses import dataclass
from posixpath import commonpath

from PIL import Image

FOLDERS = ["", "", "festival", "cam 1", "cam2", "cam2/night", "train_station", "latest", "01", "a", "été"]
STEMS = [
    "a",
    "b",
    "A b",
    "1",
    "01",
    "001",
    "1617.000",
    "1617",
    "det_cam1_7",
    "x_JPG.rf.3f",
    "license",
    "val",
    "猫",
]
CLASSES = ["cat", "1", "score", "no", "traffic light"]


@dataclass(frozen=True, eq=False)
class Picture:
    path: str  # without the suffix
    suffix: str
    size: tuple
    objects: list  # class index and box
    detections: list  # class index, box and score

    @property
    def stem(self):
        return self.path.rpartition("/")[2]

    def yolo(self, rows):
        width, height = self.size
        return "".join(
            " ".join(
                map(str, [label, (x + w / 2) / width, (y + h / 2) / height, w / width, h / height, *score])
            )
            + "\n"
            for label, (x, y, w, h), *score in rows
        )

    def encoded(self):
        Image.new("1", self.size).save(stream := io.BytesIO(), "PNG")
        return stream.getvalue()


def random_pictures(rng, may_repeat):
    folders = rng.sample(FOLDERS, rng.randint(1, 3))
    stems = (
        rng.choices(STEMS, k=9) if may_repeat else rng.sample([s for s in STEMS if s not in ("01", "001")], 7)
    )
    paths = dict.fromkeys(f"{rng.choice(folders)}/{stem}".lstrip("/") for stem in stems)

    def box():
        return [rng.randrange(60), rng.randrange(60), rng.randrange(20, 40), rng.randrange(20, 40)]

    def picture(path, count):
        objects = [(rng.randrange(len(CLASSES)), box()) for _ in range(count)]
        found = [each for k, each in enumerate(objects) if k < count - 1 or rng.random() < 0.7]
        wrong = [(rng.randrange(len(CLASSES)), [100, 100, 9, 9])] if rng.random() < 0.5 else []
        size = rng.randrange(120, 400), rng.randrange(120, 400)
        detections = [(*each, round(rng.random(), 6)) for each in found + wrong]
        return Picture(path, rng.choice([".jpg", ".JPG", ".png", ".heif"]), size, objects, detections)

    return [picture(path, 4 if k < 2 else rng.randrange(4)) for k, path in enumerate(paths)]


def as_coco(pictures, file_name=lambda picture: picture.path + picture.suffix):
    truth = {
        "images": [
            {"id": 500 + k, "file_name": file_name(p), "width": p.size[0], "height": p.size[1]}
            for k, p in enumerate(pictures)
        ],
        "categories": [{"id": k + 1, "name": name} for k, name in enumerate(CLASSES)],
        "annotations": [
            {"image_id": 500 + k, "category_id": label + 1, "bbox": box}
            for k, p in enumerate(pictures)
            for label, box in p.objects
        ],
    }
    results = [
        {"image_id": 500 + k, "category_id": label + 1, "bbox": box, "score": score}
        for k, p in enumerate(pictures)
        for label, box, score in p.detections
    ]
    return truth, results


# Ground truths. Each returns its files, and the path to give.


def yolo_files(pictures, images, labels):
    """A background image has no label, or an empty one where its stem alone would not tell it apart."""
    stems = [p.stem.lstrip("0") for p in pictures]
    files = {f"{images}/{p.path}{p.suffix}": p.encoded() for p in pictures}
    return files | {
        f"{labels}/{p.path}.txt": p.yolo(p.objects)
        for p in pictures
        if p.objects or stems.count(p.stem.lstrip("0")) > 1
    }


def decoys(rng, pictures):
    """Another split, with the same names and other objects."""
    return [Picture(p.path, p.suffix, (64, 64), [(0, [1, 1, 9, 9])], []) for p in rng.sample(pictures, 2)]


def ultralytics(rng, pictures, root):
    files = yolo_files(pictures, "ds/images/val", "ds/labels/val")
    files |= yolo_files(decoys(rng, pictures), "ds/images/train", "ds/labels/train")
    files["ds/labels/val/classes.txt"] = "\n".join(reversed(CLASSES))
    start = rng.choice(["./", "/content/ds/", "C:\\data\\ds\\"])
    files["ds/val.txt"] = "".join(f"{start}images/val/{p.path}{p.suffix}\n" for p in pictures)
    val = rng.choice(["images/val", "val.txt", "[images/val]", "/content/ds/images/val", "./images/val/"])
    path = rng.choice(
        ["", "path: .\n", f"path: {root}/ds\n", "path: /home/somebody/ds\n", "path: ../datasets/ds\n"]
    )
    files["ds/data.yaml"] = f"{path}train: images/train\nval: {val}\nnames: {json.dumps(CLASSES)}\n"
    return files, rng.choice(["ds/data.yaml", "ds", *(["ds/labels/val"] if "/content" not in val else [])])


def two_folders(rng, pictures, root):
    half = len(pictures) // 2
    files = yolo_files(pictures[:half], "ds/images/day", "ds/labels/day")
    files |= yolo_files(pictures[half:], "ds/images/dusk", "ds/labels/dusk")
    files |= yolo_files(decoys(rng, pictures), "ds/images/noon", "ds/labels/noon")
    names = "".join(f"  {k}: {name}\n" for k, name in enumerate(CLASSES))
    for k, picture in enumerate(pictures):
        object.__setattr__(picture, "path", f"{'day' if k < half else 'dusk'}/{picture.path}")
    return files | {"ds/v2.yml": f"val:\n- images/day\n- images/dusk\nnames:\n{names}"}, "ds/v2.yml"


def roboflow(rng, pictures, root):
    files = yolo_files(pictures, "ds/valid/images", "ds/valid/labels")
    files |= yolo_files(decoys(rng, pictures), "ds/train/images", "ds/train/labels")
    files["ds/README.roboflow.txt"] = "Exported on May 3, 2026 at 4 05 PM\n* Resize to 640 640"
    files["ds/data.yaml"] = f"train: ../train/images\nval: ../valid/images\nnc: 5\nnames: {CLASSES}\n"
    return files, rng.choice(["ds/data.yaml", "ds", "ds/valid", "ds/valid/labels"])


def bare_yolo(rng, pictures, root):
    return yolo_files(pictures, "ds/images", "ds/labels") | {
        "ds/classes.txt": "\n".join(CLASSES)
    }, rng.choice(["ds", "ds/labels"])


def voc(rng, pictures, root):
    def xml(p):
        objects = "".join(
            f"<object><name>{CLASSES[label]}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
            f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for label, (x, y, w, h) in p.objects
        )
        size = "<size><width>{}</width><height>{}</height></size>".format(*p.size)
        return f"<annotation><filename>old.jpg</filename>{size}{objects}</annotation>"

    files = {f"ds/Annotations/{p.path}.xml": xml(p) for p in pictures}
    return files | {"ds/classes.txt": "\n".join(CLASSES)}, rng.choice(["ds", "ds/Annotations"])


def coco(rng, pictures, root):
    start = rng.choice(["", "images/", "val2017/"])
    truth = as_coco(pictures, lambda p: start + p.path + p.suffix)[0]
    return {"ds/annotations/gt.json": json.dumps(truth)}, rng.choice(["ds", "ds/annotations/gt.json"])


# Results


def mirrored_text(rng, pictures):
    return {f"run/{p.path}.txt": p.yolo(p.detections) for p in pictures if p.detections}, "run"


def validation_text(rng, pictures):
    """Ultralytics flattens each path below the pictures' common folder, and appends to a name met twice."""
    common = commonpath([p.path.rpartition("/")[0] for p in pictures])
    files = {
        "run/detect/val/args.yaml": "task: detect\nval: true",
        "run/detect/val/results.csv": "epoch,loss\n1,2",
    }
    for p in pictures:
        name = f"run/detect/val/labels/{p.path.removeprefix(common).lstrip('/').replace('/', '_')}.txt"
        if p.detections:
            files[name] = files.get(name, "") + p.yolo(p.detections)
    return files, rng.choice(["run", "run/detect/val", "run/detect/val/labels"])


def predictions_json(rng, pictures):
    is_recent = rng.random() < 0.5
    rows = [
        {
            "image_id": int(p.stem) if p.stem.isnumeric() else p.stem,
            "category_id": label + is_recent,
            "bbox": box,
            "score": score,
        }
        | ({"file_name": p.stem + p.suffix} if is_recent else {})
        for p in pictures
        for label, box, score in p.detections
    ]
    return {"run/predictions.json": json.dumps(rows)}, rng.choice(["run", "run/predictions.json"])


def table(rng, pictures):
    start = rng.choice(["", "/data/pictures/", "D:\\pictures\\"])
    rows = "".join(
        f"{start}{p.path}{p.suffix},{CLASSES[label]},{score},{x},{y},{x + w},{y + h}\n"
        for p in pictures
        for label, (x, y, w, h), score in p.detections
    )
    return {"run/found.csv": "filename,class,score,xmin,ymin,xmax,ymax\n" + rows}, "run/found.csv"


TRUTHS = [ultralytics, two_folders, roboflow, bare_yolo, voc, coco]
RESULTS = [mirrored_text, validation_text, predictions_json, table]


def random_tree(seed, root, may_repeat):
    """The pictures, all files, and the two paths to give."""
    rng = random.Random(seed)
    pictures = random_pictures(rng, may_repeat)
    files, truth = TRUTHS[seed % len(TRUTHS)](rng, pictures, root)
    run, results = RESULTS[seed // len(TRUTHS) % len(RESULTS)](rng, pictures)
    strays = {"ds/.DS_Store": "x", "ds/notes.md": "x", "run/plot.pdf": "x"}
    return pictures, files | run | strays, truth, results

"""Hand-written files, loaded from memory, and what became of them."""

import json

import aplens
from aplens._util.files import MemoryPath, child

HEADER = "filename,class,score,xmin,ymin,xmax,ymax\n"
# A dog on a.jpg, as ground truth and as results.
DOG = {"image_id": 1, "category_id": 1, "bbox": [20, 10, 40, 30]}
MASK = {"segmentation": [[20, 10, 60, 10, 60, 40, 20, 40]]}
SIZE = {"width": 200, "height": 100}
TRUTH = {
    "gt.json": {
        "images": [{"id": 1, "file_name": "a.jpg"} | SIZE, {"id": 2, "file_name": "b.jpg"} | SIZE],
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "cat"}],
        "annotations": [DOG | MASK],
    }
}
RESULTS = {"found.csv": HEADER + "a.jpg,dog,0.9,20,10,60,40\n"}
MASK_RESULTS = {"found.json": [{"image_id": "a", "category_id": "dog", "score": 0.9} | MASK]}


def folder_of(files):
    texts = {name: own if isinstance(own, str) else json.dumps(own) for name, own in files.items()}
    return MemoryPath.tree({name: text.encode() for name, text in texts.items()})


def load(truth=TRUTH, results=RESULTS, **options):
    """Each side is {path: text or JSON}, and is given as the first name of its first path."""
    root = folder_of(truth | results)
    return aplens.load(*(child(root, next(iter(side)).split("/")[0]) for side in (truth, results)), **options)


def rows(data, instances):
    """Each row's image, class and corners."""
    return [
        (data.images.names[image], data.classes.names[label], [round(v, 4) for v in (x, y, x + w, y + h)])
        for image, label, (x, y, w, h) in zip(
            instances.image, instances.label, instances.geometry.box.tolist(), strict=True
        )
    ]


def objects(data):
    return rows(data, data.objects)


def detections(data):
    return rows(data, data.detections)


def fields(table):
    """Those of the images or objects, with None for NaN."""
    assert all(column.dtype in (float, bool, object) for column in table.attributes.values())
    return {name: [v if v == v else None for v in own.tolist()] for name, own in table.attributes.items()}


def left_out(data):
    return {(entry.noun, entry.count, entry.severity) for entry in data.origin.account.left_out}


def map50(data):
    return round(aplens.evaluate(data, "coco", 0.5).map, 6)

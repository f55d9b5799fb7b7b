"""A COCO-style pair, written in each of the other formats. Each writer returns {relative path: text}."""

import json

from tests.simulate import HEIGHT, WIDTH


class Pair:
    def __init__(self, truth, results):
        self.truth, self.results = truth, results
        self.files = {image["id"]: image["file_name"] for image in truth["images"]}
        self.names = {category["id"]: category["name"] for category in truth["categories"]}
        self.index = {key: k for k, key in enumerate(self.names)}

    def stem(self, image):
        return self.files[image].removesuffix(".jpg")

    def per_image(self, folder, rows, line, every_image=False):
        lines = {image: [line(row) for row in rows if row["image_id"] == image] for image in self.files}
        return {
            f"{folder}/{self.stem(k)}.txt": "".join(own) for k, own in lines.items() if own or every_image
        }

    def side_files(self):
        sizes = "".join(f"{name},{WIDTH},{HEIGHT}\n" for name in self.files.values())
        return {
            "data.yaml": f"names: {list(self.names.values())}\n",
            "sizes.csv": "file_name,width,height\n" + sizes,
        }


def corners(row, separator=" "):
    x, y, w, h = row["bbox"]
    return separator.join(f"{value:.1f}" for value in (x, y, x + w, y + h))


def centre(row):
    x, y, w, h = row["bbox"]
    return f"{(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}"


def coco_truth(pair):
    return {"gt.json": json.dumps(pair.truth, indent=1, ensure_ascii=False)}


def yolo_truth(pair):
    return pair.per_image(
        "labels", pair.truth["annotations"], lambda a: f"{pair.index[a['category_id']]} {centre(a)}\n"
    )


def text_truth(pair):
    return pair.per_image(
        "truth", pair.truth["annotations"], lambda a: f"{pair.names[a['category_id']]} {corners(a)}\n", True
    )


def voc_truth(pair):
    def element(a):
        box = "".join(
            f"<{t}>{v}</{t}>"
            for t, v in zip(("xmin", "ymin", "xmax", "ymax"), corners(a).split(), strict=True)
        )
        part = "<part><name>hand</name><bndbox><xmin>1</xmin><ymin>1</ymin></bndbox></part>"
        return f"<object>{part}<name>{pair.names[a['category_id']]}</name><bndbox>{box}</bndbox></object>\n"

    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>\n"
    files = pair.per_image("Annotations", pair.truth["annotations"], element, True)
    return {
        name.replace(".txt", ".xml"): f"<annotation>\n{size}{text}</annotation>\n"
        for name, text in files.items()
    }


def cvat_truth(pair):
    def boxes(image):
        for a in pair.truth["annotations"]:
            if a["image_id"] == image:
                edges = " ".join(
                    f'{t}="{v}"'
                    for t, v in zip(("xtl", "ytl", "xbr", "ybr"), corners(a).split(), strict=True)
                )
                yield f'<box label="{pair.names[a["category_id"]]}" {edges}/>\n'

    images = (
        f'<image id="0" name="{name}" width="{WIDTH}" height="{HEIGHT}">\n{"".join(boxes(k))}</image>\n'
        for k, name in pair.files.items()
    )
    return {"annotations.xml": f"<annotations>\n{''.join(images)}</annotations>\n"}


def csv_truth(pair):
    rows = (
        f"{pair.files[a['image_id']]},{WIDTH},{HEIGHT},{pair.names[a['category_id']]},{corners(a, ',')}\n"
        for a in pair.truth["annotations"]
    )
    return {"labels.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(rows)}


def open_images_truth(pair):
    def line(a):
        x, y, w, h = a["bbox"]
        edges = f"{x / WIDTH},{(x + w) / WIDTH},{y / HEIGHT},{(y + h) / HEIGHT}"
        return f"{pair.stem(a['image_id'])},{pair.names[a['category_id']]},1,{edges},0\n"

    return {
        "boxes.csv": "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n"
        + "".join(map(line, pair.truth["annotations"]))
    }


def ultralytics_results(pair, first_class=1):
    rows = [
        r
        | {
            "image_id": int(pair.stem(r["image_id"])),
            "category_id": pair.index[r["category_id"]] + first_class,
        }
        for r in pair.results
    ]
    return {"predictions.json": json.dumps(rows, indent=1)}


def dataset_results(pair):
    """Its ids are its own, so only the names can join it."""
    images = [image | {"id": 5000 - image["id"]} for image in pair.truth["images"]]
    categories = [category | {"id": 50 - category["id"]} for category in pair.truth["categories"]]
    rows = [
        r | {"image_id": 5000 - r["image_id"], "category_id": 50 - r["category_id"]} for r in pair.results
    ]
    return {
        "found.json": json.dumps(
            {"images": images, "categories": categories, "annotations": rows}, ensure_ascii=False
        )
    }


def yolo_results(pair):
    return pair.per_image(
        "found", pair.results, lambda r: f"{pair.index[r['category_id']]} {centre(r)} {r['score']}\n"
    )


def padilla_results(pair):
    return pair.per_image(
        "found", pair.results, lambda r: f"{pair.index[r['category_id']]} {r['score']} {centre(r)}\n"
    )


def text_results(pair):
    return pair.per_image(
        "found", pair.results, lambda r: f"{pair.names[r['category_id']]} {r['score']} {corners(r)}\n"
    )


def xywh_results(pair):
    return pair.per_image(
        "found",
        pair.results,
        lambda r: f"{pair.names[r['category_id']]} {r['score']} {' '.join(map(str, r['bbox']))}\n",
    )


def devkit_results(pair):
    return {
        f"found/comp4_det_test_{name}.txt": "".join(
            f"{pair.stem(r['image_id'])} {r['score']} {corners(r)}\n"
            for r in pair.results
            if r["category_id"] == key
        )
        for key, name in pair.names.items()
    }


def csv_results(pair):
    rows = (
        f"{pair.files[r['image_id']]},{pair.names[r['category_id']]},{r['score']},{corners(r, ',')}\n"
        for r in pair.results
    )
    return {"found.csv": "filename,class,score,xmin,ymin,xmax,ymax\n" + "".join(rows)}


TRUTHS = [coco_truth, yolo_truth, text_truth, voc_truth, cvat_truth, csv_truth, open_images_truth]
RESULTS = [
    ultralytics_results,
    dataset_results,
    yolo_results,
    padilla_results,
    text_results,
    xywh_results,
    devkit_results,
    csv_results,
]


def write(folder, files):
    """Returns the file or folder that the first of them is, or is in."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files)).split("/")[0]

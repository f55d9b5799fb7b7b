"""More writers, as in `writers.py`: what annotation tools, detectors and competitions save."""

import json
from functools import partial

from tests.simulate import HEIGHT, WIDTH
from tests.writers import corners

as_json = partial(json.dumps, ensure_ascii=False)


def by_image(pair, rows):
    """Each image's file name, and its rows with their class's name and index."""
    rows = [r | {"name": pair.names[r["category_id"]], "index": pair.index[r["category_id"]]} for r in rows]
    return {name: [row for row in rows if row["image_id"] == key] for key, name in pair.files.items()}


def objects(pair):
    return by_image(pair, pair.truth["annotations"])


def detections(pair):
    return by_image(pair, pair.results)


def file_for_each(pattern, images, text):
    return {pattern.format(name.removesuffix(".jpg")): text(name, rows) for name, rows in images.items()}


def labelme_truth(pair):
    def shape(row):
        x, y, w, h = row["bbox"]
        return {"label": row["name"], "points": [[x + w, y], [x, y + h]], "shape_type": "rectangle"}

    def text(name, rows):
        picture = {"imagePath": name, "imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH}
        return as_json({"version": "5.4.1", "shapes": list(map(shape, rows))} | picture, indent=2)

    return file_for_each("drawn/{}.json", objects(pair), text)


def label_studio_value(row):
    percent = (100 * value / length for value, length in zip(row["bbox"], (WIDTH, HEIGHT) * 2, strict=True))
    return dict(zip(("x", "y", "width", "height"), percent, strict=True)) | {"rectanglelabels": [row["name"]]}


def label_studio_tasks(images, key):
    def result(row):
        size = {"original_width": WIDTH, "original_height": HEIGHT}
        return size | {"value": label_studio_value(row), "from_name": "label", "score": row.get("score")}

    tasks = [
        {key: [{"result": list(map(result, rows))}], "data": {"image": f"/data/upload/3/0a1b2c3d-{name}"}}
        for name, rows in images.items()
    ]
    return {f"{key}.json": as_json(tasks, indent=1)}


def label_studio_truth(pair):
    return label_studio_tasks(objects(pair), "annotations")


def label_studio_results(pair):
    return label_studio_tasks(detections(pair), "predictions")


def label_studio_min_truth(pair):
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    tasks = [
        {"image": f"s3://bucket/{name}", "id": k, "annotation_id": k, "lead_time": 2.5}
        | ({"label": [label_studio_value(row) | size for row in rows]} if rows else {})
        for k, (name, rows) in enumerate(objects(pair).items())
    ]
    return {"project-3.json": as_json(tasks, indent=1)}


def createml_image(name, rows):
    def entry(row):
        x, y, w, h = row["bbox"]
        return {
            "label": row["name"],
            "coordinates": {"x": x + w / 2, "y": y + h / 2, "width": w, "height": h},
        }

    return {"image": name, "annotations": list(map(entry, rows))}


def createml_truth(pair):
    return {"createml.json": as_json([createml_image(*image) for image in objects(pair).items()], indent=1)}


def createml_files_truth(pair):
    return file_for_each("drawn/{}.json", objects(pair), lambda *image: as_json([createml_image(*image)]))


def via_truth(pair):
    def region(row):
        box = dict(zip(("x", "y", "width", "height"), row["bbox"], strict=True))
        return {"shape_attributes": {"name": "rect"} | box, "region_attributes": {"animal": row["name"]}}

    images = {
        f"{name}512": {
            "filename": name,
            "size": 512,
            "regions": list(map(region, rows)),
            "file_attributes": {},
        }
        for name, rows in objects(pair).items()
    }
    return {"via_region_data.json": as_json(images, indent=1)}


def kitti_truth(pair):
    def line(row):
        in_3d = "1.65 1.67 3.64 -0.65 1.71 46.70 -1.59"
        return f"{pair.names[row['category_id']]} 0.00 0 -1.58 {corners(row)} {in_3d}\n"

    return pair.per_image("label_2", pair.truth["annotations"], line, every_image=True)


def kitti_results(pair):
    def line(row):
        unknown = "-1 -1 -1 -1000 -1000 -1000 -10"
        return f"{pair.names[row['category_id']]} -1 -1 -10 {corners(row)} {unknown} {row['score']}\n"

    return pair.per_image("found", pair.results, line, every_image=True)


def darknet_results(pair):
    def entry(row):
        x, y, w, h = row["bbox"]
        centre = {"center_x": (x + w / 2) / WIDTH, "center_y": (y + h / 2) / HEIGHT}
        box = centre | {"width": w / WIDTH, "height": h / HEIGHT}
        return {
            "class_id": row["index"],
            "name": row["name"],
            "relative_coordinates": box,
            "confidence": row["score"],
        }

    frames = [
        {"frame_id": k, "filename": f"data/obj/{name}", "objects": list(map(entry, rows))}
        for k, (name, rows) in enumerate(detections(pair).items(), 1)
    ]
    return {"result.json": as_json(frames, indent=1)}


def hugging_face_truth(pair):
    def line(name, rows):
        columns = {"bbox": [row["bbox"] for row in rows], "category": [row["index"] for row in rows]}
        return as_json({"file_name": name, "objects": columns}) + "\n"

    return {"metadata.jsonl": "".join(line(*image) for image in objects(pair).items())}


def ultralytics_json_results(pair):
    def entry(row):
        box = dict(zip(("x1", "y1", "x2", "y2"), map(float, corners(row).split()), strict=True))
        return {"name": row["name"], "class": row["index"], "confidence": row["score"], "box": box}

    return file_for_each(
        "found/{}.json", detections(pair), lambda _, rows: as_json(list(map(entry, rows)), indent=2)
    )


def box_cells_truth(pair):
    rows = (
        f'{name},{WIDTH},{HEIGHT},"{row["bbox"]}",{row["name"]},{row["index"]}\n'
        for name, own in objects(pair).items()
        for row in own
    )
    return {"train.csv": "image_id,width,height,bbox,class_name,class_id\n" + "".join(rows)}


def prediction_string_results(pair):
    def line(name, rows):
        groups = " ".join(f"{row['index']} {row['score']} {corners(row)}" for row in rows)
        return f"{name.removesuffix('.jpg')},{groups or '14 1 0 0 1 1'}\n"

    lines = (line(*image) for image in detections(pair).items())
    return {"submission.csv": "image_id,PredictionString\n" + "".join(lines)}


def image_tables_results(pair):
    def text(_, rows):
        lines = (f"{k},{corners(r, ',')},{r['score']},{r['index']},{r['name']}\n" for k, r in enumerate(rows))
        return ",xmin,ymin,xmax,ymax,confidence,class,name\n" + "".join(lines)

    return file_for_each("found/{}.csv", detections(pair), text)


TRUTHS = [
    labelme_truth,
    label_studio_truth,
    label_studio_min_truth,
    createml_truth,
    createml_files_truth,
    via_truth,
    kitti_truth,
    hugging_face_truth,
    box_cells_truth,
]
RESULTS = [
    label_studio_results,
    kitti_results,
    darknet_results,
    ultralytics_json_results,
    prediction_string_results,
    image_tables_results,
]

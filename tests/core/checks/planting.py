"""Ways to plant a mistake in the rows of the sample scenes, and to see what `check` makes of it."""

import aplens

W, H = 480, 320


def boxes(change, where=lambda row: True):
    return lambda rows: [row | {"bbox": change(*row["bbox"])} if where(row) else row for row in rows]


def classes(change):
    return lambda rows: [row | {"category_id": change(row["category_id"])} for row in rows]


def scaled(across, down, left=0, top=0):
    return boxes(lambda x, y, w, h: [x * across + left, y * down + top, w * across, h * down])


def corners(x, y, w, h):
    return [x, y, x + w, y + h]


CORNERS = boxes(corners)
UNIT = scaled(1 / W, 1 / H)
FLIPPED = boxes(lambda x, y, w, h: [x, H - y - h, w, h])


def first_images(truth, results, count):
    images = truth["images"][:count]
    annotations, results = (
        [r for r in rows if r["image_id"] <= count] for rows in (truth["annotations"], results)
    )
    return truth | {"images": images, "annotations": annotations}, results


def map50(data):
    return aplens.evaluate(data, "coco", 0.5).map


def codes(data, *severities):
    return [finding.code for finding in aplens.check(data) if finding.severity in severities]

"""Label Studio's tasks, from either export, and the one annotation or prediction of each that counts."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data.account import Omissions
from aplens.formats.json_text import decode_json, read_json
from aplens.formats.label_studio_regions import Result, Value

NAME = "Label Studio"


class _Labelling(msgspec.Struct):
    """An annotation or a prediction."""

    result: list[Result] | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None  # the same, before version 1
    ground_truth: bool | None = None
    model_version: str | int | None = None
    created_at: str | float | None = None
    updated_at: str | float | None = None


class Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Labelling] = []
    completions: list[_Labelling] = []  # the same, before version 1
    predictions: list[_Labelling | int] = []


class _ShortTask(msgspec.Struct):
    id: int | str | None = None
    annotation_id: int | str | None = None
    created_at: str | float | None = None
    updated_at: str | float | None = None


class _ShortValue(Value, frozen=True):
    original_width: float | None = None
    original_height: float | None = None


def read_tasks(file: Node) -> list[Task]:
    rows = read_json(file, list[dict[str, msgspec.Raw]], NAME)
    if all("data" in row and "annotation_id" not in row for row in rows):
        return read_json(file, list[Task], NAME)
    # JSON-MIN has a row for each annotation, with the task's data and each control's values as its fields.
    tasks: dict[object, Task] = {}
    for position, (row, short) in enumerate(zip(rows, read_json(file, list[_ShortTask], NAME), strict=True)):
        data, results = {}, []
        for key, raw in row.items():
            text, place = bytes(raw).decode(), f"{file}, row {position + 1}, {key}"
            if text.startswith('"'):
                data[key] = decode_json(text, str, NAME, place)
            elif re.match(r"\[\s*\{", text):
                results += [
                    Result(
                        v, from_name=key, original_width=v.original_width, original_height=v.original_height
                    )
                    for v in decode_json(text, list[_ShortValue], NAME, place)
                ]
        task = tasks.setdefault((position,) if short.id is None else short.id, Task(data))
        if results or short.annotation_id is not None:
            task.annotations.append(
                _Labelling(results, created_at=short.created_at, updated_at=short.updated_at)
            )
    return list(tasks.values())


def _latest(labellings: Sequence[_Labelling]) -> _Labelling:
    return max(reversed(labellings), key=lambda own: str(own.updated_at or own.created_at or ""))


def annotation_of(task: Task, image: str, omissions: Omissions) -> list[Result] | None:
    """None if nobody has labelled the image, which is then not a background image either."""
    every = task.annotations or task.completions
    done = [own for own in every if not (own.was_cancelled or own.skipped)]
    omissions.add("annotation", "cancelled", [image], count=len(every) - len(done))
    omissions.add("prediction", "predictions are not ground truth", [image], count=len(task.predictions))
    if not done:
        omissions.add("image", "its task was skipped or is not annotated yet", [image], "warning")
        return None
    reason = "of several for one image, that marked as ground truth is used, or else the latest"
    omissions.add("annotation", reason, [image], "warning", count=len(done) - 1)
    return _latest([own for own in done if own.ground_truth] or done).result or []


def predictions_of(
    tasks: Sequence[Task], images: Sequence[str], file: Node, omissions: Omissions
) -> list[list[Result] | None]:
    """Those of one model, for each task."""
    whole = [[own for own in task.predictions if not isinstance(own, int)] for task in tasks]
    if not any(whole):
        raise InputError(
            f"{file}: it holds only the ids of its predictions. Export it with the predictions themselves."
        )
    version = _latest([own for predictions in whole for own in predictions]).model_version
    reason = (
        f"only an image's latest is used, and only from the latest model, {version or 'which has no name'}"
    )
    chosen: list[list[Result] | None] = []
    for task, image, predictions in zip(tasks, images, whole, strict=True):
        of_model = [own for own in predictions if own.model_version == version]
        chosen.append((_latest(of_model).result or []) if of_model else None)
        omissions.add(
            "prediction", reason, [image], "warning", count=len(task.predictions) - len(of_model[:1])
        )
        omissions.add("annotation", "the predictions are the results", [image], count=len(task.annotations))
    return chosen

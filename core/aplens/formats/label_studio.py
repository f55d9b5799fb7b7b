"""Label Studio's JSON and JSON-MIN exports: annotations as ground truth, predictions as results."""

import math
import re
from collections.abc import Collection, Sequence
from urllib.parse import unquote

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import is_picture, picture_stem
from aplens.formats.builder import UNNAMED, SideBuilder
from aplens.formats.drawings import omit_without_area, one_label
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.json_text import A_LIST
from aplens.formats.label_studio_regions import Result, drawing_of, labels_of, regions
from aplens.formats.label_studio_tasks import NAME, Task, annotation_of, predictions_of, read_tasks
from aplens.formats.side import LOOSE_POINTS, ImageRef, Side

_UPLOAD = re.compile(r"(?:.*/)?upload/(?:\d+/)?(?P<stored>(?:[0-9a-f]{8}-|[0-9a-f]{32}-)?(?P<own>[^/]+))")


def _recognises(start: FileStart) -> bool:
    return start.has(A_LIST) and (
        start.has(r'"(from_name|completed_by|(rectangle|polygon|ellipse)labels)"\s*:')
        or start.has(r'"data"\s*:\s*\{', r'"(annotations|predictions)"\s*:\s*\[')
        or start.has(r'"annotation_id"\s*:', r'"lead_time"\s*:')
    )


def _holds_results(start: FileStart) -> bool:
    is_annotated = start.has(r'"(annotations|completions)"\s*:\s*\[\s*\{')
    return start.has(r'"predictions"\s*:\s*\[\s*\{') and not is_annotated


def _read(source: Source, request: Request) -> list[Side]:
    path, tasks = source.path, read_tasks(source.path)
    builder = SideBuilder(NAME, path, request)
    labelled = set(map(picture_stem, request.truth_images()))
    images = [_image(task, labelled, f"{path}, task {k + 1}") for k, task in enumerate(tasks)]
    names = [image.shown for image in images]
    if request.results and any(task.predictions for task in tasks):
        chosen = predictions_of(tasks, names, path, builder.omissions)
    else:
        chosen = [
            annotation_of(task, name, builder.omissions) for task, name in zip(tasks, names, strict=True)
        ]
    has_classes = any(labels_of(results) for results in chosen if results)
    for image, results in zip(images, chosen, strict=True):
        if results is not None:
            _add_image(builder, image, results, has_classes, f"{path}, image {image.shown}")
    return [builder.side(lists_images=True, relative=True)]


def _image(task: Task, labelled: Collection[str], place: str) -> ImageRef:
    """An upload gets a random prefix, which the other side has only if it came from Label Studio too."""
    paths = {key: _path_in(value) for key, value in task.data.items() if isinstance(value, str)}
    found = (
        [paths["image"]] if "image" in paths else [*filter(is_picture, paths.values())] or [*paths.values()]
    )
    if len(set(map(picture_stem, found))) != 1:
        raise InputError(
            f"{place}: no one field of its data ({words.some(task.data)}) names a picture. Call it 'image'."
        )
    if not (upload := _UPLOAD.fullmatch(found[0])):
        return ImageRef(None, found[0])
    if picture_stem(upload["stored"]) in labelled:
        return ImageRef(None, upload["stored"])
    return ImageRef(None, upload["own"], alias=upload["stored"])


def _path_in(address: str) -> str:
    """Less the host and any signature. Local storage puts the path in the query."""
    if local := re.search(r"/local-files/?\?d=([^&]*)", address):
        return unquote(local[1])
    if web := re.match(r"(?:https?://[^/]*|(?=/data/))/([^?]*)", address):
        return unquote(web[1])
    return re.sub(r"^[\w-]+://[^/]*/", "", address)


def _add_image(
    builder: SideBuilder, image: ImageRef, results: Sequence[Result], has_classes: bool, place: str
) -> None:
    name, drawn = image.shown, [result for result in results if result.value.kind]
    builder.omissions.add("answer", "it is not a shape", [name], count=len(results) - len(drawn))
    if len({(result.to_name, result.item_index) for result in drawn}) > 1:
        raise InputError(
            f"{place}: its task has shapes on several pictures. Export one picture for each task."
        )
    sized = next((result for result in drawn if result.original_width), Result())
    width, height = sized.original_width or math.nan, sized.original_height or math.nan
    builder.add_image(image._replace(width=width, height=height), place)
    for region in regions(drawn):
        value = region[0].value
        if value.kind not in ("rectangle", "polygon", "ellipse"):
            omit_without_area(str(value.kind), builder.omissions, name)
            if value.kind == "keypoint":
                builder.geometries.add(LOOSE_POINTS)
        elif label := one_label(labels_of(region), builder.omissions, name) if has_classes else UNNAMED:
            drawing = drawing_of(value, width, height, builder.place)
            scores = (score for result in region for score in (result.score, result.value.score))
            score = next((score for score in scores if score is not None), None)
            builder.add(label, drawing.corners, score, shape=drawing.shape, oriented=drawing.oriented)


FORMAT = Format(NAME, (".json",), _recognises, _holds_results, _read)

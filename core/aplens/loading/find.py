"""What a path holds, and where tools put the things that go with it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import PICTURE_SUFFIXES, Node, child, children, picture_stem, read_text, upwards
from aplens.formats import tables
from aplens.formats.coco import read_coco
from aplens.formats.lines import may_hold_rows, numbers_in_first_row
from aplens.formats.markup import read_xml
from aplens.formats.side import Request, Side
from aplens.formats.text import DEVKIT_NAME, read_text_files

_TABLES = (".csv", ".tsv")
YAML = (".yaml", ".yml")
_SPLIT = re.compile(r"train|val|test", re.IGNORECASE)
_DEEPEST = 4
_SNIFFED_BYTES = 20_000
_RESULT_WORDS = re.compile(r"pred|result|submi|detect", re.IGNORECASE)


class Found(NamedTuple):
    path: Node
    results: bool  # False for ground truth


def read_side(path: Node, request: Request) -> list[Side]:
    """Every reading that the file or folder allows, the likeliest first."""
    if path.is_dir():
        suffix, files = _files_of_side(path, request.results)
        if not files and (children(path) or not request.results):  # YOLO writes no file for no detections
            return read_side(only(path, survey(path), request.results), request)
        suffix = suffix if files else ".txt"
    else:
        suffix, files = path.suffix.lower(), [path]
    if suffix == ".json":
        return [read_coco(path, request)]
    if suffix == ".xml":
        return [read_xml(path, files, request)]
    if suffix in _TABLES or (
        suffix == ".txt" and files == [path] and tables.holds_results(_head(path)) is not None
    ):
        return tables.read_table(path, request)
    if suffix == ".txt":
        return read_text_files(path, files, request)
    if suffix in (".pkl", ".pickle", ".pt", ".pth"):
        raise InputError(
            f"{path}: pickles can run code, so they are never opened. Save the results as COCO JSON."
        )
    raise InputError(
        f"{path}: this kind of file is not read. Give .json, .xml, .csv or .txt, or a folder of them."
    )


def _files_of_side(folder: Node, results: bool) -> tuple[str, list[Node]]:
    """With those of its subfolders, unless they are other splits or other runs of the same images."""
    entries = children(folder)
    suffix, files = _per_image_files(entries)
    skipped = PICTURE_SUFFIXES | {".txt", ".xml"}
    below = [item for e in entries if e.suffix.lower() not in skipped and e.is_dir() for item in survey(e, 1)]
    parts = [item.path for item in below if item.results == results and item.path.is_dir()]
    groups = [_per_image_files(children(part)) for part in parts] + [(suffix, files)] * bool(files)
    merged = [file for _, group in groups for file in group]
    has_splits = any(_SPLIT.search(str(part).removeprefix(str(folder))) for part in parts)
    if (
        len(groups) > 1
        and not has_splits
        and len({kind for kind, _ in groups}) == 1
        and len({f.stem for f in merged}) == len(merged)
    ):
        return groups[0][0], merged
    return suffix, files


def truth_for(results: Node, truths: Sequence[Node]) -> list[Node]:
    """Of several splits, those whose images the results name. All, if that tells nothing."""
    if len(truths) < 2:
        return list(truths)
    text = " ".join(entry.stem for entry in children(results)) if results.is_dir() else _head(results)
    ids = " ".join(re.findall(r'"image_id"\s*:\s*"?([^",}]+)', text)) or text
    named = {picture_stem(word).lstrip("0") for word in re.split(r"[\s,;]+", ids)}
    fitting = [
        t
        for t in truths
        if t.is_dir() and any(picture_stem(e.stem).lstrip("0") in named for e in children(t))
    ]
    return fitting or list(truths)


def narrowed(truth: Node, results: Node) -> Node:
    """From a whole dataset, or its data.yaml, to the split that the results are about."""
    folder = upwards(truth, 0)[0] if truth.suffix.lower() in YAML else truth
    if not folder.is_dir() or _files_of_side(folder, False)[1]:
        return folder
    fitting = truth_for(results, [item.path for item in survey(folder) if not item.results])
    return fitting[0] if len(fitting) == 1 else folder


def _head(file: Node) -> str:
    return read_text(file, _SNIFFED_BYTES)


def _per_image_files(entries: Sequence[Node]) -> tuple[str, list[Node]]:
    """The folder's annotation files, if it is a folder of them, with their suffix."""
    xml = [e for e in entries if e.suffix.lower() == ".xml"]
    txt = [e for e in entries if e.suffix.lower() == ".txt" and may_hold_rows(e)]
    if not any(
        re.search(r"<annotation\b", _head(file), re.IGNORECASE) for file in xml[:20] if not file.is_dir()
    ):
        xml = []
    if len(txt) <= 20:  # a few may all be strays, such as train.txt
        heads = [_head(file) for file in txt if not file.is_dir()]
        has_rows = any(numbers_in_first_row(head) and tables.holds_results(head) is None for head in heads)
        txt = txt if has_rows or (len(txt) == len(entries) and not "".join(heads).strip()) else []
    return (".xml", xml) if 2 * len(xml) >= len(txt) else (".txt", txt)


def survey(folder: Node, depth: int = 0) -> list[Found]:
    """The ground truths and results in and below a folder."""
    entries = children(folder)
    found = []
    suffix, files = _per_image_files(entries)
    if files and suffix == ".xml":
        found.append(Found(folder, bool(re.search("<(score|confidence)>", _head(files[0])))))
    elif files and (numbers := next(filter(None, (numbers_in_first_row(_head(f)) for f in files[:500])), 0)):
        found.append(Found(folder, numbers % 2 == 1))
    taken = set(map(id, files))
    for entry in entries:
        if id(entry) in taken or entry.suffix.lower() in PICTURE_SUFFIXES:
            continue
        if entry.is_dir():
            found += survey(entry, depth + 1) if depth < _DEEPEST else []
        elif (results := _holds_results(entry)) is not None:
            found.append(Found(entry, results))
    return found


def _holds_results(file: Node) -> bool | None:
    suffix = file.suffix.lower()
    if suffix in _TABLES:
        results = tables.holds_results(_head(file))
        return results if results is None else results or bool(_RESULT_WORDS.search(file.stem))
    if suffix == ".xml":
        return False if "<annotations" in _head(file) else None
    if suffix != ".json":
        return None
    head = _head(file)
    if re.match(r"\s*\[", head):
        return True if '"image_id"' in head or re.fullmatch(r"\s*\[\s*\]\s*", head) else None
    if not re.search(r'"(images|annotations|licenses)"', head):
        return None
    return '"score"' in read_text(file)


def only(folder: Node, found: Sequence[Found], results: bool) -> Node:
    what = "results" if results else "ground truth"
    paths = [item.path for item in found if item.results == results]
    if not paths and len(found) == 1:
        return found[0].path  # its reader will say why it is the wrong side
    if not paths:
        raise InputError(
            f"{str(folder) or 'The upload'}: no {what} found in it. See the docs for the formats."
        )
    if len(paths) > 1:
        raise InputError(
            f"{folder}: several could be the {what} ({words.some(paths)}). Give the one that you mean."
        )
    return paths[0]


def nearby(path: Node, *patterns: str) -> Iterator[Node]:
    """Files with such names beside the path or up to two folders above: the nearest first."""
    for folder in upwards(path, 2):
        try:
            entries = children(folder)
        except InputError:
            return
        for pattern in patterns:
            matches = re.compile(pattern, re.IGNORECASE).fullmatch
            yield from (entry for entry in entries if matches(entry.name) and not entry.is_dir())


def image_list_for(truth: Node, results: Node) -> Node | None:
    """The VOC split that the devkit's result files are named after."""
    files = children(results) if results.is_dir() else [results]
    named = next(filter(None, (DEVKIT_NAME.fullmatch(file.stem) for file in files)), None)
    lists = (
        child(folder, "ImageSets", "Main", f"{named['split']}.txt") for folder in upwards(truth, 1) if named
    )
    return next(filter(None, lists), None)


def pictures_for(truth: Node) -> Node | None:
    chain = upwards(truth, 2)
    here, above = chain[0], chain[min(1, len(chain) - 1)]
    places: list[Node | None] = []
    for depth, folder in enumerate(chain):
        if beside := {"labels": "images", "Labels": "Images"}.get(folder.name):
            places.append(child(folder.parent, beside, *(below.name for below in reversed(chain[:depth]))))
    split = truth.stem.rpartition("_")[2]  # instances_val2017.json
    places += [here, child(here, "images"), child(above, "JPEGImages")]
    if truth.is_dir() or here.name.lower() == "annotations":
        places += (
            [child(above, "images", split), child(above, split), child(above, "images")] if split else []
        )
    for place in places:
        if place and place.is_dir() and any(e.suffix.lower() in PICTURE_SUFFIXES for e in place.iterdir()):
            return place
    return None

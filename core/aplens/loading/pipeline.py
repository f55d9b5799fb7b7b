"""`load`: any two files or folders into one `Dataset`."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens._util.files import Location, MemoryPath, Node, locate, read_start
from aplens.data import Dataset
from aplens.formats.keypoint_rows import Sigmas
from aplens.formats.ranked_list import is_ranking
from aplens.loading.options import Options
from aplens.loading.pair import Pair
from aplens.loading.ranked_list import load_ranking
from aplens.loading.sides import GivenPaths

# The options of `load` that ask for each geometry, by its key.
GEOMETRY_OPTIONS: Mapping[str, Mapping[str, Any]] = {
    "masks": {"masks": True},
    "keypoints": {"keypoints": True},
    "oriented": {"oriented": True},
    "boxes": {"oriented": False},
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Readers make millions of small objects and no cycles, so collecting would only cost time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def load(
    gt: Location,
    results: Location | None = None,
    masks: bool = False,
    images: Location | None = None,
    sizes: Location | None = None,
    names: Location | None = None,
    result_names: Location | None = None,
    image_list: Location | None = None,
    *,
    split: str | None = None,
    gt_layout: str | None = None,
    result_layout: str | None = None,
    score_column: str | None = None,
    class_offset: int | None = None,
    run_order: str | None = None,
    objects: int | None = None,
    need_scores: bool = True,
    keypoints: bool = False,
    sigmas: Sequence[float] | Floats | float | str | None = None,
    oriented: bool | None = None,
    image_labels: Location | None = None,
    image_attributes: Location | None = None,
) -> Dataset:
    """Read ground truth and results, in any two formats, and join them.

    Args:
        gt: a file, a folder, a zip or a YOLO dataset's YAML. Given alone, a folder or zip that holds both
            sides, or a ranked list.
        results: a file, a folder or a zip.
        masks: evaluate instance masks, not boxes.
        images: the pictures' folder.
        sizes: "640x480", or a CSV of file_name,width,height, for images whose size no file states.
        names: data.yaml, or a file with one name a line, for class indices.
        result_names: the same, where the results use another list.
        image_list: a file with one image name a line; only these images are evaluated.
        split: which split of a dataset to evaluate, such as "test".
        gt_layout: what the numbers of a text or CSV row are, where they can be read two ways.
        result_layout: the same, for the results.
        score_column: "second" or "last", for text results.
        class_offset: a number to subtract from the results' classes.
        run_order: "column" or "row", for Kaggle's run lengths.
        objects: the number of objects, for a ranked list.
        need_scores: False also takes results without scores, which only `sweep` can use.
        keypoints: evaluate keypoints by OKS, not boxes. Results that hold nothing else need no option.
        sigmas: how far off each keypoint may be, for OKS under every protocol: a number for each point, one
            for all, or a text such as "0.1,0.2". They outrank those that the files state.
        oriented: True insists on oriented boxes, and False evaluates the upright boxes around them. By
            default they are evaluated where both sides hold them.
        image_labels: Open Images' CSV of verified labels, if it does not lie beside the boxes.
        image_attributes: a CSV with a row for each image: its name or id, and fields to slice by.

    Returns:
        The dataset. Its `describe()` says what was read and decided, and `origin.account` what was left out.

    Raises:
        InputError: for files that cannot be read, or that can be read two ways.

    Example:
        >>> len(aplens.load("gt.json", "detector-a.json").detections)
        714
    """
    options = Options(
        masks=bool(masks),
        images=_located(images),
        sizes=sizes,
        names=_located(names),
        result_names=_located(result_names),
        image_list=_located(image_list),
        split=split,
        gt_layout=gt_layout,
        result_layout=result_layout,
        score_column=score_column,
        class_offset=class_offset,
        run_order=run_order,
        need_scores=need_scores,
        keypoints=bool(keypoints),
        sigmas=None if sigmas is None else Sigmas(sigmas, "`sigmas=`"),
        oriented=None if oriented is None else bool(oriented),
        image_labels=_located(image_labels),
        image_attributes=_located(image_attributes),
    )
    truth, run = locate(gt), _located(results)
    if objects is not None:
        if options.geometries:
            raise InputError(f"{truth.name}: a ranked list holds no masks, keypoints or oriented boxes.")
        return load_ranking(run or truth, objects)
    if run is None and not truth.is_dir():
        if is_ranking(read_start(truth)):
            raise InputError(f"{truth}: a ranked list needs the number of objects. Give it as `objects=`.")
        raise InputError(f"{truth}: give the results too, after the ground truth.")

    data = _join(truth, run or truth, options)
    if len(data.geometries) == 1:
        return data
    reload = partial(_load_as, _anchored(gt), _anchored(results or gt), options)
    return replace(data, origin=replace(data.origin, reload=reload))


@_collector_paused()
def _load_as(gt: Node, results: Node, options: Options, geometry: str) -> Dataset:
    asked = {"masks": False, "keypoints": False, "oriented": None, **GEOMETRY_OPTIONS[geometry]}
    data = _join(locate(gt), locate(results), replace(options, **asked))
    return replace(data, origin=replace(data.origin, reload=partial(_load_as, gt, results, options)))


def _anchored(location: Location) -> Node:
    """It outlasts a change of the working folder. A zip stays closed, so that it can be pickled."""
    return location if isinstance(location, MemoryPath) else Path(location).absolute()


def _join(truth: Node, results: Node, options: Options) -> Dataset:
    paths = GivenPaths(truth, results, options.split)
    best, *other_forms = paths.select_results()
    try:
        return Pair(paths, best, options).join()
    except InputError as error:
        for selection in other_forms:
            with suppress(InputError):
                return Pair(paths, selection, options).join()
        raise error from None


def _located(location: Location | None) -> Node | None:
    return None if location is None else locate(location)

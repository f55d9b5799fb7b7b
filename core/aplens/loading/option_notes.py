"""Options outrank what the files say. These are the places where that deserves a word."""

from collections.abc import Iterator, Sequence

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats
from aplens.formats import coco
from aplens.formats.side import Side
from aplens.geometry import Geometry, Keypoints
from aplens.geometry.boxes import LAYOUTS
from aplens.loading.assemble import Reading
from aplens.loading.options import Options


def unused_options(
    options: Options, reading: Reading, geometry: type[Geometry], stated_size: Floats
) -> dict[str, str]:
    """Each that these files have no use for, with a phrase that says so."""
    unused = {}
    if options.sigmas and geometry is not Keypoints:
        unused["sigmas"] = "the sigmas are not used, since keypoints are not scored"
    if options.sizes is not None and not np.isnan(stated_size).any():
        unused["sizes"] = "the sizes are not used, since the files state their own"
    if options.class_offset is not None and all(ref.id is None for ref in reading.results.classes):
        unused["class_offset"] = "the class offset is not used, since the results name their classes"
    for option, what, side in (
        ("gt_layout", "labels", reading.truth),
        ("result_layout", "results", reading.results),
    ):
        if (layout := getattr(options, option)) in LAYOUTS and side.format in (coco.DATASET, coco.LIST):
            unused[option] = f"the layout {layout} is not used for the {what}, since COCO JSON has its own"
    return unused


def doubtful_layouts(
    options: Options, reading: Reading, truths: Sequence[Side], results: Sequence[Side]
) -> Iterator[str]:
    """Two sides that are misread alike still overlap, so a wrong layout for one can draw the other along."""
    for stated, guessed, what, likeliest in (
        ("result_layout", "gt_layout", "labels", truths[0]),
        ("gt_layout", "result_layout", "results", results[0]),
    ):
        layout, usual = getattr(options, stated), likeliest.reading.get(guessed)
        if layout and reading.options.get(guessed) == layout != usual:
            yield (
                f"With `{stated}=` set to {layout}, the {what} were read as {layout} too, although by "
                f"themselves they look like {usual}. If both sides are {usual}, this number is wrong: unset "
                f"it. If both are {layout}, set `{guessed}=` as well."
            )


def doubtful_size(given: str, size: Floats, stated: Floats, source: str) -> Iterator[str]:
    """`stated` is what `source` has for the images that were given this `size`, or NaN."""
    if len(differing := stated[(stated != size).any(axis=1) & ~np.isnan(stated[:, 0])]):
        yield (
            f"With `sizes=` set to {given}, every image has that size, but {source} another for "
            f"{words.count(len(differing), 'image')}, such as {differing[0, 0]:g}x{differing[0, 1]:g}. "
            "Unset it to use those."
        )

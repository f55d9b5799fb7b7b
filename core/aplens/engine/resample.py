"""mAP of a dataset whose images are drawn with replacement, without matching anything again."""

from dataclasses import replace

import numpy as np

from aplens._util.arrays import Floats, Ints, offsets, ranges
from aplens._util.compiled import compiled
from aplens.data import Dataset
from aplens.engine.accumulate import orders_ties_by_verdict
from aplens.engine.codes import COUNTS_IN_RECALL, VERDICT_OF, Reason
from aplens.engine.matcher import listed_reasons, matcher_for
from aplens.engine.select import tie_groups
from aplens.protocols.protocol import Protocol


class Resampler:
    """A copy of an image has the verdicts of the image, so a resample only repeats rows of the ranking.

    Copies stand next to each other in image order, and each row's copies next to each other in file order.
    """

    def __init__(self, data: Dataset, rules: Protocol) -> None:
        matcher = matcher_for(data, rules, rules.thresholds[0])
        ranking, position = matcher.listed.ranking, matcher.listed.position
        image, tie = data.detections.image[ranking.order], tie_groups(data, ranking)
        decided = np.array(listed_reasons(data, rules)).reshape(len(rules.thresholds), -1)
        usual = matcher.unmatched

        # A block repeats as a whole: the rows of one image that tie, where image order breaks ties.
        begins = (
            (np.diff(tie, prepend=-1) != 0)
            | (np.diff(image, prepend=-1) != 0)
            | (rules.equal_scores == "file")
        )
        together = tie if orders_ties_by_verdict(rules) else np.cumsum(begins)
        unusual = (VERDICT_OF[decided] != VERDICT_OF[usual[position]]).any(axis=0)
        is_listed = np.isin(together, together[position[unusual]])
        listed = np.flatnonzero(is_listed)

        self._reason = np.tile(usual[listed], (len(decided), 1))
        self._reason[:, np.searchsorted(listed, position[is_listed[position]])] = decided[
            :, is_listed[position]
        ]
        self._tie = tie[listed]
        self._block = np.flatnonzero(begins[listed])
        self._block_length = np.diff(self._block, append=len(listed))
        self._block_image = image[listed[self._block]]
        self._class_block = np.searchsorted(listed[self._block], ranking.start)
        unlisted = np.flatnonzero((usual == Reason.LOW_IOU.value) & ~is_listed)
        self._unlisted_image = image[unlisted]
        self._unlisted_fp, self._unlisted_fp_start = (
            np.searchsorted(unlisted, listed),
            np.searchsorted(unlisted, ranking.start),
        )
        counted = COUNTS_IN_RECALL.take(matcher.role)
        self._object_image, self._object_label = data.objects.image[counted], data.objects.label[counted]
        self._accumulator = matcher.accumulator

    def objects(self, copies: Ints) -> Ints:
        """For each class. `copies` says how often each image is drawn."""
        classes = len(self._accumulator.objects)
        return np.bincount(self._object_label, copies[self._object_image], classes).astype(np.int64)

    def scores(self, copies: Ints) -> tuple[Floats, Floats]:
        """AP and recall, each by threshold and class."""
        repeats = copies[self._block_image]
        rows = ranges(np.repeat(self._block, repeats), np.repeat(self._block_length, repeats))
        unlisted = _running_count(copies, self._unlisted_image)
        accumulator = replace(
            self._accumulator,
            start=offsets(repeats * self._block_length)[self._class_block],
            tie=self._tie[rows],
            unlisted_fp=unlisted[self._unlisted_fp[rows]],
            unlisted_fp_start=unlisted[self._unlisted_fp_start],
            objects=self.objects(copies),
        )
        ap, recall = np.array(list(map(accumulator.score, self._reason.take(rows, axis=1)))).swapaxes(0, 1)
        return ap, recall


@compiled
def _running_count(copies: Ints, image: Ints) -> Ints:
    """`offsets(copies[image])` in one pass, since most of a resample's time goes here."""
    so_far = np.zeros(len(image) + 1, np.int64)
    for k in range(len(image)):
        so_far[k + 1] = so_far[k] + copies[image[k]]
    return so_far

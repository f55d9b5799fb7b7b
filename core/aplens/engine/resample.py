"""mAP of a dataset whose images are drawn with replacement, without matching anything again."""

from dataclasses import replace

import numpy as np

from aplens._util.arrays import Ints, mean_of_defined, offsets, ranges
from aplens.data import Dataset
from aplens.engine import reasons, select
from aplens.engine.contest import contest_of, orders_ties_by_verdict, tie_groups
from aplens.engine.evaluation import reasons_at_thresholds
from aplens.protocols.protocol import Protocol


class Resampler:
    """A copy of an image has the verdicts of the image, so a resample only repeats rows of the ranking.

    Copies stand next to each other in image order, and each row's copies next to each other in file order.
    """

    def __init__(self, data: Dataset, rules: Protocol) -> None:
        contest = contest_of(data, rules)
        ranking, position = contest.lineup.ranking, contest.lineup.position
        image, tie = data.detections.image[ranking.order], tie_groups(data, ranking)
        decided = np.array(reasons_at_thresholds(data, rules)).reshape(len(rules.thresholds), -1)
        usual = contest.unmatched_reasons()

        # A block repeats as a whole: the rows of one image that tie, where image order breaks ties.
        begins = (
            (np.diff(tie, prepend=-1) != 0)
            | (np.diff(image, prepend=-1) != 0)
            | (rules.equal_scores == "file")
        )
        together = tie if orders_ties_by_verdict(rules) else np.cumsum(begins)
        unusual = (reasons.VERDICT_OF[decided] != reasons.VERDICT_OF[usual[position]]).any(axis=0)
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
        misses = np.flatnonzero(contest.in_range & ~is_listed)
        self._miss_image = image[misses].astype(np.intp)
        self._misses_before, self._misses_start = (
            np.searchsorted(misses, listed),
            np.searchsorted(misses, ranking.start),
        )
        counted = contest.role <= select.VOID
        self._object_image, self._object_label = data.objects.image[counted], data.objects.label[counted]
        self._tally = contest.tally

    def map(self, copies: Ints) -> float:
        """`copies` says how often each image is drawn."""
        repeats = copies[self._block_image]
        rows = ranges(np.repeat(self._block, repeats), np.repeat(self._block_length, repeats))
        misses = offsets(copies.take(self._miss_image))
        objects = np.bincount(self._object_label, copies[self._object_image], len(self._tally.objects))
        tally = replace(
            self._tally,
            start=offsets(repeats * self._block_length)[self._class_block],
            tie=self._tie[rows],
            misses_before=misses[self._misses_before[rows]],
            misses_start=misses[self._misses_start],
            objects=objects.astype(np.int64),
        )
        ap = np.array([tally.score(reason).ap for reason in self._reason.take(rows, axis=1)])
        return float(mean_of_defined(mean_of_defined(ap, axis=1), axis=0))

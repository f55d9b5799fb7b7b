"""Every caption is true of its card: each fact that it states is worked out again, the slow way."""

import math
import re
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import aplens
from aplens import PROTOCOLS, Cap
from aplens.analysis.error_types import KINDS
from aplens.analysis.operating import confusion
from tests import slow_reference as slow
from tests.simulate import HEIGHT, WIDTH, awkward_pair, load, one_image, with_masks

VARIANTS = {
    "cap": replace(PROTOCOLS["coco"], cap=Cap(3, "image")),
    "floor": replace(PROTOCOLS["voc2012"], score_floor=0.4),
    "medium": replace(PROTOCOLS["pycocotools"], size="medium"),
    "medium, any": replace(PROTOCOLS["darknet"], size="medium", crowd="region"),
}
RULES = PROTOCOLS | VARIANTS
IOU = r"(?:IoU|a share inside the group of) (?P<iou>[\d.]+)"
SHORT = rf"{IOU}, (?:below (?P<threshold>[\d.]+)|not above the threshold)"


class Witness:
    """Knows the files and the rules, and checks what is said about them. Detections and objects are rows."""

    def __init__(self, truth, results, rules, threshold):
        self.objects, self.results, self.rules, self.threshold = (
            truth["annotations"],
            results,
            rules,
            threshold,
        )
        self.names = {category["id"]: category["name"] for category in truth["categories"]}
        self.hit, self.took, self.heard, taken = {}, {}, Counter(), set()
        for row in slow.selected(truth, [row | {"row": k} for k, row in enumerate(results)], rules):
            before = set(taken)
            rivals = [self.objects[k] for k in self.objects_near(row["row"], same_class=True)]
            self.hit[row["row"]] = slow.verdict(
                row, slow.image_of(row, truth), rivals, taken, rules, threshold
            )
            self.took |= dict.fromkeys(taken - before, row["row"])

    def iou(self, detection, object_row):
        found, known = self.results[detection], self.objects[object_row]
        assert found["image_id"] == known["image_id"]
        extra = self.rules.pixels == "inclusive" and "pixels" not in found
        return slow.overlap(found, known, extra, slow.role(known, self.rules) == "group")

    def passes(self, detection, object_row):
        iou, least = (
            self.iou(detection, object_row),
            slow.as_float(self.threshold, self.rules.threshold_floats),
        )
        return iou > least if self.rules.iou_test == ">" else iou >= least

    def counted(self, object_row):
        return slow.role(self.objects[object_row], self.rules) in ("normal", "group")

    def taker(self, object_row):
        return self.took.get(self.objects[object_row]["id"])

    def found(self, object_row, score):
        taker = self.taker(object_row)
        return bool(self.hit.get(taker)) and self.results[taker]["score"] >= score

    def same_class(self, detection, object_row):
        return self.results[detection]["category_id"] == self.objects[object_row]["category_id"]

    def objects_near(self, detection, same_class=False):
        image = self.results[detection]["image_id"]
        rows = [k for k, known in enumerate(self.objects) if known["image_id"] == image]
        return [k for k in rows if self.same_class(detection, k) or not same_class]

    def own_detections(self, object_row):
        image = self.objects[object_row]["image_id"]
        rows = [k for k, found in enumerate(self.results) if found["image_id"] == image]
        return [k for k in rows if self.same_class(k, object_row)]

    def check(self, case, score=-math.inf):
        d, o = case.detection, case.object
        if d >= 0:
            self.check_detection(case, score)
        if case.missed:
            assert self.counted(o) and not self.found(o, score)
        claims = self.claims_of_a_miss(d, o, score) if case.missed else self.claims_of_a_detection(d, o)
        [(pattern, said)] = [(p, said) for p in claims if (said := re.fullmatch(p, case.why))]
        assert claims[pattern](said), case
        if iou := said.groupdict().get("iou"):
            assert abs(float(iou) - self.iou(d, o)) <= 0.5 * 10 ** -len(iou[2:]) + 1e-12, case
        if threshold := said.groupdict().get("threshold"):
            assert float(iou) < float(threshold) == self.threshold, case
        self.heard[pattern] += 1

    def check_detection(self, case, score):
        found = self.results[case.detection]
        verdicts = {True: "TP", False: "FP", None: "ignored"}
        takes_part = case.detection in self.hit and found["score"] >= score
        assert case.verdict.text == (verdicts[self.hit[case.detection]] if takes_part else "left out")
        name, printed = re.fullmatch(r"(.+?)(?:, rank [\d,]+)?, score (\S+)", case.label).groups()
        assert name == self.names[found["category_id"]]
        assert float(printed) == pytest.approx(found["score"], rel=0.005)
        assert (float(printed) >= score) == (found["score"] >= score)

    def claims_of_a_detection(self, d, o):
        def is_named(said):
            return said["name"] == self.names[self.objects[o]["category_id"]]

        return {
            f"matched with {IOU}": lambda _: self.hit[d] and self.taker(o) == d,
            r"the best detection in a group, \d+% inside it": lambda _: (
                self.taker(o) == d and self.passes(d, o)
            ),
            SHORT: lambda _: self.same_class(d, o) and not self.passes(d, o),
            r"object already taken by rank [\d,]+": lambda _: (
                self.passes(d, o) and self.taker(o) not in (None, d)
            ),
            "matched annotation id 0, .*": lambda _: self.objects[o]["id"] == 0 and self.taker(o) == d,
            "overlaps no object": lambda _: o < 0 and not any(self.iou(d, k) for k in self.objects_near(d)),
            f"lies on “(?P<name>.+)”: {IOU}": lambda said: (
                is_named(said) and self.passes(d, o) and self.counted(o)
            ),
            f"overlaps “(?P<name>.+)”: {SHORT}": lambda said: is_named(said) and not self.passes(d, o),
            f"overlaps “(?P<name>.+)”, which this protocol does not count here: {IOU}": lambda said: (
                is_named(said) and not self.counted(o)
            ),
        }

    def claims_of_a_miss(self, d, o, score):
        own = self.own_detections(o)
        best_iou = max((self.iou(k, o) for k in own), default=0)
        is_best = d in own and self.iou(d, o) == pytest.approx(best_iou, abs=1e-12)
        best = "the best detection of its class"

        def passes_elsewhere(same_class):
            return any(k != o and self.passes(d, k) for k in self.objects_near(d, same_class))

        def under_floor():
            return self.rules.score_floor is not None and self.results[d]["score"] <= self.rules.score_floor

        return {
            "no detection of its class overlaps it": lambda _: d < 0 and best_iou == 0,
            "no detection of its class reaches .+ 0.01": lambda _: d < 0 and 0 < best_iou < 0.01,
            f"{best} has {SHORT}": lambda _: is_best and not self.passes(d, o),
            f"{best}, at {IOU}, went to another object": lambda _: (
                is_best and d in self.hit and self.passes(d, o) and passes_elsewhere(same_class=True)
            ),
            f"{best}, at {IOU}, was left out: score not above .*": lambda _: is_best and under_floor(),
            f"{best}, at {IOU}, was left out: beyond the cap .*": lambda _: (
                is_best and d not in self.hit and not under_floor()
            ),
            f"its detection, at {IOU}, scores (?P<score>.+): under the confidence .* of (?P<cut>.+)": (
                lambda said: self.taker(o) == d and float(said["score"]) < float(said["cut"]) == score
            ),
            f"taken for “(?P<name>.+)”, at {IOU}, by a detection that is counted against another object": (
                lambda said: (
                    said["name"] == self.names[self.results[d]["category_id"]]
                    and not self.same_class(d, o)
                    and self.hit[d] is False
                    and self.passes(d, o)
                    and any(k != o and self.counted(k) and self.iou(d, k) for k in self.objects_near(d))
                )
            ),
            "it has annotation id 0, .*": lambda _: (
                self.objects[o]["id"] == 0 and self.rules.id_zero == "miss"
            ),
        }

    def is_of_kind(self, kind, d, o):
        match kind:
            case "wrong class":
                return self.counted(o) and not self.same_class(d, o) and self.passes(d, o)
            case "poor localisation":
                return self.counted(o) and self.same_class(d, o) and not self.passes(d, o)
            case "both":
                return self.counted(o) and not self.same_class(d, o) and not self.passes(d, o)
            case "duplicate":
                return self.same_class(d, o) and self.passes(d, o) and self.taker(o) is not None
        return all(self.iou(d, k) <= 0.1 for k in self.objects_near(d) if self.counted(k))

    def check_errors(self, errors):
        cases = {kind: list(errors.cases(k)) for k, kind in enumerate(KINDS)}
        assert [len(members) for members in cases.values()] == errors.counts()
        for kind, members in cases.items():
            for case in members:
                self.check(case)
                assert case.missed if kind == "missed" else self.is_of_kind(kind, case.detection, case.object)
        missed = {case.object for case in cases.pop("missed")}
        false_positives = sorted(case.detection for members in cases.values() for case in members)
        assert false_positives == sorted(row for row, hit in self.hit.items() if hit is False)
        unfound = {k for k in range(len(self.objects)) if self.counted(k) and not self.found(k, -math.inf)}
        blamed = {case.object for case in cases["wrong class"] + cases["poor localisation"]}
        lost = {k for k in unfound if self.objects[k]["id"] == 0 and self.rules.id_zero == "miss"}
        assert missed == unfound - blamed | lost

    def check_confusion(self, matches, score, shown):
        rows = confusion(matches, score)
        names = rows.names(shown)

        def place(row):
            name = self.names[row["category_id"]]
            return names.index(name if name in names else "other classes")

        for actual, predicted in product(range(len(names)), repeat=2):
            cases = rows.cases(shown, actual, predicted)
            assert len(cases) == rows.counts(shown)[actual, predicted]
            for case in cases:
                self.check(case, score)
                assert case.missed == (names[predicted] == "background")
                if not case.missed:
                    assert place(self.results[case.detection]) == predicted
                    assert case.verdict.text == ("TP" if cases.title.endswith("true positives") else "FP")
                    assert (case.verdict.text == "TP") == (actual == predicted < len(shown))
                if names[actual] != "background":
                    assert place(self.objects[case.object]) == actual
                    assert case.missed or self.passes(case.detection, case.object)


def examine(data, truth, results, rules, threshold):
    witness = Witness(truth, results, rules, threshold)
    errors = aplens.error_types(data, threshold, rules)
    witness.check_errors(errors)
    for score in (0, 0.5):
        witness.check_confusion(errors.matches, score, np.array([1, 0]))
    return witness


def pair_with_id_zero(seed):
    truth, results = awkward_pair(seed, images=8)
    for annotation in truth["annotations"]:
        annotation["id"] -= 1
    return truth, results


@pytest.mark.parametrize(("seed", "name"), list(enumerate(RULES)))
def test_every_caption_is_true_under_every_protocol(seed, name):
    truth, results = pair_with_id_zero(seed)
    data = load(truth, results)
    for threshold in (0.05, 0.1, 0.5, 0.75):
        assert examine(data, truth, results, RULES[name], threshold).heard


def test_every_kind_of_caption_is_met_and_true():
    heard = Counter()
    for seed, name in product(range(6), [*VARIANTS, "pycocotools", "open-images"]):
        truth, results = pair_with_id_zero(seed)
        witness = examine(load(truth, results), truth, results, RULES[name], 0.5)
        heard += witness.heard
    grazed = one_image([([0, 0, 50, 50], {"iscrowd": 0, "difficult": 0, "area": 2500})], [[49, 49, 50, 50]])
    heard += examine(load(*grazed), *grazed, RULES["coco"], 0.5).heard
    assert set(heard) == {*witness.claims_of_a_detection(0, 0), *witness.claims_of_a_miss(0, 0, 0)}


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
@pytest.mark.parametrize(("seed", "name"), [(1, "coco"), (2, "voc2012"), (3, "cap")])
def test_the_iou_of_a_caption_is_that_of_the_masks(seed, name):
    def with_pixels(row):
        shape = row["segmentation"]
        if isinstance(shape, list):
            shape = coco_mask.frPyObjects(shape, HEIGHT, WIDTH)[0]
        elif isinstance(shape["counts"], list):
            shape = coco_mask.frPyObjects(shape, HEIGHT, WIDTH)
        return row | {"pixels": coco_mask.decode(shape).astype(bool)}

    truth, results = with_masks(*awkward_pair(seed))
    data = load(truth, results, masks=True)
    truth["annotations"] = list(map(with_pixels, truth["annotations"]))
    assert examine(data, truth, list(map(with_pixels, results)), RULES[name], 0.5).heard

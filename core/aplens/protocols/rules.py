"""Every rule of a `Protocol` in plain words, for the pages, the terminal and the docs alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from aplens._util import words


@dataclass(frozen=True)
class Rule:
    """One field of `Protocol`, in words. `aplens.RULES` holds them by the field's name.

    Attributes:
        stage: where it acts: "select", "overlap", "match", "curve", "integrate" or "mean".
        title: its name on a page.
        sentence: what it decides.
        cause: completes "The gap comes from ...".
        choices: each named value, in words. Empty for a rule that takes numbers.
        causes: for some values, a sharper cause where that value is involved.
        geometry: the only one for which it means anything, such as "keypoints"; or "" for all.

    Example:
        >>> aplens.RULES["matcher"].choices
        {'any': 'best object, even if taken', 'free': 'best object still free'}
    """

    stage: str
    title: str
    sentence: str
    cause: str
    choices: Mapping[str, str] = field(default_factory=dict)
    causes: Mapping[str, str] = field(default_factory=dict)
    geometry: str = ""


_ROLES = {
    "normal": "counted",
    "drop": "removed",
    "rival": "ignored, if best match",
    "fallback": "ignored, if only match",
    "region": "ignored, with all inside",
    "group": "one object, found by any inside",
}

_RULES = {
    "score_floor": Rule(
        "select",
        "Confidence threshold",
        "Only detections that score above this threshold are evaluated.",
        "dropping low-scoring detections",
    ),
    "cap": Rule(
        "select",
        "Detection cap",
        "Only the highest-scoring detections of an image, of an image and class, or of a class, are "
        "evaluated. Ultralytics raises its cap to the most objects in any image.",
        "capping the detections in an image",
    ),
    "unverified": Rule(
        "select",
        "Unchecked classes",
        "LVIS and Open Images look for only some classes in each image. A detection of another class may "
        "well be right, so they leave it out.",
        "counting detections of classes that nobody checked in their image",
        {"count": "false positives", "skip": "left out"},
    ),
    "zero_area": Rule(
        "select",
        "Zero-area detections",
        "A detection with no width or height is either a false positive or dropped.",
        "how empty boxes are counted",
        {"keep": "false positives", "drop": "dropped"},
    ),
    "crowd": Rule(
        "select",
        "Crowd objects",
        "An object marked as a crowd is counted, removed, or ignored together with the detections on it.",
        "how crowd objects are treated",
        _ROLES,
    ),
    "difficult": Rule(
        "select",
        "Difficult objects",
        "An object marked as difficult is counted, removed, or ignored together with the detections on it.",
        "how difficult objects are treated",
        _ROLES,
    ),
    "unlabelled": Rule(
        "select",
        "Objects without keypoints",
        "An object with no labelled point either has one detection near it ignored, or is removed, which "
        "makes that detection a false positive. Ultralytics removes it in converting from COCO, and "
        "counts it as missed if it stands in YOLO's labels.",
        "how objects with no labelled keypoint are treated",
        {
            "ignore": "ignored, with one detection",
            "drop": "removed",
            "drop-unless-yolo": "removed; missed if in YOLO labels",
        },
        geometry="keypoints",
    ),
    "not_exhaustive": Rule(
        "select",
        "Partly labelled classes",
        "Where LVIS says that not every object of a class is labelled, an unmatched detection may be on "
        "one of the others, so it is ignored.",
        "counting unmatched detections where a class is only partly labelled",
        {"count": "false positives", "ignore": "ignored"},
    ),
    "size": Rule(
        "select",
        "Object size",
        "Objects outside the size range are not counted, and neither are unmatched detections outside it.",
        "looking at one size of object",
        {
            "all": "all",
            "small": "small (to 32²)",
            "medium": "medium (32² to 96²)",
            "large": "large (from 96²)",
        },
    ),
    "object_size": Rule(
        "select",
        "Size of an object",
        "COCO sizes an object by its area field, which is its mask's. Tools that get only boxes use the "
        "box, which is larger, so some objects move up a size.",
        "sizing objects by their area field or by their box",
        {"field": "from its area field", "box": "from its box"},
    ),
    "mask_size": Rule(
        "select",
        "Size of a mask detection",
        "A detected mask's size range comes from its own pixels, or from the box written beside it.",
        "how a detected mask's size is measured",
        {"mask": "from the mask", "box": "from its box"},
    ),
    "pixels": Rule(
        "overlap",
        "Pixel convention",
        "Inclusive pixels add 1 to every width and height, which raises the IoU of small boxes.",
        "adding one pixel to every width and height",
        {"continuous": "continuous", "inclusive": "inclusive (+1)"},
    ),
    "oks_area": Rule(
        "overlap",
        "Object size in OKS",
        "OKS, the object keypoint similarity, forgives a larger error on a larger object. The size is the "
        "area field, which is the mask's, or is guessed as 0.53 of the box. A smaller size is stricter.",
        "the object size by which OKS is scaled",
        {"field": "its area field", "box": "0.53 × its box"},
        geometry="keypoints",
    ),
    "oks_sigmas": Rule(
        "overlap",
        "Default sigmas",
        "A sigma says how much error a keypoint is allowed. COCO has them only for a person's 17 points; "
        "Ultralytics gives each of k other points 1/k. Your own sigmas always hold.",
        "the sigmas of keypoints that are not COCO's 17",
        {"none": "only for 17 points", "equal": "1/k for k points"},
        geometry="keypoints",
    ),
    "rotated_iou": Rule(
        "overlap",
        "Rotated overlap",
        "Polygon IoU is the area that two rotated boxes share, over the area that they cover. ProbIoU "
        "blurs each into a Gaussian first, and so runs higher: more detections pass the same threshold.",
        "ProbIoU running higher than the boxes' true IoU",
        {"polygon": "polygon IoU", "probiou": "ProbIoU"},
        geometry="oriented",
    ),
    "thresholds": Rule(
        "match",
        "IoU thresholds",
        "A detection must overlap an object this much, and AP is averaged over the thresholds.",
        "asking for a different overlap",
    ),
    "threshold_floats": Rule(
        "match",
        "Threshold rounding",
        "The floats that hold the thresholds decide an IoU that sits exactly on one.",
        "how the IoU thresholds are rounded",
        {"exact": "k/100", "linspace": "np.linspace", "float32": "float32"},
    ),
    "iou_test": Rule(
        "match",
        "IoU test",
        "An IoU exactly equal to the threshold either passes or fails.",
        "overlaps that sit exactly on the threshold",
        {">=": "IoU ≥ threshold", ">": "IoU > threshold", "> for regions": "≥, but > for regions"},
    ),
    "matcher": Rule(
        "match",
        "Matching",
        "When its best object is already taken, a detection is either a false positive or tries the next "
        "one.",
        "what happens when the best object is already taken",
        {"any": "best object, even if taken", "free": "best object still free"},
    ),
    "equal_iou": Rule(
        "match",
        "Equal IoUs",
        "When two objects overlap a detection equally, their order in the file decides.",
        "which of two equally good objects is taken",
        {"first": "first object", "last": "last object", "ordinary-first": "first, ordinary before flagged"},
    ),
    "id_zero": Rule(
        "match",
        "Annotation id 0",
        "pycocotools stores a match as the object's id and reads 0 as no match.",
        "losing the match with annotation id 0",
        {"match": "matches", "miss": "counts as unmatched"},
    ),
    "equal_scores": Rule(
        "curve",
        "Equal scores",
        "Detections with the same score still have to enter the curve in some order.",
        "the order of equal scores",
        {
            "file": "file order",
            "image": "image order",
            "tp-first": "true positives first",
            "fp-first": "false positives first",
        },
    ),
    "integration": Rule(
        "integrate",
        "Integration",
        "The curve becomes one number by its exact area, by sampling it, or by joining its points with "
        "lines.",
        "how the curve is summed",
        {
            "area": "exact area",
            "11-point": "11 points",
            "101-point": "101 points",
            "drop": "lines that drop at the last recall",
            "ramp": "lines with a ramp to recall 1",
            "tutorial-trapezoid": "tutorial trapezoid",
        },
        {
            "ramp": "crediting recall that was never reached",
            "tutorial-trapezoid": "losing the area before the first recall",
            "11-point": "reading the curve at only 11 points",
        },
    ),
    "recall_grid": Rule(
        "integrate",
        "Recall grid rounding",
        "A sample point whose float lands just above k/N is missed by a class that stops at exactly k/N.",
        "how the recall points are rounded",
        {"step": "k × step", "two-ended": "from both ends", "exact": "k / N", "float32": "float32"},
    ),
    "classes": Rule(
        "mean",
        "Classes in the mean",
        "A class with no objects is either left out of the mean or scores 0 in it.",
        "averaging in classes that have no objects",
        {
            "objects": "those with objects",
            "objects-or-detections": "those with objects or detections",
            "declared": "all declared",
        },
    ),
}

RULES: Mapping[str, Rule] = MappingProxyType(_RULES)


def describe(rule: str, value: Any) -> str:
    """A rule's value in words."""
    if value is None:
        return "none"
    if rule == "score_floor":
        reached = math.nextafter(value, math.inf)  # the float just under a round number lets that pass
        return (
            f"at or above {reached:g}" if value and float(f"{reached:g}") == reached else f"above {value:g}"
        )
    if rule == "cap":
        scope = {"class": "image and class", "image": "image", "dataset": "class, over all images"}[value.per]
        return f"{value.most} per {scope}" + (", or more on crowded sets" if value.grows else "")
    if rule == "size" and isinstance(value, tuple):
        return f"{value[0]:g} to {value[1]:g} square pixels"
    if rule == "thresholds":
        return words.thresholds(value)
    return RULES[rule].choices.get(value) or str(value).replace("-point", " points")


def in_a_sentence(title: str) -> str:
    return title if title.startswith(("IoU", "NMS")) else title[0].lower() + title[1:]


def setting(rule: str, value: Any) -> str:
    """Completes "COCO with ..."."""
    if rule == "score_floor":
        return "all scores" if value is None else f"scores {describe(rule, value)}"
    if rule == "cap":
        return f"a cap of {describe(rule, value)}" if value else "no cap"
    return f"{in_a_sentence(RULES[rule].title)} set to “{describe(rule, value)}”"


def cause(rule: str, before: object, after: object) -> str:
    sharper = (text for value, text in RULES[rule].causes.items() if value in (before, after))
    return next(sharper, RULES[rule].cause)

"""Real evaluators, each a row of rules."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from types import MappingProxyType
from typing import Any

from aplens.protocols.names import read_name
from aplens.protocols.protocol import COCO_THRESHOLDS, Cap, IoU, Protocol
from aplens.protocols.rules import setting

_UPRIGHT: Mapping[str, Mapping[str, Any]] = {"boxes": {}, "masks": {}}
_WITH_POSES = {**_UPRIGHT, "keypoints": {"cap": Cap(20)}}
_BOXES: Mapping[str, Mapping[str, Any]] = {"boxes": {}}
_MASKS_BY_AREA = {**_UPRIGHT, "masks": {"object_size": "field"}}  # there torchmetrics counts pixels
_ULTRALYTICS_TASKS = {
    **_UPRIGHT,
    "keypoints": {"unlabelled": "drop-unless-yolo", "oks_area": "box", "oks_sigmas": "equal"},
    "oriented": {"difficult": "normal", "rotated_iou": "probiou"},
}


@dataclass(frozen=True)
class Preset:
    """A real evaluator: its rules, and how far they were checked. `aplens.PRESETS` holds them by name.

    Attributes:
        protocol: its rules.
        checked_against: the tool and version whose numbers it reproduces.
        not_reproduced: the tool's quirks that it leaves out, or "".
        sorts_unstably: whether, with equal scores, the tool's own number can change between CPUs.
        geometries: those that its tool evaluates, each with the rules that differ there.
        title: for a menu or a heading. Where a tool has several evaluators, it says which this is.
        was_run: whether the tool was run and gave the same numbers. If not, its source was only read.
        listed: whether lists of presets offer it. Some old versions are there only when asked for by name.

    Example:
        >>> preset = aplens.PRESETS["yolov5"]
        >>> preset.checked_against, preset.not_reproduced
        ('YOLOv5 v7.0', 'IoU in float32')
    """

    protocol: Protocol
    checked_against: str
    not_reproduced: str = ""
    sorts_unstably: bool = False
    geometries: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: _UPRIGHT, hash=False)
    title: str = field(default="", kw_only=True)
    was_run: bool = field(default=True, kw_only=True)
    listed: bool = field(default=True, kw_only=True)


_FLOAT32 = "IoU in float32"
_NEGATIVE = "ignoring boxes of negative area; repeated annotation ids"
_PIXELS = "sizing a masked object by counting its pixels"
_RESCALED = "boxes clipped and rescaled in float32; masks at the model's resolution"

_VOC = Protocol(pixels="inclusive", equal_scores="file")
_VOC07 = replace(_VOC, integration="11-point")
_MMDET = Protocol(equal_iou="ordinary-first")
_TEN = Protocol(thresholds=COCO_THRESHOLDS, matcher="free")
_COCO_STYLE = replace(
    _TEN, cap=Cap(100), crowd="region", difficult="normal", equal_iou="last", integration="101-point"
)
_COCO = replace(_COCO_STYLE, threshold_floats="linspace")
_AROUND_COCOEVAL = replace(_COCO, id_zero="miss")  # these give pycocotools masks without their boxes
_TORCHMETRICS = replace(_COCO, object_size="box", threshold_floats="float32", recall_grid="float32")
_RF_DETR = replace(_TORCHMETRICS, cap=Cap(500))
_YOLO = replace(
    _TEN,
    score_floor=0.001,
    cap=Cap(300, "image", grows=True),
    crowd="drop",
    difficult="drop",
    integration="drop",
)
_YOLO_175 = replace(_YOLO, matcher="any", equal_iou="last")
_YOLO_134 = replace(_YOLO_175, cap=Cap(300, "image"))
_YOLO_36 = replace(_YOLO_134, integration="ramp")
_LVIS = replace(
    _COCO,
    cap=Cap(300, "image"),
    unverified="skip",
    zero_area="drop",
    crowd="normal",
    not_exhaustive="ignore",
    mask_size="box",
)

_PRESETS = {
    "voc2007": Preset(_VOC07, "VOC devkit 2007, run in Octave", title="VOC2007"),
    "voc2007-matlab": Preset(
        replace(_VOC07, recall_grid="two-ended"),
        "VOC devkit 2007, with ranges as MATLAB builds them",
        title="VOC2007 in MATLAB",
        was_run=False,
    ),
    "voc2012": Preset(_VOC, "VOC devkit 2012, run in Octave", title="VOC2012"),
    "coco": Preset(
        _COCO,
        "pycocotools 2.0.11",
        f"its id 0 and mask size quirks; {_NEGATIVE}",
        geometries={**_WITH_POSES, "oriented": {}},
        title="COCO",
    ),
    "pycocotools": Preset(
        replace(_COCO, id_zero="miss", mask_size="box"),
        "pycocotools 2.0.11",
        _NEGATIVE,
        geometries=_WITH_POSES,
        title="pycocotools",
    ),
    "detectron2": Preset(
        _AROUND_COCOEVAL,
        "Detectron2 e7182d5, COCOEvaluator",
        _NEGATIVE,
        geometries=_WITH_POSES,
        title="Detectron2, COCO",
        was_run=False,
    ),
    "mmdet-coco": Preset(
        _AROUND_COCOEVAL,
        "MMDetection 3.3.0, CocoMetric",
        f"the cap of 1000 in its figures other than mAP; {_NEGATIVE}",
        title="MMDetection, COCO (CocoMetric)",
    ),
    "tf-coco": Preset(
        replace(_COCO, object_size="box"),
        "TensorFlow Object Detection API 2.8, CocoDetectionEvaluator",
        geometries=_BOXES,
        title="TensorFlow OD API, COCO",
    ),
    "supervision": Preset(_COCO, "supervision 0.34.4", title="supervision MeanAveragePrecision"),
    "torchmetrics": Preset(
        _TORCHMETRICS,
        "torchmetrics 1.9.0, given iscrowd but no area",
        _PIXELS,
        geometries=_MASKS_BY_AREA,
        title="torchmetrics MeanAveragePrecision",
    ),
    "transformers": Preset(
        replace(_TORCHMETRICS, crowd="drop"),
        "Transformers 01080c6, run_object_detection.py",
        "boxes rescaled in float32",
        geometries=_BOXES,
        title="Transformers' example script",
        was_run=False,
    ),
    "rf-detr": Preset(
        _RF_DETR,
        "RF-DETR 1.13.0; holds from 1.11.1",
        _RESCALED,
        geometries=_MASKS_BY_AREA,
        title="RF-DETR from 1.11.1",
    ),
    "rf-detr-1.11.0": Preset(
        replace(_RF_DETR, crowd="drop"),
        "RF-DETR 1.11.0; holds from 1.6",
        _RESCALED,
        geometries=_MASKS_BY_AREA,
        title="RF-DETR 1.6 to 1.11.0",
        listed=False,
    ),
    "rf-detr-1.5.2": Preset(
        replace(_AROUND_COCOEVAL, cap=Cap(500)),
        "RF-DETR 1.5.2; holds from 1.4",
        _NEGATIVE,
        title="RF-DETR 1.4 to 1.5",
        listed=False,
    ),
    "fiftyone": Preset(
        replace(_COCO_STYLE, equal_scores="tp-first"),
        "FiftyOne 1.22.1, COCO method",
        "IoU on normalised boxes",
        title="FiftyOne, COCO",
    ),
    "tide": Preset(
        replace(
            _COCO_STYLE,
            cap=Cap(100, "image"),
            iou_test="> for regions",
            equal_iou="first",
            recall_grid="exact",
            classes="objects-or-detections",
        ),
        "tidecv 1.0.1",
        title="TIDE",
    ),
    "ultralytics": Preset(
        _YOLO,
        "Ultralytics 8.4.190; holds from 8.4.176",
        _FLOAT32,
        True,
        _ULTRALYTICS_TASKS,
        title="Ultralytics from 8.4.176",
    ),
    "ultralytics-8.4.175": Preset(
        _YOLO_175,
        "Ultralytics 8.4.175; holds from 8.4.135",
        _FLOAT32,
        True,
        _ULTRALYTICS_TASKS,
        title="Ultralytics 8.4.135 to 8.4.175",
    ),
    "ultralytics-8.4.134": Preset(
        _YOLO_134,
        "Ultralytics 8.4.134; holds from 8.4.37",
        _FLOAT32,
        True,
        _ULTRALYTICS_TASKS,
        title="Ultralytics 8.4.37 to 8.4.134",
        listed=False,
    ),
    "ultralytics-8.4.36": Preset(
        _YOLO_36,
        "Ultralytics 8.4.36; holds for earlier ones",
        _FLOAT32,
        True,
        _ULTRALYTICS_TASKS,
        title="Ultralytics up to 8.4.36",
    ),
    "yolov5": Preset(_YOLO_36, "YOLOv5 v7.0", _FLOAT32, True, title="YOLOv5"),
    "py-faster-rcnn": Preset(
        replace(_VOC07, iou_test=">", equal_scores="image"),
        "its voc_eval, as Detectron2 has it",
        "",
        True,
        title="py-faster-rcnn, VOC2007",
    ),
    "mmdet": Preset(
        _MMDET, "MMDetection 3.3.0, eval_map", _FLOAT32, True, title="MMDetection, VOC-style (eval_map)"
    ),
    "mmdet-voc2007": Preset(
        replace(_MMDET, pixels="inclusive", integration="11-point"),
        "MMDetection 3.3.0, VOCMetric",
        _FLOAT32,
        True,
        title="MMDetection, VOC2007 (VOCMetric)",
    ),
    "mmdet-voc2012": Preset(
        replace(_MMDET, pixels="inclusive"),
        "MMDetection 3.3.0, VOCMetric by area",
        _FLOAT32,
        True,
        title="MMDetection, VOC2012 (VOCMetric)",
    ),
    "darknet": Preset(
        Protocol(score_floor=0.005, crowd="fallback", difficult="fallback", iou_test=">", classes="declared"),
        "AlexeyAB/darknet 59596d7",
        _FLOAT32,
        title="Darknet, VOC-style",
    ),
    "cartucho": Preset(Protocol(pixels="inclusive"), "Cartucho/mAP", title="Cartucho's mAP, VOC-style"),
    "padilla": Preset(
        Protocol(pixels="inclusive", crowd="drop", difficult="normal"),
        "rafaelpadilla/Object-Detection-Metrics",
        title="Padilla's metrics, VOC-style",
    ),
    "tf-pascal": Preset(
        Protocol(zero_area="drop"),
        "TensorFlow Object Detection API 2.8",
        "",
        True,
        title="TensorFlow OD API, VOC-style",
    ),
    "dota": Preset(
        replace(_VOC07, pixels="continuous", iou_test=">", equal_scores="image"),
        "dotadevkit 1.3.0",
        "",
        True,
        {"oriented": {}},
        title="DOTA",
    ),
    "lvis": Preset(_LVIS, "lvis 0.5.3", title="LVIS"),
    "lvis-fixed": Preset(
        replace(_LVIS, cap=Cap(10_000, "dataset")),
        "lvis 0.5.3, with the cap of Dave et al., 2021",
        title="LVIS, fixed AP",
    ),
    "open-images": Preset(
        Protocol(unverified="skip", crowd="group"),
        "the challenge evaluator of the TensorFlow Object Detection API",
        "expanding labels along the class hierarchy",
        True,
        _BOXES,
        title="Open Images challenge",
    ),
}

PRESETS: Mapping[str, Preset] = MappingProxyType(_PRESETS)
PROTOCOLS: Mapping[str, Protocol] = MappingProxyType({name: row.protocol for name, row in PRESETS.items()})
CLASSICS = ("voc2007", "voc2012", "coco")


def preset_name(name: str) -> str:
    """The preset that a typed name stands for: its own, or a framework's, with or without a version."""
    return read_name(name).release.preset


def preset_title(name: str) -> str:
    """A preset's title. Any other name, such as "custom", stands as it is."""
    return PRESETS[name].title if name in PRESETS else name


def in_words(rules: Protocol, geometry: str, preset: str = "") -> str:
    """As in "COCO with scores above 0.25", but for the thresholds. Without a preset, from the nearest."""

    def changed(name: str) -> list[str]:
        return _rules_for(name, geometry).at(rules.thresholds).differences(rules)

    if preset not in PRESETS:
        fitting = (name for name in ("coco", *PRESETS) if geometry in PRESETS[name].geometries)
        preset = min(fitting, key=lambda name: len(changed(name)))
    changes = " and ".join(setting(rule, getattr(rules, rule)) for rule in changed(preset))
    return PRESETS[preset].title + (f" with {changes}" if changes else "")


def name_note(name: str) -> str | None:
    """One sentence on what a typed name is taken for, or None. It repeats none of the typed text."""
    named = read_name(name)
    release, preset = named.release, PRESETS[named.release.preset]
    if release.preset in (str(named), f"{named.name}-{named.version}"):
        return f"{release.preset} means “{preset.title}”; {named.caveat}." if named.caveat else None
    checked = release.ran or release.read or preset.checked_against
    caveat = named.caveat or f"that was checked against {checked}"
    return f"{named} is taken as {release.preset}, “{preset.title}”; {caveat}."


def resolve(protocol: str | Protocol, iou: IoU | None = None, geometry: str = "boxes") -> Protocol:
    """A name stands for its tool's rules for that geometry. Warns where the preset may lack them."""
    if isinstance(protocol, Protocol):
        return protocol.at(iou)
    named = read_name(protocol)
    if named.doubt:
        warnings.warn(str(name_note(protocol)), stacklevel=3)
    return _rules_for(named.release.preset, geometry).at(iou)


@cache
def _rules_for(name: str, geometry: str) -> Protocol:
    return replace(PROTOCOLS[name], **PRESETS[name].geometries.get(geometry, {}))

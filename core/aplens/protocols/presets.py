"""Real evaluators, each a row of rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from types import MappingProxyType
from typing import Any

from aplens._util.errors import InputError
from aplens.protocols.protocol import COCO_THRESHOLDS, Cap, IoU, Protocol

_UPRIGHT: Mapping[str, Mapping[str, Any]] = {"boxes": {}, "masks": {}}
_WITH_POSES = {**_UPRIGHT, "keypoints": {"cap": Cap(20)}}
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


_FLOAT32 = "IoU in float32"
_NEGATIVE = "ignoring boxes of negative area; repeated annotation ids"

_VOC = Protocol(pixels="inclusive", equal_scores="file")
_VOC07 = replace(_VOC, integration="11-point")
_MMDET = Protocol(equal_iou="ordinary-first")
_TEN = Protocol(thresholds=COCO_THRESHOLDS, matcher="free")
_COCO_STYLE = replace(
    _TEN, cap=Cap(100), crowd="region", difficult="normal", equal_iou="last", integration="101-point"
)
_COCO = replace(_COCO_STYLE, threshold_floats="linspace")
_YOLO = replace(
    _TEN,
    score_floor=0.001,
    cap=Cap(300, "image", grows=True),
    crowd="drop",
    difficult="drop",
    integration="drop",
)
_YOLO_175 = replace(_YOLO, matcher="any", equal_iou="last")
_YOLO_36 = replace(_YOLO_175, cap=Cap(300, "image"), integration="ramp")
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
    "voc2007": Preset(_VOC07, "VOC devkit 2007, run in Octave"),
    "voc2007-matlab": Preset(
        replace(_VOC07, recall_grid="two-ended"), "derived from MATLAB's ranges, not run"
    ),
    "voc2012": Preset(_VOC, "VOC devkit 2012, run in Octave"),
    "coco": Preset(
        _COCO,
        "pycocotools 2.0.11",
        f"its id 0 and mask size quirks; {_NEGATIVE}",
        geometries={**_WITH_POSES, "oriented": {}},
    ),
    "pycocotools": Preset(
        replace(_COCO, id_zero="miss", mask_size="box"),
        "pycocotools 2.0.11",
        _NEGATIVE,
        geometries=_WITH_POSES,
    ),
    "supervision": Preset(_COCO, "supervision 0.34.4"),
    "torchmetrics": Preset(
        replace(_COCO, threshold_floats="float32", recall_grid="float32"), "torchmetrics 1.9.0"
    ),
    "fiftyone": Preset(
        replace(_COCO_STYLE, equal_scores="tp-first"),
        "FiftyOne 1.22.1, COCO method",
        "IoU on normalised boxes",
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
    ),
    "ultralytics": Preset(
        _YOLO, "Ultralytics 8.4.190; holds from 8.4.176", _FLOAT32, True, _ULTRALYTICS_TASKS
    ),
    "ultralytics-8.4.175": Preset(
        _YOLO_175,
        "Ultralytics 8.4.175; holds from 8.4.37, but its cap grows only from 8.4.135",
        _FLOAT32,
        True,
        _ULTRALYTICS_TASKS,
    ),
    "ultralytics-8.4.36": Preset(
        _YOLO_36, "Ultralytics 8.4.36; holds for earlier ones", _FLOAT32, True, _ULTRALYTICS_TASKS
    ),
    "yolov5": Preset(_YOLO_36, "YOLOv5 v7.0", _FLOAT32, True),
    "py-faster-rcnn": Preset(
        replace(_VOC07, iou_test=">", equal_scores="image"), "its voc_eval, as Detectron2 has it", "", True
    ),
    "mmdet": Preset(_MMDET, "MMDetection 3.3.0, eval_map", _FLOAT32, True),
    "mmdet-voc2007": Preset(
        replace(_MMDET, pixels="inclusive", integration="11-point"),
        "MMDetection 3.3.0, VOCMetric",
        _FLOAT32,
        True,
    ),
    "mmdet-voc2012": Preset(
        replace(_MMDET, pixels="inclusive"), "MMDetection 3.3.0, VOCMetric by area", _FLOAT32, True
    ),
    "darknet": Preset(
        Protocol(score_floor=0.005, crowd="fallback", difficult="fallback", iou_test=">", classes="declared"),
        "AlexeyAB/darknet 59596d7",
        _FLOAT32,
    ),
    "cartucho": Preset(Protocol(pixels="inclusive"), "Cartucho/mAP"),
    "padilla": Preset(
        Protocol(pixels="inclusive", crowd="drop", difficult="normal"),
        "rafaelpadilla/Object-Detection-Metrics",
    ),
    "tf-pascal": Preset(Protocol(zero_area="drop"), "TensorFlow Object Detection API 2.8", "", True),
    "dota": Preset(
        replace(_VOC07, pixels="continuous", iou_test=">", equal_scores="image"),
        "dotadevkit 1.3.0",
        "",
        True,
        {"oriented": {}},
    ),
    "lvis": Preset(_LVIS, "lvis 0.5.3"),
    "lvis-fixed": Preset(
        replace(_LVIS, cap=Cap(10_000, "dataset")), "lvis 0.5.3, with the cap of Dave et al., 2021"
    ),
    "open-images": Preset(
        Protocol(unverified="skip", crowd="group"),
        "the challenge evaluator of the TensorFlow Object Detection API",
        "expanding labels along the class hierarchy",
        True,
        {"boxes": {}},
    ),
}

PRESETS: Mapping[str, Preset] = MappingProxyType(_PRESETS)
PROTOCOLS: Mapping[str, Protocol] = MappingProxyType({name: row.protocol for name, row in PRESETS.items()})
CLASSICS = ("voc2007", "voc2012", "coco")


def preset_name(name: str) -> str:
    """The preset's own spelling of a typed name."""
    typed = str(name).strip().lower()
    if typed not in PRESETS:
        nearest = get_close_matches(typed, PRESETS, cutoff=0.4) or list(CLASSICS)
        raise InputError(f"There is no preset {name!r}. The nearest are: {', '.join(nearest)}.")
    return typed


def resolve(protocol: str | Protocol, iou: IoU | None = None, geometry: str = "boxes") -> Protocol:
    """A name stands for its tool's rules for that geometry."""
    return (protocol if isinstance(protocol, Protocol) else _rules_for(preset_name(protocol), geometry)).at(
        iou
    )


@cache
def _rules_for(name: str, geometry: str) -> Protocol:
    return replace(PROTOCOLS[name], **PRESETS[name].geometries.get(geometry, {}))

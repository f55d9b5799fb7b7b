"""The names that people type, and the preset that each version of each tool follows."""

from typing import NamedTuple


class Release(NamedTuple):
    """A run of versions with the same rules. It lasts until the tool's next `Release`."""

    preset: str
    since: str = "0"
    ran: str = ""  # the versions whose metric code was run beside the preset
    read: str = ""  # the sources that were only read
    differs: str = ""  # where no preset has its rules, how it differs from this one, the nearest


class Tool(NamedTuple):
    """Letter case and punctuation do not count in a name, so "rf-detr" is "RFDETR" too."""

    names: tuple[str, ...]
    releases: tuple[Release, ...]  # the oldest first
    remark: str = ""  # what someone who types the name may have meant instead, or may not expect
    has_versions: bool = True


def _tool(names: str, *releases: Release, remark: str = "") -> Tool:
    """Without releases, the first name is a preset, whose own row says how it was checked."""
    return Tool(tuple(names.split()), releases or (Release(names.split()[0]),), remark)


def _benchmark(names: str) -> Tool:
    """A number after such a name is no version. More likely it is an IoU, as in "coco@0.5"."""
    return _tool(names)._replace(has_versions=False)


_ULTRALYTICS = (
    Release("ultralytics-8.4.36", "8", ran="8.3.40, 8.4.36", read="8.0.0, 8.1.0, 8.2.0, 8.4.0"),
    Release("ultralytics-8.4.134", "8.4.37", ran="8.4.37, 8.4.134"),
    Release("ultralytics-8.4.175", "8.4.135", ran="8.4.175", read="8.4.135"),
    Release("ultralytics", "8.4.176", ran="8.4.190", read="8.4.176"),
)
_MATCHES_ONCE = "matches once, at IoU 0.5, for all thresholds"
_EARLY_YOLO = f"{_MATCHES_ONCE}, and runs the curve on for 0.01 past the last recall"
_COCO_METRIC = Release("mmdet-coco", ran="3.3.0", read="2.28.2")

TOOLS = (
    _benchmark("voc2007 voc07 pascal-voc2007"),
    _benchmark("voc2007-matlab"),
    _benchmark("voc2012 voc12 pascal-voc2012"),
    _benchmark("coco ms-coco coco2014 coco2017"),
    _tool("pycocotools cocoeval cocoapi"),
    _tool("faster-coco-eval", Release("pycocotools", ran="1.8.1")),
    _tool("ultralytics", *_ULTRALYTICS),
    _tool(
        "yolov8 yolov10 yolo11 yolo12 yolo26",
        *_ULTRALYTICS,
        remark="the version of the ultralytics package decides, not the model, so name yours, as in "
        "ultralytics-8.3.40",
    ),
    _tool(
        "yolov5",
        Release("ultralytics-8.4.134", read="5.0.0 as packaged on PyPI", differs=_EARLY_YOLO),
        Release("yolov5", "6", read="6.0.1, 6.1.0 as packaged on PyPI", differs=_MATCHES_ONCE),
        Release("yolov5", "6.2", ran="7.0", read="6.2.0 as packaged on PyPI"),
    ),
    _tool("yolov4", Release("darknet", ran="AlexeyAB/darknet 59596d7")),
    _tool("yolov6", Release("pycocotools", read="meituan/YOLOv6 02ef647")),
    _tool(
        "yolov7",
        Release("ultralytics-8.4.134", read="WongKinYiu/yolov7 0053f54, 24b2c65", differs=_EARLY_YOLO),
    ),
    _tool(
        "yolov9",
        Release("yolov5", read="WongKinYiu/yolov9 1cc9826, 5afb8d1"),
        remark="that is its authors' val.py, so name ultralytics if you ran it in that package",
    ),
    _tool("yolox", Release("pycocotools", read="Megvii-BaseDetection/YOLOX 06ab2e8")),
    _tool(
        "yolo-nas super-gradients",
        Release("torchmetrics", read="super-gradients 3.7.1", differs="fails an IoU equal to the threshold"),
    ),
    _tool("detectron2"),
    _tool(
        "torchvision",
        Release("detectron2", read="pytorch/vision 12e7d7b, references/detection"),
        remark="its convert_to_coco_api renumbers objects from 1, so name coco if your dataset uses it",
    ),
    _tool("detr", Release("detectron2", read="facebookresearch/detr 70a5983")),
    _tool("dino", Release("detectron2", read="IDEA-Research/DINO 67bbcd9")),
    _tool("deim", Release("detectron2", read="Intellindust-AI-Lab/DEIMv2 2e51197")),
    _tool(
        "d-fine",
        Release("detectron2", read="Peterande/D-FINE 0177325, 4a826fc, without its coco_eval.py"),
        remark="that is its authors' code, so name transformers if you ran it there",
    ),
    _tool(
        "rt-detr",
        Release("detectron2", read="lyuwenyu/RT-DETR a4a0c6a"),
        remark="that is its authors' code, so name ultralytics or transformers if you ran it there",
    ),
    _tool(
        "rf-detr",
        Release("detectron2", ran="1.3.0", read="1.0.0"),
        Release("rf-detr-1.5.2", "1.4", ran="1.5.2", read="1.4.0.post0"),
        Release("rf-detr-1.11.0", "1.6", ran="1.11.0", read="1.6.0, 1.8.3"),
        Release("rf-detr", "1.11.1", ran="1.13.0", read="1.11.1"),
    ),
    _tool(
        "transformers hugging-face hf",
        remark="the library has no evaluator, and its example gives torchmetrics only boxes and labels",
    ),
    _tool(
        "torchmetrics",
        Release("torchmetrics", ran="0.11.4", differs="has metric code of its own, which knows no crowds"),
        Release("torchmetrics", "1", ran="1.0.0", differs="takes a box's far corner for its size"),
        Release("torchmetrics", "1.0.1", ran="1.0.1, 1.0.3, 1.9.0"),
        remark="it sizes objects by their boxes, as here, unless you pass it their area",
    ),
    _tool(
        "supervision",
        Release("supervision", read="0.25.1", differs="skips images without objects, and matches as YOLOv5"),
        Release("supervision", "0.26", ran="0.26.0", differs="has faults that 0.26.1 mends"),
        Release("supervision", "0.26.1", ran="0.26.1, 0.27.0.post2"),
        Release(
            "supervision",
            "0.28",
            ran="0.28.0, 0.29.1, 0.30.0",
            read="0.30.6",
            differs="holds its thresholds and recall grid in float32",
        ),
        Release("supervision", "0.30.7", ran="0.30.9, 0.31.0, 0.34.4", read="0.30.7"),
    ),
    _tool(
        "mmdet",
        remark="that is not its COCO metric, so name mmdet-coco if your log says bbox_mAP or segm_mAP",
    ),
    _tool(
        "mmdet-coco coco-metric",
        _COCO_METRIC,
        remark="its mAP keeps 100 detections per image and class, as here, but its mAP_50, mAP_75, sizes "
        "and classes keep 1000",
    ),
    _tool(
        "mmdetection",
        _COCO_METRIC,
        remark="for its VOC-style code, name mmdet, mmdet-voc2007 or mmdet-voc2012",
    ),
    _tool("mmdet-voc2007"),
    _tool("mmdet-voc2012"),
    _tool("mmyolo", Release("mmdet-coco", read="0.6.0")),
    _tool("paddledetection paddledet ppdet", Release("pycocotools", read="paddledet 2.6.0")),
    _tool("tf-coco"),
    _tool("tf-pascal"),
    _tool(
        "tensorflow tf tfod tf-od-api tensorflow-object-detection-api",
        Release("tf-coco", ran="Object Detection API 2.8"),
        remark="that is the Object Detection API's default, so name tf-pascal for its PASCAL metrics",
    ),
    _tool("fiftyone voxel51"),
    _tool("tide tidecv"),
    _tool("py-faster-rcnn"),
    _tool("darknet alexeyab"),
    _tool("cartucho"),
    _tool("padilla"),
    _tool("dota dotadevkit"),
    _tool("lvis"),
    _benchmark("lvis-fixed"),
    _tool("open-images"),
)

# With a version, such a name is the package as pip knows it, and not the preset of that name.
PACKAGES = {"mmdet": "mmdetection"}

# Names under which more than one evaluator is in use.
AMBIGUOUS = {
    "voc": ("voc2007", "voc2012"),
    "pascal": ("voc2007", "voc2012"),
    "pascal-voc": ("voc2007", "voc2012"),
    "mmdet-voc": ("mmdet-voc2007", "mmdet-voc2012"),
    "voc-metric": ("mmdet-voc2007", "mmdet-voc2012"),
    "yolo": ("ultralytics", "yolov5", "darknet"),
    "yolov3": ("darknet", "yolov5", "ultralytics"),
    "pytorch": ("torchvision", "torchmetrics"),
    "roboflow": ("rf-detr", "supervision"),
    "faster-rcnn": ("torchvision", "detectron2", "mmdet-coco", "py-faster-rcnn"),
    "mask-rcnn": ("torchvision", "detectron2", "mmdet-coco"),
}

"""The options of `aplens.load`, as a page calls them."""

from aplens import InputError

OPTION_LABELS = {
    "names": "Class names",
    "result_names": "The results' class names",
    "image_list": "Image list",
    "sizes": "Image sizes",
    "image_labels": "Verified labels",
    "image_attributes": "Image attributes",
    "images": "Pictures",
    "split": "Split",
    "sigmas": "Keypoint sigmas",
    **dict.fromkeys(("masks", "keypoints", "oriented"), "Geometry"),
    "gt_layout": "Ground-truth boxes",
    "result_layout": "Result boxes",
    "score_column": "Score column",
    "class_offset": "Class offset",
    "run_order": "Run-length order",
    "objects": "Number of objects",
}


def in_page_words(message: InputError | str) -> str:
    """An error's or a finding's message, in which options are written as `name=`."""
    return InputError(str(message)).spelled(lambda option: f"“{OPTION_LABELS.get(option, option)}”")

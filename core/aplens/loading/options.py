"""The options of `load`, checked."""

from dataclasses import dataclass
from numbers import Integral

from aplens._util.errors import InputError
from aplens._util.files import Location, Node
from aplens.formats.angles import ANGLES
from aplens.formats.keypoint_rows import Sigmas
from aplens.formats.yolo_rows import ROW_KINDS
from aplens.geometry.boxes import LAYOUTS

CHOICES = {
    "gt_layout": (*LAYOUTS, *ROW_KINDS, *ANGLES),
    "result_layout": (*LAYOUTS, *ROW_KINDS, *ANGLES),
    "score_column": ("second", "last"),
    "run_order": ("column", "row"),
}


@dataclass(frozen=True)
class Options:
    masks: bool
    images: Node | None
    sizes: Location | None
    names: Node | None
    result_names: Node | None
    image_list: Node | None
    split: str | None
    gt_layout: str | None
    result_layout: str | None
    score_column: str | None
    class_offset: int | None
    run_order: str | None
    need_scores: bool
    keypoints: bool
    sigmas: Sigmas | None
    oriented: bool | None
    image_labels: Node | None
    image_attributes: Node | None

    @property
    def geometries(self) -> list[str]:
        """Those that are asked for, by the names of their options."""
        return [option for option in ("masks", "keypoints", "oriented") if getattr(self, option)]

    def __post_init__(self) -> None:
        if len(self.geometries) > 1:
            asked = " and ".join(f"`{option}=`" for option in self.geometries)
            raise InputError(f"{asked} ask for different geometries, and one is scored at a time. Give one.")
        if self.image_labels and self.image_labels.is_dir():
            raise InputError(
                f"{self.image_labels}: `image_labels=` must be the CSV of verified labels itself."
            )
        if self.image_attributes and self.image_attributes.is_dir():
            raise InputError(f"{self.image_attributes}: `image_attributes=` must be one CSV file.")
        for option, choices in CHOICES.items():
            if (value := getattr(self, option)) is not None and value not in choices:
                raise InputError(f"`{option}=` must be one of {', '.join(choices)}, not {value!r}.")
        if self.class_offset is not None and not isinstance(self.class_offset, Integral):
            raise InputError(f"`class_offset=` must be a whole number, not {self.class_offset!r:.40}.")
        if self.split is not None and not (isinstance(self.split, str) and self.split):
            raise InputError(f"`split=` must be a name such as val, not {self.split!r:.40}.")
        if self.images and not self.images.is_dir():
            raise InputError(f"{self.images}: `images=` must be the folder that holds the pictures.")

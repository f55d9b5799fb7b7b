"""The fields that COCO's results and annotations share, gathered into columns."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from aplens._util import limits
from aplens._util.arrays import Floats, packed
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data import Instances, Key, as_key
from aplens.data.account import Omissions
from aplens.formats.angles import ANGLES, bounds_of, corners_of, possible_angles
from aplens.formats.format import Request
from aplens.formats.keypoint_rows import Poses, with_visibility
from aplens.formats.number_lists import KeypointColumn, SparseColumn, number_lists
from aplens.formats.shapes import Polygons, Rle, Shape, enforce_mask_limit
from aplens.formats.side import BOXES, KEYPOINTS, MASKS, ORIENTED, ClassRef, ImageRef, Numbering, Side
from aplens.geometry import Boxes, Keypoints
from aplens.geometry.boxes import box_polygon

Id = int | float | str

_COLUMN_TYPES = (np.int32, np.int32, np.float64, np.float64)  # image, class, box, score
_NO_BOX = (math.nan,) * 4
_LONGEST_NOTHING = len("[ [] ]")  # also null


class Row(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    score: float | None = None
    segmentation: msgspec.Raw = msgspec.Raw()
    keypoints: msgspec.Raw = msgspec.Raw()
    poly: msgspec.Raw = msgspec.Raw()  # Ultralytics' four corners
    rbox: msgspec.Raw = msgspec.Raw()  # and its centre, size and radians
    file_name: str | None = None


_segmentation = msgspec.json.Decoder(Rle | list[list[float] | float] | None, strict=False)


def _image_key(written: Any) -> Any:
    return (as_key(written[0]), written[1]) if isinstance(written, tuple) else (as_key(written), None)


class RowColumns:
    def __init__(self, path: Node, noun: str, request: Request, by_file_name: bool = False) -> None:
        """`by_file_name`: rows with one image id and two file names are on two images."""
        self.images, self.classes = Numbering(_image_key), Numbering()
        self.omissions = Omissions()
        self._path, self._noun, self._request, self._by_file_name = path, noun, request, by_file_name
        self._shapes: dict[int, Shape | None] = {}
        self._geometries: set[str] = set()
        self._keypoints = KeypointColumn(self._place, request.results)
        self._polys, self._rboxes, self._turned_boxes = SparseColumn(8), SparseColumn(5), SparseColumn(5)
        self._may_be_oriented = False
        self._count = self._mask_characters = 0
        # Buffers grow in place, where joining pieces at the end would need the memory twice.
        self._buffers = [bytearray() for _ in _COLUMN_TYPES]

    @property
    def image_keys(self) -> list[tuple[Key, str | None]]:
        """Each image's id and file name, as the rows have them."""
        keys: Any = self.images.seen
        return list(keys)

    def extend(self, pieces: Iterable[Sequence[Row]]) -> None:
        images, classes = self.images, self.classes
        for rows in filter(None, pieces):
            if self._by_file_name and rows[0].file_name:
                image = packed("i", [images[row.image_id, row.file_name] for row in rows], len(rows))
            else:
                image = packed("i", [images[row.image_id] for row in rows], len(rows))
            boxes = [row.bbox or () for row in rows]
            self._note_geometries(rows[:: len(rows) // 8 + 1])
            if self._request.keypoints or (self._request.results and self._geometries == {KEYPOINTS}):
                self._keypoints.extend(number_lists([row.keypoints for row in rows]), self._count)
            are_plain = set(map(len, boxes)) == {4}
            if self._may_be_oriented or not are_plain:
                self._add_oriented(rows, boxes)
            if self._request.masks or not are_plain:
                self._add_shapes(rows, boxes)
                boxes = [box if len(box) == 4 else _NO_BOX for box in boxes]
            box = packed("d", chain.from_iterable(boxes), 4 * len(rows))
            score = packed("d", [math.nan if row.score is None else row.score for row in rows], len(rows))
            label = packed("i", [classes[row.category_id] for row in rows], len(rows))
            for buffer, column in zip(self._buffers, (image, label, box, score), strict=True):
                buffer += column.data
            self._count += len(rows)
            limits.enforce(self._count, limits.ROWS, "or more rows", str(self._path))

    def _note_geometries(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if row.bbox:
                self._geometries.add(BOXES)
            if len(row.segmentation) > _LONGEST_NOTHING:
                self._geometries.add(MASKS)
            if len(row.keypoints) > _LONGEST_NOTHING:
                self._geometries.add(KEYPOINTS)
            if row.poly or row.rbox:
                self._may_be_oriented = True

    def _add_oriented(self, rows: Sequence[Row], boxes: list[tuple[float, ...]]) -> None:
        polys = number_lists([row.poly for row in rows])
        self._polys.extend(polys, self._count)
        if not all(polys):
            self._rboxes.extend(number_lists([row.rbox for row in rows]), self._count)
        self._turned_boxes.extend(boxes, self._count)

    def _add_shapes(self, rows: Sequence[Row], boxes: list[tuple[float, ...]]) -> None:
        """All of them for masks; for boxes, those that stand in for a missing box."""
        for index, (row, box) in enumerate(zip(rows, boxes, strict=True), self._count):
            if len(box) not in (0, 4, 5):
                raise self._not_a_box(index, f"{len(box)} numbers")
            if row.segmentation and (self._request.masks or not box):
                self._shapes[index] = self._shape(row.segmentation, index)
                self._mask_characters += len(row.segmentation)
        enforce_mask_limit(self._mask_characters, self._path)

    def _shape(self, written: msgspec.Raw, index: int) -> Shape | None:
        try:
            shape = _segmentation.decode(written) if len(written) else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{self._place(index)}: segmentation is neither polygons nor RLE. {error}."
            ) from None
        if isinstance(shape, Rle) or not shape:
            return shape or None
        if all(isinstance(part, float) for part in shape):
            shape = [shape]
        if not all(isinstance(part, list) for part in shape):
            raise InputError(
                f"{self._place(index)}: segmentation mixes numbers and polygons. Export it again."
            )
        parts: Polygons = [part for part in shape if part]
        with_area = [part for part in parts if len(part) not in (2, 4)] or parts
        if len(with_area) < len(parts):
            example = f"{self._noun} {index + 1}"
            self.omissions.add(
                "polygon part",
                "one or two points enclose nothing",
                [example],
                count=len(parts) - len(with_area),
            )
        return with_area or None

    def _not_a_box(self, row: int, what: str) -> InputError:
        return InputError(
            f"{self._place(row)}: bbox has {what}. It must be [x, y, width, height], or [cx, cy, width, "
            "height, angle] for an oriented box."
        )

    def _place(self, row: int) -> str:
        return f"{self._path}, {self._noun} {row + 1}"

    def poses(self) -> Poses | None:
        return self._keypoints.poses(self._count)

    def _angle_layouts(self, score: Floats) -> Sequence[str | None]:
        rows, angle = self._turned_boxes.rows, self._turned_boxes.numbers[:, 4]
        if not len(rows):
            return [None]
        if self._request.layout in ANGLES:
            return [self._request.layout]
        if np.allclose(angle, score[rows], atol=1e-3):
            raise self._not_a_box(int(rows[0]), "5 numbers, the last of which is the score")
        return possible_angles(angle)

    def _corners(self, box: Floats, layout: str | None) -> Floats | None:
        """A row that states no oriented box is an upright one."""
        if not (layout or len(self._rboxes) or len(self._polys)):
            return None
        with np.errstate(all="ignore"):  # an infinite number is refused with its row
            corners = box_polygon(box)
        if layout:
            corners[self._turned_boxes.rows] = corners_of(self._turned_boxes.numbers, layout)
        corners[self._rboxes.rows] = corners_of(self._rboxes.numbers, "radians")
        corners[self._polys.rows] = self._polys.numbers.reshape(-1, 4, 2)
        return corners

    def sides(
        self,
        name: str,
        images: list[ImageRef],
        classes: list[ClassRef],
        columns: dict[str, Any],
        poses: Poses | None,
        **more: Any,
    ) -> list[Side]:
        """One for each reading of the angles. `columns` are further ones of `Instances`, `more` of `Side`."""
        image, label, box, score = map(np.frombuffer, self._buffers, _COLUMN_TYPES)
        box = box.reshape(-1, 4)
        missing = np.isnan(score)
        unscored = (
            missing.all() and len(score) > 0 if self._request.results else missing.any() or not len(score)
        )
        shapes = list(map(self._shapes.get, range(self._count))) if any(self._shapes.values()) else None
        option, sides = "result_layout" if self._request.results else "gt_layout", []
        for layout in self._angle_layouts(score):
            own, geometries = box, set(self._geometries)
            if (corners := self._corners(box, layout)) is not None:
                own = np.where(np.isnan(box[:, :1]), bounds_of(corners), box)
                geometries |= {BOXES, ORIENTED}
            if poses:
                are_objects = not self._request.results
                own = Keypoints.of(
                    with_visibility(poses.points, are_objects), own, are_objects=are_objects
                ).box
                geometries.add(KEYPOINTS)
            side = Side(
                name,
                self._path,
                self._place,
                images,
                classes,
                Instances.of(Boxes(own), image=image, label=label, score=score, **columns),
                scored=not unscored,
                geometries=frozenset(geometries),
                shapes=shapes,
                poses=poses,
                corners=corners,
                reading={option: layout} if layout else {},
                left_out=self.omissions.entries(),
                **more,
            )
            sides.append(side)
        return sides

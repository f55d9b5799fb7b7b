"""Evidence from the geometry that is scored, whatever box is written beside it."""

from aplens._util.arrays import Floats
from aplens.data import Dataset, Instances
from aplens.data.sample import OverlapSample
from aplens.geometry import Keypoints, Overlaps


def as_scored(rows: Instances) -> Instances:
    """Bounds stand in for a shape that has an outline. A pose has none: its box is only what a file says."""
    if isinstance(rows.geometry, Keypoints):
        return rows
    return rows.as_bounds()


def findable_objects(data: Dataset) -> Instances:
    """An object without labelled keypoints is matched by any pose nearby, so it is no evidence."""
    unlabelled = data.objects.geometry.unlabelled
    return data.objects.take(~unlabelled) if unlabelled.any() else data.objects


class ScoredSample(OverlapSample):
    """A sample in which poses are paired by OKS."""

    def __init__(
        self, objects: Instances, detections: Instances, images: int, most_objects: int, least_images: int = 2
    ) -> None:
        super().__init__(objects, detections, images, most_objects, least_images)
        self._has_poses = isinstance(objects.geometry, Keypoints)
        if self._has_poses:
            self.objects = objects.take(self.object_rows)
            self.detections = detections.take(self.detection_rows)

    def pairs(
        self, box: Floats | None = None, object_box: Floats | None = None, floor: float = 0.5
    ) -> Overlaps:
        if self._has_poses and box is None and object_box is None:
            return self.detections.overlaps(self.objects, self._images, floor, any_class=True)
        return super().pairs(box, object_box, floor)

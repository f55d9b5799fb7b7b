"""Ways in and out for other programs: training loops, COCO files and pycocotools."""

from aplens._util.writing import write_whole

__all__ = ["write_whole"]

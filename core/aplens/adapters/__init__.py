"""Ways in and out for other programs: training loops, COCO files and pycocotools."""

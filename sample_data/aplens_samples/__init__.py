"""The bundled examples. The scenes and their detectors are simulated by `aplens_samples.make`."""

from pathlib import Path

FOLDER = Path(__file__).parent

SCENES_TRUTH = FOLDER / "scenes" / "gt.json"
DETECTOR_A = FOLDER / "scenes" / "detector-a.json"
DETECTOR_B = FOLDER / "scenes" / "detector-b.json"
# Detector A again, with its boxes written as corners and its class ids one too low.
PLANTED_MISTAKES = FOLDER / "mistakes" / "planted.json"
# The scenes without their flags and masks, as after a conversion, and detector B with a score cut.
CONVERTED_TRUTH = FOLDER / "converted" / "gt.json"
CONVERTED_RESULTS = FOLDER / "converted" / "yours.json"

POSES_TRUTH = FOLDER / "poses" / "gt.json"
POSES_A = FOLDER / "poses" / "pose-a.json"
POSES_B = FOLDER / "poses" / "pose-b.json"

ORIENTED_TRUTH = FOLDER / "oriented" / "gt.json"
ORIENTED_A = FOLDER / "oriented" / "oriented-a.json"
ORIENTED_B = FOLDER / "oriented" / "oriented-b.json"

# A worked example from Chen Yunji et al., 智能计算系统, as a reader reports it, padded to 20 detections.
TEXTBOOK = FOLDER / "textbook.csv"
TEXTBOOK_OBJECTS = 25
TEXTBOOK_RANKING = [rank in (1, 2, 4, 9, 12, 13, 17) for rank in range(1, 21)]

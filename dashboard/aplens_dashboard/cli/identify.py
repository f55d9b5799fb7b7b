"""`aplens identify`."""

from typing import Any

import aplens
from aplens import Dataset
from aplens_dashboard.cli.terminal import Answer, table, text


def identify(data: Dataset, number: str) -> Answer:
    matches = aplens.identify(data, number)
    blocks: list[Any] = [text(matches.verdict, "bold"), table(matches.HEADER, matches.rows(), left=3)]
    content = {
        "matches": [
            {"name": m.name, "preset": m.preset, "change": m.change, "iou": m.iou, "map": m.map}
            for m in matches
        ],
        "nearest": matches.nearest,
        "chance": matches.chance,
    }
    return Answer(data, blocks, content)

"""`aplens eval --by`: a field's slices, below the usual table."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

import aplens
from aplens import words
from aplens.analysis.slices import MOST_SHOWN, about_search, notes, remarks
from aplens.protocols import IoU
from aplens_dashboard.cli.commands import named_or_own
from aplens_dashboard.cli.terminal import Answer, Block, table, text


def with_slices(answer: Answer, fields: list[str], names: list[str], iou: IoU | None) -> Answer:
    """Under each protocol that was named, or else under the files' own."""
    data, blocks = answer.data, list(answer.blocks)
    content: list[dict[str, Any]] = []
    for name, field in product(named_or_own(data, names), fields):
        result = aplens.evaluate(data, name, iou)
        if result.inapplicable and len(named_or_own(data, names)) > 1:
            continue  # the notes above say why
        rules = result.protocol
        rows, weak = aplens.slices(data, field, rules, most=MOST_SHOWN), aplens.weak_slices(data, rules)
        at = f"{result.similarity} {words.thresholds(rules.thresholds)}"
        blocks += [
            text(f"mAP by {rows.index.name}, under {name} at {at}", "bold"),
            _table(rows),
            *(text(note, "dim") for note in notes(data, rows)),
        ]
        if field == fields[-1]:
            blocks.append(text("\n".join([about_search(data, rules), *map(str, weak)])))
        content.append(
            {
                "protocol": name,
                "field": rows.index.name,
                "rows": rows.rename_axis("value").reset_index().to_dict("records"),
                "unlisted": rows.attrs["unlisted"],
                "weak": weak,
            }
        )
    return replace(answer, blocks=blocks, content=answer.content | {"slices": content})


def _table(rows: pd.DataFrame) -> Block:
    cells = (
        [
            words.shortened(value, 60),
            text(remark, "bold red" if row["weak"] else "dim"),
            f"{row['images']:,}",
            f"{row['objects']:,}",
            text(words.percent(row["map"], 2), "bold"),
            words.DASH if math.isnan(row["low"]) else " to ".join(map(words.percent, row[["low", "high"]])),
            words.percent(row["rest"], 2),
        ]
        for (value, row), remark in zip(rows.iterrows(), remarks(rows), strict=True)
    )
    return table(["", "", "Images", "Objects", "mAP", "95% interval", "The rest"], cells, left=2)

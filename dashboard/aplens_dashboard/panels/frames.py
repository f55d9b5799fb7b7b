"""What a panel shows at one setting of its controls."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np
from markupsafe import Markup

from aplens_dashboard.figures.style import Spec

Values = dict[str, Any]

PLOTLY_JS = files("plotly") / "package_data" / "plotly.min.js"


@dataclass(frozen=True)
class Frame:
    figures: dict[str, Spec] = field(default_factory=dict)
    slots: dict[str, Markup] = field(default_factory=dict)
    spoken: dict[str, str] = field(default_factory=dict)  # a slider's value in words, shown and read out


def asset(name: str) -> str:
    return (files("aplens_dashboard") / name).read_text("utf-8")


def chart_script() -> str:
    """What draws a figure, picks its points and saves it."""
    return "".join(asset(f"panels/{name}.js") for name in ("draw", "pick", "save"))


def to_json(content: object) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Markup):
            return "".join([value, ""])  # as a plain str
        raise NotImplementedError(type(value))

    return msgspec.json.encode(content, enc_hook=plain).decode()

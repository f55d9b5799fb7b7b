"""The things in the scenes and in the harbour, each a few coloured polygons in a unit square."""

from typing import NamedTuple

import numpy as np

Outline = list[tuple[float, float]]
DARK, GLASS, WOOD, SKIN, WHITE = "#343a46", "#d7ecf8", "#7a5538", "#e3b08c", "#fafaf5"
BODY = ""  # stands for the colour that each instance draws for itself


class Thing(NamedTuple):
    name: str
    frequency: float
    width: tuple[int, int]  # in pixels, far away and close by
    aspect: float  # height over width
    foot: tuple[float, float]  # where its lower edge can lie, as shares of the picture's height
    colours: tuple[str, ...]
    parts: list[tuple[str, Outline]]
    ease: float  # how readily a detector finds it
    mistaken_for: str


class Craft(NamedTuple):
    """Seen from above, heading along x."""

    name: str
    length: tuple[int, int]  # in pixels
    aspect: float  # width over length
    floats: bool
    colours: tuple[str, ...]
    parts: list[tuple[str, Outline]]
    ease: float


def _box(left: float, top: float, right: float, bottom: float) -> Outline:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _oval(left: float, top: float, right: float, bottom: float) -> Outline:
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    x, y = left + (right - left) * (1 + np.cos(turn)) / 2, top + (bottom - top) * (1 + np.sin(turn)) / 2
    return list(zip(x.tolist(), y.tolist(), strict=True))


def _legs(top: float, *lefts: float) -> list[tuple[str, Outline]]:
    return [(BODY, _box(left, top, left + 0.09, 1)) for left in lefts]


PAINT = ("#d9534f", "#3f7fd0", "#f0b429", "#8f5fc2", "#2aa198", "#ec7fa9")

THINGS = [
    Thing("dog", 0.8, (34, 96), 0.72, (0.66, 0.98), ("#a9713f", "#6b4a32", "#d2a566"), [
        (BODY, _oval(0.1, 0.3, 0.8, 0.72)), *_legs(0.55, 0.16, 0.62), (BODY, _oval(0.62, 0.06, 0.9, 0.44)),
        (BODY, _box(0.8, 0.22, 1, 0.38)), (BODY, [(0, 0.12), (0.08, 0.1), (0.22, 0.42), (0.12, 0.5)]),
        (DARK, [(0.7, 0), (0.76, 0.12), (0.7, 0.34), (0.62, 0.22)]),
    ], 0.68, "cat"),
    Thing("cat", 0.6, (26, 66), 0.8, (0.66, 0.98), ("#8a8f98", "#e08e3c", "#4a4f59"), [
        (BODY, _oval(0.1, 0.42, 0.82, 0.8)), *_legs(0.65, 0.18, 0.62), (BODY, _box(0, 0.05, 0.09, 0.6)),
        (BODY, _oval(0.62, 0.16, 1, 0.56)),
        (BODY, [(0.64, 0.3), (0.66, 0), (0.81, 0.2), (0.96, 0), (0.98, 0.3)]),
    ], 0.52, "dog"),
    Thing("person", 2.2, (16, 46), 2.6, (0.64, 0.98), PAINT, [
        (DARK, _box(0.22, 0.56, 0.47, 1)), (DARK, _box(0.53, 0.56, 0.78, 1)),
        (SKIN, _oval(0.25, 0, 0.75, 0.21)),
        (BODY, [(0.18, 0.21), (0.82, 0.21), (1, 0.54), (0.8, 0.6), (0.2, 0.6), (0, 0.54)]),
    ], 0.84, "person"),
    Thing("car", 1.4, (56, 150), 0.46, (0.7, 0.92), PAINT, [
        (BODY, [(0, 0.45), (0.18, 0.4), (0.3, 0), (0.68, 0), (0.82, 0.4), (1, 0.5), (1, 0.82), (0, 0.82)]),
        (GLASS, [(0.25, 0.4), (0.34, 0.1), (0.65, 0.1), (0.75, 0.4)]),
        (DARK, _oval(0.13, 0.6, 0.32, 1)), (DARK, _oval(0.68, 0.6, 0.87, 1)),
    ], 0.93, "bus"),
    Thing("bus", 0.45, (110, 210), 0.42, (0.7, 0.9), PAINT[:3], [
        (BODY, _box(0, 0, 1, 0.86)),
        *[(GLASS, _box(x, 0.14, x + 0.14, 0.46)) for x in (0.05, 0.24, 0.43, 0.62, 0.81)],
        (DARK, _oval(0.12, 0.68, 0.26, 1)), (DARK, _oval(0.72, 0.68, 0.86, 1)),
    ], 0.86, "car"),
    Thing("tree", 1.5, (40, 100), 1.45, (0.56, 0.66), ("#3f8f4f", "#2f7448", "#6aa84f"), [
        (WOOD, _box(0.42, 0.55, 0.58, 1)), (BODY, _oval(0, 0.22, 1, 0.72)),
        (BODY, _oval(0.18, 0, 0.82, 0.45)),
    ], 0.8, "tree"),
    Thing("house", 0.8, (70, 140), 0.9, (0.56, 0.63), ("#f2d7a7", "#e9b8a6", "#cfd8e3"), [
        (BODY, _box(0.08, 0.4, 0.92, 1)), ("#a8483c", [(0, 0.42), (0.5, 0), (1, 0.42)]),
        (WOOD, _box(0.2, 0.62, 0.38, 1)), (GLASS, _box(0.54, 0.56, 0.8, 0.78)),
    ], 0.95, "house"),
    Thing("kite", 0.55, (14, 40), 1.4, (0.2, 0.42), PAINT, [
        (BODY, [(0.5, 0), (1, 0.35), (0.5, 1), (0, 0.35)]), (WHITE, [(0.5, 0), (1, 0.35), (0.5, 0.35)]),
    ], 0.45, "kite"),
]  # fmt: skip

HARBOUR = [
    Craft("ship", (90, 160), 0.22, True, (DARK, "#a8483c", "#2f5d8a"), [
        (BODY, [(0, 0), (0.82, 0), (1, 0.5), (0.82, 1), (0, 1)]), (WHITE, _box(0.04, 0.12, 0.15, 0.88)),
        *[(PAINT[k], _box(0.2 + 0.15 * k, 0.18, 0.33 + 0.15 * k, 0.82)) for k in range(4)],
    ], 0.88),
    Craft("boat", (36, 70), 0.36, True, (WHITE, "#f0b429"), [
        (BODY, [(0, 0.1), (0.3, 0), (0.65, 0), (1, 0.5), (0.65, 1), (0.3, 1), (0, 0.9)]),
        (WOOD, _box(0.08, 0.22, 0.42, 0.78)), (DARK, _box(0.5, 0.2, 0.6, 0.8)),
    ], 0.8),
    Craft("car", (30, 44), 0.46, False, PAINT, [
        (BODY, _box(0, 0, 1, 1)),
        (GLASS, _box(0.58, 0.12, 0.74, 0.88)), (GLASS, _box(0.14, 0.14, 0.26, 0.86)),
    ], 0.82),
]  # fmt: skip

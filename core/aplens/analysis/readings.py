"""One curve, read by several integration rules."""

from collections.abc import Collection

from aplens.engine.curve import Curve
from aplens.engine.integrate import integrate
from aplens.protocols.protocol import Protocol

ELEVEN, AREA, HUNDRED_AND_ONE, TRAPEZOID = "11-point", "area", "101-point", "tutorial-trapezoid"


def readings_of(rules: Protocol, integrations: Collection[str] | None = None) -> list[Protocol]:
    """By default the three classic rules, and the protocol's own. Its own keeps its recall grid."""
    wanted = dict.fromkeys(
        (ELEVEN, AREA, HUNDRED_AND_ONE, rules.integration) if integrations is None else integrations
    )
    return [rules if name == rules.integration else Protocol(integration=name) for name in wanted]


def ap_by_reading(
    curve: Curve, rules: Protocol, integrations: Collection[str] | None = None
) -> dict[str, float]:
    """NaN for a class without objects."""
    return {
        reading.integration: integrate(*curve.corners, reading) if curve.objects else float("nan")
        for reading in readings_of(rules, integrations)
    }

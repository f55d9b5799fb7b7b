"""Small pieces of HTML that the pages and the report share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from markupsafe import Markup

from aplens import Dataset, Finding, Protocol, evaluate, words
from aplens.checks import map_once_repaired
from aplens.checks.finding import map50, own_protocol
from aplens.protocols import COCO_THRESHOLDS, describe
from aplens_dashboard.figures import style
from aplens_dashboard.figures.curves import layer_colour, layer_name
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels.option_names import in_page_words

SEVERITY_COLOURS = {"error": style.RED, "warning": style.AMBER, "note": style.BLUE}


def tint(colour: str) -> str:
    return f"--tint:{colour}"


def tinted(text: object, colour: str) -> Markup:
    return tag("b.ap-tinted", text, style=tint(colour))


def muted(*text: object) -> Markup:
    return tag("div.ap-muted", *text)


def heading(text: object, below: object = None) -> Markup:
    return tag("div.ap-heading", text) + (muted(below) if below else "")


def facts(about: Mapping[str, object]) -> str:
    return " · ".join(f"{name}: {value}" for name, value in about.items())


def notice(text: object, severity: str = "note") -> Markup:
    role = "alert" if severity == "error" else "status"
    return tag("div.ap-notice", text, style=tint(SEVERITY_COLOURS[severity]), role=role)


def reading(name: object, below: object, number: str, colour: str, key: str | None = None) -> Markup:
    """One large number in its colour."""
    value = tag("div.ap-number.ap-tinted", number, data_reading=key)
    return tag("div.ap-reading", tag("div", tag("b", name), muted(below)), value, style=tint(colour))


def curve_readings(aps: Mapping[str, float]) -> Markup:
    """A curve's APs by integration rule, each with its differences from the classic others, in points."""
    classics = list(aps)[:3]

    def differences(name: str) -> str:
        others = [other for other in classics if other != name][-2:]
        if math.isnan(aps[name]):
            return "no objects to find"
        return ", ".join(
            f"{words.signed(aps[name] - aps[o], 2)} vs {o.replace('-point', ' pts')}" for o in others
        )

    return joined(
        reading(layer_name(name), differences(name), words.percent(ap, 2), layer_colour(name), name)
        for name, ap in aps.items()
    )


def stats(figures: Mapping[str, str]) -> Markup:
    cells = (
        tag("div", muted(name), tag("div.ap-number", value, data_stat=name))
        for name, value in figures.items()
    )
    return tag("div.ap-stats", *cells)


def summary_figures(data: Dataset, name: str, rules: Protocol) -> Markup:
    """The protocol's own mAP, and then COCO's figures under its rules."""
    own = evaluate(data, rules)
    of_size = "" if rules.size == "all" else f", for {describe('size', rules.size)} objects only"
    at = f"{own.similarity} {words.thresholds(rules.thresholds)}"
    lead = stats({f"mAP under {name}, at its own {at}{of_size}": words.percent(own.map, 2)})
    summary = evaluate(data, replace(rules, size="all"), COCO_THRESHOLDS).summary
    caption = f"COCO's figures by the rules of {name}, for all sizes"
    caption += f" and at {own.similarity} 0.50:0.95 unless named"
    if rules.thresholds != COCO_THRESHOLDS or of_size:
        caption += ", so this AP is not the mAP above"
    if "APr" in summary:
        caption += ". APr, APc and APf are for rare, common and frequent classes"
    if any(map(math.isnan, summary.values())):
        caption += ". A dash: no such objects, or no image sizes to tell by"
    return lead + muted(caption) + stats({key: words.percent(value) for key, value in summary.items()})


def finding_text(finding: Finding) -> Markup:
    label = tinted(finding.severity.capitalize(), SEVERITY_COLOURS[finding.severity])
    return tag("div.ap-finding", label, " ", tag("b", f"{finding.title}. "), in_page_words(finding.message))


def findings_line(data: Dataset, findings: Sequence[Finding], lead: str = "") -> Markup | None:
    """Errors and warnings as one line that opens, or None if there are none."""
    serious = [finding for finding in findings if finding.serious]
    if not serious:
        return None
    details = (finding_text(finding) for finding in serious)
    more = muted("The Data page applies and undoes repairs.") if any(f.repair for f in serious) else None
    colour = SEVERITY_COLOURS[serious[0].severity]
    return tag(
        "details.ap-findings",
        tag("summary", lead, findings_summary(data, serious)),
        *details,
        more,
        style=tint(colour),
    )


def findings_summary(data: Dataset, serious: Sequence[Finding]) -> str:
    severities = [finding.severity for finding in serious]
    counts = " and ".join(words.count(severities.count(s), s) for s in dict.fromkeys(severities))
    mended = ""
    if (repaired := map_once_repaired(serious)) is not None:
        mended = (
            f" Under {own_protocol(data)}, mAP50 is {words.percent(map50(data.whole))} as stated, and "
            f"{words.percent(repaired)} repaired."
        )
    return f"{counts} in the files.{mended} {'; '.join(finding.title for finding in serious)}."

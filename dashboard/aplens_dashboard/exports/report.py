"""One HTML file with the numbers, the protocol, the findings and the charts. It needs no network."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import NamedTuple, Self

import numpy as np
from markupsafe import Markup

import aplens
from aplens import RULES, Bridge, Dataset, Leaderboard, Protocol, words
from aplens.analysis.compare import why_incomparable
from aplens.analysis.readings import ap_by_reading
from aplens.analysis.tables import usual_protocols
from aplens.protocols import PROTOCOLS, IoU, describe, preset_title, resolve
from aplens_dashboard import figures
from aplens_dashboard.exports.pipelines import Gap
from aplens_dashboard.exports.verdict import MOST_ROWS, ranked_table, verdict
from aplens_dashboard.figures.style import Spec, captioned
from aplens_dashboard.markup import joined, table, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import PLOTLY_JS, asset, chart_script, to_json
from aplens_dashboard.panels.leaderboard import about_pair, findings_lines, flawed_runs, pair_verdict, trends
from aplens_dashboard.panels.option_names import in_page_words

_MOST_RUNS_IN_FULL = 8
_MOST_FULL_CURVES = 6
_MOST_SMALL_CURVES = 100
_TITLE = b"<title>aplens report</title>"  # every release writes it


@dataclass
class _Charts:
    specs: dict[str, Spec] = field(default_factory=dict)

    def place(self, spec: Spec, title: str, below: str = "") -> Markup:
        name = f"chart-{len(self.specs) + 1}"
        self.specs[name] = captioned(spec, title, below)
        return controls.figure(name, spec["layout"].get("height", 400))


class Choices(NamedTuple):
    """What the report is about, as the pages or the command line chose it."""

    protocol: str
    gap_start: str  # the protocol whose gap to that one is explained
    beside: Sequence[str]  # those whose numbers stand beside it
    protocols: Mapping[str, Protocol]  # all of these, by name
    curve_iou: float
    gap_iou: IoU | None  # None for each protocol's own thresholds
    chosen_runs: Sequence[str] = ()  # the run that others are compared with, and its rival
    edits: str = ""  # what "custom" is, if it is used: its preset and what was changed
    pipelines: Gap | None = None  # the gap to another run, if that is the one asked about
    base: str = ""  # the preset that `protocol` was made from

    @classmethod
    def of_presets(cls, data: Dataset, protocol: str, gap_start: str, iou: IoU | None) -> Self:
        protocols = {name: resolve(name, iou, data.geometry.key) for name in PROTOCOLS}
        return cls(
            protocol, gap_start, usual_protocols(data), protocols, protocols[protocol].thresholds[0], iou
        )

    @property
    def rules(self) -> Protocol:
        return self.protocols[self.protocol]

    @property
    def side_by_side(self) -> dict[str, Protocol]:
        return {name: self.protocols[name] for name in (*self.beside, self.protocol)}


def report(title: str, runs: Mapping[str, Dataset], choices: Choices) -> str:
    """The verdict, and then the runs one by one. Runs that tie are ranked in the order given."""
    charts, name, rules = _Charts(), choices.protocol, choices.rules
    first_name = next(iter([*choices.chosen_runs, *runs]))
    first = runs[first_name]
    size = "" if rules.size == "all" else f" Only objects of one size count: {describe('size', rules.size)}."
    narrowed = "".join(f" Every number is {part}." for part in first.origin.slices)
    problems = {run: why_incomparable(first, data) for run, data in runs.items()}
    comparable = {run: data for run, data in runs.items() if not problems[run]}
    board = aplens.rank_runs(comparable, rules, preset=choices.base or name)
    gap_title = f"Why {preset_title(choices.gap_start)} and {preset_title(name)} differ"
    if choices.pipelines:
        heading, answer, details = _two_pipelines(charts, choices.pipelines)
        if narrowed and not choices.pipelines.first.data.origin.slices:
            heading += ", on all the data"
            narrowed += " The gap between the two ground truths is not."
    else:
        of_best = f" on {words.shortened(board.best, 40)}" if len(runs) > 1 else ""
        heading = f"{gap_title}{of_best}. {_gap_thresholds(runs[board.best], choices)}"
        answer, details = _bridge(runs[board.best], choices).headline, Markup()
    edited = f" The protocol “custom” is {choices.edits}." if choices.edits else ""
    body = [
        tag("div.ap-title", tag("h1", "Detection report"), tag("p", f"{title}.{size}{narrowed}{edited}")),
        verdict(board, name, heading, answer),
        *(snippets.notice(f"{run} is not ranked. {why}", "warning") for run, why in problems.items() if why),
        details,
        *_all_runs(charts, board, name),
    ]
    runs = {run: runs[run] for run in (*choices.chosen_runs, *runs)}
    in_full = _in_full(runs, board)
    if left_out := [run for run in runs if run not in in_full]:
        covered = (
            f"To keep this report short, the sections below cover {len(in_full)} of the {len(runs)} runs."
        )
        body.append(tag("p", f"{covered} They leave out {words.some(left_out, 6)}."))
    runs = in_full
    body += _numbers(runs, choices.side_by_side, name)
    for run in list(runs)[1:]:
        body += () if problems[run] else _comparison(charts, board, first_name, run)
    for run, data in runs.items():
        suffix = f": {run}" if len(runs) > 1 else ""
        body += [
            tag("h2", gap_title + suffix),
            *_gap(charts, run, data, choices),
        ]
        body += [
            tag("h2", f"Classes{suffix}"),
            *_classes(charts, run, data, choices, _MOST_FULL_CURVES // len(runs)),
        ]
    rows = (
        [rule.title, describe(key, getattr(rules, key)), rule.sentence]
        for key, rule in RULES.items()
        if rule.geometry in ("", first.geometry.key)
    )
    body += [
        tag("h2", f"The exact protocol: {name}"),
        tag("div.ap-left", table(["Rule", "Value", "Meaning"], rows)),
    ]
    return Template(asset("exports/report.html")).substitute(
        style=asset("panels/style.css"),
        body=joined(body),
        plotly=PLOTLY_JS.read_text("utf-8"),
        draw=chart_script(),
        figures=to_json(charts.specs).replace("<", "\\u003c"),  # so that no name can end the script
    )


def require_replaceable(path: Path) -> None:
    """Only an earlier report may be replaced."""
    try:
        if not path.is_file():
            return
        with path.open("rb") as stream:
            is_report = _TITLE in stream.read(1000)
    except OSError as error:
        raise aplens.InputError(f"{path}: cannot be read ({error.strerror}). Choose another name.") from None
    if not is_report:
        raise aplens.InputError(
            f"{path}: it exists and is no aplens report, so it is left alone. Choose another name."
        )


def _in_full(runs: Mapping[str, Dataset], board: Leaderboard) -> dict[str, Dataset]:
    """The runs that get sections of their own: the first two, and the best."""
    chosen = list(dict.fromkeys([*list(runs)[:2], *board.table.index, *runs]))[:_MOST_RUNS_IN_FULL]
    return {run: data for run, data in runs.items() if run in chosen}


def _all_runs(charts: _Charts, board: Leaderboard, protocol: str) -> Iterator[Markup]:
    """What the verdict has no room for."""
    if board.checkpoints:
        yield tag("h2", "Over the training") + joined(tag("p", sentence) for sentence in trends(board))
        yield charts.place(figures.trend.spec(board), "mAP by checkpoint", board.method(protocol))
    if len(board.results) > MOST_ROWS:
        yield tag("h2", f"All {len(board.results)} runs") + ranked_table(board)
    if len(board.results) > _MOST_RUNS_IN_FULL:
        yield findings_lines(flawed_runs(board.runs))


def _numbers(runs: Mapping[str, Dataset], protocols: Mapping[str, Protocol], name: str) -> Iterator[Markup]:
    header = [
        "mAP",
        *(
            f"{key} at {next(iter(runs.values())).similarity(rules)} {words.thresholds(rules.thresholds)}"
            for key, rules in protocols.items()
        ),
    ]
    maps = {
        run: [aplens.evaluate(data, rules).map for rules in protocols.values()] for run, data in runs.items()
    }
    yield tag("h2", "Under several protocols") + table(
        header,
        (
            [f"{run} ({words.plural(runs[run].geometry.noun)})", *(words.percent(value, 2) for value in row)]
            for run, row in maps.items()
        ),
    )
    for run, data in runs.items():
        result = aplens.evaluate(data, protocols[name])
        yield tag("h2", f"{run} under {name}") + tag("p", data.describe())
        yield snippets.summary_figures(data, name, protocols[name])
        yield from (
            snippets.notice(note, "warning" if note == result.mismatch else "note") for note in result.notes
        )
        if data.origin.slices:
            yield snippets.heading("About all the data, not only the slice")
        yield joined(map(snippets.finding_text, aplens.check(data))) or tag(
            "p", "No mistakes were found in the files."
        )


def _comparison(charts: _Charts, board: Leaderboard, name_a: str, name_b: str) -> Iterator[Markup]:
    comparison = board.comparison(name_a, name_b)
    yield tag("h2", f"{name_a} against {name_b}")
    yield tag("div.ap-headline", pair_verdict(board, name_a, name_b))
    yield from (tag("p", paragraph) for paragraph in about_pair(board, name_a, name_b))
    bars = figures.class_differences.spec(
        comparison.per_class["delta"], name_a, name_b, direction=comparison.direction
    )
    yield charts.place(bars, "Difference in AP by class")


def _bridge(data: Dataset, choices: Choices) -> Bridge:
    return aplens.explain(data, choices.protocols[choices.gap_start], choices.rules, choices.gap_iou)


def _gap_thresholds(data: Dataset, choices: Choices) -> str:
    if choices.gap_iou is None:
        return "Each at its own thresholds."
    return f"At the threshold {words.thresholds(choices.rules.at(choices.gap_iou).thresholds)}."


def _gap(charts: _Charts, run: str, data: Dataset, choices: Choices) -> Iterator[Markup]:
    start, end = preset_title(choices.gap_start), preset_title(choices.protocol)
    bridge, at = _bridge(data, choices), _gap_thresholds(data, choices)
    yield tag("div.ap-headline", bridge.headline) + snippets.muted(at)
    yield from _steps(charts, bridge, start, end, f"{run}. {at}")


def _two_pipelines(charts: _Charts, gap: Gap) -> tuple[str, str, Markup]:
    """The verdict's heading and paragraph, and the section with the steps."""
    first, second, figure = gap
    heading = f"Why {words.shortened(first.run, 40)} and {words.shortened(second.run, 40)} differ"
    try:
        bridge = gap.explained()
    except aplens.InputError as error:
        return heading, in_page_words(error), Markup()
    section = [
        tag("h2", heading),
        *([] if bridge.undefined else [tag("p", bridge.ends_line)]),
        *(tag("p", f"{own.run}: {own.data.describe()}") for own in (first, second)),
        findings_lines(flawed_runs({second.run: second.data})),
        *_steps(charts, bridge, first.title, second.title, str(figure)),
    ]
    return heading, bridge.headline, joined(section)


def _steps(charts: _Charts, bridge: Bridge, start: str, end: str, below: str) -> Iterator[Markup]:
    if not bridge.undefined:
        yield charts.place(figures.waterfall.spec(bridge, start, end), f"From {start} to {end}", below)
        yield from (tag("p", tag("b", f"{s.title}. "), s.evidence) for s in bridge.shown)
        yield snippets.muted(bridge.idle_line)


def _classes(charts: _Charts, run: str, data: Dataset, choices: Choices, in_full: int) -> Iterator[Markup]:
    rules, protocols, iou, labels = (
        choices.rules,
        choices.side_by_side,
        choices.curve_iou,
        data.classes.labels,
    )
    at, below = f"at {data.similarity(rules)} {words.threshold(iou)}", f"{run} under {choices.protocol}"
    result = aplens.evaluate(data, rules, iou)
    objects = result.objects
    if not result.undefined:
        curves = result.matches_at().curves
        largest = [k for k in np.argsort(-objects, kind="stable")[:_MOST_SMALL_CURVES] if objects[k]]
        yield tag(
            "p",
            f"Curves and AP {at}, for the {words.count(len(largest), 'class')} with the most objects.",
        )
        yield charts.place(
            figures.small_multiples.spec(
                {labels[k]: curves[k] for k in largest},
                result.ap[largest].tolist(),
                rules,
                objects[largest].tolist(),
            ),
            f"AP {at}",
            below,
        )
        for k in largest[: max(in_full, 1)]:
            side = snippets.heading(labels[k], f"One curve {at}, read each way") + snippets.curve_readings(
                ap_by_reading(curves[k], rules)
            )
            yield controls.beside(
                charts.place(figures.pr_curve.spec(curves[k], rules), f"{labels[k]} {at}", below),
                tag("div", side),
            )
    aps = [aplens.evaluate(data, protocol).ap for protocol in protocols.values()]
    rows = (
        [label, f"{objects[k]:,}", *(words.percent(ap[k], 2) for ap in aps)] for k, label in enumerate(labels)
    )
    yield tag("h3", "AP under each whole protocol") + table(["Class", "Objects", *protocols], rows)

"""What is drawn is what is summed, and users' text stays text."""

import html
import itertools
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import aplens
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.figures.thinning import visible_points
from aplens_dashboard.markup import chart_text, csv_text, distinct_labels, tag
from tests.simulate import load
from tests.slow_reference import trapezoid

HOSTILE = '<a href="x">=1+1</a>'


def layers(figure):
    return {trace.uid: trace for trace in figure.data}


@pytest.mark.parametrize("name", aplens.PROTOCOLS)
def test_the_protocols_own_layer_sums_to_its_ap(scenes, name):
    result = aplens.evaluate(scenes, name, 0.5)
    layer = layers(figures.pr_curve(result.curve("dog"), name))[result.protocol.integration]
    drawn = np.mean(layer.y) if layer.mode == "markers" else trapezoid(layer.y, layer.x)
    assert drawn == pytest.approx(result.per_class.loc["dog", "ap"], abs=1e-12)


def test_a_long_curve_is_thinned_but_its_area_is_not():
    hits = np.random.default_rng(0).random(200_000) < np.linspace(0.9, -2, 200_000)
    result = aplens.evaluate(aplens.from_ranking(hits, 30_000), "voc2012")
    curve = result.curve("object")
    rows, area = visible_points(curve), layers(figures.pr_curve(curve))["area"]
    assert max(len(trace.x) for trace in figures.pr_curve(curve).data) <= 2500
    assert len(rows) <= 1200
    assert {0, len(curve) - 1, curve.precision.argmin()} <= set(rows)
    assert trapezoid(area.y, area.x) == pytest.approx(result.map, abs=1e-12)


def test_a_thinned_curve_keeps_both_ends_of_every_visible_drop():
    # The second dip lies on the climb out of the first, so it is neither its column's top nor its bottom.
    hits = np.repeat([True, False] * 3, [100, 30, 40, 5, 3000, 1]).tolist() + [True, False] * 3000
    curve = aplens.evaluate(aplens.from_ranking(hits, 60_000), "voc2012").curve("object")
    assert {99, 129, 169, 174} <= set(visible_points(curve, 60))


def shaded_areas(figure):
    """Each polygon's, by the shoelace formula."""
    points = np.column_stack([figure.data[1].x, figure.data[1].y])
    polygons = [part[1:] for part in np.split(points, np.flatnonzero(np.isnan(points[:, 0])))[1:-1]]
    return [abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in (part.T for part in polygons)]


@pytest.mark.parametrize("ious", [[0.5], np.arange(50, 100, 5) / 100], ids=["one IoU", "ten"])
@pytest.mark.parametrize("name", aplens.PROTOCOLS)
def test_a_small_curve_shades_the_ap_in_its_title(scenes, name, ious):
    result = aplens.evaluate(scenes, name, list(ious))
    curves = {label: [result.curve(label, iou) for iou in ious] for label in scenes.classes.labels}
    figure = figures.small_multiples(curves, result.ap, name, result.objects)
    assert shaded_areas(figure) == pytest.approx(result.ap, abs=1e-12)
    assert (
        figure.layout.annotations[0].text
        == f"dog<br><b>{100 * result.ap[0]:.1f}</b>  {result.objects[0]} objects"
    )


@pytest.mark.parametrize("integration", ["area", "tutorial-trapezoid"])
def test_a_small_curve_keeps_its_area_when_long_or_empty(integration):
    rules = aplens.Protocol(integration=integration)
    hits = np.random.default_rng(0).random(50_000) < np.linspace(0.9, 0, 50_000)
    results = [aplens.evaluate(aplens.from_ranking(part, 30_000), rules) for part in (hits, [False], [])]
    ap = [result.map for result in results]
    figure = figures.small_multiples({str(k): r.curve("object") for k, r in enumerate(results)}, ap, rules)
    assert shaded_areas(figure) == pytest.approx(ap, abs=1e-12)
    assert len(figure.data[1].x) < 500


def test_a_heat_maps_leading_column_comes_first_and_opens_its_row():
    figure = figures.heat_map(
        np.array([[0.4], [0.8]]), ["a", "b"], ["0.50"], ("0.50:0.95", np.array([0.1, 0.2]))
    )
    assert figure.layout.xaxis.ticktext == ("<b>0.50:0.95</b>", "0.50")
    assert [list(row) for row in figure.data[0].text] == [["10.0", "40.0"], ["20.0", "80.0"]]
    assert [cell[0] for cell in figure.data[0].customdata[1]] == [[1, 0], [1, 1]]


def test_class_differences_say_when_they_leave_classes_out():
    delta = pd.Series([*np.linspace(-0.3, 0.4, 70), np.nan])
    some, every = (figures.class_differences(delta, "a", "b", most) for most in (24, None))
    assert (len(some.data[0].x), len(every.data[0].x)) == (24, 70)
    assert "24 of 70" in some.layout.annotations[0].text
    assert not every.layout.annotations


@pytest.mark.parametrize("names", [("good", "poor"), ("poor", "good")])
def test_the_leader_is_positive_in_the_verdict_the_histogram_and_the_bars(scenes, scenes_json, names):
    truth, results = scenes_json
    runs = {"good": scenes, "poor": load(truth, results[::3])}
    comparison = aplens.compare(*(runs[name] for name in names), samples=40)
    histogram = figures.resamples(comparison, *names)
    bars = figures.class_differences(comparison.per_class["delta"], *names, direction=comparison.direction)
    said = re.fullmatch(r"good is ahead .* \+(\S+) to \+(\S+)\)\.", comparison.verdict(*names))
    shaded = histogram.layout.shapes[0]
    assert said.groups() == (f"{shaded.x0:.1f}", f"{shaded.x1:.1f}")
    for figure in (histogram, bars):
        assert min(figure.data[0].x) > 0
        assert figure.layout.xaxis.title.text.startswith("Lead of good<br>over poor")
    assert set(bars.data[0].marker.color) == {style.SERIES[names.index("good")]}


def test_the_waterfalls_labels_add_up_to_its_ends(scenes):
    for start, end in itertools.permutations(["voc2007", "coco", "yolov5", "darknet", "tide"], 2):
        _, bars, ends = figures.waterfall(aplens.explain(scenes, start, end), start, end).data
        first, last = (Decimal(text.strip("</b>")) for text in ends.text)
        steps = [Decimal(text.replace("−", "-")) for text in bars.text]
        assert (first + sum(steps), 0 in steps) == (last, False)


def test_long_names_lose_their_middle_unless_that_is_where_they_differ():
    assert chart_text("abcdefghijklmnop", 7) == "abc…nop"
    runs = [f"runs/detect/train_{rate}_mosaic/predictions.json" for rate in ("lr0.01", "lr0.02")]
    assert distinct_labels([*runs, "<b>"], 20) == [
        "runs/d…lr0.01…s.json",
        "runs/d…lr0.02…s.json",
        "&lt;b&gt;",
    ]
    assert distinct_labels(["a b", "a  b", "a b (1)"]) == ["a b (2)", "a b (3)", "a b (1)"]


def test_labels_are_always_distinct_and_short():
    rng = np.random.default_rng(0)
    for _ in range(200):
        names = [
            "".join(rng.choice(["aaaaaaa", "a", "b", "/", "…", "<"], rng.integers(12))) for _ in range(30)
        ]
        most = int(rng.integers(6, 30))
        labels = [html.unescape(label) for label in distinct_labels(names, most)]
        assert len(set(labels)) == len(names)
        assert max(map(len, labels)) <= most


def test_a_point_lost_to_rounding_is_pointed_out():
    def notes(found):
        return figures.pr_curve(
            aplens.evaluate(aplens.from_ranking([True] * found, 10)).curve("object")
        ).layout.annotations

    assert "0.30000000000000004" in notes(3)[0].text
    assert not notes(4)


def test_every_figure_is_valid_plotly_with_names_escaped(scenes):
    result, errors = aplens.evaluate(scenes), aplens.error_types(scenes)
    curve = result.curve("dog")
    named = [
        figures.curves_together({HOSTILE: curve}),
        figures.difference([HOSTILE, "b"], [curve] * 2, [result.protocol] * 2),
        figures.small_multiples({HOSTILE: curve}, [0.5]),
        figures.heat_map(np.ones((1, 1)), [HOSTILE], ["0.50"]),
        figures.confusion_matrix(np.ones((1, 1), int), [HOSTILE]),
        figures.class_differences(pd.Series({HOSTILE: 0.1}), HOSTILE, "b"),
        figures.resamples(aplens.compare(scenes, scenes, samples=5), HOSTILE, "b"),
        figures.trend(aplens.rank_runs({f"{HOSTILE} ep{k}": scenes for k in range(3)}, samples=5)),
        figures.waterfall(aplens.explain(scenes, "voc2007", "coco"), HOSTILE, "coco"),
        figures.lines(pd.DataFrame({HOSTILE: [0.1]})),
    ]
    for figure in named:
        assert "&lt;a href" in str(figure.to_dict())
        assert "<a href" not in str(figure.to_dict())
    others = [
        figures.evaluators({"coco": 0.5}),
        figures.ap_by_iou([0.5], np.ones(1)),
        figures.error_bars(errors.overall, errors.counts()),
    ]
    assert all(figure.data for figure in others)


def test_html_escapes_text_and_attributes():
    assert tag("b.x", "<script>", title='"><') == '<b class="x" title="&#34;&gt;&lt;">&lt;script&gt;</b>'


def test_csv_cells_never_start_a_formula():
    frame = pd.DataFrame({"@run": [-1.5], "text": ["+cmd"]}, index=pd.Index(["=1+1"], name="class"))
    assert csv_text(frame).splitlines() == ["class,'@run,text", "'=1+1,-1.5,'+cmd"]

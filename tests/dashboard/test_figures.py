"""What is drawn is what is summed, and users' text stays text."""

import numpy as np
import pandas as pd
import pytest

import aplens
from aplens_dashboard import figures
from aplens_dashboard.figures.thinning import visible_points
from aplens_dashboard.markup import csv_bytes, tag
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
    assert csv_bytes(frame).decode("utf-8-sig").splitlines() == ["class,'@run,text", "'=1+1,-1.5,'+cmd"]

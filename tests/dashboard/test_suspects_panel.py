"""Every suspect has a card, in every task and without pictures."""

import pytest

import aplens
from aplens_dashboard.panels.frames import to_json
from aplens_dashboard.panels.shipping import ShippingPanel
from aplens_dashboard.panels.suspects import SuspectsPanel
from tests.simulate import awkward_pair, load
from tests.tasks import TASKS


@pytest.mark.parametrize(("shapes", "options"), TASKS)
def test_every_task_is_drawn(shapes, options):
    truth, results = shapes(*awkward_pair(1, tied=False, images=40))
    truth["categories"][0]["name"] = "<i>dog"
    data = load(truth, results, **options)
    found = aplens.suspects(data)
    panel = SuspectsPanel(found, found, frozenset(), "")
    assert all(found.counts.values())
    assert panel.layout().count("<svg") == len(panel.values) == len(found)
    assert "<i>" not in panel.layout()
    assert f">{len(found)}<" in panel.draw(dict.fromkeys(panel.values, True)).slots["maps"]
    assert "from confidence 0.3" in to_json(ShippingPanel(aplens.thresholds(data), {}).draw({"score": 0.3}))

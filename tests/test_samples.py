import aplens
import aplens_samples as samples
from aplens_samples.make import make


def test_the_script_makes_the_bundled_files(tmp_path):
    make(tmp_path)
    bundled = [path for path in samples.FOLDER.rglob("*") if path.suffix in (".json", ".csv")]
    assert len(bundled) == 11
    for path in bundled:
        assert (tmp_path / path.relative_to(samples.FOLDER)).read_text() == path.read_text()


def test_they_are_small():
    assert sum(path.stat().st_size for path in samples.FOLDER.rglob("*")) < 3_000_000


def test_the_protocols_visibly_disagree_on_the_first_class(scenes):
    curve = aplens.evaluate(scenes).curve(scenes.classes.labels[0])
    eleven, area = (aplens.compute_ap(curve.recall, curve.precision, name) for name in ("voc2007", "voc2012"))
    assert abs(eleven - area) > 0.02

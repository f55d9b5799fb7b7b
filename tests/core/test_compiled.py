import shutil
import subprocess
import sys
from pathlib import Path

import numba

import aplens
from aplens._util import compiled, progress

LOOP = """
from aplens._util.compiled import compiled
from aplens.engine.constant import VALUE

@compiled
def read():
    return VALUE
"""
RUN = "from aplens.engine.loop import read; print(read(), sum(read.stats.cache_hits.values()))"


def test_machine_code_is_reused_until_any_source_that_it_reads_changes(tmp_path):
    package = tmp_path / "aplens"
    shutil.copytree(Path(aplens.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "engine" / "loop.py").write_text(LOOP)

    def value_and_cache_hits():
        return subprocess.check_output([sys.executable, "-B", "-c", RUN], cwd=tmp_path, text=True).split()

    (package / "engine" / "constant.py").write_text("VALUE = 1")
    assert [value_and_cache_hits(), value_and_cache_hits()] == [["1", "0"], ["1", "1"]]
    (package / "engine" / "constant.py").write_text("VALUE = 2")
    assert value_and_cache_hits() == ["2", "0"]


def test_the_notice_promises_only_what_is_kept(monkeypatch):
    def refuse(_):
        raise RuntimeError("cannot cache function")

    assert "Each part is compiled only once" in progress.compilation_notice()
    monkeypatch.setattr(compiled, "_not_kept", [])
    monkeypatch.setattr(numba.core.dispatcher.Dispatcher, "enable_caching", refuse)
    assert compiled.compiled(lambda: 1)() == 1
    assert "NUMBA_CACHE_DIR" in progress.compilation_notice()

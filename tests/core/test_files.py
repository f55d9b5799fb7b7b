import pytest

from aplens._util.files import MemoryPath, read_text


@pytest.mark.parametrize("text", ["", "€", "°#_#", "café ’x’", "Ñandú 1 2 3 4", "x" * 300_000 + "é"], ids=len)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_back_however_short(text, encoding):
    assert read_text(MemoryPath.file("a.txt", text.encode(encoding))) == text

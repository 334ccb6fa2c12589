import pytest

from fecscope.core import text
from fecscope.core.errors import InputError
from fecscope.core.text import read_text, text_pieces

TEXT = "slot;40 µs\n1;2\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("before", ["", "1,2\n" * 2000], ids=["at once", "after a plain head"])
def test_text_is_the_same_however_it_was_saved(encoding, ending, before, tmp_path):
    (tmp_path / "file").write_bytes((before + TEXT).replace("\n", ending).encode(encoding))
    assert "".join(read_text(str(tmp_path / "file"))) == before + TEXT


def test_pieces_may_split_characters_and_line_endings():
    data = TEXT.replace("\n", "\r\n").encode()
    assert "".join(text_pieces((bytes([byte]) for byte in data), "utf_8")) == TEXT


def test_refusals_name_the_cause(tmp_path, monkeypatch):
    path = tmp_path / "nodes"
    with pytest.raises(InputError, match="no such file"):
        list(read_text(str(path)))
    path.write_bytes(b"PK\3\4\0\0")
    with pytest.raises(InputError, match="save it as CSV"):
        list(read_text(str(path)))
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 5)
    for endless_or_not in (str(path), "/dev/zero"):
        with pytest.raises(InputError, match="limit of 5 bytes"):
            list(read_text(endless_or_not))

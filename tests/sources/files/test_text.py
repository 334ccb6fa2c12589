import pytest

from fecscope.core.errors import InputError
from fecscope.core.text import TextDecoder, decode_text, read_text

TEXT = "slot;40 µs\n1;2\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_is_the_same_however_it_was_saved(encoding, ending):
    assert decode_text(TEXT.replace("\n", ending).encode(encoding), "file") == TEXT


def test_pieces_may_split_characters_and_line_endings():
    data, decoder = TEXT.replace("\n", "\r\n").encode(), TextDecoder("utf-8")
    assert "".join(decoder.decode(bytes([byte])) for byte in data) == TEXT


def test_refusals_name_the_cause(tmp_path):
    path = tmp_path / "nodes"
    with pytest.raises(InputError, match="no such file"):
        read_text(str(path))
    path.write_bytes(b"PK\3\4\0\0")
    with pytest.raises(InputError, match="save it as CSV"):
        read_text(str(path))
    with pytest.raises(InputError, match="limit of 5 bytes"):
        read_text(str(path), 5)

"""Whole shreds with no packet around them, and typed descriptions."""

import gzip
from base64 import encodebytes

import pytest

from fecscope.core.api import describe
from fecscope.core.errors import InputError
from tests.sources.files.bare_forms import TIMED, UNTIMED, tar
from tests.sources.files.reading import (
    clean,
    frames,
    pasted,
    pcapng,
    read,
    read_bytes,
    shreds,
)
from tests.support import make_sets


@pytest.mark.parametrize("name", [*UNTIMED, *TIMED])
def test_bare_shreds_give_the_clean_result(name, tmp_path):
    result = read_bytes(tmp_path, (UNTIMED | TIMED)[name]())
    assert not result.warnings
    assert result.counts == clean().counts
    assert result.picked("status", "integrity") == [["recovered", "ok"]] * 2
    if name in TIMED:
        assert result.timed == clean().timed
    else:
        assert result.picked("first_arrival_ns") == [[None]] * 2


def test_one_shred_may_be_wrapped_over_lines():
    for text in (
        encodebytes(shreds()[0]).decode(),
        shreds()[0].hex("\n", -30),
        str(list(shreds()[0])),
    ):
        assert pasted(text).picked("data_received") == [[[1]]]


@pytest.mark.parametrize("name", ["ar", "u32"])
def test_a_cut_file_is_read_up_to_there(name, tmp_path):
    result = read_bytes(tmp_path, UNTIMED[name]()[:-100])
    assert result.traffic.packets == len(shreds()) - 1
    assert "ends in mid-shred" in result.warnings[0]


def test_an_archive_of_something_else_says_so(tmp_path):
    with pytest.raises(InputError, match="1 member too large to be a shred: unpack"):
        read_bytes(tmp_path, tar([bytes(70_000)]))


def test_a_folder_holds_shreds_or_rotated_captures(tmp_path):
    (bare := tmp_path / "bare" / "slot").mkdir(parents=True)
    for number, shred in enumerate(shreds()):
        (bare / f"{number}.bin").write_bytes(shred)
    (bare / "README").write_text("hello")
    result = read(tmp_path / "bare")
    assert result.counts == clean().counts
    assert "passed over 1 file" in result.warnings[0]
    assert read(*sorted(bare.glob("*.bin"))).counts == clean().counts

    (rotated := tmp_path / "rotated").mkdir()
    with pytest.raises(InputError, match="folder with no shreds"):
        read(rotated)
    (rotated / "a").write_bytes(pcapng(frames()[6:]))
    (rotated / "b").write_bytes(gzip.compress(pcapng(frames()[:6])))
    assert read(rotated).timed == clean().timed


def test_a_feed_with_no_fec_information_is_called_that():
    (legacy,) = make_sets((8, 8), family="legacy")
    blank = [bytes(64) + shred[64:77] + bytes(6) + shred[83:] for shred in legacy.shreds.data]
    result = pasted("\n".join(shred.hex() for shred in blank))
    assert not result.records
    assert "no FEC information in 8 shreds" in result.warnings[0]


@pytest.mark.parametrize(
    "text",
    ["32:32 data=29 coding=7\n", "32:32 d0-28@0ms\nc0-1@2ms c1@3ms c2@4s", "8:23 d0", "4:4 d0-3@0"],
)
def test_a_description_is_an_input_too(text, tmp_path):
    assert read_bytes(tmp_path, text).records == pasted(text).records == [describe(text)]

"""The compact description of a set."""

import pytest

from fecscope.core.api import describe
from fecscope.core.errors import InputError
from tests.support import fecscope, refusal


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("32:32 data=29 coding=7", {"margin": 4, "status": "recoverable", "data_received": None}),
        ("32:32 data=29 coding=2 duplicates=1", {"margin": -1, "packets": 32, "status": "short"}),
        ("32 : 32, Data = 29; parity=3", {"margin": 0}),
        ("32:32 d0-28@0ms c0-1@2ms c1@3ms c2@4ms", {"recoverable_after_ns": 4_000_000}),
        ("8:23 d0,2,5–7 c3×4", {"data_missing": [1, 3, 4], "duplicate_counts": {"c3": 3}}),
        ("2:2 d1@9 ms c0-1@1 ms", {"data_late": [1], "late_by_ns": [8_000_000]}),
        ("1:544 coding=544", {"margin": 543}),
        ("4:4", {"margin": -4, "slot": None}),
    ],
)
def test_a_description_gives_its_record(text, expected):
    assert expected.items() <= describe(text).items()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("data=29", "starts with k:m"),
        ("32:32 data=33", "above k=32"),
        ("8:23 c23", "outside the coding row"),
        ("8:8 d5-2", "runs backwards"),
        ("8:8 d0@1ms d1", "to all or to none"),
        ("8:8 d0@4", "needs a unit"),
        ("8:8 data=3 c0", "not both"),
        ("8:8 d0x999999999", "at most 100,000 packets"),
    ],
)
def test_a_wrong_description_is_refused_with_the_reason(text, said):
    with pytest.raises(InputError, match=said):
        describe(text)


def test_report_draws_a_description_as_set_does():
    text = "32:32 data=29 coding=2"
    drawn = fecscope("set", text).stdout
    assert "needs 1 additional compatible symbol" in drawn
    assert fecscope("report", "-", input=text).stdout == drawn


def test_decode_invents_no_headers_for_a_description(tmp_path):
    (tmp_path / "set.txt").write_text("32:32 data=2 coding=1")
    assert "a description has no slot" in refusal("decode", tmp_path / "set.txt")

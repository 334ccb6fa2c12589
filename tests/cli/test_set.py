import pytest
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.errors import InputError
from fecscope.core.export.record import record_of
from fecscope.core.sources.description import described_set, parse_description
from fecscope.tui.render.detail import Detail
from tests.support import MS, fecscope, json_lines, refusal


def described(text):
    return record_of(described_set(parse_description(text)))


@pytest.mark.parametrize(
    ("text", "packets", "independent", "margin", "status"),
    [
        ("32:32 data=29 coding=7", 36, 36, 4, "recoverable"),
        ("32:32 data=29 coding=2 duplicates=1", 32, 31, -1, "short"),
        (" 32 : 32,  Data = 29, CODING=3", 32, 32, 0, "recoverable"),
        ("32:32 data=32", 32, 32, 0, "complete"),
        ("32:32", 0, 0, -32, "short"),
        ("8:23 d0,2,5-7 c3x4", 9, 6, -2, "short"),
        ("8:23 d0, 2, 5–7 c3×4", 9, 6, -2, "short"),
        ("8:23 d0-d4 c1-c2", 7, 7, -1, "short"),
        ("1:544 c543", 1, 1, 0, "recoverable"),
    ],
)
def test_the_arithmetic(text, packets, independent, margin, status):
    record = described(text)
    figures = [record[name] for name in ("packets", "total_independent", "margin", "status")]
    assert figures == [packets, independent, margin, status]
    assert (record["stray"], record["slot"]) == (False, None)


def test_a_duplicate_does_not_bring_the_threshold_forward():
    words = ["32:32", "d0-28@0ms", "c0-1@2ms", "c1@3ms", "c2@4ms", "--decode-time", "40us"]
    (record,) = json_lines(fecscope("set", *words, "--format", "jsonl").stdout)
    assert (record["recoverable_after_ns"], record["recovered_after_ns"]) == (4 * MS, 4_040_000)
    assert (record["duplicate_counts"], record["data_missing"]) == ({"c1": 1}, [29, 30, 31])


def test_counts_invent_no_positions():
    text = fecscope("set", "32:32", "data=29", "coding=2").stdout
    assert "positions were not given" in text
    assert "not recoverable yet, needs 1 additional compatible symbol\n" in text
    assert described("32:32 data=29 coding=2")["data_missing"] is None


def test_a_shape_beyond_the_field_is_counted_with_a_note():
    assert "1:544 cannot be one real set" in fecscope("set", "1:544", "c0").stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("32:32 data=33", "above k=32"),
        ("32:8 coding=9", "above m=8"),
        ("8:23 c23", "outside the coding row"),
        ("8:23 d5-2", "backwards"),
        ("8:23 d0-c5", "a range stays in one row"),
        ("8:23 c0x2@1msx3", "given twice"),
        ("0:23", "k must be 1 to"),
        ("", "starts with k:m"),
        ("8:23 d0@3", "needs a unit"),
        ("8:23 d0@1ms d1", "some symbols have a time"),
        ("8:23 data=1 c0", "not both"),
        ("8:23 d0x999999999", "at most 100,000"),
        ("data=3", "starts with k:m"),
    ],
)
def test_a_mistake_is_refused_with_its_reason(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_description(text)


def test_a_refusal_is_one_line_with_status_2():
    assert refusal("set", "32:32", "d32").startswith("fecscope: d32: 32 is outside the data row")


@given(
    st.lists(st.sampled_from([*"dc0379-,x@ =", "ms", "data=", "c1@2ms ", "d0-3@0 "]), max_size=8)
)
def test_any_text_is_drawn_or_refused(parts):
    try:
        fec_set = described_set(parse_description("4:9 " + "".join(parts)))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert Detail(fec_set, MS).lines(80)
        assert fec_set.margin == fec_set.total_independent - 4

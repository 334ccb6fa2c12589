import pytest

from fecscope.core.errors import InputError
from fecscope.core.times import DAY, HOUR, MINUTE, Moment, TimeChoice, format_time, parse_time
from fecscope.core.units import SECOND

CHRISTMAS = 1_798_156_800 * SECOND
THEN = 3 * HOUR + 12 * MINUTE
FORMS = {
    Moment(CHRISTMAS + THEN): [
        *("2026-12-25T03:12:00Z", "2026-12-25 03:12", "2026-12-25t04:12+01:00", "20261225T031200Z"),
        *(" 2026-12-25 03:12:00.000 UTC", "1798168320", "1798168320000000000"),
        format_time(CHRISTMAS + THEN),
    ],
    Moment(CHRISTMAS + THEN + 123_456_789): ["2026-12-25T03:12:00.123456789Z"],
    Moment(CHRISTMAS): ["2026-12-25"],
    Moment(THEN, "midnight"): ["03:12", "3:12", "03:12:00Z", "22:12-05:00"],
    Moment(THEN + SECOND // 2, "midnight"): ["03:12:00.5", "03:12:00,5"],
    Moment(90 * MINUTE, "end"): ["90min", "1.5h", "1h30m", "90 min ago", "-90m"],
    Moment(2 * DAY, "end"): ["2d"],
    Moment(0, "end"): ["now"],
}


@pytest.mark.parametrize("moment", FORMS)
def test_times_as_people_type_them(moment):
    assert {parse_time(text) for text in FORMS[moment]} == {moment}


@pytest.mark.parametrize("text", ["", "10", "25:00", "2026-13-01", "3pm", "03:12.5", "1.2.3s"])
def test_what_is_no_time_is_refused_with_the_forms(text):
    with pytest.raises(InputError, match="is not a time such as"):
        parse_time(text)


@pytest.mark.parametrize(
    ("start", "end", "first", "last", "expected"),
    [
        ("03:00", "04:00", -48, 12, (3, 4)),  # the latest of several
        ("03:00", "04:00", -48, 2, (-21, -20)),
        ("03:00", "04:00", -48, 3.5, (3, 4)),  # it goes on past the input's end
        ("23:00", "01:00", -48, 12, (-1, 1)),
        (None, "04:00", 3, 3.5, (None, 4)),  # the input does not have it
        ("02:00", None, 3, 3.5, (2, None)),
        ("03:00", "10h", -48, 12, (-21, 2)),
        ("2h", "1h", 0, 12, (10, 11)),
    ],
)
def test_a_range_in_an_input(start, end, first, last, expected):
    def time(hours):
        return None if hours is None else CHRISTMAS + int(hours * HOUR)

    choice = TimeChoice(start and parse_time(start), end and parse_time(end))
    chosen = choice.resolve(time(first), time(last))
    assert chosen == tuple(map(time, expected))
    assert all(choice.earliest(time(now)) <= chosen.bounds[0] for now in (first, last - 1, last))


@pytest.mark.parametrize("times", [("2026-12-26", "2026-12-25"), ("5min", "10min")])
def test_a_range_that_ends_before_it_begins_is_refused(times):
    with pytest.raises(InputError, match="--from must be earlier than --to"):
        TimeChoice(*map(parse_time, times))

from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.session import trend
from fecscope.core.session.trend import Trend
from fecscope.core.times import HOUR, MINUTE
from fecscope.core.units import SECOND


def readings(seconds, rate=lambda second: second):
    blank = Vitals()
    return [
        (second * SECOND, blank._replace(rate=blank.rate._replace(value=rate(second), usual=7)))
        for second in seconds
    ]


def rates(columns):
    return [column.values[0] for column in columns]


def test_a_column_is_the_mean_of_its_time_and_a_gap_is_unknown():
    series = Trend()
    series.extend(readings([1, 2, 3, 4, 11, 12]))
    assert rates(series.columns(0, 12 * SECOND, 6, [])) == [1.5, 3.5, None, None, None, 11.5]
    assert rates(series.columns(0, 2 * SECOND, 4, [])) == [1, 1, 2, 2]
    assert series.vitals_at(3 * SECOND + 1).rate[2:] == (3, 7)


def test_the_worst_incident_marks_its_columns_however_short_it_is():
    series = Trend()
    series.extend(readings(range(1, 41)))
    told = {"kind": "loss", "at": "path", "summary": "", "advice": ""}
    incidents = [
        Incident(severity="critical", start=21 * SECOND, end=21 * SECOND + 1, **told),
        Incident(severity="warning", start=15 * SECOND, **told),
    ]
    assert [each.rank for each in series.columns(0, 40 * SECOND, 4, incidents)] == [None, 1, 2, 1]


def test_minutes_outlast_the_readings_and_join_those_of_a_history(monkeypatch):
    monkeypatch.setattr(trend, "MAX_READINGS", 100)
    series = Trend()
    series.add_minutes([(MINUTE, (5, None, None, None))])
    for minute in range(60, 64):
        series.extend(readings(range(60 * minute, 60 * minute + 60), lambda second: second // 60))
    assert series.extent == (0, HOUR + 239 * SECOND)
    columns = rates(series.columns(0, 64 * MINUTE, 64, []))
    assert columns == [5, *[None] * 59, 60, 61, 62, 63]

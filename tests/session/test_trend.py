from fecscope.core.session.trend import Column, trend_of
from fecscope.core.units import SECOND

START = 1_700_000_000 * SECOND


def point(seconds, wait=1, margin=8, sets=1, never=0):
    opened = None if seconds is None else START + int(seconds * SECOND)
    return opened, wait, None if margin is None else margin / 32, margin, sets, never


def test_a_column_has_the_worst_of_its_sets_and_a_silence_has_none():
    gap = point(0.002, wait=None, margin=None, sets=3, never=3)
    points = [point(30, wait=5), point(0, wait=9), point(0.001, margin=-16, never=1), gap]
    trend = trend_of(points, START + 30 * SECOND, 20)
    first, *between, last = trend.columns[: trend.columns.index(Column(5, 0.25, False)) + 1]
    assert (first, set(between), last.wait) == (Column(9, -0.5, True), {None}, 5)
    assert (trend.sets, trend.never, trend.p50, trend.least_margin) == (6, 4, 5, -16)


def test_without_times_each_column_is_a_run_of_sets():
    points = [point(None, wait) for wait in range(7)]
    assert [column.wait for column in trend_of(points, None, 3).columns] == [2, 4, 6]
    assert [c and c.wait for c in trend_of(points[:2], None, 3).columns] == [0, 1, None]
    assert trend_of([], None, 2).columns == [None, None]


def test_a_running_trend_fills_most_of_its_width():
    for seconds in range(10, 61):
        points = [point(n / 10) for n in range(10 * seconds + 1)]
        columns = trend_of(points, START + seconds * SECOND, 10).columns
        assert columns.count(None) <= 2

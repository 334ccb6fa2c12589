from fecscope.core.live.pace import Pace
from tests.support import MS


def after(rate, age, last_read):
    pace = Pace(delay=400 * MS, now=0)
    pace.note(rate // 4 - last_read, None, MS)
    pace.note(last_read, 250 * MS - age, 250 * MS)
    return pace.rest, pace.backlog


def test_light_traffic_is_read_in_batches_and_the_taps_own_delay_is_no_backlog():
    assert after(5000, 300 * MS, 400) == (0.08, 0)
    assert after(5000, 900 * MS, 400) == (0, 500 * MS)


def test_heavy_traffic_is_never_left_waiting_by_a_read_that_came_up_short():
    assert after(50_000, 300 * MS, 400) == (0, 300 * MS)

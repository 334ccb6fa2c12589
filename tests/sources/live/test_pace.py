from fecscope.core.engine.shedding import Shedder
from fecscope.core.packets import Backlog
from fecscope.core.sources.live.backlog import Pace
from fecscope.core.track.settings import Effort, Settings
from tests.support import MS


def after(rate, age, last_read):
    pace = Pace(delay=400 * MS, now=0, cpu=0)
    pace.note(rate // 4 - last_read, None, MS, 0)
    pace.note(last_read, 250 * MS - age, 250 * MS, 0)
    return pace.rest, pace.backlog


def test_light_traffic_is_read_in_batches_and_the_taps_own_delay_is_no_backlog():
    assert after(5000, 300 * MS, 400) == (0.15, 0)
    assert after(5000, 900 * MS, 400) == (0, 500 * MS)


def test_heavy_traffic_is_never_left_waiting_by_a_read_that_came_up_short():
    assert after(50_000, 300 * MS, 10) == (0, 300 * MS)
    assert after(50_000, 5 * MS, 400) == (0.01, 5 * MS)


def test_load_is_our_share_of_the_time():
    pace = Pace(delay=0, now=0, cpu=10 * MS)
    pace.note(1, None, 500 * MS, 410 * MS)
    assert pace.load == 0.8


def test_checks_come_back_only_when_there_is_room_for_them():
    effort = Effort(hashing=True, rebuilding=True)
    shedder = Shedder(Settings(), effort)
    shedder.adjust(Backlog(500 * MS, 1), 0)
    for second in range(60):
        shedder.adjust(Backlog(0, 0.9), second * 1000 * MS)
    assert effort == Effort(hashing=False, rebuilding=False)
    for second in range(60, 75):
        shedder.adjust(Backlog(0, 0.3), second * 1000 * MS)
    assert effort == Effort(hashing=True, rebuilding=True)


def test_a_run_without_checks_sheds_only_payloads_and_never_starts_hashing():
    effort = Effort(hashing=False, rebuilding=True)
    shedder = Shedder(Settings(verify=False), effort)
    assert shedder.adjust(Backlog(440 * MS, 1), 0) is None
    assert "payloads shed" in shedder.adjust(Backlog(500 * MS, 1, headers_only=True), 0).text
    assert not shedder.adjust(Backlog(0, 0.3), 6000 * MS).warning
    assert effort == Effort(hashing=False, rebuilding=True)

from fecscope.core.engine.shedding import Shedder
from fecscope.core.packets import Backlog
from fecscope.core.sources.live.backlog import Pace
from fecscope.core.track.settings import Effort, Settings
from tests.support import MS


def rest(rate, work):
    pace = Pace(now=0, cpu=0)
    pace.note(rate // 4, 250 * MS, 0)
    return pace.rest(250 * MS + work)


def test_heavy_traffic_is_read_more_often_and_work_shortens_the_rest():
    assert (rest(5000, 0), rest(5000, 30 * MS)) == (0.25, 0.22)
    assert (rest(50_000, 0), rest(50_000, 80 * MS)) == (0.06, 0)


def test_load_is_our_share_of_the_time():
    pace = Pace(now=0, cpu=10 * MS)
    pace.note(1, 500 * MS, 410 * MS)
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

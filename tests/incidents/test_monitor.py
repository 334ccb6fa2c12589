from random import Random

import pytest

from fecscope.core.batch import Batch
from fecscope.core.incidents import logbook
from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.logbook import Logbook
from fecscope.core.incidents.news import News
from fecscope.core.incidents.verdict import Vitals, verdict_of
from fecscope.core.packets import Tick
from fecscope.core.simulate.scenario import START
from fecscope.core.units import SECOND
from tests.incidents.support import found_in, scene_of, watched, watching
from tests.support import MS

CALM = Vitals(loss=Figure("loss", "share", 0.08))


def incident(kind="loss", at="path", severity="warning", start=0, **fields):
    fields = {"summary": f"{kind} at {at}", "advice": ""} | fields
    return Incident(kind=kind, at=at, severity=severity, start=start, **fields)


def live(scene, random):
    """In steps of uneven length, with a tick after each."""
    rest, now = Batch.joined(list(scene.stream())), START
    while rest or now < START + scene.duration - SECOND:
        now += random.randrange(50 * MS, 300 * MS)
        place = int(rest.times.searchsorted(now))
        yield rest[:place]
        if (rest := rest[place:]) or now < START + scene.duration - SECOND:
            yield Tick(now)


def test_live_and_replay_give_the_same_incidents():
    faults = "flood@3s+2s:2000", "loss@7s+4s", "silence@16s+3s", "lagging_sender@0s+22s"
    scene = scene_of(*faults, seconds=22, rate=600)
    replayed = found_in(scene)
    assert {each.kind for each in replayed} >= {"flood", "loss", "silence", "lagging_sender"}
    assert watched(live(scene, Random(1)), scene, live=True).incidents() == replayed


def test_sets_that_close_before_they_are_read_count_all_the_same():
    scene = scene_of("loss@6s+4s:30%", seconds=11)
    (loss,) = found_in(scene, linger=100 * MS)
    assert (loss.kind, loss.at) == ("loss", "path")


@pytest.mark.parametrize(
    ("fault", "evident"),
    [
        # It takes a second leader to show these two, and the first change of leader is at 8 s.
        ("loss@6400ms+9s", 8),
        ("slow@6400ms+9s", 8),
        ("silence@6400ms+9s", 6.4),
        ("unread@6400ms+9s", 6.4),
        ("flood@6400ms+9s", 6.4),
        ("feed_down@6400ms+9s", 6.4),
        ("own_skipped@6400ms+1s", 8),
    ],
)
def test_live_an_incident_opens_within_3_s_of_its_evidence(fault, evident):
    scene = scene_of(fault, seconds=12, rate=600)
    engine, monitor = watching(scene, live=True)
    for _ in engine.batches(live(scene, Random(1))):
        if (told := monitor.verdict().incident) and told.kind == scene.faults[0].kind:
            break
    assert told.lasts
    assert engine.span.end - START < (evident + 3) * SECOND


def test_the_live_verdict_recovers_and_that_of_the_whole_input_does_not():
    scene = scene_of("loss@6s+4s:30%", seconds=18, rate=600)
    engine, monitor = watching(scene, live=True)
    levels = [monitor.verdict().level for _ in engine.batches(live(scene, Random(1)))]
    turns = [level for at, level in enumerate(levels) if not at or level != levels[at - 1]]
    assert turns == ["unknown", "ok", "warning", "ok", "warning"]
    times, vitals = zip(*monitor.readings(), strict=True)
    assert max(each.loss.value or 0 for each in vitals) > 0.25 > vitals[-1].loss.usual
    assert (len(times), monitor.readings()) == (36, [])


def test_the_verdict_is_the_worst_and_among_equals_the_hosts_own():
    theirs, ours = incident("leader_loss", "leader"), incident(start=5)
    assert verdict_of([theirs, ours], CALM)[1:] == ("loss at path", ours, 1)
    assert (
        verdict_of([ours, incident("equivocation", "leader", "critical")], CALM).level == "critical"
    )
    assert str(verdict_of([], CALM)) == "OK  All is well: loss 8.0%."
    assert "though 2 of 90 sets never recovered" in verdict_of([], CALM).despite(2, 90).summary
    assert verdict_of([incident(severity="info")], Vitals()).level == "unknown"


def test_a_flood_of_infos_pushes_out_no_warning(monkeypatch):
    monkeypatch.setattr(logbook, "MAX_ENDED", 3)
    book = Logbook()
    book.write(incident(end=1))
    for start in range(10):
        book.write(incident("skipped", "leader", "info", start, end=start))
    assert [(each.kind, each.start) for each in book] == [
        ("loss", 0), ("skipped", 7), ("skipped", 8), ("skipped", 9),
    ]  # fmt: skip
    assert len(book.changes()) == 4


def test_news_leaves_out_changes_of_figures():
    news = News()
    states = (
        incident(at="unknown"),
        incident(at="unknown", summary="more"),
        incident(),
        incident(end=1),
        incident(id=2, end=1),
    )
    told = [turn for state in states for turn, _ in news.of([state])]
    assert told == ["began", "became", "ended", "occurred"]

from dataclasses import replace
from functools import partial

import pytest

from fecscope import samples
from fecscope.core.batch import Batch
from fecscope.core.errors import InputError
from fecscope.core.packets import Tick
from fecscope.core.session import store
from fecscope.core.session.filters import parse_filter
from fecscope.core.session.publisher import Publisher, updates_of
from fecscope.core.session.store import SetStore
from fecscope.core.simulate.scenario import START
from fecscope.core.source import Source
from fecscope.core.track import tracker
from fecscope.core.track.resolver import Resolver
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND
from tests.screens.support import sample, session_of
from tests.support import WAY, make_sets, stream_of, timed


def changes_of(source):
    return [change for update in updates_of(source) for change in update.changes]


@pytest.fixture(scope="module")
def changes():
    return changes_of(Source("tour", partial(samples.read_sample, "tour")))


def rows_of(kept):
    return [row for slot in kept.slots for row in slot.rows.values()]


def test_a_live_store_is_level_and_keeps_problems_and_the_selection(changes, monkeypatch):
    monkeypatch.setattr(store, "MAX_LIVE_BYTES", 1_200_000)
    kept = SetStore(endless=True)
    kept.pinned = changes[0].fec_sets[0].row
    for change in changes:
        kept.apply([change])
        assert sum(slot.size for slot in kept.slots) <= 1_200_000
    rows = [packed.row for change in changes for packed in change.fec_sets]
    assert kept.evicted + len(kept) == len(rows) > 2 * len(kept)
    assert all(kept.row(row.id) for row in rows if row.is_problem(None))
    assert kept.fec_set(kept.pinned.id).slot == kept.pinned.slot


def test_strays_never_push_a_real_set_out(monkeypatch):
    monkeypatch.setattr(store, "MAX_LIVE_STRAYS", 10)
    real = make_sets()[0].shreds.coding
    flood = [real[0][:65] + slot.to_bytes(8, "little") + real[0][73:] for slot in range(1, 101)]
    kept = SetStore(endless=True)
    kept.apply(changes_of(Source("", lambda: stream_of([timed(real + flood)]))))
    assert [row.status for row in rows_of(kept)] == ["recovered"]
    assert (len(kept.strays.rows), kept.evicted_strays) == (10, 90)


def test_forgeries_that_name_a_real_slot_do_not_fill_it(monkeypatch):
    monkeypatch.setattr(store, "MAX_LIVE_WEAK_PER_SLOT", 10)
    real = make_sets()[0].shreds.coding
    flood = [bytes([n]) * 64 + real[0][64:200] + bytes([n]) + real[0][201:] for n in range(1, 101)]
    kept = SetStore(endless=True)
    kept.apply(changes_of(Source("", lambda: stream_of([timed(real + flood)]))))
    assert [row.status for row in rows_of(kept)] == ["recovered"] + ["short"] * 10
    assert kept.evicted == 90


def test_a_long_replay_goes_to_disk_and_every_set_comes_back(changes, monkeypatch):
    monkeypatch.setattr(store, "MAX_MEMORY_BYTES", 10_000)
    kept = SetStore(endless=False)
    kept.apply(changes)
    closed = [row for _, row in kept.closed_since(0)]
    assert len(closed) == len(kept)
    assert [kept.fec_set(row.id).status for row in closed] == [row.status for row in closed]
    kept.close()


def test_open_sets_are_sent_when_they_or_their_neighbours_change():
    first, second = make_sets((4, 19), (4, 19))
    engine, kept = Source("", None).engine(), SetStore(endless=True)
    publisher, way = Publisher(engine), WAY._replace(direction="in")

    def after(item):
        engine.take(*stream_of([item]))
        changes = publisher.previews(seconds=60)
        kept.apply(changes)
        return len(changes), sorted((row.fec_set_index, row.status) for row in rows_of(kept))

    assert after(timed(second.shreds.coding[:3], way=way)) == (1, [(0, "absent"), (4, "short")])
    assert after(Tick(START + SECOND))[0] == 0
    assert after(timed(first.shreds.data, SECOND, way=way)) == (2, [(0, "complete"), (4, "short")])


def test_entry_bytes_are_sent_once_as_soon_as_they_are_whole_and_outlast_the_closing():
    whole, short = make_sets((4, 19), (4, 19))
    engine, kept = Source("", None, Settings(keep_data=True)).engine(), SetStore(endless=True)
    publisher, way = Publisher(engine), WAY._replace(direction="in")
    sent = []

    def stream():
        for payloads in (whole.shreds.coding[:4] + short.shreds.data[:3], whole.shreds.data[:1]):
            yield Batch.of(timed(payloads, way=way))
            sent.extend(publisher.previews(seconds=60))

    for batch in engine.batches(stream()):
        sent.extend(map(publisher.closed, batch))
    kept.apply(sent)
    assert [(change.serial, change.closed) for change in sent if change.data] == [
        (1, False),
        (2, True),
    ]
    data = kept.fec_set((1, 0), with_data=True).data
    assert b"".join(data[position] for position in range(4)) == whole.plan.payload


def test_the_live_screen_stays_at_the_time_up_to_which_it_has_every_set():
    engine = Source("", None).engine()
    publisher, way = Publisher(engine), WAY._replace(direction="in")
    for number, sent in enumerate(make_sets(*[(4, 19)] * 3)):
        engine.take(Batch.of(timed(sent.shreds.coding[:4], number * SECOND, way=way)))
    reached = []
    for _ in range(3):
        assert len(publisher.previews(seconds=-1)) == 1
        reached.append(publisher.settled_until(previewed=True) - START)
    assert reached == [SECOND, 2 * SECOND, 2 * SECOND + 3_000_000]


@pytest.mark.parametrize(
    ("text", "indexes"),
    [
        ("short", [32, 64]),
        ("SHORT  dup", [64]),
        ("!short margin > 0", [0]),
        ("margin=0|dup", [64, 96]),
        ("set>=64 32:32 0000", [64, 96]),
        ("wait < 1 s", [0, 96]),
        ("resigned", [96]),
    ],
)
def test_filters(text, indexes):
    rows = rows_of(session_of(sample("worked-example")).store)
    assert sorted(row.fec_set_index for row in filter(parse_filter(text), rows)) == indexes


@pytest.mark.parametrize("text", ["shrt", "margin<x", "wait>5", "size=3", "|", "!", "²"])
def test_a_bad_filter_is_explained(text):
    with pytest.raises(InputError):
        parse_filter(text)


def test_sets_that_rest_while_many_are_open_close_as_they_would_have(monkeypatch):
    def closed_rows():
        source = Source("tour", partial(samples.read_sample, "tour"), Settings(decode_time=1))
        kept = SetStore(endless=False)
        for update in updates_of(replace(source, endless=True), has_room=lambda: True):
            kept.apply(update.changes)
        return sorted(rows_of(kept))

    expected, rests = closed_rows(), []
    rest = Resolver.rest
    monkeypatch.setattr(tracker, "_MANY_OPEN", 0)
    monkeypatch.setattr(Resolver, "rest", lambda self: rests.append(rest(self)))
    assert closed_rows() == expected
    assert len(rests) > len(expected) / 2


def test_entry_bytes_are_kept_from_when_they_are_wanted_and_change_no_set():
    def stream():
        for slot in (100, 101):
            wanted[0] = slot >= first_wanted
            (made,) = make_sets(slot=slot)
            shreds = made.shreds.data[3:] + made.shreds.coding
            yield Batch.of(timed(shreds, (slot - 100) * 5 * SECOND))
            yield Tick(START + ((slot - 100) * 5 + 4) * SECOND)

    runs, wanted = {}, [False]
    for first_wanted in (100, 101, 102):
        source = Source("two slots", stream, Settings(keep_data=True, decode_time=1))
        updates = updates_of(source, wants_data=lambda: wanted[0])
        runs[first_wanted] = [change for update in updates for change in update.changes]
    with_data = {first: [bool(change.data) for change in run] for first, run in runs.items()}
    assert with_data == {100: [True, True], 101: [False, True], 102: [False, False]}
    assert runs[101][1].data == runs[100][1].data
    rows = [[packed.row for change in run for packed in change.fec_sets] for run in runs.values()]
    assert rows[0] == rows[1] == rows[2]

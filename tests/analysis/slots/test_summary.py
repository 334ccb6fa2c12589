from dataclasses import replace
from functools import cache

import pytest

from fecscope.core.analysis.slots import ledger as slot_ledger
from fecscope.core.analysis.slots.block import Block, Undecoded
from fecscope.core.analysis.slots.ledger import SlotLedger, summaries
from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.analysis.slots.table import SlotTable
from fecscope.core.cluster.schedule import Schedule
from fecscope.core.wire.layout import ENDS_BATCH, ENDS_SLOT
from fecscope.tui.render.line import plain
from fecscope.tui.render.slot_report import table_lines
from fecscope.tui.render.slot_words import strip
from tests.analysis.slots.blocks import fold_of
from tests.support import MS, SIGNER, SLOT, make_leader, make_sets, timed, track
from tests.wire.support import batch, entry, marker, transaction

SHAPE = (4, 4)
SLOW = 250 * MS


def slot_from(packets, **settings):
    return fold_of(packets, **settings).summary(with_contents=True)


def data_of(*sets):
    return [shred for sent in sets for shred in sent.shreds.data]


def test_a_slot_is_complete_when_its_last_set_reaches_k():
    first, second = make_sets(SHAPE, SHAPE)
    packets = [*second.shreds.coding[:3], *first.shreds.data, second.shreds.data[0]]
    slot = slot_from([*packets, second.shreds.coding[3]], decode_time=MS // 2)
    assert (slot.state, slot.last_index, slot.parent_slot) == ("complete", 7, SLOT - 1)
    assert slot.wait == 7 * MS + MS // 2
    assert (slot.data_shreds, slot.rebuilt, slot.margin_without_repair) == (8, 3, 0)
    assert slot_from(packets[:-1]).state == "end unknown"
    assert slot_from(packets, decode=False).state == "end unknown"


def test_enough_symbols_without_decoding_is_not_complete():
    first, second = make_sets(SHAPE, SHAPE)
    slot = slot_from([*first.shreds.coding, *second.shreds.data], decode=False)
    assert (slot.state, slot.complete) == ("recoverable", False)


def test_an_absent_set_and_repair_show_in_the_strip():
    sets = make_sets(*[SHAPE] * 4)
    replies = [shred + b"once" for shred in sets[2].shreds.data[:2]]
    packets = [
        *sets[0].by_symbol().values(),
        *sets[2].shreds.coding[:2],
        *replies,
        *data_of(sets[3]),
    ]
    slot = slot_from(packets)
    assert (slot.state, slot.wait, slot.absent_sets, slot.repaired) == ("incomplete", None, 1, 2)
    assert plain(strip(slot.marks, 9)) == "▇·r▁"
    assert plain(strip(slot.marks, 2)) == "·r"
    assert slot.troubled
    assert plain(strip(slot_from(packets, slow=MS).marks, 9)) == "s·rs"


def test_halves_of_two_blocks_do_not_make_a_whole_one():
    ours, theirs = make_sets(SHAPE, SHAPE), list(make_leader(seed=9).slot(SLOT, [SHAPE] * 2))
    packets = [*data_of(ours[0], theirs[1]), *theirs[0].shreds.coding[:3]]
    assert slot_from(packets).state == "incomplete"
    fold = fold_of([*packets, theirs[0].shreds.coding[3]])
    assert fold.summary().complete
    assert [each.root for each in Block(fold.sets).sets] == [sent.shreds.root for sent in theirs]


def with_payloads(*payloads_and_flags):
    sets = make_sets(*[(2, 2)] * len(payloads_and_flags), family="merkle")
    return [
        replace(sent.plan, payload=payload, flags=(0, flag)).shred()
        for sent, (payload, flag) in zip(sets, payloads_and_flags, strict=True)
    ]


LONG = batch(entry(*[transaction()] * 9), entry())
BLOCK = (
    (marker(1), ENDS_BATCH),
    (LONG[:1500], 0),
    (LONG[1500:], ENDS_BATCH),
    (b"\xff" * 99, ENDS_BATCH),
    (batch(entry()), ENDS_SLOT),
)


def test_batches_join_across_sets_and_a_bad_one_spoils_only_itself():
    slot = slot_from([shred for sent in with_payloads(*BLOCK) for shred in sent.shreds.coding])
    inside = slot.contents
    assert slot.complete
    assert (inside.batches, inside.entries, inside.ticks, inside.transactions) == (4, 3, 2, 9)
    assert inside.markers == ["header"]
    assert inside.undecoded == [Undecoded(6, 7, "it claims more entries than it has room for")]


@pytest.mark.parametrize(("lost", "batches"), [(0, 3), (1, 2), (3, 3), (5, 2), (9, 3)])
def test_a_batch_counts_only_if_it_is_whole_and_its_start_certain(lost, batches):
    packets = data_of(*with_payloads(*BLOCK))
    del packets[lost]
    assert slot_from(packets).contents.batches == batches


def test_headers_alone_leave_the_contents_unknown():
    packets = [(t, way, p[:100], n) for t, way, p, n in timed(data_of(*make_sets(SHAPE)))]
    slot = SlotFold(track(packets, keep_data=True)[0]).summary(with_contents=True)
    assert (slot.complete, slot.contents) == (True, None)


@cache
def one_slot():
    return track(timed(data_of(*make_sets(SHAPE, SHAPE))), keep_data=True)[0]


def moved(fec_set, slot):
    return replace(fec_set, slot=slot, parent_slot=slot - 1)


def test_the_ledger_gives_each_slot_once_and_waits_longer_for_an_incomplete_one():
    ledger, (first, last) = SlotLedger(), one_slot()
    given = ledger.add(moved(last, 1))
    for slot in range(2, 100):
        given += ledger.add(moved(first, slot)) + ledger.add(moved(last, slot))
    assert len(ledger.pending()) == slot_ledger.QUIET_COMPLETE + 1
    given += ledger.add(moved(first, 1)) + ledger.add(moved(first, 2)) + ledger.pending()
    assert sorted(slot.slot for slot in summaries(given) if slot.complete) == list(range(1, 100))
    assert ledger.too_late == 1


def test_the_ledger_keeps_to_its_budget():
    ledger = SlotLedger(max_bytes=20_000)
    given = [fold for slot in range(1, 200) for fold in ledger.add(moved(one_slot()[0], slot))]
    assert len(ledger.pending()) <= 20
    assert len(given) + len(ledger.pending()) == 199


def test_an_endless_input_gives_slots_as_the_root_passes_them():
    table, early = SlotTable(SLOW, held=16), []
    for slot in range(1, 120):
        table.note_root(slot - 10 if slot > 10 else None)
        early += [placed for fec_set in one_slot() for placed in table.add(moved(fec_set, slot))]
    assert len(early) > 60
    placed = [(each.slot, each.fork) for each in early + table.finish()]
    assert placed == [(slot, "rooted" if slot <= 109 else "live") for slot in range(1, 120)]


@pytest.mark.parametrize("identity", [None, b"me" * 16])
def test_the_hosts_own_slots_are_not_lost(identity):
    schedule = Schedule({slot: b"me" * 16 if 8 <= slot < 12 else SIGNER.key for slot in range(20)})
    packets = [s for slot in (7, 12) for s in data_of(*make_sets(SHAPE, slot=slot))]
    table = SlotTable(SLOW)
    for fec_set in track(timed(packets), leader_of=schedule, identity=identity)[0]:
        table.add(fec_set)
    slots = table.finish()
    text = "\n".join(map(plain, table_lines(slots, 80)))
    assert ("8-11  own leader slots" in text) == bool(identity)
    assert ("11  never seen" in text) == (not identity)


def test_a_slot_of_200_ms_whose_last_set_is_not_resigned_is_whole_and_calm():
    chained = make_sets(*[(32, 32)] * 2)[0].plan
    last = replace(chained, flags=(*chained.flags[:-1], ENDS_SLOT)).shred()
    slot = fold_of(timed(last.shreds.coding, step=6 * MS)).summary()
    assert last.shreds.data[-1][64] == 0x96
    assert (slot.state, slot.wait, slot.violations, slot.problems) == ("complete", 186 * MS, (), 0)

import struct

import pytest

from fecscope.core.analysis.deadline.waits import DeadlinesWithSlots, Measure
from fecscope.core.analysis.slots.table import SlotTable
from fecscope.core.analysis.transactions import transactions_of
from fecscope.core.export.slots import slot_record
from fecscope.tui.render.line import plain
from fecscope.tui.render.slot_report import table_lines
from tests.analysis.planted import filled
from tests.analysis.slots.blocks import block_of, fold_of
from tests.support import MS, SLOT, timed, track
from tests.wire.support import batch, entry, marker, transaction


def naming(kind, parent, block_id=b"a" * 32):
    return marker(kind, struct.pack("<BQ32s", 1, parent, block_id))


def entries(count):
    return batch(entry(*[transaction()] * count))


HEADER, TICK, ABORT = naming(1, SLOT - 1), batch(entry()), bytes(8)
AGENT = b"agave\x1b[2J"
FOOTER = marker(0, struct.pack("<B32xQB", 1, 1_800_000_000 * 10**9, len(AGENT)) + AGENT + b"\0")


def shreds(*batches, slot=SLOT):
    return [shred for each in block_of(*batches, slot=slot) for shred in each.coding]


def slot_of(*batches, slot=SLOT):
    return fold_of(shreds(*batches, slot=slot)).summary(with_contents=True)


def text_of(slot):
    return " ".join(" ".join(map(plain, table_lines([slot], 100, contents=True))).split())


def test_a_block_without_votes_is_calm_and_its_footer_time_is_no_send_time():
    slot = slot_of(HEADER, entries(3), FOOTER, TICK)
    record = slot_record(slot)
    assert (record["complete"], record["votes"], slot.troubled) == (True, 0, False)
    assert record["footer_time_ns"] == 1_800_000_000 * 10**9
    assert record["complete_after_ns"] == 7 * MS
    assert "no votes, as in any Alpenglow block" in text_of(slot)
    assert "no send time" in text_of(slot)
    assert "agave\\x1b[2J" in text_of(slot)


def test_an_aborted_block_is_no_whole_block_and_no_loss():
    packets = shreds(HEADER, entries(3), ABORT)
    slot = fold_of(packets).summary()
    assert (slot.state, slot.complete, slot.wait, slot.troubled) == ("aborted", False, None, False)
    assert "its leader gave the block up" in text_of(slot)
    deadlines = filled(DeadlinesWithSlots(), track(timed(packets), keep_data=True)[0])
    deadlines.finish()
    assert deadlines.curves[Measure("slot")].total == 0


@pytest.mark.parametrize(
    "batches", [(entries(3), ABORT), (HEADER, bytes(9)), (HEADER, b""), (HEADER, ABORT, TICK)]
)
def test_other_empty_batches_abort_nothing(batches):
    assert slot_of(*batches).complete


def test_an_update_parent_moves_the_slot_and_voids_what_came_before():
    packets = shreds(HEADER, entries(3), naming(2, SLOT - 2), entries(2), FOOTER, TICK)
    assert [each.first_index for each in transactions_of(fold_of(packets))] == [6, 6]
    table = SlotTable(250 * MS)
    table.note_root(SLOT)
    earlier = shreds(TICK, TICK, slot=SLOT - 2) + shreds(TICK, TICK, slot=SLOT - 1)
    slots = filled(table, track(timed(earlier + packets), keep_data=True)[0]).finish()
    assert [slot.fork for slot in slots] == ["rooted", "pruned", "rooted"]
    record = slot_record(slots[-1])
    assert (record["parent_slot"], record["parent_updated"]) == (SLOT - 2, True)
    assert (record["transactions"], record["voided_transactions"]) == (2, 3)
    assert "voids 3 transactions" in text_of(slots[-1])


@pytest.mark.parametrize(
    ("slot", "batches", "parent", "fault"),
    [
        (SLOT, [HEADER, naming(2, SLOT - 1, b"b" * 32)], SLOT - 1, None),
        (SLOT, [naming(1, SLOT - 5)], SLOT - 1, "another parent than its shreds"),
        (SLOT, [naming(2, SLOT - 2)], SLOT - 1, "the header's place"),
        (SLOT, [HEADER, naming(2, SLOT - 2), naming(2, SLOT - 3)], SLOT - 2, "a second time"),
        (SLOT, [HEADER, naming(2, SLOT)], SLOT - 1, "a later slot"),
        (SLOT, [HEADER, naming(2, SLOT - 1)], SLOT - 1, "the header's own parent"),
        (SLOT + 1, [naming(1, SLOT), naming(2, SLOT - 1)], SLOT, "the leader's first slot"),
    ],
)
def test_a_marker_that_breaks_a_rule_is_named_and_moves_nothing(slot, batches, parent, fault):
    found = slot_of(*batches, TICK, slot=slot)
    assert found.parents == (parent,)
    assert [fault in each for each in found.marker_faults] == [True] * bool(fault)


def test_bytes_that_may_lie_inside_a_batch_are_no_marker():
    header, _, update, last = block_of(HEADER, entries(1), naming(2, SLOT - 2), TICK)
    slot = fold_of([*header.data, *update.data, *last.data]).summary()
    assert (slot.parents, slot.parent_updated) == ((SLOT - 1,), False)

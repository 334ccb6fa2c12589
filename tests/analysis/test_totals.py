"""What enters no rate is the same in every command, and each says how much that was."""

import json
from dataclasses import replace

import pytest

from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.analysis.totals import Totals
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render.words import remarks
from tests.analysis.planted import came, filled, gap_of, set_of
from tests.sources.files.reading import frames, pcapng
from tests.support import MS, SLOT, json_lines, make_sets, output_of, outside_files

SLOW = 250 * MS
FIRM = "d0-15@0ms c0-15@1ms"


def text(*arguments):
    return " ".join(output_of(*arguments).split())


def firm(**fields):
    return set_of(came(FIRM), k=32, m=32, **fields)


def test_each_set_that_is_left_out_is_counted_under_its_cause():
    totals = filled(
        Totals(SLOW),
        [
            firm(),
            gap_of(96, 3, cut_cause="clock"),
            firm(cut_cause="old"),
            firm(stray_cause="version"),
            set_of(came("d0-31@0ms"), k=None, m=None, likely_whole=True),
        ],
    )
    assert (totals.sets, totals.never_recovered, totals.likely_whole) == (1, 0, 1)
    assert (totals.cuts, totals.strays) == ({"clock": 3, "old": 1}, {"version": 1})


def test_neither_a_straggler_nor_junk_makes_a_parent_look_lost():
    real = [firm(slot=slot, parent_slot=slot - 1) for slot in (SLOT, SLOT + 1, SLOT + 3)]
    old = [firm(slot=slot, parent_slot=slot - 1, cut_cause="old") for slot in (100, 200)]
    junk = [set_of(came("d0-2@0ms"), slot=slot, parent_slot=slot - 1) for slot in (5, SLOT + 9)]
    assert filled(Totals(SLOW), old + junk + real).blind_spots.parents_never_seen == 1


def test_a_weak_set_moves_neither_a_slots_end_nor_its_parent():
    real = set_of(came("d0-31@0ms"), k=32, m=32, parent_slot=SLOT - 1, last_index=31)
    junk = set_of(came("d0-2@1ms"), k=None, m=None, parent_slot=SLOT - 2, last_index=3202)
    slot = SlotFold([real, replace(junk, fec_set_index=3200)]).summary()
    assert (slot.state, slot.last_index, slot.parents) == ("complete", 31, (SLOT - 1,))


@pytest.mark.parametrize(
    ("last", "troubled"),
    [
        (firm(), False),  # nothing was decoded, so the last flag may be among the missing
        (set_of(came("d0-31@0ms"), k=None, m=None, likely_whole=True), False),
        (set_of(came("d0-31@0ms"), k=32, m=32), True),  # every flag is known, so a set is lost
        (set_of(came("d0-20@0ms"), k=32, m=32), True),
    ],
)
def test_an_unknown_end_is_trouble_only_if_data_must_be_lacking(last, troubled):
    slot = SlotFold([last]).summary()
    assert (slot.state, slot.troubled) == ("end unknown", troubled)


@pytest.mark.parametrize("path", outside_files("cases/misleading/data-only.pcap.gz"))
def test_a_lossless_feed_without_coding_shows_no_loss_in_any_command(path):
    deadline, loss = (json.loads(output_of(c, path, "--format=json")) for c in ("deadline", "loss"))
    assert (deadline["never_recoverable"], loss["sets_never"], loss["loss"]) == (0, 0, 0)
    assert deadline["likely_whole"] == loss["likely_whole"] > 0
    assert f"{loss['likely_whole']} of unknown k and likely whole" in text("report", path)


def test_lone_shreds_are_called_forged_only_if_a_signature_fails(tmp_path):
    shreds = [make_sets((4, 4), slot=slot)[0].shreds.data[0] for slot in range(SLOT, SLOT + 5)]
    (path := tmp_path / "lone").write_bytes(pcapng(frames(shreds)))
    for command in ("report", "slots", "deadline", "loss"):
        assert "5 lone, with under 3 symbols in their slot" in text(command, path)
        assert "forged" not in text(command, path)
    assert "5 not signed by the leader" in text("report", path, "--leader", to_base58(b"\1" * 32))


@pytest.mark.parametrize("path", outside_files("cases/corrupt.pcap"))
def test_a_violation_is_in_the_records_and_told_in_words(path):
    told = "coding shreds that do not belong to its data"
    records = json_lines(output_of("report", path, "--format=jsonl"))
    assert [each["violations"] for each in records if each["status"] == "failed"] == [["parity"]]
    assert f"refused 1 for {told}" in text("report", path)
    assert f"validators refuse this set, for {told}" in text("report", path)
    assert f"validators refuse a set, for {told}" in text("slots", path)


def test_an_older_eras_set_is_told_calmly():
    ((said, role),) = remarks(firm(violations=("variant",)), SLOW)
    assert (said.startswith("today's validators would refuse"), role) == (True, "dim")


@pytest.mark.parametrize("untimed", range(1, 5))
def test_one_packet_without_a_time_breaks_no_report_and_invents_no_wait(untimed, tmp_path):
    (sent,) = make_sets((4, 4))
    packets = frames([*sent.shreds.coding[:3], *sent.shreds.data[:2]])
    packets[untimed] = (0, *packets[untimed][1:])
    (path := tmp_path / "in").write_bytes(pcapng(packets))
    assert "recovered: 2 data shreds rebuilt" in text("report", path, "--all")
    assert all(text(command, path) for command in ("slots", "loss", "feeds", "transactions"))
    waits = json.loads(output_of("deadline", path, "--format=json"))["samples"]
    assert waits == (untimed not in (0, 3))

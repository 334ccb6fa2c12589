"""One set: thresholds, duplicates, rejection and times."""

from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.export.record import record_of
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import damaged
from fecscope.core.track.settings import OneLeader
from fecscope.core.wire.layout import FAMILIES
from tests.support import MS, SIGNER, WAY, make_leader, make_sets, timed, track

SET = make_sets((32, 32), (32, 32))[0]
DATA, PARITY = SET.shreds.data, SET.shreds.coding
KEY = OneLeader(SIGNER.key)


def only(payloads, **settings):
    (fec_set,), _ = track(timed(payloads), **settings)
    return fec_set


def flipped(shred, at):
    return shred[:at] + bytes([shred[at] ^ 1]) + shred[at + 1 :]


@pytest.mark.parametrize(
    ("payloads", "packets", "margin", "status"),
    [
        (DATA[:29] + PARITY[:7], 36, 4, "recovered"),
        (DATA[:29] + PARITY[:3], 32, 0, "recovered"),
        (DATA[:29] + PARITY[:2], 31, -1, "short"),
        (DATA[:29] + PARITY[:2] + PARITY[:1], 32, -1, "short"),
        (DATA + PARITY[:1], 33, 1, "complete"),
        (DATA[:20], 20, None, "unknown"),
    ],
    ids=["+4", "0", "-1", "duplicate", "complete", "unknown"],
)
def test_the_threshold(payloads, packets, margin, status):
    fec_set = only(payloads)
    assert (fec_set.tally.packets, fec_set.margin, fec_set.status) == (packets, margin, status)


def test_every_instant():
    record = record_of(only(PARITY[:3] + DATA + PARITY[3:4], decode_time=40_000))
    assert {name: value for name, value in record.items() if name.endswith("after_ns")} == {
        "first_data_after_ns": 3 * MS,
        "recoverable_after_ns": 31 * MS,
        "recovery_start_after_ns": 31 * MS,
        "recovered_after_ns": 31 * MS + 40_000,
        "entry_ready_after_ns": 31 * MS + 40_000,
        "all_data_after_ns": 34 * MS,
        "last_symbol_after_ns": 35 * MS,
    }
    assert (record["data_late"], record["late_by_ns"]) == ([29, 30, 31], [MS, 2 * MS, 3 * MS])
    assert (record["status"], record["data_rebuilt"]) == ("complete", [])


def test_a_k_learned_late_dates_the_threshold_back_and_needs_no_recovery():
    fec_set = only(DATA + PARITY[:1])
    assert (fec_set.wait, fec_set.recovery_start, fec_set.decoding) == (31 * MS, None, None)


def test_our_measured_decode_time_enters_only_two_fields():
    record = record_of(only(PARITY))
    assert record["recovered_after_ns"] == 31 * MS + record["decode_ns"] > 31 * MS
    assert (record["entry_ready_after_ns"], record["decode_source"]) == (31 * MS, "measured")


def test_with_no_times_none_is_invented_and_nothing_is_late():
    (fec_set,), traffic = track([(None, WAY, p, len(p)) for p in PARITY[:5] + DATA[2:]])
    record = record_of(fec_set)
    assert (record["status"], record["data_late"], record["cut"]) == ("recovered", [], False)
    assert {record[name] for name in record if name.endswith("_after_ns")} == {None}
    assert traffic.start is None


def test_repair_raises_the_margin_but_not_the_margin_without_it():
    replies = [shred + b"1234" for shred in DATA[18:24]]
    fec_set = only(DATA[:20] + PARITY[:9] + replies + DATA[23:24])
    assert (fec_set.margin, fec_set.margin_without_repair, fec_set.tally.repair_packets) == (
        1,
        -2,
        6,
    )
    assert fec_set.problems(slow=10**12) == ("repaired",)


@pytest.mark.parametrize("settings", [{"decode": False}, {"verify": False}])
def test_without_decoding_a_sufficient_count_is_only_recoverable(settings):
    fec_set = only(DATA[:29] + PARITY[:7], **settings)
    assert (fec_set.status, fec_set.data_rebuilt) == ("recoverable", [])
    assert fec_set.integrity == ("ok" if "decode" in settings else "unchecked")


@pytest.mark.parametrize("family", FAMILIES)
def test_wrong_parity_fails_even_if_the_data_then_arrives(family):
    (sent,) = make_sets((4, 19), family=family, wrong_parity=[0])
    fec_set = only(sent.shreds.coding[:2] + sent.shreds.data, keep_data=True)
    assert (fec_set.status, fec_set.wait, len(fec_set.data)) == ("failed", None, 4)
    assert fec_set.integrity == ("unchecked" if family == "legacy" else "failed")


@pytest.mark.parametrize("place", [0, 16, 33])
@pytest.mark.parametrize("at", [5, 83, 500, 1227], ids=["signature", "k", "parity", "proof"])
def test_a_damaged_shred_is_rejected_wherever_it_comes(place, at):
    payloads = DATA[:29] + PARITY[:4]
    payloads.insert(place, flipped(PARITY[3], at))
    fec_set = only(payloads)
    assert (fec_set.status, fec_set.margin, fec_set.tally.rejected) == ("recovered", 1, 1)
    assert (fec_set.root, fec_set.conflicts) == (SET.shreds.root, ())


def test_a_thousand_rival_roots_cannot_lock_the_real_set_out():
    junk = [DATA[0][:200] + n.to_bytes(2, "big") + b"x" + DATA[0][203:] for n in range(1000)]
    fec_set = only(junk + DATA[:29] + PARITY[:3])
    assert (fec_set.status, fec_set.tally.rejected, fec_set.conflicts) == ("recovered", 1000, ())


def test_a_tie_is_a_conflict_unless_the_key_decides():
    pair = timed([DATA[0], damaged(DATA[1])])
    fec_sets, _ = track(pair)
    assert [fec_set.conflicts for fec_set in fec_sets] == [("root",), ("root",)]
    (fec_set,), _ = track(pair, leader_of=KEY)
    assert (fec_set.tally.data, fec_set.tally.rejected, fec_set.integrity) == ([0], 1, "ok")


def test_under_the_key_one_true_shred_outweighs_a_forged_majority():
    forged = make_leader(seed=9).other_version(SET).shreds.data
    fec_set = only([DATA[0][:64] + shred[64:] for shred in forged] + DATA[:1], leader_of=KEY)
    assert (fec_set.root, fec_set.tally.rejected, fec_set.signature_status) == (
        SET.shreds.root,
        32,
        "ok",
    )


def test_a_forgers_set_is_stray_and_raises_no_conflict():
    forged = replace(SET.plan, signer=signer_for(2), payload=b"other").shred()
    fec_sets, _ = track(timed(forged.shreds.coding + PARITY), leader_of=KEY)
    assert [(g.signature_status, g.stray, g.conflicts) for g in fec_sets] == [
        ("failed", True, ()),
        ("ok", False, ()),
    ]


def test_a_position_outside_the_set_is_rejected_without_hashing():
    outside = [DATA[0][:73] + index.to_bytes(4, "little") + DATA[0][77:] for index in (40, 64)]
    fec_set = only(outside + DATA[:29] + PARITY[:2], verify=False)
    assert (fec_set.margin, fec_set.tally.rejected) == (-1, 2)


COUNTS = (
    "data_received", "coding_received", "data_missing", "margin", "margin_without_repair", "status",
    "packets", "duplicates", "rejected", "repair_packets", "duplicate_counts", "conflicts",
    "integrity", "k", "stray", "gap_shreds", "data_sha256",
)  # fmt: skip


def final_counts(payloads):
    fec_sets, traffic = track(timed(payloads, step=1000), keep_data=True)
    records = [record_of(fec_set, payloads=True) for fec_set in fec_sets]
    by_key = {(r["fec_set_index"], r["merkle_root"], r["signature"]): r for r in records}
    return {key: [record[n] for n in COUNTS] for key, record in by_key.items()}, traffic.outcomes


SLOTS = {family: make_sets((4, 19), (5, 20), (3, 19), family=family) for family in FAMILIES}


@given(st.sampled_from(FAMILIES), st.randoms(use_true_random=True))
def test_the_order_of_arrival_never_changes_the_final_counts(family, random):
    sets = SLOTS[family]
    if family != "legacy":  # where the first of two payloads is the symbol, by definition
        sets = [*sets, make_leader(seed=3).other_version(sets[1])]
    payloads = []
    for sent in sets:
        chosen = random.sample(list(sent.by_symbol().values()), random.randint(0, 9))
        payloads += chosen + [shred + random.choice([b"", b"1234"]) for shred in chosen[:3]]
        if family != "legacy":
            payloads += [
                flipped(shred, random.choice([3, 400])) for shred in chosen[: random.randint(0, 2)]
            ]
    expected = final_counts(payloads)
    for _ in range(3):
        random.shuffle(payloads)
        assert final_counts(payloads) == expected


@pytest.mark.parametrize("first", list(permutations(range(3))))
def test_a_bad_signature_and_a_bad_root_are_both_rejected_though_they_come_first(first):
    good = SLOTS["chained"][0].shreds.coding[:6]
    start = [flipped(good[0], 3), flipped(good[1], 400), good[2]]
    (fec_set,), traffic = track(timed([start[n] for n in first] + good[3:]))
    assert (fec_set.status, fec_set.conflicts, fec_set.tally.coding) == (
        "recovered",
        (),
        [2, 3, 4, 5],
    )
    assert traffic.outcomes == {"symbol": 4, "rejected": 2}


@given(st.sampled_from(FAMILIES), st.randoms(use_true_random=True))
def test_a_duplicate_never_changes_the_margin(family, random):
    payloads = random.sample(list(SLOTS[family][0].by_symbol().values()), random.randint(1, 12))
    before = only(payloads)
    copies = random.choices(payloads, k=random.randint(1, 30))
    after = only(payloads + [copy + random.randbytes(random.randint(0, 6)) for copy in copies])
    assert (after.margin, after.status, after.wait) == (before.margin, before.status, before.wait)
    assert after.tally.duplicates == len(copies)


@given(st.sampled_from(FAMILIES), st.booleans(), st.randoms(use_true_random=True))
def test_no_mangled_headers_crash_the_engine_or_escape_the_count(family, verify, random):
    payloads = []
    for sent in SLOTS[family]:
        for shred in sent.by_symbol().values():
            mangled = bytearray(shred)
            for _ in range(random.randint(0, 2)):
                mangled[random.randint(62, 90)] = random.choice([0, 1, 2, 5, 0x60, 0x90, 0xC0, 255])
            payloads.append(bytes(mangled))
    random.shuffle(payloads)
    fec_sets, traffic = track(timed(payloads), verify=verify, keep_data=True)
    records = [record_of(fec_set, payloads=True) for fec_set in fec_sets]
    assert traffic.packets == len(payloads)
    assert sum(record["total_independent"] for record in records) == traffic.outcomes["symbol"]

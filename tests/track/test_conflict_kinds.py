"""Each kind of conflict: found on both sides, proven only by the key, and shown by two shreds."""

from dataclasses import replace
from hashlib import sha256
from itertools import chain as chain_of
from random import Random

import pytest

from fecscope.core.errors import InputError
from fecscope.core.export.evidence import save_evidence
from fecscope.core.packets import Tick
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.scenario import START
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.track import resolver
from fecscope.core.track.claims import settle
from fecscope.core.track.settings import OneLeader
from fecscope.core.track.witness import pair_key
from fecscope.core.units import SECOND
from fecscope.core.wire.layout import ENDS_BATCH, ENDS_SLOT
from fecscope.tui.render.conflict import conflict_lines
from fecscope.tui.render.line import plain
from tests.support import MS, SIGNER, SLOT, WAY, make_leader, make_sets, timed, track

LEADER = OneLeader(SIGNER.key)
FORGER = signer_for(1, "forger")
SHAPE = (4, 4)


def shreds(*sets):
    return [shred for sent in sets for shred in sent.by_symbol().values()]


def remade(sent, signer=SIGNER, header=None, **changes):
    header = replace(sent.plan.header, **header or {})
    return replace(sent.plan, header=header, signer=signer, **changes).shred()


# Each gives the packets of one side, and those of the other as signed by `signer`.
def root(signer):
    (one,) = make_sets(SHAPE)
    return shreds(one), shreds(remade(one, signer, payload=b"other"))


def legacy_beside_merkle(signer):
    (other,) = make_sets(SHAPE, family="legacy")
    return shreds(*make_sets(SHAPE)), shreds(remade(other, signer))


def erasure(signer):
    (one,) = make_sets(SHAPE, family="legacy")
    return shreds(one), remade(one, signer, {"m": 3, "first_coding_index": 9}).shreds.coding


def payload(signer):
    (one,) = make_sets(SHAPE, family="legacy")
    return shreds(one), remade(one, signer, payload=b"other").shreds.data[:1]


def last_index(signer):
    first, second = make_sets(SHAPE, SHAPE, family="merkle")
    return shreds(second), shreds(remade(first, signer, flags=(0, 0, 0, ENDS_SLOT)))


def rebuilt_last_index(signer):
    ours, theirs = last_index(signer)
    return ours, theirs[4:]


def two_last_indexes(signer):
    first, second = make_sets(SHAPE, SHAPE, family="merkle")
    far = remade(second, header={"fec_set_index": 400})
    return shreds(far), shreds(remade(first, signer, flags=(0, ENDS_BATCH, 0, ENDS_SLOT)))


def chain(signer):
    first, second = make_sets(SHAPE, SHAPE)
    return shreds(first), shreds(remade(second, signer, chained_root=b"x" * 32))


def chain_across_slots(signer):
    (child,) = make_sets(SHAPE, slot=SLOT + 3, parent_offset=3)
    return shreds(*make_sets(SHAPE, SHAPE)), shreds(remade(child, signer))


def overlap(signer):
    first, second = make_sets(SHAPE, SHAPE, family="merkle")
    return shreds(first), shreds(remade(second, signer, {"fec_set_index": 2}))


KINDS = {
    root: "root",
    legacy_beside_merkle: "root",
    erasure: "erasure",
    payload: "payload",
    last_index: "last_index",
    rebuilt_last_index: "last_index",
    two_last_indexes: "last_index",
    chain: "chain",
    chain_across_slots: "chain",
    overlap: "overlap",
}
every_kind = pytest.mark.parametrize("make", KINDS, ids=lambda make: make.__name__)


def in_conflict(*batches, **settings):
    return [fec_set for fec_set in track(*batches, **settings)[0] if fec_set.conflicts]


@every_kind
@pytest.mark.parametrize(("leader", "proof"), [(LEADER, "proven"), (None, "suspected")])
def test_both_sides_are_marked_in_any_order(make, leader, proof):
    ours, theirs = make(SIGNER)
    for packets in (ours + theirs, theirs + ours):
        fec_sets = in_conflict(timed(packets), leader_of=leader)
        expected = [((KINDS[make],), proof)] * (1 if make is payload else 2)
        assert [(fec_set.conflicts, fec_set.conflict_proof) for fec_set in fec_sets] == expected
        assert len({pair_key(*next(iter(fec_set.evidence.items()))) for fec_set in fec_sets}) == 1


@every_kind
def test_a_forged_side_raises_none(make):
    ours, theirs = make(FORGER)
    assert in_conflict(timed(theirs + ours))
    assert not in_conflict(timed(theirs + ours), leader_of=LEADER)


@every_kind
def test_the_saved_shreds_prove_it_again(make, tmp_path):
    ours, theirs = make(SIGNER)
    replies = [shred + b"once" for shred in ours + theirs]
    fec_sets = in_conflict(timed(replies), leader_of=LEADER)
    (path,) = {save_evidence(fec_set, KINDS[make], str(tmp_path)) for fec_set in fec_sets}
    again, traffic = track(*read_files([path], FileOptions()), leader_of=LEADER)
    assert traffic.packets == 2
    sets = [fec_set for fec_set in again if fec_set.status != "absent"]
    assert {(g.conflicts, g.conflict_proof) for g in sets} == {((KINDS[make],), "proven")}
    assert not any(fec_set.tally.repair_packets for fec_set in sets)


def test_a_parent_that_comes_just_before_its_childs_first_set_closes_is_checked_against_it():
    usual = [(32, 32)] * 2
    first, second = make_sets(*usual, slot=SLOT + 3, parent_offset=3)
    child = timed(shreds(first), step=0) + timed(shreds(second), SECOND)
    parent = timed(shreds(*make_sets(*usual)), 2_700 * MS, step=0)
    later = timed(shreds(*make_sets(*usual, slot=SLOT + 9)), 2_900 * MS, step=0)
    # The tick ends the time in which the first packets are held back.
    found = in_conflict(child, Tick(START + 2_600 * MS), parent + later, linger=2_800 * MS)
    assert (SLOT + 3, 0, ("chain",)) in [(s.slot, s.fec_set_index, s.conflicts) for s in found]


@every_kind
def test_both_sides_are_drawn_within_the_width(make):
    fec_set = in_conflict(timed(chain_of(*make(SIGNER))), leader_of=LEADER)[0]
    lines = list(
        map(plain, conflict_lines(fec_set, KINDS[make], 80, {WAY.source: "Relay One"}.get))
    )
    assert lines[-2].count("Relay One") == 2
    assert f"proven {KINDS[make].replace('_', ' ')} conflict" in lines[0]
    assert next(line for line in lines if " signer" in line).count("the leader's") == 2
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("make", [root, last_index, chain, chain_across_slots, overlap])
def test_a_side_that_closed_long_before_is_still_evidence(make):
    ours, theirs = make(SIGNER)
    (fec_set,) = in_conflict(timed(ours), timed(theirs, start=30 * SECOND), leader_of=LEADER)
    assert fec_set.evidence[KINDS[make]][1].shred in ours


def test_headers_alone_are_no_evidence(tmp_path):
    packets = [(time, way, p[:100], size) for time, way, p, size in timed(chain_of(*root(SIGNER)))]
    fec_set = in_conflict(packets, leader_of=LEADER)[0]
    assert fec_set.conflict_proof == "suspected"
    with pytest.raises(InputError, match="only headers"):
        save_evidence(fec_set, "root", str(tmp_path))


@pytest.mark.parametrize("family", ["legacy", "merkle", "chained"])
def test_honest_forks_raise_no_conflict(family):
    leader, roots, packets = make_leader(family), {0: bytes(32)}, []
    for slot, parent in {1: 0, 2: 1, 3: 1, 6: 3}.items():
        shapes = [(4, 4), (1, 17), (5, 9)]
        sets = list(
            leader.slot(slot, shapes, parent_offset=slot - parent, chained_root=roots[parent])
        )
        roots[slot] = sets[-1].shreds.root or bytes(32)
        packets += shreds(*sets)
    for seed in range(8):
        assert not in_conflict(timed(Random(seed).sample(packets, 110)), leader_of=LEADER)


def test_a_child_that_chains_to_one_of_two_endings_is_not_at_fault():
    first, second = make_sets(SHAPE, SHAPE)
    early = remade(first, flags=(0, 0, 0, ENDS_SLOT))
    child = make_sets(SHAPE, slot=SLOT + 1, chained_root=second.shreds.root)
    fec_sets = in_conflict(timed(shreds(first, early, second, *child)), leader_of=LEADER)
    assert {kind for fec_set in fec_sets for kind in fec_set.conflicts} == {"root", "last_index"}


def verdicts(packets):
    fec_sets, _ = track(timed(packets, step=1000), leader_of=LEADER)
    return sorted((g.fec_set_index, g.status, g.conflicts) for g in fec_sets if not g.stray)


def test_a_crowd_of_forgers_hides_neither_a_set_nor_a_conflict():
    first, _, third = sets = make_sets((8, 8), (8, 8), (8, 8))
    real = shreds(*sets[:2], remade(third, chained_root=b"x" * 32))
    ending = (ENDS_SLOT,) * 8
    crowd = [
        shred
        for n, start in enumerate([*range(24), *[0, 8, 16] * 13])
        for shred in remade(
            first, FORGER, {"fec_set_index": start}, payload=bytes([n + 1]), flags=ending
        ).shreds.data[:3]
    ]
    expected = [(0, "complete", ()), (8, "complete", ("chain",)), (16, "complete", ("chain",))]
    assert verdicts(crowd + real) == verdicts(real) == expected


def test_a_flood_of_forged_sets_evicts_no_real_one(monkeypatch):
    for name in ("MAX_SOLID_SETS", "MAX_SMALL_SETS", "MAX_FORGED_SETS"):
        monkeypatch.setattr(f"fecscope.core.track.registry.{name}", 4)
    (real,) = make_sets(SHAPE)
    flood = shreds(*(remade(real, FORGER, payload=bytes([n])) for n in range(20)))
    data = real.shreds.data
    assert verdicts([data[0], *flood, *data[1:3], *flood, data[3]]) == [(0, "complete", ())]


@pytest.mark.parametrize("leader", [LEADER, None])
def test_junk_under_one_signature_is_not_settled_packet_by_packet(leader, monkeypatch):
    settled = []
    monkeypatch.setattr(resolver, "settle", lambda *given: settled.append(1) or settle(*given))
    shred = make_sets(SHAPE)[0].shreds.data[3]
    junk = [shred[:100] + n.to_bytes(2) + shred[102:] for n in range(1, 400)]
    track(timed(junk), leader_of=leader)
    assert 0 < len(settled) < 10


def in_first_layout(shred, position):
    """An unchained data shred of a 4:4 set, its stored root made to fit its proof."""
    stored = len(shred) - 4 * 20
    node = sha256(b"\0" + shred[64:stored]).digest()[:20]
    for level in range(3):
        sibling = shred[stored + 20 * (level + 1) :][:20]
        pair = sibling + node if position >> level & 1 else node + sibling
        node = sha256(b"\1" + pair).digest()[:20]
    return shred[:stored] + node + shred[stored + 20 :]


@pytest.mark.parametrize("leader", [LEADER, None])
def test_one_shred_in_the_first_layout_does_not_switch_a_sets_checks_off(leader):
    (real,) = make_sets(SHAPE, family="merkle")
    odd = in_first_layout(real.shreds.data[1], 1)
    for packets in ([odd, *shreds(real)], [*shreds(real), odd]):
        (fec_set,), _ = track(timed(packets), leader_of=leader)
        assert (fec_set.integrity, fec_set.tally.rejected, fec_set.status) == ("ok", 1, "complete")


def test_the_first_layout_is_no_way_round_the_signature():
    (forged,) = make_leader("merkle", FORGER).slot(SLOT, [SHAPE])
    packets = timed(in_first_layout(shred, n) for n, shred in enumerate(forged.shreds.data))
    assert [fec_set.signature_status for fec_set in track(packets)[0]] == ["unchecked"]
    assert [fec_set.stray_cause for fec_set in track(packets, leader_of=LEADER)[0]] == ["signature"]

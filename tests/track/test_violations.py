"""Sets that validators refuse, in any order of arrival."""

from collections import defaultdict
from dataclasses import replace
from hashlib import sha256
from random import Random

import pytest

from fecscope.core.batch import Batch
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.track.settings import OneLeader
from fecscope.core.wire import shredder
from fecscope.core.wire.keys import parse_key
from fecscope.core.wire.layout import ENDS_BATCH, Form
from tests.support import MS, SIGNER, SLOT, json_lines, make_leader, make_sets, timed, track

(PLAN,) = [sent.plan for sent in make_leader().slot(SLOT + 1, [(32, 32)])]
HONEST = [shred for sent in make_sets((32, 32), (32, 32)) for shred in sent.by_symbol().values()]
WHOLE = ("complete", "recovered")


def with_header(**fields):
    return replace(PLAN, header=replace(PLAN.header, **fields)).shred()


def with_one_other_chained_root():
    """The shredder makes no such set, so one leaf is changed just before it is hashed."""
    odd = {}

    def leaf_hash(body, real=shredder.leaf_hash):
        odd.setdefault("body", body)
        return real(body[:-1] + b"!" if body is odd["body"] else body)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shredder, "leaf_hash", leaf_hash)
        sent = PLAN.shred()
    end = 64 + len(odd["body"])
    sent.shreds.data[0] = sent.shreds.data[0][: end - 1] + b"!" + sent.shreds.data[0][end:]
    return sent


def with_two_parents():
    class Varying:
        def pack(self, *fields, real=shredder.DATA_HEADER):
            return real.pack(*fields[:5], 2 if fields[2] == 5 else 1, *fields[6:])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shredder, "DATA_HEADER", Varying())
        return PLAN.shred()


BROKEN = {
    "variant": (with_header(form=Form("merkle", 6)), WHOLE),
    "shape": (with_header(m=20), WHOLE),
    "alignment": (with_header(first_coding_index=7), WHOLE),
    "batch_end": (replace(PLAN, flags=(ENDS_BATCH, *PLAN.flags[1:])).shred(), WHOLE),
    "version": (with_header(version=9), WHOLE),
    "parent": (with_two_parents(), WHOLE),
    "chained_root": (with_one_other_chained_root(), ("failed",)),
    "parity": (replace(PLAN, wrong_parity=True).shred(), ("failed",)),
}


def judged(shreds, others=HONEST):
    fec_sets, _ = track(timed(others + shreds, step=MS // 10), leader_of=OneLeader(SIGNER.key))
    (found,) = [each for each in fec_sets if each.slot == SLOT + 1 and each.gap_shreds is None]
    return found


@pytest.mark.parametrize("name", BROKEN)
def test_neither_violations_nor_status_depend_on_the_order_of_arrival(name):
    (sent, statuses), random = BROKEN[name], Random(name)
    for lost in (None, 5, 9):
        shreds = [shred for symbol, shred in sent.by_symbol().items() if symbol != lost]
        orders = [shreds, shreds[::-1], *(random.sample(shreds, len(shreds)) for _ in range(3))]
        ((violations, status, refused),) = {
            (found.violations, found.status, found.refused) for found in map(judged, orders)
        }
        assert (violations, refused) == ((name,), True)
        assert status in statuses


def test_wrong_legacy_parity_shows_when_all_the_data_came_first():
    (sent,) = make_sets((8, 8), family="legacy", slot=SLOT + 1)
    shreds = list(replace(sent.plan, wrong_parity=True).shred().by_symbol().values())
    found = judged(shreds, others=[])
    assert (found.status, "parity" in found.violations) == ("failed", True)
    assert judged(list(sent.by_symbol().values()), others=[]).status == "complete"


def test_todays_rules_make_a_problem_only_where_most_sets_keep_them():
    old = [sent.by_symbol().values() for sent in make_sets((20, 28), (20, 28), family="merkle")]
    shreds = list(BROKEN["shape"][0].by_symbol().values())
    assert judged(shreds).problems(250 * MS)[0] == "refused"
    calm = judged(shreds, others=[shred for each in old for shred in each])
    assert (calm.violations, calm.refused) == (("shape",), False)


def test_an_honest_set_breaks_no_rule_whether_or_not_it_is_resigned():
    for family in ("chained", "resigned"):
        (sent,) = make_sets((32, 32), family=family, slot=SLOT + 1)
        assert judged(list(sent.by_symbol().values())[3:]).violations == ()


NAMES = {
    "legacy": "variant", "unchained": "variant", "unaligned": "alignment",
    "coding_index": "alignment", "foreign_version": "version", "parent_differs": "parent",
    "chain_differs": "chained_root", "wrong_parity": "parity",
}  # fmt: skip
NEED_CODING = ("shape", "coding_index", "chain_differs", "wrong_parity")


@pytest.mark.parametrize("shuffled", [False, True])
def test_every_set_agrees_with_firedancers_resolver(outside, shuffled):
    folder = outside / "cases" / "firedancer"
    items = read_files([str(folder / "traffic.pcap.gz")], FileOptions())
    packets = list(Batch.joined([item for item in items if isinstance(item, Batch)]))
    if shuffled:
        jitter = Random(1)
        moved = sorted(packets, key=lambda packet: packet[0] + jitter.randrange(2000 * MS))
        packets = [(at[0], *packet[1:]) for at, packet in zip(packets, moved, strict=True)]
    leader = OneLeader(parse_key((folder / "leader.txt").read_text()))
    found = defaultdict(list)
    for fec_set in track(packets, leader_of=leader, keep_data=True)[0]:
        if fec_set.gap_shreds is None:
            found[fec_set.slot, fec_set.fec_set_index].append(fec_set)

    for theirs in json_lines((folder / "firedancer.jsonl").read_text()):
        kind = theirs["kind"]
        if kind in ("parent_is_zero", "index_limit"):
            continue
        (ours,) = found[theirs["slot"], theirs["fec_set_index"]]
        if kind != "honest":
            is_excused = kind in NEED_CODING and not ours.tally.coding
            assert is_excused or ours.status == "failed" or NAMES.get(kind, kind) in ours.violations
            continue
        assert ours.violations == ()
        if ours.status != "unknown":
            assert (ours.status in WHOLE) == theirs["completed"]
        if ours.status in WHOLE:
            data = b"".join(ours.data[position] for position in range(32))
            assert sha256(data).hexdigest() == theirs["data_sha256"]
            assert shuffled or ours.tally.recoverable == theirs["completed_at_ns"]

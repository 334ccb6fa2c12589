import pytest

from fecscope.core.analysis.slots.choice import SlotChoice
from tests.support import SIGNER, make_sets, timed, track

HOST = bytes([7]) * 32
# Slot 104 builds on one that never came, and 110 passes over the five before it.
PARENTS = {100: 99, 104: 103, 110: 104}


def said_of(slots, **settings):
    shreds = [
        shred
        for slot, parent in PARENTS.items()
        for shred in make_sets((4, 4), slot=slot, parent_offset=slot - parent)[0].shreds.data
    ]
    choice = SlotChoice(slots)
    kept = [
        fec_set.slot for fec_set in track(timed(shreds), **settings)[0] if choice.keeps(fec_set)
    ]
    return kept or [notice.text for notice in choice.notices()]


@pytest.mark.parametrize(
    ("slots", "said"),
    [
        (range(101, 111), [104, 110]),
        (range(103, 104), ["nothing came of slot 103: lost whole, since slot 104 builds on 103"]),
        (range(105, 107), ["nothing came of slots 105-106: skipped, since slot 110 builds on 104"]),
        (range(101, 102), ["nothing came of slot 101: skipped, or lost whole"]),
        (range(99, 100), ["nothing came of slot 99: the input has slots 100-110"]),
    ],
)
def test_the_slots_around_tell_what_became_of_one_that_never_came(slots, said):
    assert said_of(slots) == said


def test_the_hosts_own_slot_is_not_called_lost():
    def leader_of(slot):
        return HOST if slot == 103 else SIGNER.key

    (said,) = said_of(range(103, 104), leader_of=leader_of, identity=HOST)
    assert "this host was the leader" in said

import pytest

from fecscope.core.analysis.transactions import TransactionChoice, earliest_with, transactions_of
from fecscope.core.simulate.scenario import START
from fecscope.core.wire.entries import VOTE_PROGRAM
from tests.analysis.planted import PAID
from tests.analysis.slots.blocks import block_of, fold_of
from tests.support import MS, WAY, timed
from tests.wire.support import OTHER, batch, entry, transaction, transaction_v1

PROGRAM = b"\x09" * 32
SENT = [
    transaction(VOTE_PROGRAM),
    transaction(PROGRAM, v0=True, data=700),
    transaction_v1(1200),
    transaction(data=900),
]
(SET,) = block_of(batch(entry(*SENT[:2]), entry(*SENT[2:])), shape=(4, 4))


def times(fold):
    return [((t.earliest - START) / MS, (t.ready - START) / MS) for t in transactions_of(fold)]


def test_each_transaction_is_cut_out_whole_and_placed_in_its_shreds():
    found = list(transactions_of(fold_of(SET.data)))
    assert [each.data for each in found] == SENT
    assert [(t.version, t.vote, t.first_index, t.last_index) for t in found] == [
        ("legacy", True, 0, 0), ("v0", False, 0, 1), ("v1", False, 1, 2), ("legacy", False, 2, 3),
    ]  # fmt: skip
    assert {each.signature for each in found} == {b"\xee" * 64}


def test_a_transaction_waits_for_every_shred_from_its_batchs_start():
    assert times(fold_of(SET.data)) == [(0, 3), (1, 3), (2, 3), (3, 3)]
    first, second, third, fourth = SET.data
    assert times(fold_of([third, first, second, fourth])) == [(1, 3), (2, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize(("decoding", "expected"), [(0, 3), (MS // 2, 3.5), (9 * MS, 4)])
def test_a_late_shred_is_in_hand_once_rebuilt_or_received(decoding, expected):
    fold = fold_of([SET.data[0], *SET.data[2:], SET.coding[0], SET.data[1]], decode_time=decoding)
    assert times(fold) == [(0, expected), *[(expected, expected)] * 3]
    assert [t.decided.rebuilt for t in transactions_of(fold)] == [False, *[expected < 4] * 3]


def test_no_time_is_invented():
    found = list(transactions_of(fold_of([(None, WAY, each, len(each)) for each in SET.data])))
    assert [(each.earliest, each.ready, each.gain) for each in found] == [(None,) * 3] * 4


@pytest.mark.parametrize(
    ("choice", "chosen"),
    [
        (TransactionChoice(accounts=frozenset([PROGRAM])), [1]),
        (TransactionChoice(accounts=frozenset([VOTE_PROGRAM])), [0, 2]),
        (TransactionChoice(accounts=frozenset([OTHER]), votes=False), [1, 2, 3]),
        (TransactionChoice(accounts=frozenset([b"\xff" * 32])), []),  # only in instruction data
        (TransactionChoice(signatures=frozenset([b"\xff" * 64])), []),
    ],
)
def test_a_choice_matches_keys_and_signatures_and_no_other_bytes(choice, chosen):
    assert [t.data for t in transactions_of(fold_of(SET.data), choice)] == [SENT[n] for n in chosen]


def test_each_view_of_the_arrivals_has_its_own_earliest():
    packets = timed(SET.coding[:3], way=PAID) + timed(SET.data, 10 * MS)
    views = [lambda a: a[2].port == WAY.port, lambda a: True, lambda a: a[2].port == PAID.port]
    assert list(earliest_with(fold_of(packets), views)) == [
        (1, [START + at * MS, START + 10 * MS, None]) for at in (11, 12, 13)
    ]

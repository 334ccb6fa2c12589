"""A slot's transactions, and when each could first have been seen."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from fecscope.core.analysis.distribution import Distribution
from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.analysis.slots.block import EntryBatch
from fecscope.core.analysis.slots.ledger import SlotLedger
from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.packets import Path
from fecscope.core.track.arrivals import Arrival
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import counted
from fecscope.core.wire.entries import Located, Version, parts_of, read_batch, signature_of
from fecscope.core.wire.shred import CODING

# Which arrivals count, as those of some feeds.
ArrivalTest = Callable[[Arrival], bool]


class ShredInHand(NamedTuple):
    """When a data shred was in hand, and the packet that put it there.

    That is its own first copy, or the k-th symbol of its set if it was `rebuilt` sooner.
    """

    time: int | None
    path: Path
    repair: bool
    rebuilt: bool
    fec_set_index: int
    symbol: int


class Transaction(NamedTuple):
    """Indexes are those of data shreds. Times are None in an input that has none."""

    shred_version: int | None
    slot: int
    data: bytes
    version: Version
    vote: bool
    first_index: int
    last_index: int
    batch: range
    # When its whole batch was in hand.
    ready: int | None
    # The last to come of the shreds from its batch's start through `last_index`.
    decided: ShredInHand | None

    @property
    def signature(self) -> bytes:
        return signature_of(self.data)

    @property
    def earliest(self) -> int | None:
        return self.decided.time if self.decided else None

    @property
    def gain(self) -> int | None:
        """What a decoder that streams gains on one that waits for the whole batch."""
        earliest = self.earliest
        return None if self.ready is None or earliest is None else self.ready - earliest


class TransactionChoice(NamedTuple):
    """Of each kind that is given, any must fit. Keys behind lookup tables cannot be matched."""

    signatures: frozenset[bytes] = frozenset()
    accounts: frozenset[bytes] = frozenset()
    votes: bool = True

    def may_be_in(self, data: bytes) -> bool:
        """Searching a batch's bytes is far cheaper than walking it."""
        kinds = (self.signatures, self.accounts)
        return all(any(each in data for each in kind) for kind in kinds if 0 < len(kind) <= _FEW)

    def fits(self, data: bytes) -> bool:
        return (not self.signatures or signature_of(data) in self.signatures) and (
            not self.accounts or not self.accounts.isdisjoint(parts_of(data).keys)
        )


EVERY_TRANSACTION = TransactionChoice()
_FEW = 16
# A complete slot is read once this many others have had a set since: its bytes are held till then.
_QUIET_SLOTS = 4


class BlockReader:
    """Turns closed sets into slots that can be read, and notes what they will not yield."""

    def __init__(self) -> None:
        self.slots = 0
        self._ledger = SlotLedger(quiet=_QUIET_SLOTS)
        self._without_bytes = self._partial = 0

    def read(self, fec_sets: Iterable[FecSet]) -> Iterator[SlotFold]:
        """Whole slots come first: repair may yet complete the others."""
        for fec_set in fec_sets:
            if not fec_set.described:
                yield from filter(self._note, self._ledger.add(fec_set))
        rest = sorted(self._ledger.pending(), key=lambda fold: fold.sets[0].slot)
        yield from filter(self._note, rest)

    def caveats(self) -> list[str]:
        found = []
        if self._without_bytes:
            slots = counted(self._without_bytes, "slot")
            found.append(f"the input has headers but no payloads for {slots}")
        if self._partial:
            slots = f"{self._partial:,} of {counted(self.slots, 'slot')}"
            found.append(f"data is lacking in {slots}: only their whole batches are read")
        if late := self._ledger.too_late:
            found.append(f"{counted(late, 'set')} came too long after the rest of a slot")
        return found

    def _note(self, fold: SlotFold) -> bool:
        if slot := fold.summary():
            self.slots += 1
            if not fold.has_bytes():
                self._without_bytes += 1
            elif slot.state not in ("complete", "aborted"):
                self._partial += 1
        return slot is not None


class TransactionTotals:
    """`gains` is how much sooner than its whole batch each transaction could have been read."""

    def __init__(self, feeds: FeedFinder) -> None:
        self.versions: Counter[Version] = Counter()
        self.votes = self.by_repair = self.by_rebuilding = 0
        self.gains = Distribution()
        self.deciding_feeds: Counter[str] = Counter()
        self._feeds = feeds

    def add(self, transaction: Transaction) -> None:
        self.versions[transaction.version] += 1
        self.votes += transaction.vote
        if transaction.gain is not None:
            self.gains.add(transaction.gain)
        if decided := transaction.decided:
            self.deciding_feeds[self._feeds.name_of(decided.path)] += 1
            self.by_repair += decided.repair
            self.by_rebuilding += decided.rebuilt


def transactions_of(
    slot: SlotFold, choice: TransactionChoice = EVERY_TRANSACTION
) -> Iterator[Transaction]:
    """In the block's order. The sets must have been tracked with `Settings.keep_data`."""
    for batch in slot.batches():
        data, fec_set = batch.data, batch.pieces[0].fec_set
        if not choice.may_be_in(data):
            continue
        ends, so_far = _piece_ends(batch), in_hand_so_far(batch)
        ready = so_far[-1].time if so_far[-1] else None
        indexes = range(batch.first_index, batch.last_index + 1)
        for start, end, version, vote in _located(data):
            if (choice.votes or not vote) and choice.fits(raw := data[start:end]):
                first, last = bisect_right(ends, start), bisect_left(ends, end)
                yield Transaction(
                    fec_set.version, fec_set.slot, raw, version, vote,
                    indexes[first], indexes[last], indexes, ready, so_far[last],
                )  # fmt: skip


def earliest_with(
    slot: SlotFold, views: Sequence[ArrivalTest]
) -> Iterator[tuple[int, list[int | None]]]:
    """For transactions that are no votes: how many end in one shred, and their `earliest`.

    There is an instant for each view of the arrivals, which is None if that view never had them.
    """
    for batch in slot.batches():
        ends = _piece_ends(batch)
        lasts = Counter(bisect_left(ends, one.end) for one in _located(batch.data) if not one.vote)
        timelines = [in_hand_so_far(batch, keeps) for keeps in views] if lasts else []
        for last, count in lasts.items():
            yield count, [step.time if (step := each[last]) else None for each in timelines]


def in_hand_so_far(batch: EntryBatch, keeps: ArrivalTest | None = None) -> list[ShredInHand | None]:
    """For each shred of a batch, the last to be in hand of it and those before it."""
    steps: list[ShredInHand | None] = []
    fec_set, latest, positions = None, None, {}
    for piece in batch.pieces:
        if piece.fec_set is not fec_set:
            fec_set, positions = piece.fec_set, in_hand(piece.fec_set, keeps)
        step = positions.get(piece.position)
        if step is None or step.time is None:
            break
        if latest is None or step.time > (latest.time or 0):
            latest = step
        steps.append(latest)
    return steps + [None] * (len(batch.pieces) - len(steps))


def in_hand(
    fec_set: FecSet, keeps: ArrivalTest | None = None, *, rebuilding: bool = True
) -> dict[int, ShredInHand]:
    """By data position. Rebuilding takes the user's decode time, and a failed set gives nothing."""
    found: dict[int, ShredInHand] = {}
    seen: set[int] = set()
    decoded, start = None, fec_set.fec_set_index
    for arrival in fec_set.arrivals if keeps is None else filter(keeps, fec_set.arrivals):
        time, symbol, path, repair, valid = arrival
        if not valid or symbol in seen:
            continue
        if decoded and (time is None or decoded.time is None or time >= decoded.time):
            break
        seen.add(symbol)
        if symbol < CODING:
            found[symbol] = ShredInHand(time, path, repair, False, start, symbol)
        if rebuilding and len(seen) == fec_set.k and fec_set.status != "failed":
            done = None if time is None else time + (fec_set.given_decode_time or 0)
            decoded = ShredInHand(done, path, repair, True, start, symbol)
    return dict.fromkeys(range(fec_set.k or 0), decoded) | found if decoded else found


def _located(data: bytes) -> list[Located]:
    located: list[Located] = []
    read_batch(data, located)
    return located


def _piece_ends(batch: EntryBatch) -> list[int]:
    return list(accumulate(len(piece.data) for piece in batch.pieces))

"""A batch's shreds, hashed and sorted into runs that an open set can take in one step.

The shreds of one site (version, slot and set index) are a run if they all carry one signature and
root. Where they do not, the order of their arrival may matter, and each is a run of its own.
"""

from array import array
from collections.abc import Collection, Sequence
from operator import attrgetter

from msgspec import Struct

from fecscope.core.arrays import Column, column, distinct, distinct_rows, np, objects
from fecscope.core.batch import Batch
from fecscope.core.track.arrivals import Arrivals
from fecscope.core.wire.headers import NO_FLAGS, NO_ROW, Shreds
from fecscope.core.wire.layout import ENDS_SLOT, MAX_SHARDS
from fecscope.core.wire.merkle import Roots, roots_of
from fecscope.core.wire.shred import CODING, Heading
from fecscope.core.wire.shred_rows import ShredRows

# What a strand keeps of a shred's flags: the bits that end a batch or a slot, or else this.
UNKNOWN_FLAGS = 1
# Python would make a new number for every coding shred.
_SYMBOLS = objects(range(CODING + MAX_SHARDS))
_UNHASHED = Roots(None, None, None)


class Statement(Struct, eq=False):
    """All that some shreds say of their set, by their header and by their hash."""

    heading: Heading
    roots: Roots
    # By their hash, or else as a header row gives it.
    root: bytes | None
    is_data: bool
    # Their position fits no set of their form.
    is_misplaced: bool
    # They are signed one by one or claim position 0 unsigned, and must each be looked at.
    is_singular: bool


class Strand(Struct):
    """The shreds of a run that make one statement, in order of arrival, at `places` of `shreds`."""

    statement: Statement
    clocks: Sequence[int]
    symbols: list[int]
    flags: bytes
    shreds: Shreds
    places: Column

    def payload(self, at: int) -> bytes | None:
        return self.shreds.payload(self.places.item(at))

    def rows(self, new: Collection[int]) -> ShredRows:
        """The first copy of each of some symbols, where that is whole. They stay in the batch."""
        shreds = self.shreds
        is_ragged = len(shreds.table) < len(shreds.places)
        places = shreds.table_places[self.places] if is_ragged else self.places
        firsts: dict[int, int] = dict(zip(self.symbols[::-1], places[::-1].tolist(), strict=True))
        if is_ragged or len(firsts) > len(new):
            firsts = {symbol: firsts[symbol] for symbol in new if firsts[symbol] != NO_ROW}
        return ShredRows(self.statement.heading.form, shreds.table, firsts)


class Run(Struct):
    """Its shreds in order of arrival, and the same as strands: of data, of coding, or both.

    `places` are among the batch's shreds, and `first` is the first of them. Its strand comes first.
    """

    first: int
    places: Column
    arrivals: Arrivals
    strands: list[Strand]
    # Whether its times are sure never to fall.
    in_order: bool


class Runs:
    """Holds a batch's shreds in two orders, by site and by statement, and each then by arrival."""

    def __init__(self, batch: Batch, shreds: Shreds, clocks: Column, *, hashing: bool) -> None:
        _, site_of_heading = distinct([heading[:3] for heading in shreds.headings])
        sites = site_of_heading[shreds.heading_numbers]
        kinds, firsts, numbers = _statements(shreds, sites, hashing)
        # What each shred states.
        self.stated = objects(kinds)[numbers]
        # At most this many claims can be new with the batch.
        self.variety = len(shreds) if any(each.is_singular for each in kinds) else len(kinds)
        self._shreds, self._clocks, self._kinds, self._numbers = shreds, clocks, kinds, numbers
        self._site_of: list[int] = sites[firsts].tolist()
        is_usual = shreds.symbols.max(initial=0) < len(_SYMBOLS)
        symbols = _SYMBOLS[shreds.symbols] if is_usual else shreds.symbols

        self._by_site, self._site_starts = _grouped(sites)
        order, places = self._by_site, shreds.places[self._by_site]
        self._arrivals = Arrivals(
            array("q", batch.times[places].tobytes()),
            symbols[order].tolist(),
            batch.paths[places].tolist(),
            bytearray(shreds.repairs[order].tobytes()),
        )
        self._in_order = bool((batch.times[1:] >= batch.times[:-1]).all())

        order, self._strand_starts = _grouped(numbers)
        self._strand_clocks = array("q", clocks[order].tobytes())
        self._symbols: list[int] = symbols[order].tolist()
        is_unknown = (shreds.flags == NO_FLAGS) & (shreds.symbols < CODING)
        flags = np.where(shreds.flags == NO_FLAGS, is_unknown, shreds.flags & ENDS_SLOT)
        self._flags_by_arrival = flags.astype(np.uint8)
        self._flags = self._flags_by_arrival[order].tobytes()
        self._by_statement = order

    def take(self, start: int, stop: int) -> list[Run]:
        """The runs of a stretch of the arrivals, by their first. Stretches must come in order."""
        counts = np.bincount(self._numbers[start:stop])
        (numbers,) = counts.nonzero()
        by_site: dict[int, list[Strand]] = {}
        for number, count in zip(numbers.tolist(), counts[numbers].tolist(), strict=True):
            first = self._strand_starts[number]
            self._strand_starts[number] += count
            part = slice(first, first + count)
            strand = Strand(
                self._kinds[number],
                self._strand_clocks[part],
                self._symbols[part],
                self._flags[part],
                self._shreds,
                self._by_statement[part],
            )
            by_site.setdefault(self._site_of[number], []).append(strand)

        runs: list[Run] = []
        for site, strands in by_site.items():
            first = last = self._site_starts[site]
            for strand in strands:
                last += len(strand.symbols)
            self._site_starts[site] = last
            places, arrivals = self._by_site[first:last], self._arrivals[first:last]
            if strands[0].statement.is_data != (arrivals.symbols[0] < CODING):
                strands.reverse()
            run = Run(places.item(0), places, arrivals, strands, self._in_order)
            runs += [run] if last - first == 1 or _agree(strands) else self.singly(run)
        return sorted(runs, key=attrgetter("first"))

    def singly(self, run: Run) -> list[Run]:
        runs, shreds = [], self._shreds
        for at, place in enumerate(run.places.tolist()):
            one, flags = run.arrivals[at : at + 1], self._flags_by_arrival[place].tobytes()
            clocks, places = [self._clocks.item(place)], run.places[at : at + 1]
            strand = Strand(self.stated[place], clocks, one.symbols, flags, shreds, places)
            runs.append(Run(place, places, one, [strand], in_order=True))
        return runs


def _grouped(numbers: Column) -> tuple[Column, list[int]]:
    """The places of each number in turn, and where among them each number's start."""
    counts = np.bincount(numbers)
    order = numbers.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")  # a radix sort
    return order, [0, *counts.cumsum().tolist()]


def _agree(strands: list[Strand]) -> bool:
    one, other = strands[0].statement, strands[-1].statement
    return (
        len(strands) == 1 + (one.is_data != other.is_data)
        and not (one.is_singular or one.is_misplaced or other.is_singular or other.is_misplaced)
        and one.heading.signature == other.heading.signature
        and one.root == other.root
    )


def _facts(heading: Heading) -> tuple[int, ...]:
    """The step from a symbol to its shard, how many shards fit, and two marks."""
    layout, shape = heading.layout, heading.shape
    step = shape[0] - CODING if shape and layout else 0
    room = layout.max_shards if layout else 2 * CODING
    is_unsigned = heading.signature is None
    return step, room, is_unsigned, is_unsigned and shape is not None


def _statements(
    shreds: Shreds, sites: Column, hashing: bool
) -> tuple[list[Statement], Column, Column]:
    """The distinct statements, the first shred that makes each, and which each shred makes."""
    facts = column(list(map(_facts, shreds.headings))).reshape(-1, 4)
    step, room, is_unsigned, may_be_zero = facts.T.take(shreds.heading_numbers, 1)
    shards = shreds.symbols + step
    is_whole = shreds.is_whole
    is_data, is_misplaced = shreds.symbols < CODING, shards >= room
    is_singular = (is_unsigned & is_whole) | (may_be_zero & (shreds.symbols == CODING))

    roots, root_numbers = [_UNHASHED], np.zeros(len(shreds), np.int64)
    if hashing:
        (hashed,) = (is_whole & ~is_misplaced & (is_unsigned == 0)).nonzero()
        hashed = hashed[(sites[hashed] * MAX_SHARDS + shards[hashed]).argsort()]
        places, variants = shreds.table_places[hashed], shreds.variants[hashed]
        found, numbers = roots_of(shreds.table, places, variants, shards[hashed])
        root_numbers[hashed] = numbers + 1
        roots += found

    codes = root_numbers * len(shreds.headings) + shreds.heading_numbers
    codes = codes * 8 + is_data * 4 + is_misplaced * 2 + is_singular
    firsts, numbers = distinct_rows(codes[:, None])
    statements, headings = [], shreds.headings
    for code in codes[firsts].tolist():
        own_roots, heading = (
            roots[(code >> 3) // len(headings)],
            headings[(code >> 3) % len(headings)],
        )
        root = own_roots.root or (heading.supplied.root if heading.supplied else None)
        statements.append(
            Statement(heading, own_roots, root, code & 4 > 0, code & 2 > 0, code & 1 > 0)
        )
    return statements, firsts, numbers

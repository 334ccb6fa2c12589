"""A batch's shreds, hashed and sorted into runs that an open set can take in one step.

The shreds of one site (version, slot and set index) are a run if they all carry one signature and
root. Where they do not, the order of their arrival may matter, and each is a run of its own.
"""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import repeat

from fecscope.core.arrays import Column, column, distinct, np, objects
from fecscope.core.batch import Batch, time_list
from fecscope.core.track.tally import Arrival
from fecscope.core.wire.headers import Shreds
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.core.wire.merkle import Roots, roots_of
from fecscope.core.wire.shred import CODING, Heading

# Indexed by a shred's flags, so `NO_FLAGS` finds the last.
_FLAGS = objects([*range(256), None])
_UNHASHED = Roots(None, None, None)


@dataclass(slots=True, eq=False)
class Statement:
    """All that some shreds say of their set, by their header and by their hash."""

    heading: Heading
    roots: Roots
    is_data: bool
    # Their position fits no set of their form.
    is_misplaced: bool
    # They are signed one by one or claim position 0 unsigned, and must each be looked at.
    is_singular: bool

    @property
    def root(self) -> bytes | None:
        supplied = self.heading.supplied
        return self.roots.root or (supplied.root if supplied else None)


# Its first packet's place among the batch's shreds, where it starts and stops in `Runs`' lists,
# and its statements in order of arrival.
Run = tuple[int, int, int, list[Statement]]


class Runs:
    """Each list has an item for each shred, by site and then by arrival."""

    def __init__(self, batch: Batch, shreds: Shreds, clocks: Column, *, hashing: bool) -> None:
        _, site_of_heading = distinct([heading[:3] for heading in shreds.headings])
        sites = site_of_heading[shreds.heading_numbers]
        order = sites.argsort(kind="stable")
        kinds, numbers = _statements(shreds, sites, hashing)
        places, statements = shreds.places[order], objects(kinds)[numbers]

        # At most this many claims can be new with the batch.
        self.variety = len(shreds) if any(each.is_singular for each in kinds) else len(kinds)
        self.places: list[int] = order.tolist()
        self.clocks = clocks[order]
        self.statements: list[Statement] = statements[order].tolist()
        self.symbols: list[int] = shreds.symbols[order].tolist()
        self.flags: list[int | None] = _FLAGS[shreds.flags[order]].tolist()
        self.payloads: list[bytes | None] = shreds.payloads[order].tolist()
        times, paths = time_list(batch.times[places]), batch.paths[places].tolist()
        repairs = shreds.repairs[order].tolist()
        self.arrivals: list[Arrival] = list(zip(times, self.symbols, paths, repairs, repeat(True)))

        # By arrival: each shred's statement and site.
        self.stated = statements
        self._sites: list[int] = sites.tolist()
        # By site: where its shreds that are not taken yet start, and where they stop.
        self._stops: list[int] = np.bincount(sites).cumsum().tolist()
        self._starts = [0, *self._stops]

    def take(self, start: int, stop: int) -> list[Run]:
        """The runs of a stretch of the arrivals, by their first. Stretches must come in order."""
        runs: list[Run] = []
        for site in dict.fromkeys(self._sites[start:stop]):
            first = self._starts[site]
            last = self._starts[site] = bisect_left(self.places, stop, first, self._stops[site])
            statements = list(dict.fromkeys(self.statements[first:last]))
            if _agree(statements):
                runs.append((self.places[first], first, last, statements))
            else:
                runs += self.singly(first, last)
        return sorted(runs)

    def singly(self, first: int, last: int) -> list[Run]:
        return [(self.places[at], at, at + 1, [self.statements[at]]) for at in range(first, last)]


def _agree(statements: list[Statement]) -> bool:
    one, other = statements[0], statements[-1]
    is_plain = not (one.is_singular or one.is_misplaced or other.is_singular or other.is_misplaced)
    is_one_seal = one.heading.signature == other.heading.signature and one.root == other.root
    return len(statements) <= 2 and is_plain and is_one_seal


def _facts(heading: Heading) -> tuple[int, ...]:
    """The step from a symbol to its shard, how many shards fit, the variant, and two marks."""
    layout, shape = heading.layout, heading.shape
    step = shape[0] - CODING if shape and layout else 0
    room, variant = (layout.max_shards, layout.variant) if layout else (2 * CODING, 0)
    is_unsigned = heading.signature is None
    return step, room, variant, is_unsigned, is_unsigned and shape is not None


def _statements(shreds: Shreds, sites: Column, hashing: bool) -> tuple[list[Statement], Column]:
    """The distinct statements, and which of them each shred makes."""
    facts = column(list(map(_facts, shreds.headings))).reshape(-1, 5)
    step, room, variants, is_unsigned, may_be_zero = facts[shreds.heading_numbers].T
    shards = shreds.symbols + step
    is_whole = shreds.is_whole
    is_data, is_misplaced = shreds.symbols < CODING, shards >= room
    is_singular = (is_unsigned & is_whole) | (may_be_zero & (shreds.symbols == CODING))

    roots, root_numbers = [_UNHASHED], np.zeros(len(shreds), np.int64)
    if hashing:
        (hashed,) = (is_whole & ~is_misplaced & (is_unsigned == 0)).nonzero()
        hashed = hashed[(sites[hashed] * MAX_SHARDS + shards[hashed]).argsort()]
        found, numbers = roots_of(shreds.payloads[hashed], variants[hashed], shards[hashed])
        root_numbers[hashed] = numbers + 1
        roots += found

    codes = root_numbers * len(shreds.headings) + shreds.heading_numbers
    codes = codes * 8 + is_data * 4 + is_misplaced * 2 + is_singular
    unique = np.unique(codes, return_inverse=True)
    statements = []
    for code in unique[0].tolist():
        root, heading = divmod(code >> 3, len(shreds.headings))
        marks = bool(code & 4), bool(code & 2), bool(code & 1)
        statements.append(Statement(shreds.headings[heading], roots[root], *marks))
    return statements, unique[1]

"""Many datagrams that stay in the buffers where they were read.

An object for each would be made, copied from and freed, at a tenth of all our time.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import Struct

from fecscope.core.arrays import Column, Mask, Objects, Rows, identities, np, objects, pieces
from fecscope.core.wire.layout import CODING_HEADER_BYTES, LAYOUT_OF_VARIANT, SIGNATURE_BYTES
from fecscope.core.wire.shred import JOINED_BYTES, Shred

# A UDP payload, a shred known by its header row, or why a packet is not UDP.
Content = bytes | Shred | str

# A buffer that holds about twice as many has them cut out together.
_SAMPLE_STEP = 24
_IS_LEGACY = np.isin(range(256), [v for v, each in LAYOUT_OF_VARIANT.items() if each.is_legacy])


class Datagrams(Struct, frozen=True, eq=False):
    """Each is `sizes` bytes from `starts` in one of `holders`.

    A holder that is no bytes is itself the content, and has the size 0.
    """

    holders: Objects
    starts: Column
    sizes: Column

    @classmethod
    def of(cls, contents: Collection[Content]) -> "Datagrams":
        sizes = (len(each) if isinstance(each, bytes) else 0 for each in contents)
        count = len(contents)
        return cls(objects(contents), np.zeros(count, np.int64), np.fromiter(sizes, np.int64))

    @classmethod
    def within(cls, buffer: bytes, starts: Column, sizes: Column) -> "Datagrams":
        holders = np.empty(len(starts), object)
        holders.fill(buffer)
        return cls(holders, starts, sizes)

    @property
    def columns(self) -> list[Any]:
        return [self.holders, self.starts, self.sizes]

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Content]:
        for holder, start, size in zip(*(each.tolist() for each in self.columns), strict=True):
            yield holder[start : start + size] if isinstance(holder, bytes) else holder

    def __getitem__(self, places: slice | Column | Mask) -> "Datagrams":
        return Datagrams(self.holders[places], self.starts[places], self.sizes[places])

    def at(self, place: int) -> Content:
        holder, start = self.holders[place], self.starts.item(place)
        is_bytes = isinstance(holder, bytes)
        content: Content = holder[start : start + self.sizes.item(place)] if is_bytes else holder
        return content

    def put(self, place: int, content: Content) -> None:
        self.holders[place], self.starts[place] = content, 0
        self.sizes[place] = len(content) if isinstance(content, bytes) else 0

    def copy(self) -> "Datagrams":
        return Datagrams(*(each.copy() for each in self.columns))

    def rows(self, width: int, margins: Column | int = 0) -> Rows:
        """Each from its margin on in a row. What is around it there means nothing."""
        firsts, rows = self.starts - margins, np.empty(len(self), f"V{width}")
        ids, is_left = identities(self.holders), np.ones(len(self), bool)
        for buffer in self._large_holders():
            is_inside = (ids == id(buffer)) & (firsts >= 0) & (firsts <= len(buffer) - width)
            if 2 * np.count_nonzero(is_inside) > len(self) and is_left.all():
                rows = pieces(buffer, firsts * is_inside, width)  # so most are copied only once
            elif is_inside.any():
                rows[is_inside] = pieces(buffer, firsts[is_inside], width)
            is_left &= ~is_inside
        if len(left := is_left.nonzero()[0]):
            found = zip(self[left], (self.starts - firsts)[left].tolist(), strict=True)
            texts = [bytes(n) + each if isinstance(each, bytes) else b"" for each, n in found]
            rows[left] = np.fromiter(texts, f"S{width}", len(left)).view(rows.dtype)
        return rows.view(np.uint8).reshape(-1, width)

    def _large_holders(self) -> list[bytes]:
        """Those that a sample meets more than once, the commonest first."""
        sample = self.holders[::_SAMPLE_STEP].tolist()
        buffers = {id(each): each for each in sample if isinstance(each, bytes)}
        met = Counter(map(id, sample)).most_common()
        return [buffers[key] for key, count in met if count > 1 and key in buffers]

    def packed(self, slack: int = 0) -> "Datagrams":
        """Copied out, if they keep alive more than twice their bytes and some `slack`."""
        ids = identities(self.holders)
        changes = self.holders[:1].tolist() + self.holders[1:][ids[1:] != ids[:-1]].tolist()
        alive = sum({id(each): len(each) for each in changes if isinstance(each, bytes)}.values())
        return Datagrams.of(list(self)) if alive > 2 * self.sizes.sum() + slack else self

    def headers_only(self) -> "Datagrams":
        """Each cut to what it takes to count its shred, and copied out.

        A legacy shred stays whole, since only its payload tells a copy from a conflict.
        """
        heads = self.rows(CODING_HEADER_BYTES)
        is_cut = (self.sizes >= CODING_HEADER_BYTES) & (self.sizes < JOINED_BYTES)
        is_cut &= ~_IS_LEGACY[heads[:, SIGNATURE_BYTES]]
        sizes = np.full(len(self), CODING_HEADER_BYTES)
        cut = Datagrams.within(heads.tobytes(), sizes.cumsum() - sizes, sizes)
        for place in (~is_cut).nonzero()[0].tolist():
            cut.put(place, self.at(place))
        return cut

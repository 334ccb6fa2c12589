"""IP fragments to whole datagrams, within a bound."""

from collections import OrderedDict
from dataclasses import dataclass, field

from fecscope.core.units import SECOND

MAX_DATAGRAMS = 256
MAX_PIECES = 64
MAX_DATAGRAM_BYTES = 65_535
TIMEOUT = 30 * SECOND


@dataclass(slots=True)
class _Partial:
    started: int | None
    pieces: dict[int, bytes] = field(default_factory=dict)
    length: int | None = None


class Reassembler:
    def __init__(self) -> None:
        self._partials: OrderedDict[object, _Partial] = OrderedDict()
        self.evicted = 0

    def add(
        self, key: object, time: int | None, offset: int, piece: bytes, more: bool
    ) -> bytes | None:
        """The whole datagram, if this piece completes it. Where pieces overlap the lower wins."""
        partial = self._partials.get(key)
        # Identifiers are reused, so an old piece must not join a new datagram.
        if partial is None or abs((time or 0) - (partial.started or 0)) > TIMEOUT:
            partial = self._partials[key] = _Partial(time)
            if len(self._partials) > MAX_DATAGRAMS:
                self._partials.popitem(last=False)
                self.evicted += 1
        pieces = partial.pieces
        pieces.setdefault(offset, piece)
        if not more:
            partial.length = offset + len(piece)
        if len(pieces) > MAX_PIECES or sum(map(len, pieces.values())) > 2 * MAX_DATAGRAM_BYTES:
            del self._partials[key]
            self.evicted += 1
            return None
        if partial.length is None:
            return None
        whole = b""
        for start in sorted(pieces):
            if start > len(whole):
                return None
            whole += pieces[start][len(whole) - start :]
        del self._partials[key]
        return whole[: partial.length]

"""What only legacy sets need: each shred is signed alone, and no root tells copies apart."""

from collections.abc import Collection, Iterable

from fecscope.core.track.arrival_log import ArrivalLog
from fecscope.core.track.claims import Claim
from fecscope.core.wire.layout import FULL_BYTES, SIGNATURE_BYTES
from fecscope.core.wire.shred import CODING, Check, Shape, Supplied
from fecscope.core.wire.signing import verifies

MAX_PAYLOADS_PER_SYMBOL = 4

Place = tuple[int, tuple[int, int, int | None] | None]  # a symbol, and the shape that it declares


class LegacyPayloads:
    """The distinct payloads seen for each symbol of one set."""

    __slots__ = ("_seen", "conflict", "pair")

    def __init__(self) -> None:
        self._seen: dict[Place, dict[int, tuple[Supplied, bool]]] = {}
        # The signature status of two differing payloads of which neither fails, if there were any.
        self.conflict: Check | None = None
        self.pair: tuple[bytes | None, bytes] = (None, b"")

    def vet(
        self, place: Place, payload: bytes, leader: bytes | None, claims: Iterable[Claim]
    ) -> tuple[Supplied, bool]:
        """A copy's signature status, and whether another payload holds its symbol already."""
        payload = payload[:FULL_BYTES]
        copies = self._seen.setdefault(place, {})
        digest = hash(payload)
        if known := copies.get(digest):
            return known
        status: Check = "unchecked"
        if leader is not None:
            signed = verifies(leader, payload[:SIGNATURE_BYTES], payload[SIGNATURE_BYTES:])
            status = "ok" if signed else "failed"
        standing = [
            s.signature_status for s, _ in copies.values() if s.signature_status != "failed"
        ]
        if standing and status != "failed" and self.conflict != "ok":
            self.conflict = status if status in standing else "unchecked"
            self.pair = _standing_payload(place, claims), payload
        displaced = bool(copies if status == "failed" else standing)
        verdict = Supplied(signature_status=status), displaced
        if len(copies) < MAX_PAYLOADS_PER_SYMBOL or not displaced:
            copies[digest] = verdict
        return verdict


def _standing_payload(place: Place, claims: Iterable[Claim]) -> bytes | None:
    """The payload that holds a symbol, if one does."""
    symbol, shape = place
    standing = (claim for claim in claims if claim.shape == shape and not claim.marked_failed)
    held = (claim.payloads for claim in standing if claim.payloads)
    return next((rows[symbol] for rows in held if symbol in rows.places), None)


class ZeroPositions:
    """In 2021 every coding shred said position 0. Two with different indexes give it away."""

    __slots__ = ("_is_proven", "_start")

    def __init__(self, fec_set_index: int) -> None:
        self._start = fec_set_index
        self._is_proven = False

    def mend(self, shape: Shape, claims: Collection[Claim], log: ArrivalLog) -> tuple[int, Shape]:
        """The true symbol and shape of a shred that says position 0. Moves the earlier ones too."""
        start = self._start
        mended = shape._replace(first_coding_index=start)

        def true_symbol(other: Shape) -> int | None:
            index = other.first_coding_index
            fits = other[:2] == shape[:2] and index is not None and 0 <= index - start < shape.m
            return CODING + (index or 0) - start if fits else None

        symbol = true_symbol(shape)
        if symbol is None:
            return CODING, shape
        if not self._is_proven:
            coding = [(claim, claim.shape) for claim in claims if claim.shape]
            suspects = [(claim, true_symbol(other)) for claim, other in coding]
            if any(claim.symbols.keys() != {CODING} for claim, _ in coding) or all(
                moved in (None, symbol) for _, moved in suspects
            ):
                return CODING, shape
            self._is_proven = True
            for claim, moved in suspects:
                if moved is not None:
                    claim.shape, claim.symbols = mended, {moved: None}
                    if claim.payloads:
                        claim.payloads.places = {moved: claim.payloads.places[CODING]}
                    log.move(claim, moved)
        return symbol, mended

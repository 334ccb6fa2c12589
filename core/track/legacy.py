"""What only legacy sets need: each shred is signed alone, and no root tells copies apart."""

from collections.abc import Callable

from fecscope.core.wire.keys import verifies
from fecscope.core.wire.layout import FULL_BYTES, SIGNATURE_BYTES
from fecscope.core.wire.shred import Check, Shred, Supplied

MAX_PAYLOADS_PER_SYMBOL = 4


class LegacyPayloads:
    """The distinct payloads seen for each symbol of one set."""

    __slots__ = ("_seen", "conflict", "pair")

    def __init__(self) -> None:
        self._seen: dict[object, dict[int, tuple[Supplied, bool]]] = {}
        # The signature status of two differing payloads of which neither fails, if there were any.
        self.conflict: Check | None = None
        self.pair: tuple[bytes | None, bytes] = (None, b"")

    def judge(
        self,
        shred: Shred,
        payload: bytes,
        leader: bytes | None,
        standing_payload: Callable[[Shred], bytes | None],
    ) -> tuple[Supplied, bool]:
        """A copy's signature status, and whether another payload holds its symbol already."""
        payload = payload[:FULL_BYTES]
        copies = self._seen.setdefault((shred.symbol, shred.shape), {})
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
            self.pair = standing_payload(shred), payload
        displaced = bool(copies if status == "failed" else standing)
        verdict = Supplied(signature_status=status), displaced
        if len(copies) < MAX_PAYLOADS_PER_SYMBOL or not displaced:
            copies[digest] = verdict
        return verdict

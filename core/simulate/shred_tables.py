"""A leader's turn as a table of shreds: a row for each set, its data and then its coding."""

from hashlib import shake_128
from random import Random
from typing import Any, TypeAlias

from fecscope.core.arrays import np
from fecscope.core.simulate.leader import LAST_TICK, Leader
from fecscope.core.simulate.ledger import PlannedBlock, Turn
from fecscope.core.wire.layout import (
    DATA_HEADER_BYTES,
    ENDS_BATCH,
    ENDS_SLOT,
    SIGNATURE_BYTES,
    form_for,
    layout_of,
)

Table: TypeAlias = "np.ndarray[Any, Any]"

# Today's shape, the only one that a cluster accepts.
K, SHARDS = 32, 64
IS_DATA = np.arange(SHARDS) < K
_EARLY_END = 15
_ROOTS_KEPT = 1024
# A data shred's parent offset, flags and size lie where a coding shred has k, m and its position.
_HEADER = np.dtype(
    [
        ("signature", f"V{SIGNATURE_BYTES}"),
        *(("variant", "u1"), ("slot", "<u8"), ("index", "<u4"), ("version", "<u2")),
        *(("fec_set_index", "<u4"), ("rest", "<u4"), ("position", "<u2")),
    ]
)


def first_sets(blocks: list[PlannedBlock]) -> Table:
    """The row of each block's first set."""
    return np.cumsum([0, *(len(block.leaves) for block in blocks[:-1])])


class SignedTables:
    """Whole shreds, each block chained to its parent."""

    def __init__(self, seed: int, fill: float) -> None:
        self._seed, self._fill = seed, fill
        self._last_roots: dict[int, bytes] = {}
        self._others: list[list[bytes]] = []

    def of(self, turn: Turn, blocks: list[PlannedBlock]) -> Table:
        rows, self._others = [], []
        for slot, parent, version, leaves in blocks:
            random = Random(f"entries {self._seed} {slot}")
            leader = Leader(turn.leader.signer, random, fill=self._fill, version=version)
            sets = list(
                leader.slot(
                    slot,
                    [(K, SHARDS - K)] * len(leaves),
                    parent_offset=slot - parent,
                    chained_root=self._last_roots.get(parent, bytes(32)),
                    early_end=_EARLY_END if turn.has("refused") else None,
                )
            )
            self._last_roots[slot] = sets[-1].shreds.root or bytes(32)
            if len(self._last_roots) > _ROOTS_KEPT:
                del self._last_roots[next(iter(self._last_roots))]
            rows += [[*each.by_symbol().values()] for each in sets]
            if turn.has("equivocation"):
                self._others.append([*leader.other_version(sets[0]).by_symbol().values()])
        return np.array(rows, object)

    def other_versions(self, turn: Turn, blocks: list[PlannedBlock]) -> Table:
        """Of the first set of each block that `of` was last asked for."""
        return np.array(self._others, object)


class HeaderTables:
    """Headers alone. A set's signature is made up, and signs nothing."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        forms = [form_for(family, SHARDS) for family in ("chained", "resigned")]
        self._variants = np.array([[layout_of(f, bool(d)).variant for d in IS_DATA] for f in forms])

    def of(self, turn: Turn, blocks: list[PlannedBlock], edition: int = 0) -> Table:
        sets = [
            (slot, slot - parent, version, number, len(leaves))
            for slot, parent, version, leaves in blocks
            for number in range(len(leaves))
        ]
        slot, parent_offset, version, number, count = np.array(sets).T[:, :, None]
        is_last, position = number == count - 1, np.arange(SHARDS) % K
        flags = np.repeat(LAST_TICK * (number + 1) // count, SHARDS, axis=1)
        flags[:, K - 1 : K] |= np.where(is_last, ENDS_SLOT, ENDS_BATCH)
        flags[:, _EARLY_END] |= ENDS_BATCH * turn.has("refused")
        signatures = shake_128(f"{self._seed} {turn.number} {edition}".encode())

        headers = np.empty(flags.shape, _HEADER)
        made_up = signatures.digest(SIGNATURE_BYTES * len(sets))
        headers["signature"] = np.frombuffer(made_up, _HEADER["signature"])[:, None]
        headers["variant"] = self._variants[is_last[:, 0].astype(int)]
        headers["slot"], headers["version"] = slot, version
        headers["index"], headers["fec_set_index"] = number * K + position, number * K
        of_data = parent_offset | flags << 16 | DATA_HEADER_BYTES << 24
        headers["rest"] = np.where(IS_DATA, of_data, K | (SHARDS - K) << 16)
        headers["position"] = np.where(IS_DATA, 0, position)
        return headers.view(f"V{_HEADER.itemsize}").astype(object)

    def other_versions(self, turn: Turn, blocks: list[PlannedBlock]) -> Table:
        return self.of(turn, blocks, edition=1)[first_sets(blocks)]

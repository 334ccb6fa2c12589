"""A leader that cuts slots into signed sets, each one entry batch, chained to the one before."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from random import Random

from fecscope.core.errors import InputError
from fecscope.core.wire.entries import VOTE_PROGRAM
from fecscope.core.wire.layout import ENDS_BATCH, ENDS_SLOT, MAX_INDEX, Family, form_for, layout_of
from fecscope.core.wire.rebuild import SetHeader
from fecscope.core.wire.shred import CODING
from fecscope.core.wire.shredder import ShreddedSet, shred_set
from fecscope.core.wire.signing import Signer

SHRED_VERSION = 4711
LAST_TICK = 63

_SYSTEM_PROGRAM = bytes(32)
_COUNT_BYTES, _TICK_BYTES = 8, 48
_TRANSACTION_BYTES = 215
_MOST_TRANSACTIONS = 4


def _transaction(random: Random) -> bytes:
    """One signer, one other account, and one instruction: a vote or a transfer."""
    program = VOTE_PROGRAM if random.random() < 0.5 else _SYSTEM_PROGRAM
    fill = random.randbytes(172)
    signature, keys, blockhash, data = fill[:64], fill[64:128], fill[128:160], fill[160:]
    instruction = b"\x01\x02\x02\x00\x01\x0c" + data
    return b"".join(
        (b"\x01", signature, b"\x01\x00\x01\x03", keys, program, blockhash, instruction)
    )


def entry_batch(random: Random, size: int) -> bytes:
    """A batch of at most `size` bytes, but never less than the one tick that ends it."""
    entries = []
    room = size - _COUNT_BYTES - _TICK_BYTES
    while room >= _TICK_BYTES + _TRANSACTION_BYTES:
        most = min(_MOST_TRANSACTIONS, (room - _TICK_BYTES) // _TRANSACTION_BYTES)
        count = 1 + int(random.random() * most)
        header = struct.pack("<Q32sQ", 1, random.randbytes(32), count)
        entries.append(header + b"".join(_transaction(random) for _ in range(count)))
        room -= len(entries[-1])
    entries.append(struct.pack("<Q32sQ", 12_500, random.randbytes(32), 0))
    return struct.pack("<Q", len(entries)) + b"".join(entries)


def signer_for(seed: int, name: str = "leader") -> Signer:
    return Signer(sha256(f"fecscope synthetic {name} {seed}".encode()).digest())


@dataclass(frozen=True, slots=True)
class SetPlan:
    """All that goes into one set. Changing a field makes another version of it."""

    header: SetHeader
    payload: bytes
    flags: tuple[int, ...]
    signer: Signer
    parent_offset: int
    chained_root: bytes
    wrong_parity: bool = False

    def shred(self) -> "SentSet":
        shreds = shred_set(
            self.header,
            self.payload,
            self.flags,
            self.signer,
            parent_offset=self.parent_offset,
            chained_root=self.chained_root,
            wrong_parity=self.wrong_parity,
        )
        return SentSet(self, shreds)


@dataclass(frozen=True, slots=True)
class SentSet:
    plan: SetPlan
    shreds: ShreddedSet

    def by_symbol(self) -> dict[int, bytes]:
        return dict([*enumerate(self.shreds.data), *enumerate(self.shreds.coding, CODING)])


@dataclass(slots=True)
class Leader:
    """`fill` is the share of each set's capacity that is used; empty space compresses well."""

    signer: Signer
    random: Random
    family: Family = "chained"
    fill: float = 1
    version: int = SHRED_VERSION

    def slot(
        self,
        slot: int,
        shapes: Sequence[tuple[int, int]],
        *,
        parent_offset: int = 1,
        chained_root: bytes = bytes(32),
        wrong_parity: Sequence[int] = (),
        early_end: int | None = None,
    ) -> Iterator[SentSet]:
        """One set for each k and m. The next slot chains to the last one's root.

        The sets whose number is in `wrong_parity` are signed with parity that decodes to nonsense.
        The data shred at the position `early_end` of each set also claims to end a batch.
        """
        if max(map(sum, zip(*shapes, strict=True))) > MAX_INDEX:
            raise InputError(f"a slot holds {MAX_INDEX:,} shreds of a type: lower --rate or --loss")
        data_index = coding_index = 0
        for number, (k, m) in enumerate(shapes):
            is_last = number == len(shapes) - 1
            family = "resigned" if is_last and self.family == "chained" else self.family
            form = form_for(family, k + m)
            tick = LAST_TICK * (number + 1) // len(shapes)
            size = int(self.fill * k * layout_of(form, is_data=True).capacity)
            flags = [tick | ENDS_BATCH * (position == early_end) for position in range(k - 1)]
            plan = SetPlan(
                SetHeader(slot, self.version, data_index, form, k, m, coding_index),
                entry_batch(self.random, size),
                flags=(*flags, tick | (ENDS_SLOT if is_last else ENDS_BATCH)),
                signer=self.signer,
                parent_offset=parent_offset,
                chained_root=chained_root,
                wrong_parity=number in wrong_parity,
            )
            sent = plan.shred()
            chained_root = sent.shreds.root or chained_root
            data_index, coding_index = data_index + k, coding_index + m
            yield sent

    def other_version(self, sent: SentSet) -> SentSet:
        """The same set with other content, as an equivocating leader signs it."""
        payload = entry_batch(self.random, len(sent.plan.payload))
        return replace(sent.plan, payload=payload).shred()

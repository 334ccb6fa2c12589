"""Well-formed entry batches with made-up transactions, whose signatures are random bytes."""

import struct
from random import Random

_VOTE_PROGRAM = bytes.fromhex("0761481d357474bb7c4d7624ebd3bdb3d8355e73d11043fc0da3538000000000")
_SYSTEM_PROGRAM = bytes(32)
_COUNT_BYTES, _TICK_BYTES = 8, 48
_TRANSACTION_BYTES = 215
_MOST_TRANSACTIONS = 4


def _transaction(random: Random) -> bytes:
    """One signer, one other account, and one instruction: a vote or a transfer."""
    program = _VOTE_PROGRAM if random.random() < 0.5 else _SYSTEM_PROGRAM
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

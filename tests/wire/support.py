"""The bytes of transactions, entries, batches and markers."""

import struct

from fecscope.core.arrays import column
from fecscope.core.wire.datagrams import Datagrams
from fecscope.core.wire.entries import VOTE_PROGRAM
from fecscope.core.wire.erasure import interpolate, shards_of
from fecscope.core.wire.headers import parse_shreds

OTHER = b"\7" * 32


def compact(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128, number >> 7])


def transaction(program=OTHER, signatures=1, instructions=1, v0=False, data=200):
    instruction = b"\1" + b"\1\0" + compact(data) + b"\xff" * data
    message = b"\1\0\1" + b"\2" + OTHER + program + OTHER
    message += compact(instructions) + instruction * instructions
    if v0:
        message = b"\x80" + message + b"\2" + (OTHER + b"\2\0\1" + b"\1\5") * 2
    return bytes([signatures]) + b"\xee" * 64 * signatures + message


def transaction_v1(data=3000):
    head = b"\x81\2\0\1" + struct.pack("<I", 0b10011) + OTHER + b"\2\2" + OTHER + VOTE_PROGRAM
    instructions = struct.pack("<BBHBBH", 1, 2, data, 1, 0, 1) + b"\0\1" + b"\xff" * (data + 1)
    return head + b"\xdd" * 12 + instructions + b"\xee" * 128


def entry(*transactions):
    return struct.pack("<Q32sQ", 1, OTHER, len(transactions)) + b"".join(transactions)


def batch(*entries):
    return struct.pack("<Q", len(entries)) + b"".join(entries)


def marker(kind, body=b"\1" * 41, version=1):
    return struct.pack("<QHBH", 0, version, kind, len(body)) + body


MIXED = batch(
    entry(transaction(v0=True), transaction_v1(), transaction(VOTE_PROGRAM)),
    entry(),
    entry(transaction(instructions=3)),
)


def interpolated(known, wanted):
    """From shards by their numbers to a list of others."""
    shards = shards_of(known.values(), max(map(len, known.values())))
    return list(map(bytes, interpolate(list(known), shards, wanted)))


def rows_of(shreds):
    """Whole shreds, laid out as the tracker has them."""
    return parse_shreds(Datagrams.of(shreds), column(list(map(len, shreds))))[0].table

"""Every parser that we wrote, fed seeded mutations of good input: a result or one clear line.

A target takes a `Random` and a scratch folder. tests/test_fuzzing.py runs each briefly, and
tests/bench/fuzz.py for long.
"""

import json
import signal
from contextlib import contextmanager, suppress
from functools import cache, partial
from random import Random

from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.analysis.transactions import transactions_of
from fecscope.core.cluster.node_files import node_table, read_node_files
from fecscope.core.cluster.schedule import read_schedule
from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.fields import HEADER_FIELDS, SET_FIELDS
from fecscope.core.export.record import record_of
from fecscope.core.export.slots import slot_record
from fecscope.core.export.transactions import transaction_record
from fecscope.core.export.writing import open_records
from fecscope.core.history import columns
from fecscope.core.sources.rows.cells import Numbers, RowError
from fecscope.core.sources.rows.times import TimeReader
from fecscope.core.times import format_time, parse_time
from fecscope.core.track.settings import OneLeader
from fecscope.core.units import parse_duration, parse_share, parse_size, parse_slots
from fecscope.core.wire.entries import parts_of, read_batch
from fecscope.core.wire.layout import ENDS_SLOT, Form
from fecscope.core.wire.rebuild import SetHeader
from fecscope.core.wire.shredder import shred_set
from fecscope.core.zstd import zstd
from tests.cluster import node_forms, schedule_forms
from tests.sources.files.bare_forms import TIMED, UNTIMED
from tests.sources.files.capture_forms import CAPTURES
from tests.sources.files.reading import clean, read_bytes
from tests.sources.files.row_forms import SAVED
from tests.sources.files.tool_forms import OTHER_TOOLS
from tests.support import SIGNER, SLOT, make_sets, timed, track
from tests.wire.support import MIXED, marker

# Hundreds of times what one input needs, in CPU time: it catches a hang, never a busy machine.
MAX_CPU_SECONDS = 10
PIECES = [
    b"\0", b"\xff" * 4, b"\xff\xff\xff\x7f", b'"', b",", b"\n", b"\t", b"-", b".", b"e99",
    b"9" * 30, b"9" * 5000, b"[" * 3000, b'{"a":' * 2000, b"=", b" ",
    "²٣".encode(), b"\\ud800", b"null", b"0", b"NaN", b":", b"]", b"}", b"\x1b[2J",
]  # fmt: skip


def mutated(content, random):
    content = bytearray(content if isinstance(content, bytes) else content.encode())
    for _ in range(random.choice((1, 2, 8))):
        at = random.randrange(min(len(content), random.choice((100, 10**9))) + 1)
        match random.randrange(6):
            case 0:
                del content[at : at + random.choice((1, 7, 10**9))]
            case 1:
                content[at : at + 1] = random.randbytes(1)
            case 2:
                content[at:at] = content[random.randrange(at + 1) :][:200]
            case kind:
                piece = random.choice(PIECES)
                content[at : at + len(piece) * (kind % 2)] = piece
    return bytes(content)


def mutated_text(text, random):
    return mutated(text, random).decode(errors="surrogateescape")


def is_one_line(error):
    return 0 < len(str(error)) < 1000 and str(error).isprintable()


@contextmanager
def result_or_one_line(naming=""):
    try:
        yield
    except InputError as error:
        assert is_one_line(error) and str(error).startswith(naming), ascii(error)


def export(fec_sets):
    """Whatever a parser lets through must also survive being written."""
    with open_records("/dev/null", "csv", SET_FIELDS) as write:
        write([record_of(fec_set) for fec_set in fec_sets])
    slots = {}
    for fec_set in fec_sets:
        arrival_records(fec_set)
        slots.setdefault((fec_set.version, fec_set.slot), SlotFold()).add(fec_set)
    for fold in slots.values():
        if summary := fold.summary(with_contents=True):
            json.dumps(slot_record(summary))
        for transaction in transactions_of(fold):
            json.dumps(transaction_record(transaction, FeedFinder(())))


def decoded(output_format, folder):
    if not (path := folder / f"decoded.{output_format}").exists():
        with open_records(str(path), output_format, HEADER_FIELDS) as write:
            write(clean().headers)
    return path.read_bytes()


def any_input(forms, random, folder):
    content = mutated(forms[random.choice(list(forms))](), random)
    with result_or_one_line(f"{folder}/input: "):
        result = read_bytes(folder, content, reader="native")
        assert result.traffic.packets <= max(len(content), 100_000 * (b":" in content[:99]))
        assert all(map(is_one_line, result.warnings)), result.warnings
        assert sum(r["packets"] for s in result.fec_sets for r in arrival_records(s)) == sum(
            record["packets"] for record in result.records
        )
        export(result.fec_sets)


def inputs(forms):
    return partial(any_input, {name: cache(make) for name, make in forms.items()})


def our_rows(random, folder):
    names = ("csv", "jsonl", "parquet")
    any_input({name: partial(decoded, name, folder) for name in names}, random, folder)


@cache
def good_shreds(family):
    sets = make_sets((4, 19), (3, 19), family=family)
    return [shred for sent in sets for shred in sent.shreds.data + sent.shreds.coding[:5]]


def shreds(random, _):
    good = good_shreds(random.choice(("legacy", "merkle", "chained", "resigned")))
    packets = random.sample(good, random.randrange(1, len(good)))
    for shred in random.choices(good, k=random.choice((1, 3, 12))):
        header = mutated(shred[64:89], random)[:25].ljust(25, b"\0")
        bad = shred[:64] + header + shred[89:] if random.random() < 0.7 else mutated(shred, random)
        packets.insert(random.randrange(len(packets) + 1), bad)
    leaders = random.choice((None, OneLeader(SIGNER.key)))
    fec_sets, traffic = track(timed(packets), keep_data=True, leader_of=leaders)
    assert traffic.packets >= len(packets)
    export(fec_sets)


def batch_bytes(random):
    return mutated(random.choice((MIXED, MIXED, marker(random.randrange(4), b"\1" * 60))), random)


def entries(random, _):
    data, located = batch_bytes(random), []
    contents = read_batch(data, located)
    assert contents.transactions == len(located)
    assert contents.fault is None or is_one_line(contents.fault)
    for start, end, _, _ in located:
        parts = parts_of(data[start:end])
        assert end <= len(data) and len(parts.signature) == 64
        assert all(len(key) == 32 for key in parts.keys)


def transactions(random, _):
    """A leader signs the mutated batch, so that it gets as far as the exports."""
    header = SetHeader(SLOT, 1, 0, Form("chained", 4), 8, 1, 0)
    sent = shred_set(header, batch_bytes(random)[:7000], [0] * 7 + [ENDS_SLOT], SIGNER)
    fec_sets, _ = track(timed(sent.data + sent.coding), keep_data=True)
    assert [fec_set.status for fec_set in fec_sets] == ["complete"]
    export(fec_sets)


TIMES = (
    "2026-10-14T23:56:59.000082+02:00", "Oct 14, 2026 11:56:59.5 PM UTC", "14.10.2026 23:56:59,25",
    "1792022219.000082", "1.792022219000082e+18", "2.5 ms", "03:12", "1h 10min", "8%", "100MB",
    "439,208,344-439,208,400",
)  # fmt: skip


def times(random, _):
    """In a row's cell, and as typed after a flag."""
    text = mutated_text(random.choice(TIMES), random)
    try:
        assert 0 <= TimeReader(Numbers(), random.choice((None, 1000))).read(text, None) < 2**63
    except RowError as error:
        assert is_one_line(error)
    for parse in (parse_duration, parse_share, parse_size, parse_slots, parse_time):
        with suppress(InputError):
            value = parse(text)
            if parse is parse_time:
                format_time(value.resolve(10**18, 2 * 10**18))


@cache
def stored_block():
    return columns.pack(clean().fec_sets)


def history_columns(random, _):
    """Mostly packed again after the mutation, or the checksum would refuse them all."""
    block = stored_block()
    if random.random() < 0.1:
        block = mutated(block, random)
    else:
        plain = bytearray(zstd.decompress(block))
        for _ in range(random.choice((1, 1, 3))):
            plain[random.randrange(len(plain))] = random.choice((0, 1, 0xC0, random.randrange(256)))
        block = zstd.compress(mutated(bytes(plain), random) if random.random() < 0.2 else plain)
    try:
        fec_sets = columns.unpack(block)
    except columns.HistoryDamageError:
        return
    export(fec_sets)


def schedules(random, folder):
    (path := folder / "schedule").write_bytes(
        mutated(random.choice(list(schedule_forms.FORMS.values())), random)
    )
    with result_or_one_line(f"{path}: "):
        assert not read_schedule([str(path)]).is_empty


NODE_LISTS = (
    f"pubkey,stake,ip,name\n{node_forms.A},5,192.0.2.1:80,a\n{node_forms.B},0,2001:db8::3,b\n",
    node_forms.GOSSIP_TABLE,
    node_forms.epoch_message(100),
    *map(json.dumps, (node_forms.RANK_MAP, node_forms.VOTE_ACCOUNTS, node_forms.CLUSTER_NODES)),
)


def node_lists(random, folder):
    (path := folder / "nodes").write_bytes(mutated(random.choice(NODE_LISTS), random))
    with result_or_one_line(f"{path}: "):
        nodes = read_node_files([str(path)])
        assert nodes.size and all(name.isprintable() for name in nodes.names.values())
        if nodes.stakes:
            node_table(nodes)


TARGETS = {
    "captures": inputs(CAPTURES),
    "bare shreds": inputs(UNTIMED | TIMED),
    "rows": inputs(SAVED | OTHER_TOOLS),
    "our rows": our_rows,
    "descriptions": inputs(
        {
            "symbols": lambda: "32:32 d0-28@0ms c0,1@2ms c1x3@3ms",
            "counts": lambda: "8:23 data=5 coding=7 duplicates=2",
        }
    ),
    "shreds": shreds,
    "entries": entries,
    "transactions": transactions,
    "times": times,
    "history columns": history_columns,
    "schedules": schedules,
    "node lists": node_lists,
}


def attempt(name, seed, folder):
    """One input, which the target's name and the seed give again."""

    def give_up(*_):
        raise AssertionError("the parser does not end")

    usual = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
    try:
        TARGETS[name](Random(f"{name} {seed}"), folder)
    except Exception as error:
        error.add_note(f"fuzzing {name!r} with the seed {seed}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)

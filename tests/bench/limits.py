"""What inputs past each stated limit, and large ones below it, cost under a 1 GB cap on memory.

python -m tests.bench.limits [NAME...]
"""

import gzip
import json
import os
import resource
import struct
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from fecscope.core.sources.files.writer import pcap_header
from fecscope.core.wire.keys import to_base58
from fecscope.core.zstd import zstd
from tests.cluster.server import Raw, serving
from tests.sources.files.reading import pcapng, shreds
from tests.support import FECSCOPE

MB = 10**6
CAP_BYTES, MOST_SECONDS, MOST_MEGABYTES = 2**30, 5, 300
HEADER = b"slot,index,fec_set_index,type\n"
KEY = to_base58(bytes([9]) * 32)


def repeated(start, piece, megabytes, end=b""):
    block = piece * (MB // len(piece) + 1)
    return [start, *[block] * (megabytes * MB // len(block)), end]


def zipped(start, piece, pack=gzip.compress):
    """1 GB, in members of 10 MB."""
    return [pack(start), *[pack(piece * (10 * MB // len(piece)))] * 100]


def zstd_frame(start, piece):
    packer = zstd.ZstdCompressor()
    return [*map(packer.compress, repeated(start, piece, 1000)), packer.flush()]


def header_rows(count):
    for n in range(count):
        slot, index = divmod(n, 1600)
        yield (
            f'{{"timestamp_ns": {18 * 10**17 + n * 200_000}, "slot": {slot + 10**6}, '
            f'"index": {index}, "fec_set_index": {index - index % 32}, "type": "data"}}'
        )


def keys(count):
    return (to_base58((2**255 + n).to_bytes(32)) for n in range(count))


def epoch():
    leaders = list(keys(1500))
    return ((10**8 + n, leaders[n // 4 % 1500]) for n in range(432_000))


def parquet(rows, **changes):
    # In a process of its own, since a child's peak memory starts at its parent's.
    columns = {"slot": "[5]", "index": "[1]", "fec_set_index": "[0]", "type": "['data']"} | changes
    table = ", ".join(f"{name!r}: {cells} * {rows}" for name, cells in columns.items())
    code = (
        "import sys, pyarrow as a, pyarrow.parquet as p; "
        f"p.write_table(a.table({{{table}}}), sys.stdout.buffer, compression='zstd')"
    )
    return [subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout]


def text(*parts):
    return (line.encode() for part in parts for line in ([part] if type(part) is str else part))


PAST = {
    "gzip of zeros": lambda: zipped(b"\0", b"\0"),
    "gzip of empty packets": lambda: zipped(pcap_header(), b"\0"),
    "gzip of empty lines": lambda: zipped(HEADER, b"\n"),
    "gzip of one row": lambda: zipped(HEADER, b"1,1,0,data\n"),
    "gzip after a capture": lambda: zipped(pcapng(), struct.pack("<III", 99, 12, 12)),
    "gzip twice": lambda: [gzip.compress(b"".join(zipped(pcap_header(), b"\0")))],
    "zstd of zeros": lambda: zstd_frame(b"", b"\0"),
    "zstd of empty packets": lambda: zstd_frame(pcap_header(), b"\0"),
    "zstd with a huge window": lambda: [b"\x28\xb5\x2f\xfd\0\xa0" + b"\1\0\0"],
    "pcap record": lambda: [pcap_header(), struct.pack("<4I", 0, 0, 2**31, 2**31)],
    "line": lambda: repeated(HEADER, b"7", 200),
    "bad rows": lambda: repeated(HEADER, b"1,x,,\n", 50),
    "JSON string": lambda: repeated(b'{"slot": 1, "a": "', b"ab,", 200),
    "JSON numbers": lambda: repeated(b'{"a": [', b"0,", 100),
    "JSON names": lambda: text("{", (f'"{n}": {{}},' for n in range(3 * MB))),
    "JSON nested lists": lambda: repeated(b'{"a": [[', b"[],", 100),
    "JSON empty objects": lambda: repeated(b'{"a": [', b"{},", 100),
    "JSON other objects": lambda: repeated(b'{"a": [', b'{"a":1,"b":2},', 100),
    "JSON empty arrays": lambda: repeated(b"[", b"[],", 100),
    "JSON bad lines": lambda: repeated(b"", b'{"a": x}\n', 50),
    "Parquet cell": lambda: parquet(1, signature="['a' * 400_000_000]"),
    "Parquet cells": lambda: parquet(600, signature="['a' * 2_000_000]"),
    "description": lambda: [b"32:32 " + b"d0-31x999999999"],
    "--schedule size": lambda: repeated(b"", f"1 {KEY}\n".encode(), 140),
    "--schedule line": lambda: repeated(b"", b"7", 100),
    "--schedule prose": lambda: repeated(b"", b"a b\n", 100),
    "--schedule JSON": lambda: repeated(b"[", b'{"a":1},', 100),
    "--schedule JSON lines": lambda: repeated(b"[", b"1.5,\n", 100),
    "--schedule JSON nulls": lambda: repeated(b"[", b"null,\n", 100),
    "--schedule JSON names": lambda: text("{", (f'"{n}": {{}},' for n in range(3 * MB))),
    "--nodes rows": lambda: text("pubkey,stake\n", (f"{key},5\n" for key in keys(100_001))),
    "--nodes lines": lambda: repeated(b"pubkey,stake\n", f"{KEY},0\n".encode(), 100),
    "--nodes JSON": lambda: text("[", (f'{{"pubkey":"{k}"}},' for k in keys(100_001)), "{}]"),
    "--rpc size": lambda: repeated(b"", b" ", 40),
    "--rpc JSON": lambda: repeated(b'{"result": [', b"{},", 30),
}
BELOW = {
    "30 MB of rows as JSON Lines": lambda: text(f"{row}\n" for row in header_rows(280_000)),
    "the same in one object": lambda: text(
        '{"shreds": [', (f"{row}," for row in header_rows(280_000)), "{}]}"
    ),
    "30 MB of shreds as numbers in one object": lambda: repeated(
        b'{"shreds": [', json.dumps(list(shreds()[0])).encode() + b",", 30, b"[]]}"
    ),
    "--schedule of an epoch": lambda: text(f"  {slot:<15} {key}\n" for slot, key in epoch()),
    "--schedule of an epoch as JSON": lambda: text(
        '{"leaderScheduleEntries": [\n',
        (f' {{\n  "slot": {slot},\n  "leader": "{key}"\n }},\n' for slot, key in epoch()),
        f'{{"slot": 1, "leader": "{KEY}"}}]}}',
    ),
}


@contextmanager
def arguments_for(name, path):
    capture = path.with_name("capture")
    capture.write_bytes(pcapng())
    if name.startswith("--rpc"):
        with serving(getSlot=Raw(body=path.read_bytes())) as server:
            yield ["report", capture, "--rpc", server.url]
    elif name.startswith("--"):
        yield ["feeds", capture, name.split()[0], path]
    else:
        yield ["report", path]


def cost(arguments):
    """CPU seconds, peak megabytes, exit status and standard error."""
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [*FECSCOPE, *map(str, arguments), "--format", "jsonl"],
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        resource.prlimit(process.pid, resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MB
        return seconds, megabytes, process.returncode, errors.read().splitlines()


def main(path, wanted):
    misses = 0
    for name, make in (PAST | BELOW).items():
        if wanted and not any(word in name for word in wanted):
            continue
        with path.open("wb") as file:
            file.writelines(make())
        with arguments_for(name, path) as arguments:
            seconds, megabytes, status, lines = cost(arguments)
        is_refused = len(lines) == 1 and (status == 2 or name.startswith("--rpc"))
        is_met = (is_refused and seconds <= MOST_SECONDS) if name in PAST else status == 0
        is_met &= megabytes <= MOST_MEGABYTES
        misses += not is_met
        said = "".join(lines[-1:]).rpartition(f"{path}: ")[2][:80]
        mark = "    " if is_met else "MISS"
        print(f"{mark} {name:<42}{seconds:5.1f} s {megabytes:4.0f} MB  {said}", flush=True)
    return misses


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch) / "input", sys.argv[1:]) > 0)

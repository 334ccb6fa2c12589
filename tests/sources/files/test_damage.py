"""Every form, mutated and cut: a result or one clear line, with bounded work and memory."""

import gzip
import signal
import tracemalloc
from functools import cache
from random import Random

import pytest

from fecscope.core.batch import Batch
from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.fields import HEADER_FIELDS, SET_FIELDS
from fecscope.core.export.writing import open_records
from fecscope.core.sources.files import chunks
from fecscope.core.sources.files.reading import FileOptions, read_files
from tests.sources.files.reading import clean, frames, pcapng, read_bytes, shreds
from tests.sources.files.test_bare_shreds import TIMED, UNTIMED
from tests.sources.files.test_containers import CAPTURES
from tests.sources.files.test_header_exports import SAVED

ROUNDS = 20
# A hundred times what a form needs, in CPU time: it catches a hang, and never a busy machine.
MAX_CPU_SECONDS = 30
MAX_MEMORY = 16 * 2**20
PIECES = [
    b"\0", b"\xff" * 4, b"\xff\xff\xff\x7f", b'"', b",", b"\n", b"\t", b"-", b".", b"e99",
    b"9" * 30, b"9" * 5000, b"[" * 3000, b'{"a":' * 2000, b"=", b" ",
    "²٣".encode(), b"\\ud800", b"null", b"0",
]  # fmt: skip


@pytest.fixture(autouse=True)
def no_hang():
    usual = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("the reader does not end"))
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, usual)


def decoded(output_format, folder):
    with open_records(str(folder / "made"), output_format, HEADER_FIELDS) as write:
        write(clean().headers)
    return (folder / "made").read_bytes()


EVERY_FORM = CAPTURES | UNTIMED | TIMED | SAVED
FORMS = {
    name: cache(EVERY_FORM[name])
    for name in (
        "pcap", "two sections", "fragments, last first", "erspan", "gzip in two members",
        "zstd in two frames", "ar", "tar.gz", "u32", "joined", "json base64", "base64", "tshark",
        "plain", "utf-16", "dot thousands", "iso with a zone", "json wrapped",
        "logfmt", "rust debug",
    )
} | {"description": lambda: "32:32 d0-28@0ms c0,1@2ms c1x3@3ms"}  # fmt: skip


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


def check(content, folder):
    try:
        result = read_bytes(folder, content, reader="native")
    except InputError as error:
        assert str(error).startswith(f"{folder}/input: ") and "\n" not in str(error)
        return
    assert result.traffic.packets <= max(len(content), 100_000 * content.startswith(b"32"))
    assert all(warning.isprintable() for warning in result.warnings)
    with open_records("/dev/null", "csv", SET_FIELDS) as write:
        write(result.records)
    assert sum(r["packets"] for g in result.fec_sets for r in arrival_records(g)) == sum(
        r["packets"] for r in result.records
    )


@pytest.mark.parametrize("name", [*FORMS, "decoded csv", "decoded jsonl", "decoded parquet"])
def test_a_damaged_input_gives_a_result_or_a_clear_error(name, tmp_path):
    content = FORMS[name]() if name in FORMS else decoded(name.split()[1], tmp_path)
    random = Random(name)
    check(mutated(content, random), tmp_path)
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            check(mutated(content, random), tmp_path)
        assert tracemalloc.get_traced_memory()[1] < MAX_MEMORY
    finally:
        tracemalloc.stop()


def test_a_long_capture_is_read_in_level_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2**18)

    def peak(seconds):
        with gzip.open(tmp_path / "long", "wb", compresslevel=0) as file:
            for second in range(seconds):
                file.write(pcapng(frames(shreds(), range(10**18 + second * 10**9, 2**63))))
        tracemalloc.start()
        try:
            stream = read_files([str(tmp_path / "long")], FileOptions())
            packets = sum(len(item) for item in stream if isinstance(item, Batch))
            assert packets == seconds * len(shreds())
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(500) - peak(100) < 2**19  # of 7 MB more

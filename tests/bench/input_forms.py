"""How fast each input form is read and each export is written, in CPU time.

python -m tests.bench.input_forms
"""

import csv
import tempfile
import time
from functools import partial
from pathlib import Path

from fecscope import samples
from fecscope.core.api import read_headers
from fecscope.core.batch import Batch
from fecscope.core.engine.engine import Engine
from fecscope.core.export.fields import HEADER_FIELDS
from fecscope.core.export.writing import open_records, write_sets
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.track.settings import Settings

SAMPLE = str(samples.stored_path("healthy"))
FORMATS = ("jsonl", "csv", "parquet")


def show(name, work, unit):
    start = time.process_time()
    count = work()
    print(f"{name:<32}{count / (time.process_time() - start):>10,.0f} {unit}/s")


def packets_in(path):
    for item in read_files([str(path)], FileOptions()):
        yield from item if isinstance(item, Batch) else ()


def main(folder):
    packets, headers = list(packets_in(SAMPLE)), list(read_headers(SAMPLE))
    for name in FORMATS:
        with open_records(str(folder / f"headers.{name}"), name, HEADER_FIELDS) as write:
            write(headers)
    (folder / "hex lines").write_text("".join(f"{p[0]}\t{p[2].hex()}\n" for p in packets))
    (folder / "length-prefixed").write_bytes(
        b"".join(p[3].to_bytes(4, "little") + p[2] for p in packets)
    )
    for path in sorted(folder.iterdir()):
        show(f"read {path.name}", lambda path=path: sum(1 for _ in packets_in(path)), "packets")
    with (folder / "headers.csv").open() as file:
        show("csv.DictReader, only splitting", lambda: sum(1 for _ in csv.DictReader(file)), "rows")
    fec_sets = list(Engine(Settings()).run(read_files([SAMPLE], FileOptions())))
    for name in FORMATS:
        show(
            f"write {name}", partial(write_sets, [fec_sets] * 20, str(folder / name), name), "sets"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

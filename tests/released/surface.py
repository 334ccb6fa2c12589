"""What users' scripts rely on, observed from outside: the command, /metrics and the Python API.

    python tests/released/surface.py pin           pins the fecscope that this Python has installed
    python tests/released/surface.py PART FOLDER   observes one part on a pinned release's files

A release is a folder beside this file, named by its version, and is never edited. When pinning, add
what the release brought to OUTPUTS, STATUSES, VARIABLES and WRITTEN: a folder holds its own
commands, so older ones are not affected.
"""

import csv
import gc
import inspect
import io
import json
import os
import pkgutil
import re
import runpy
import shlex
import shutil
import signal
import socket
import sqlite3
import sys
import tempfile
import time
import traceback
from contextlib import chdir, closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import pyarrow.parquet
from prometheus_client.parser import text_string_to_metric_families

from fecscope.core import VERSION, api
from fecscope.tui.cli import commands

SMALL = "--duration 2400ms --rate 200 --fill 0 --loss 45%"
# Each runs in the release's folder. {tree} names the cluster of tree.pcap.gz.
WRITTEN = (
    f"simulate -o lossy.pcapng.gz {SMALL} --repair",
    "simulate -o tree.pcap.gz --duration 1200ms --rate 300 --fill 0 --loss 2% --cluster 12 "
    "--fanout 3 --dead-relay node-2 --write-nodes nodes.csv",
    "simulate -o one.pcap --duration 1ms --rate 1 --fill 0 --shape 4:4 --loss 25% --seed 4",
    *(f"decode one.pcap -o headers.{form}" for form in ("csv", "jsonl", "parquet")),
    *(f"report one.pcap -o sets.{form}" for form in ("csv", "jsonl", "parquet")),
    "report one.pcap --arrivals -o arrivals.csv",
    "serve one.pcap --metrics off --host fra-1 --records records.jsonl",
    "slots --sample equivocation --evidence .",
    "simulate -o fault.pcapng.gz --fault loss@10s+4s:45% --rate 400 --duration 17s --headers-only",
    "serve fault.pcapng.gz --metrics off --history history",
    "serve fault.pcapng.gz --metrics off --host fra-1 --incident-records incident-records.jsonl",
)
OUTPUTS = (
    *(
        f"{command} --format {form}"
        for command in (
            "report lossy.pcapng.gz",
            "report one.pcap --payloads",
            "report one.pcap --arrivals",
            "decode one.pcap",
            "set 32:32 d0-28@0ms c0-1@2ms c1@3ms c2@4ms",
            "incidents fault.pcapng.gz",
            "slots lossy.pcapng.gz",
            "feeds --sample two-feeds --baseline 8002",
            "transactions --sample fork --slot 400000001",
            "extract --sample worked-example --batches",
        )
        for form in ("jsonl", "csv", "parquet")
    ),
    *(
        f"{command} --format {form}"
        for command in (
            "deadline lossy.pcapng.gz --wait 5ms --coverage 50%",
            "feeds lossy.pcapng.gz --feed turbine=port:8002 --nodes nodes.csv",
            "slots lossy.pcapng.gz --root 400000002",
            "loss lossy.pcapng.gz --target 1e-6",
            "compare fault.pcapng.gz --split 7s",
            "relays tree.pcap.gz {tree}",
            "tree {tree} --slot 400000001 --index 3 --type data",
        )
        for form in ("json", "jsonl")
    ),
    "deadline lossy.pcapng.gz --until entry-ready --no-repair --format json",
    "deadline lossy.pcapng.gz --until slot --format json",
    "slots --sample equivocation --no-decode --format json",
    "loss --hop-loss 15% --depth 2 --variable-shapes --format json",
    "tree {tree} --format json",
    "serve one.pcap --metrics off --records -",
    "serve fault.pcapng.gz --metrics off --incident-records -",
    "incidents fault.pcapng.gz --format json",
    "feeds --sample two-feeds --baseline 8002 --by leader --format json",
)
STATUSES = (
    "--version",
    "samples",
    *(f"schema {name}" for name in ("sets", "arrivals", "headers", "slots", "incidents")),
    *(f"schema {name}" for name in ("transactions", "batches", "feeds", "compare")),
    *(f"completion {shell}" for shell in ("bash", "zsh", "fish")),
    "--sample worked-example",
    "replay one.pcap",
    "report one.pcap --reader native",
    "set 32:32 data=29 coding=2 duplicates=1",
    "set 32:32 data=33",
    "report nowhere.pcap",
    "report nodes.csv",
    "report --no-such-flag",
    "no-such-command",
    "check lossy.pcapng.gz --max-failed off --max-wait off --max-repair off",
    "check lossy.pcapng.gz --max-failed off --max-wait 1ms,off --max-repair off",
    "check lossy.pcapng.gz --max-failed off --max-wait 1ms,2ms",
    "incidents fault.pcapng.gz",
    "decode history",
    "check one.pcap",
    "check nowhere.pcap",
    "check --no-such-flag",
)
PERFORMANCE = ("check lossy.pcapng.gz",)
# A variable is heeded if its name or its value, which is nonsense, comes back in what is printed.
NONSENSE = "non/sense"
VARIABLES = {
    "serve --metrics off --records - --duration 1ms": "INTERFACE LISTEN",
    "serve --metrics off --records - -i lo --duration 1ms": "CAPTURE_FILTER",
    "serve --metrics off -i absent0": "RECORDS INCIDENT_RECORDS HISTORY_SIZE",
    "serve --metrics off -i absent0 --from 1s": "HISTORY",
    "serve -i absent0": "NO_DISCOVER PROMISCUOUS",
    "serve --metrics off --records - -i absent0": "PORT READER LOCAL_IP NO_DECODE NO_VERIFY",
    "serve one.pcap --metrics off --records -": "HOST",
    "serve one.pcap": "METRICS",
    "feeds one.pcap": "RPC IDENTITY SCHEDULE SCHEDULE_START NODES FEED",
    "report one.pcap": "DECODE_TIME SLOW LINGER ASCII",
    "check one.pcap": "MAX_FAILED MAX_WAIT MAX_REPAIR MAX_SILENCE INCIDENTS",
    "replay one.pcap": "THEME NO_MOUSE",
}
_VARYING = ("decode_ns", "recovered_after_ns", "parser_version")
_PATIENCE_SECONDS = 60


class Result(NamedTuple):
    status: int
    output: bytes
    errors: str


class Command:
    """`fecscope LINE` in a fork, which spares each of some hundred runs Python's start."""

    def __init__(self, line, **variables):
        self._files = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self.pid = os.fork()
        if not self.pid:
            self._run(line, variables)

    def _run(self, line, variables):
        status = 0
        try:
            signal.alarm(_PATIENCE_SECONDS)
            for number, file in enumerate(self._files, 1):
                os.dup2(file.fileno(), number)
            os.environ.update(variables)
            sys.argv = ["fecscope", *shlex.split(line)]
            runpy.run_module("fecscope.tui", run_name="__main__")
        except SystemExit as done:
            status = done.code or 0
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
            status = 70
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)

    def result(self):
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        output, errors = (os.pread(file.fileno(), 1 << 26, 0) for file in self._files)
        return Result(status, output, errors.decode())


def output_of(line):
    result = Command(line).result()
    if result.status:
        sys.exit(f"fecscope {line}: status {result.status}: {result.errors}")
    return result.output


def free_address(kind):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def json_fields(value, path="", found=None):
    """For each object, by its path, the names of its fields in order, each with its type."""
    found = {} if found is None else found
    if isinstance(value, list):
        for item in value:
            json_fields(item, f"{path}[]", found)
    elif isinstance(value, dict) and not path.endswith("duplicate_counts"):  # its keys are data
        fields = found.setdefault(path, {})
        for name, item in value.items():
            kind = "number" if type(item) in (int, float) else type(item).__name__
            fields[name] = fields.get(name) if item is None else kind
            json_fields(item, f"{path}.{name}", found)
    return found


def fields_of(line):
    output = output_of(line)
    if line.endswith("csv"):
        return {"columns": dict.fromkeys(next(csv.reader(io.StringIO(output.decode()))))}
    if line.endswith("parquet"):
        schema = pyarrow.parquet.read_schema(io.BytesIO(output))
        return {"columns": {column.name: str(column.type) for column in schema}}
    return json_fields([json.loads(text) for text in output.splitlines()])


def flags(pinned):
    """Each command's complaints about its flags. `--flag=` takes a value, and `--flag` none."""
    complaints, tried_alone = {}, set()
    for command, names in pinned.items():
        words = [f"{name}x" if name.endswith("=") else name for name in names]
        # Last on the line, a switch that had come to take a value would lack it.
        switches = {name for name in names if not name.endswith("=")} - tried_alone
        tried_alone |= switches
        lines = [" ".join(words), *sorted(switches)]
        results = [Command(f"{command} --help {line}").result() for line in lines]
        complaints[command] = [each.errors or each.output.decode() for each in results if each[0]]
    return complaints


def outputs(lines):
    return {line: fields_of(line) for line in lines}


def statuses(lines):
    return {line: Command(line).result().status for line in lines}


def samples(_):
    return re.findall(r"^([a-z-]+)  ", output_of("samples").decode(), re.MULTILINE)


def variables(pinned):
    def is_heeded(line, name):
        result = Command(line, **{name: NONSENSE}).result()
        return re.search(f"{NONSENSE}|{name}", result.errors + result.output.decode())

    return {name: line for name, line in pinned.items() if is_heeded(line, name)}


def performance(lines):
    """Each of `check`'s labels with its unit, limits and range."""
    data = {line: Command(line).result().output.decode().partition("|")[2] for line in lines}
    return {line: re.sub(r"=[\d.]+", "=", text).split() for line, text in data.items()}


@contextmanager
def serving(options=""):
    """The series of a `serve` that has been sent a few sets."""
    listen, metrics = free_address(socket.SOCK_DGRAM), free_address(socket.SOCK_STREAM)
    server = Command(f"serve --listen {listen} --metrics {metrics} {options}")

    def scrape_until(word):
        for _ in range(_PATIENCE_SECONDS * 10):
            with suppress(OSError), urlopen(f"http://{metrics}/metrics") as reply:
                if word in (text := reply.read().decode()):
                    return text
            time.sleep(0.1)
        sys.exit(f"serve never showed {word}")

    try:
        scrape_until("\nfecscope_capture_dropped_packets_total")
        output_of(f"simulate --send {listen} --duration 1ms --rate 1 --fill 0")
        yield scrape_until("\nfecscope_last_shred_age_seconds")
    finally:
        os.kill(server.pid, signal.SIGTERM)
        server.result()


def metrics(_):
    series = set()
    options = f"--feed paid=port:20000 --records {os.devnull} --history"
    with tempfile.TemporaryDirectory() as folder, serving(f"{options} {folder}") as text:
        for family in text_string_to_metric_families(text):
            for name, labels, *_ in family.samples if family.name.startswith("fecscope") else ():
                named = ",".join(f"{k}={'' if k == 'version' else v}" for k, v in labels.items())
                series.add(f"{family.type} {name}{{{named}}}")
    return sorted(series)


def python(_):
    found = {}
    for name in api.__all__:
        thing = getattr(api, name)
        if inspect.isfunction(thing):
            parameters = inspect.signature(thing).parameters.values()
            found[name] = [f"{p.kind.name} {p.replace(annotation=p.empty)}" for p in parameters]
        elif issubclass(thing, dict):
            found[name] = list(thing.__annotations__)
        else:
            found[name] = [base.__name__ for base in thing.__mro__]
    for name in ("read_sets", "read_arrivals", "read_headers"):
        found[f"{name}()"] = list(next(getattr(api, name)("one.pcap")))
    found["read_slots()"] = list(next(api.read_slots("lossy.pcapng.gz")))
    found["describe()"] = list(api.describe("32:32 data=29 coding=7"))
    return found


def stored(names):
    """The sets that each file is read as."""
    return {
        name: [
            {field: value for field, value in json.loads(text).items() if field not in _VARYING}
            for text in output_of(f"report {name} --format jsonl").splitlines()
        ]
        for name in names
    }


def history(_):
    """A copy's incidents once a second run has been added, and the columns of its tables."""
    release = Path.cwd()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(release / "history", "history")
        shutil.copy(release / "one.pcap", folder)
        output_of("serve one.pcap --metrics off --history history")
        lines = output_of("incidents history --format jsonl").splitlines()
        with closing(sqlite3.connect("history/history.sqlite")) as database:
            columns = database.execute(
                "select t.name || '.' || c.name from sqlite_master t, pragma_table_info(t.name) c"
                " where t.name not like 'sqlite%'"
            )
            return {
                "columns": [name for (name,) in columns],
                "runs": database.execute("select count(*) from runs").fetchone()[0],
                "incidents": [json.loads(line) for line in lines],
            }


def flags_in_help(command):
    text = output_of(f"{command} --help-all" if command else "--help").decode()
    names = ["--help-all"] if command else []
    for short, long, value in re.findall(r"^  (?:(-\w), )?(--[\w-]+)( \S)?", text, re.MULTILINE):
        names += [name + "=" * bool(value) for name in (short, long) if name]
    return names


def pin():
    folder = Path(__file__).parent / VERSION
    folder.mkdir()
    os.chdir(folder)
    told = "".join(Command(line).result().errors for line in WRITTEN)
    tree = re.search(r"fecscope relays tree.pcap.gz (.*)", told)[1]
    with serving("--write recording.pcapng"):
        pass
    listed = re.findall(r"^  ([a-z]+)  +[A-Z]", output_of("--help").decode(), re.MULTILINE)
    named = {
        f"FECSCOPE_{name}": line for line, names in VARIABLES.items() for name in names.split()
    }
    if unheeded := named.keys() - variables(named).keys():
        sys.exit(f"VARIABLES does not show that these are heeded: {sorted(unheeded)}")
    inputs = [
        *folder.glob("*.pcapng"),
        *folder.glob("headers.*"),
        Path("one.pcap"),
        Path("history"),
    ]
    parts = {
        "flags": {command: flags_in_help(command) for command in ["", *listed]},
        "variables": named,
        "outputs": outputs(line.format(tree=tree) for line in OUTPUTS),
        "statuses": statuses(STATUSES),
        "performance": performance(PERFORMANCE),
        "stored": stored(sorted(path.name for path in inputs)),
        **{part.__name__: part(None) for part in (samples, metrics, python, history)},
    }
    for name, part in parts.items():
        # A line for each entry, so that the files stay short and a failure can be looked up.
        if isinstance(part, dict):
            lines = ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in part.items())
            Path(f"{name}.json").write_text(f"{{\n{lines}\n}}\n")
        else:
            Path(f"{name}.json").write_text(json.dumps(part, indent=0) + "\n")


if __name__ == "__main__":
    # Once, and not in every fork.
    import_module("fecscope.tui.cli.main")
    if sys.argv[1] in ("pin", "outputs", "statuses", "variables", "stored"):
        for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
            import_module(module.name)
    gc.freeze()

    if sys.argv[1] == "pin":
        pin()
    else:
        os.chdir(sys.argv[2])
        print(
            json.dumps(globals()[sys.argv[1]](json.loads(Path(f"{sys.argv[1]}.json").read_text())))
        )

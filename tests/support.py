"""What many tests share: running the command, and making shreds and packets."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import pytest
from click.testing import CliRunner

from fecscope.core.batch import Batch
from fecscope.core.engine.engine import Engine
from fecscope.core.packets import Path as Way
from fecscope.core.simulate.leader import Leader, signer_for
from fecscope.core.simulate.scenario import START
from fecscope.core.track.settings import Settings
from fecscope.core.units import MILLISECOND
from fecscope.tui.cli import main
from tests import forked

ROOT = Path(__file__).parent.parent
FECSCOPE = [sys.executable, "-P", "-m", "fecscope.tui"]
MS = MILLISECOND
SIGNER = signer_for(1)
SLOT = 1000
WAY = Way(bytes((198, 51, 100, 7)), 8012, bytes((192, 0, 2, 1)), 8002)


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


needs_tshark = needs("tshark")


def outside_files(pattern):
    """Paths under the outside data, for `parametrize`. With no data, one case that skips."""
    folder = os.environ.get("FECSCOPE_TEST_DATA")
    if not folder:
        return [pytest.param(None, marks=pytest.mark.skip(reason="FECSCOPE_TEST_DATA is not set"))]
    found = sorted(Path(folder).resolve().glob(pattern))
    assert found, f"nothing matches {pattern} in {folder}"
    return [pytest.param(path, id=path.name) for path in found]


def fecscope(*arguments, status=0, **options):
    """Runs the real command, and checks its exit status. Output is text unless `input` is bytes."""
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    options.setdefault("timeout", 120)
    words = list(map(str, arguments))
    if options.keys() <= {"text", "timeout", "cwd"} and forked.is_possible():
        result = forked.run(words, options.get("cwd"), options["timeout"])
        if options["text"]:
            result.stdout, result.stderr = map(_text, (result.stdout, result.stderr))
    else:
        result = subprocess.run([*FECSCOPE, *words], capture_output=True, check=False, **options)
    assert result.returncode == status, result.stderr
    return result


def _text(output):
    return output.decode().replace("\r\n", "\n")


def refusal(*arguments, **options):
    """The one line with which the command refuses."""
    error = fecscope(*arguments, status=2, **options).stderr
    (line,) = (error if isinstance(error, str) else error.decode()).splitlines()
    return line


def command(*words, **options):
    """Runs it in this process, which is far cheaper. A refusal is raised."""
    return CliRunner().invoke(main.cli, list(map(str, words)), catch_exceptions=False, **options)


def output_of(*words):
    return command(*words).stdout


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def report(*arguments, **options):
    return json_lines(fecscope("report", *arguments, "--format", "jsonl", **options).stdout)


def comparable(records):
    """Records without the fields that may differ between two runs on the same packets."""
    varying = ("recovered_after_ns", "decode_ns", "capture_suspect")
    return [{k: v for k, v in record.items() if k not in varying} for record in records]


def make_leader(family="chained", signer=SIGNER, seed=0, **fields):
    return Leader(signer, Random(seed), family, fill=0.1, **fields)


def make_sets(*shapes, family="chained", slot=SLOT, **options):
    """The signed sets of one whole slot."""
    return list(make_leader(family).slot(slot, shapes or [(32, 32)], **options))


def timed(payloads, start=0, step=MS, way=WAY):
    """Packets a millisecond apart, `start` nanoseconds into the capture."""
    return [(START + start + n * step, way, p, len(p)) for n, p in enumerate(payloads)]


def stream_of(items):
    """Lists of packets and events, as a source would give them."""
    return (Batch.of(item) if isinstance(item, list) else item for item in items)


def track(*items, local_ips=(), **settings):
    """Runs batches and events through an engine, and returns its sets and its traffic."""
    engine = Engine(Settings(**settings), local_ips)
    fec_sets = list(engine.run(stream_of(items)))
    traffic = engine.traffic()
    assert traffic.outcomes.total() == traffic.packets
    return fec_sets, traffic


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def wait_for(condition, seconds=30):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result

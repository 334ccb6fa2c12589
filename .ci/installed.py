"""Uses an installed fecscope as a newcomer would, from an empty directory.

python .ci/installed.py PATH/TO/fecscope
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.terminal import Terminal


def try_out(program: str, folder: str) -> None:
    def run(line: str) -> str:
        command = [program, *line.split()]
        return subprocess.check_output(command, cwd=folder, text=True, timeout=120)

    assert "131 read" in run("--sample worked-example")
    run("simulate -o bad.pcap.gz --fault loss@10s+5s --rate 500 --headers-only")
    run("serve bad.pcap.gz --metrics off --history kept")
    for source in ("bad.pcap.gz", "kept"):
        told = [json.loads(line) for line in run(f"incidents {source} --format jsonl").splitlines()]
        assert [each["kind"] for each in told if each["severity"] != "info"] == ["loss"], told

    # The sample has come once a slot of it shows.
    for words, shown in ([], "4000000"), (["replay", "kept"], "Lost"):
        with Terminal([program, *words], cwd=folder) as terminal:
            terminal.expect(shown)
            terminal.type("q")
            assert terminal.wait_until_gone() == 0, terminal.text


with tempfile.TemporaryDirectory() as empty:
    try_out(sys.argv[1], empty)

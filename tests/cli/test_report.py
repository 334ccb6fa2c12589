import subprocess
import sys
from itertools import islice

import pytest

from fecscope import samples
from fecscope.core.analysis.distribution import RELATIVE_ERROR, Distribution
from fecscope.core.simulate.output import write_capture
from fecscope.core.units import format_duration, format_share
from tests.support import FECSCOPE, fecscope, report
from tests.terminal import Terminal


def test_the_summary_comes_first_and_agrees_with_the_export(tmp_path):
    capture = tmp_path / "tour.pcap"
    with capture.open("wb") as file:  # its first seconds show every state
        write_capture(islice(samples.deliveries("tour"), 6000), file, capture.name)
    text = fecscope("report", capture, "--limit", 3).stdout
    records = [r for r in report(capture) if not r["cut"] and not r["stray"]]
    good = [r for r in records if r["status"] in ("complete", "recovered")]
    waits = sorted(record["recoverable_after_ns"] for record in good)
    never = len(records) - len(good)
    summary, *drawn = text.split("─ slot ")
    assert f"p50 {format_duration(waits[(len(waits) - 1) // 2])}" in summary
    assert f"never recovered {never} ({format_share(never, len(records))})" in summary
    assert [part.count("■") > 0 for part in drawn] == [True, False, True]
    assert "more sets not drawn" in text
    assert "A recoverable set is not a complete slot." in " ".join(text.split())


def test_a_long_read_shows_progress_on_a_terminal():
    impatient = (
        "from fecscope.tui.cli import main, running; running._PROGRESS_AFTER = 0; main.main()"
    )
    with Terminal([sys.executable, "-c", impatient, "report", "--sample", "healthy"]) as terminal:
        assert terminal.wait_until_gone() == 0
        assert b" packets read" in terminal.received
        assert "packets read" not in terminal.text


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
@pytest.mark.parametrize("output_format", ["text", "jsonl"])
def test_a_full_standard_output_is_one_line(output_format):
    command = [*FECSCOPE, "report", "--sample", "worked-example", "--format", output_format]
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert result.returncode == 2
    assert result.stderr == "fecscope: cannot write standard output: no space left on device\n"


def test_percentiles_are_nearest_rank_and_stay_close_past_the_exact_bound():
    exact, bounded = Distribution(), Distribution(max_exact=10)
    for value in range(100, 0, -1):
        exact.add(value * 1001)
        bounded.add(value * 1001)
    assert [exact.percentile(percent) // 1001 for percent in (7, 50, 99.5)] == [7, 50, 100]
    assert bounded.percentile(50) == pytest.approx(50_050, rel=RELATIVE_ERROR)
    assert Distribution().percentile(50) is None

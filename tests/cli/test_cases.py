"""Captures whose answers come from a separate implementation."""

import pytest

from tests.support import comparable, json_lines, needs_tshark, outside_files, report


@pytest.mark.parametrize("capture", outside_files("cases/*.pcap"))
def test_case_gives_its_expected_lines(capture):
    records = report(capture, "--payloads")
    expected = json_lines(capture.with_suffix(".expected.jsonl").read_text())
    assert len(records) == len(expected)
    for line in expected:
        matching = [record for record in records if line.items() <= record.items()]
        assert len(matching) == 1, line


@needs_tshark
@pytest.mark.parametrize("capture", outside_files("cases/*.pcap"))
def test_pyshark_reader_gives_the_same_result(capture):
    assert comparable(report(capture, "--reader", "pyshark")) == comparable(report(capture))

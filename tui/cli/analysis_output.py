"""How the analysis commands write their records."""

from collections.abc import Iterable

from fecscope.core.export.jsonl import json_lines
from fecscope.core.export.output import open_output
from fecscope.core.export.record import Record


def print_records(records: Iterable[Record]) -> None:
    with open_output(None) as output:
        output.write(json_lines(records))

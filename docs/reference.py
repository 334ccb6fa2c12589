"""Writes docs/reference.md and docs/schema/ anew from the code: `python -m docs.reference`."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from fecscope.core.analysis.feeds.rules import parse_feed
from fecscope.core.engine.traffic import Traffic
from fecscope.core.export.fields import Field
from fecscope.core.export.metrics import Metrics
from fecscope.core.export.record_stream import RecordStream
from fecscope.core.export.schema import TABLES, json_schema
from fecscope.core.host_drops import CardDrops, HostDrops
from fecscope.core.incidents.incident import Figure
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.sources.rows.columns import NAMES
from fecscope.tui.cli.main import cli
from fecscope.tui.cli.options.fields import Option
from fecscope.tui.cli.subcommand import Subcommand, described

DOCS = Path(__file__).parent
_HEAD = """# Reference

`python -m docs.reference` writes this page from the code.

[Commands](#commands) · [Shared flags](#shared-flags) · [Variables](#variables) ·
[Fields](#fields) · [Metrics](#metrics) · [Column names](#column-names)
"""
# A flag that this many commands have, with one meaning, is listed once for all.
_SHARED_BY = 4
_COMMANDS = [each for each in cli.commands.values() if isinstance(each, Subcommand)]


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |\n" for row in lines)


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _flag_row(option: Option) -> tuple[str, str]:
    names, meaning = described(option, click.Context(cli))
    return f"`{names}`", meaning


def _owners(names: Sequence[str]) -> str:
    others = [command.name for command in _COMMANDS if command.name not in names]
    return f"all but {', '.join(others)}" if len(others) < len(names) else ", ".join(names)


def _flags() -> Iterator[str]:
    owners = defaultdict(list)
    for command in _COMMANDS:
        for option in command.options:
            owners[_flag_row(option)].append(command.name)
    shared = {row: names for row, names in owners.items() if len(names) >= _SHARED_BY}
    yield "## Commands\n"
    for command in _COMMANDS:
        usage = " ".join(command.collect_usage_pieces(click.Context(command))[1:])
        yield f"### {command.name}\n\n`{f'{command.name} {usage}'.strip()}`: {command.short_help}\n"
        if own := [row for row in map(_flag_row, command.options) if row not in shared]:
            yield _table(["flag", "meaning"], own)
    yield "## Shared flags\n"
    rows = sorted(shared, key=lambda row: row[0].rpartition("--")[2])
    yield _table(["flag", "meaning", "commands"], [(*row, _owners(shared[row])) for row in rows])


def _variables() -> Iterator[str]:
    rows = {}
    for option in (option for command in _COMMANDS for option in command.options):
        if option.variable:
            aside = (
                "an input" if each == "inputs" else f"`{each}`" for each in option.variable.unless
            )
            rows.setdefault(
                option.envvar, (f"`{option.envvar}`", f"`{option.flag}`", ", ".join(aside))
            )
    yield "## Variables\n"
    yield _table(["variable", "stands for", "unless you type"], sorted(rows.values()))


def _field_rows(fields: Sequence[Field], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    described_by = {}
    for field in fields:
        meaning = field.meaning + (f" One of {_code(field.choices)}." if field.choices else "")
        is_listed = next((name for name, table in TABLES.items() if table is field.parts), None)
        twin = described_by.setdefault(id(field.parts), field.name) if field.parts else field.name
        if twin != field.name:
            meaning += f" Its fields are those of `{twin}`."
        yield f"`{prefix}{field.name}`", field.type + "?" * (not field.certain), meaning
        if twin == field.name and not is_listed:
            yield from _field_rows(field.parts, f"{prefix}{field.name}.")


def _fields() -> Iterator[str]:
    yield (
        "## Fields\n\nA type with `?` is null where it is unknown. Times are nanoseconds, and "
        "shares run from 0 to 1.\n"
    )
    for name, fields in TABLES.items():
        about = f"{json_schema(name)['title']} ([schema](schema/{name}.schema.json))."
        yield f"### Fields of {name}\n\n{about}\n"
        yield _table(["field", "type", "meaning"], _field_rows(fields))


def _metrics() -> Iterator[str]:
    """Those of a host where everything is known, since an unknown figure has no series."""
    records = RecordStream(os.devnull, "host", None, may_drop=True)
    records.close()
    metrics = Metrics([parse_feed("feed=port:1")], records)
    host = HostDrops(0, 1, (CardDrops("eth0", 0, 0, 0),))
    metrics.traffic = Traffic(drops=0, lag=0, last_shred=0, host=host)
    metrics.vitals = Vitals(loss=Figure("loss", "share", 0), wait=Figure("wait", "ns", 0))
    metrics.sets_not_kept = 0
    rows = []
    for family in metrics.collect():
        labels = dict.fromkeys(name for sample in family.samples for name in sample.labels)
        name = family.name + "_total" * (family.type == "counter")
        rows.append((f"`{name}`", family.type, _code(labels), family.documentation))
    yield "## Metrics\n"
    yield _table(["metric", "type", "labels", "meaning"], sorted(rows))


def _column_names() -> Iterator[str]:
    yield "## Column names\n\nThe names under which [header rows](inputs.md) may give each field.\n"
    yield _table(["field", "names"], [(f"`{each}`", _code(names)) for each, names in NAMES.items()])


def generated() -> dict[Path, str]:
    """Each file, and what it should hold."""
    parts = [_HEAD, *_flags(), *_variables(), *_fields(), *_metrics(), *_column_names()]
    schemas = {
        DOCS / f"schema/{name}.schema.json": json.dumps(json_schema(name), indent=2) + "\n"
        for name in TABLES
    }
    return {DOCS / "reference.md": "\n".join(parts), **schemas}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)

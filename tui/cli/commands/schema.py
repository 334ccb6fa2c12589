"""`fecscope schema`: the JSON Schema of an export."""

import json

import click

from fecscope.core.export.schema import json_schema
from fecscope.tui.cli.options.exports import Schema


def run_schema(options: Schema) -> None:
    click.echo(json.dumps(json_schema(options.table), indent=2))

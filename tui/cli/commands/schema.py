"""`fecscope schema`: the JSON Schema of an export."""

import json

import click

from fecscope.core.export.schema import json_schema
from fecscope.tui.cli.options.exports import SchemaCommand


def run_schema(options: SchemaCommand) -> None:
    click.echo(json.dumps(json_schema(options.table), indent=2))

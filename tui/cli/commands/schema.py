import click

from fecscope.tui.cli.help import subcommand


@subcommand(
    "schema",
    "Print the JSON Schema of an export.",
    "fecscope schema > sets.schema.json",
    "fecscope schema arrivals",
)
@click.argument("table", type=click.Choice(["sets", "arrivals", "headers"]), default="sets")
def command(table: str) -> None:
    """Print the JSON Schema of one exported line.

    'report' writes sets, 'report --arrivals' arrivals, and 'decode' headers.
    """
    import json

    from fecscope.core.export.fields import json_schema

    click.echo(json.dumps(json_schema(table), indent=2))

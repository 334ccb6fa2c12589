import click


@click.command(
    "samples",
    short_help="List the synthetic samples.",
    epilog="""\b
Examples:
  fecscope --sample incident
  fecscope simulate --sample incident -o incident.pcapng""",
)
def command() -> None:
    """List the synthetic samples that --sample NAME opens."""
    from fecscope import samples

    formatter = click.HelpFormatter()
    formatter.write_dl([(name, samples.describe(name)) for name in samples.names()])
    click.echo(formatter.getvalue(), nl=False)

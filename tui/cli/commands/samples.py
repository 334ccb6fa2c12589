import click

from fecscope.tui.cli.help import subcommand


@subcommand(
    "samples",
    "List the synthetic samples.",
    "fecscope --sample incident",
    "fecscope simulate --sample incident -o incident.pcapng",
)
def command() -> None:
    """List the synthetic samples that --sample NAME opens."""
    from fecscope import samples

    formatter = click.HelpFormatter()
    formatter.write_dl([(name, samples.describe(name)) for name in samples.names()])
    formatter.write_paragraph()
    formatter.write_text("All are synthetic. Open one with: fecscope --sample NAME")
    click.echo(formatter.getvalue(), nl=False)

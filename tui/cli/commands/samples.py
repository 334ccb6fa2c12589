"""`fecscope samples`: the list of synthetic samples."""

import click

from fecscope import samples
from fecscope.tui.cli.options.synthetic import SamplesCommand


def run_samples(options: SamplesCommand) -> None:
    formatter = click.HelpFormatter()
    formatter.write_dl([(name, samples.describe(name)) for name in samples.names()])
    formatter.write_paragraph()
    formatter.write_text("All are synthetic. Open one with: fecscope --sample NAME")
    click.echo(formatter.getvalue(), nl=False)

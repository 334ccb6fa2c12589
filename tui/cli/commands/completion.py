"""`fecscope completion`: the script that makes Tab complete."""

import click
from click.shell_completion import get_completion_class

from fecscope.tui.cli.options.exports import CompletionCommand


def run_completion(options: CompletionCommand) -> None:
    completion = get_completion_class(options.shell)
    assert completion is not None
    click.echo(
        completion(
            click.get_current_context().find_root().command, {}, "fecscope", "_FECSCOPE_COMPLETE"
        ).source()
    )

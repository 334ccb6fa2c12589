import click

from fecscope.tui.cli.help import subcommand


@subcommand(
    "completion",
    "Print the script that makes Tab complete in your shell.",
    'eval "$(fecscope completion bash)"      # in ~/.bashrc',
    'eval "$(fecscope completion zsh)"       # in ~/.zshrc, after compinit',
    "fecscope completion fish > ~/.config/fish/completions/fecscope.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, samples and interfaces."""
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion is not None
    click.echo(
        completion(context.find_root().command, {}, "fecscope", "_FECSCOPE_COMPLETE").source()
    )

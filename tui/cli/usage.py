"""Click's complaints about a command line, in the voice of our own, and with a way on."""

import os
import shlex
from collections.abc import Mapping

import click

from fecscope import samples


def explained(error: click.ClickException, commands: Mapping[str, click.Command]) -> str:
    text = " ".join(error.format_message().split())
    text = text[:1].lower() + text[1:]
    if not isinstance(error, click.UsageError) or error.ctx is None:
        return text
    if isinstance(error, click.NoSuchOption):
        owners = [
            name
            for name, command in commands.items()
            if any(error.option_name in parameter.opts for parameter in command.params)
        ]
        if owners:
            return f"{text} It is an option of: {', '.join(owners)}"
    elif type(error) is click.BadParameter and isinstance(error.param, click.Option):
        return f"{max(error.param.opts, key=len)}: {error.message.removesuffix('.')}"
    if "?" in text:  # it has a suggestion already
        return text
    return f"{text.removesuffix('.')}; see '{error.ctx.command_path} --help'"


def meant_command(word: str) -> str | None:
    """The command line for a file or a sample that was typed in the place of a command."""
    if word == "-" or os.path.exists(word):
        return f"fecscope replay {shlex.quote(word)}"
    return f"fecscope --sample {word}" if word in samples.names() else None

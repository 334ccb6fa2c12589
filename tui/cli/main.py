"""The `fecscope` command: finds the subcommands, and turns every expected fault into one line."""

import os
import pkgutil
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

from fecscope.core import VERSION
from fecscope.core.errors import InputError, os_cause
from fecscope.core.units import printable
from fecscope.tui.cli import commands, options
from fecscope.tui.cli.environment import blamed, mention_variables, with_defaults

BAD_INPUT = 2
_EVERYDAY = ("live", "replay", "report", "set")


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        return name, command, with_defaults(command, arguments, ctx) if command else arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = sorted(self.commands.keys() - set(_EVERYDAY))
        for heading, names in (("Everyday commands", _EVERYDAY), ("More commands", others)):
            with formatter.section(heading):
                formatter.write_dl([(n, self.commands[n].get_short_help_str(70)) for n in names])


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Examples:
  fecscope                       a guided synthetic sample
  fecscope live                  watch this host's shreds
  fecscope report shreds.pcap    the same facts as text

Variables such as FECSCOPE_INTERFACE give defaults; each command's help names them.""",
)
@click.version_option(VERSION, prog_name="fecscope", message="%(prog)s %(version)s")
@options.sample
@options.ascii_only
@click.pass_context
def cli(context: click.Context, sample: str | None, ascii_only: bool) -> None:
    """Watch Solana FEC sets: what is absent, can it be recovered, and how long did we wait?"""
    if context.invoked_subcommand is None:
        replay = cli.commands["replay"]
        arguments = ["--sample", sample or "tour", *["--ascii"] * ascii_only]
        arguments = with_defaults(replay, arguments, context)
        replay.invoke(replay.make_context("replay", arguments, parent=context))
    elif sample or ascii_only:
        raise click.UsageError(f"put the options after '{context.invoked_subcommand}'")


for _module in pkgutil.iter_modules(commands.__path__):
    _command = import_module(f"{commands.__name__}.{_module.name}").command
    mention_variables(_command)
    cli.add_command(_command)


def _is_check() -> bool:
    """Whether a monitoring system reads our status, to which 1 and 2 would be findings."""
    return next((word for word in sys.argv[1:] if word in cli.commands), None) == "check"


def _fail(message: str) -> NoReturn:
    if _is_check():
        from fecscope.tui.cli.plugin import unknown

        unknown(message)
    click.echo(f"fecscope: {printable(' '.join(message.splitlines()))}", err=True)
    sys.exit(BAD_INPUT)


def _leave(number: int, _: FrameType | None) -> NoReturn:
    sys.exit(128 + number)  # unwinds, so that a half-written export is removed


def _abandon_output() -> None:
    """Keeps Python from trying, and failing, to flush standard output once more at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _run() -> None:
    # Not `cli.main`, which reports a closed pipe as a failure.
    cli._main_shell_completion({}, "fecscope")
    with cli.make_context("fecscope", sys.argv[1:]) as context:
        try:
            cli.invoke(context)
        except InputError as error:
            error.args = (blamed(str(error), context),)
            raise
    sys.stdout.flush()


def main() -> None:
    signal.signal(signal.SIGTERM, _leave)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _leave)
    try:
        _run()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        _fail(error.format_message())
    except InputError as error:
        if isinstance(error.__cause__, OSError) and "standard output" in str(error):
            _abandon_output()
        _fail(str(error))
    except BrokenPipeError:
        _abandon_output()
    except OSError as error:
        if not _is_check():
            _abandon_output()
        _fail(f"{error.filename or 'cannot go on'}: {os_cause(error)}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        if not _is_check():
            raise
        sys.excepthook(*sys.exc_info())
        _fail(f"a fault in fecscope: {error!r}")

"""The `fecscope` command: lists the subcommands, and turns every expected fault into one line."""

import os
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

from fecscope import samples
from fecscope.core import VERSION
from fecscope.core.errors import InputError, os_cause
from fecscope.core.units import printable
from fecscope.tui.cli import options
from fecscope.tui.cli.environment import blamed, with_defaults
from fecscope.tui.cli.help import write_examples
from fecscope.tui.cli.usage import explained, meant_command

BAD_INPUT = 2

# Each name is a module of `commands`.
_HEADINGS = {
    "Start here": ("live", "replay", "report", "set"),
    "Ask a question": ("doctor", "slots", "deadline", "feeds", "loss", "relays", "tree"),
    "Monitor and export": ("serve", "check", "decode", "schema"),
    "Try it out": ("samples", "simulate", "completion"),
}
EXAMPLES = (
    "fecscope                       # a tour of synthetic traffic; ? lists the keys",
    "fecscope live                  # watch this host's shreds",
    "fecscope report shreds.pcap    # a capture, as text",
    "fecscope report --help         # any command's examples and options",
)


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            if args == ["help"]:
                click.echo(ctx.get_help())
                ctx.exit()
            elif args[0] == "help":
                args = [args[1], "--help"]
            elif meant := meant_command(args[0]):
                raise InputError(f"{args[0]!r} is not a command: to open it, run {meant}")
        name, command, arguments = super().resolve_command(ctx, args)
        return name, command, with_defaults(command, arguments, ctx) if command else arguments

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, names in _HEADINGS.items():
            rows = [(name.ljust(width), self.commands[name].short_help or "") for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)
        write_examples(formatter, EXAMPLES)
        click.Command.format_options(self, ctx, formatter)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@options.sample
@options.ascii_only
@click.version_option(VERSION, prog_name="fecscope", message="%(prog)s %(version)s")
@click.pass_context
def cli(context: click.Context, sample: str | None, ascii_only: bool) -> None:
    """A Solana leader sends each block as FEC sets of k data and m coding shreds, and any k of
    them rebuild a set. fecscope shows which are missing, whether enough came, and how long you
    waited.
    """
    if context.invoked_subcommand is None:
        replay = cli.commands["replay"]
        arguments = ["--sample", sample or samples.DEFAULT, *["--ascii"] * ascii_only]
        arguments = with_defaults(replay, arguments, context)
        replay.invoke(replay.make_context("replay", arguments, parent=context))
    elif sample or ascii_only:
        raise InputError(f"put the options after '{context.invoked_subcommand}'")


for _names in _HEADINGS.values():
    for _name in _names:
        cli.add_command(import_module(f"{__package__}.commands.{_name}").command)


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


def _settle_output() -> None:
    """Drops what standard output will not take, or Python would fail on it once more at exit."""
    try:
        sys.stdout.flush()
    except OSError:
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


def _reopen_closed_streams() -> None:
    """A supervisor may start us without them, and Python then has None in their place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def main() -> None:
    _reopen_closed_streams()
    signal.signal(signal.SIGTERM, _leave)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _leave)
    try:
        _run()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        _fail(explained(error, cli.commands))
    except InputError as error:
        _fail(str(error))
    except BrokenPipeError:
        pass  # the reader has all that it wants
    except OSError as error:
        _fail(f"{error.filename or 'cannot go on'}: {os_cause(error)}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        if not _is_check():
            raise
        sys.excepthook(*sys.exc_info())
        _fail(f"a fault in fecscope: {error!r}")
    finally:
        _settle_output()

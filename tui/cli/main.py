"""The `fecscope` command: lists the subcommands, and turns every expected fault into one line."""

import gc
import os
import shlex
import signal
import sys
from types import FrameType
from typing import NoReturn

import click
from click.core import ParameterSource

from fecscope import samples
from fecscope.core import VERSION
from fecscope.core.errors import InputError, os_cause
from fecscope.core.units import printable
from fecscope.tui.cli.commands import HEADINGS, run
from fecscope.tui.cli.options.fields import Option
from fecscope.tui.cli.options.shared import Drawn, Sampled
from fecscope.tui.cli.subcommand import Subcommand, write_examples

# Imports make many objects and little garbage: at the default, collecting is a tenth of the start.
_COLLECT_AFTER = 100_000

BAD_INPUT = 2
# As journalctl and others spell them.
_MEANT_FLAGS = {"--since": "--from", "--start": "--from", "--until": "--to", "--end": "--to"}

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
            elif meant := _meant_command(args[0]):
                near = f"; or did you mean '{args[0]}s'?" * (f"{args[0]}s" in self.commands)
                raise InputError(f"{args[0]!r} is not a command: to open it, run {meant}{near}")
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, listed in HEADINGS.items():
            rows = [(each.word().ljust(width), each.summary) for each in listed]
            with formatter.section(heading):
                formatter.write_dl(rows)
        write_examples(formatter, EXAMPLES)
        click.Command.format_options(self, ctx, formatter)


@click.group(
    cls=_Commands,
    commands=[Subcommand(each, run) for listed in HEADINGS.values() for each in listed],
    params=[
        Sampled.sample.parameter("sample", None, None),
        Drawn.ascii_only.parameter("ascii_only", None, None),
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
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
        replay.invoke(replay.make_context("replay", arguments, parent=context))
    elif sample or ascii_only:
        raise InputError(f"put the options after '{context.invoked_subcommand}'")


def explained(error: click.ClickException) -> str:
    """Click's complaint about a command line, in the voice of our own, and with a way on."""
    text = " ".join(error.format_message().split())
    text = text[:1].lower() + text[1:]
    if not isinstance(error, click.UsageError) or error.ctx is None:
        return text
    if isinstance(error, click.NoSuchOption):
        owners = [
            name for name, each in cli.commands.items() if error.option_name in _flags_of(each)
        ]
        unknown, own = f"no such option '{error.option_name}'.", _flags_of(error.ctx.command)
        if (meant := _MEANT_FLAGS.get(error.option_name)) in own:
            return f"{unknown} Did you mean '{meant}'?"
        if error.option_name == "--history" and "--from" in own:
            return f"{unknown} To read a history, give its folder in the place of a file"
        if owners:
            return f"{unknown} It is an option of: {', '.join(owners)}"
    elif type(error) is click.BadParameter and isinstance(error.param, Option):
        source = error.ctx.get_parameter_source(error.param.name or "")
        name = error.param.envvar if source is ParameterSource.ENVIRONMENT else error.param.flag
        return f"{name}: {error.message.removesuffix('.')}"
    if "?" in text:  # it has a suggestion already
        return text
    return f"{text.removesuffix('.')}; see '{error.ctx.command_path} --help'"


def _flags_of(command: click.Command) -> list[str]:
    return [flag for parameter in command.params for flag in parameter.opts]


def _meant_command(word: str) -> str | None:
    """The command line for a file or a sample that was typed in the place of a command."""
    if word == "-" or os.path.exists(word):
        return f"fecscope replay {shlex.quote(word)}"
    return f"fecscope --sample {word}" if word in samples.names() else None


def _is_check() -> bool:
    """Whether a monitoring system reads our status, to which 1 and 2 would be findings."""
    return next((word for word in sys.argv[1:] if word in cli.commands), None) == "check"


def _fail(message: str) -> NoReturn:
    if _is_check():
        from fecscope.tui.cli.commands.check import unknown  # the command's own module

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
    words = sys.argv[1:]
    flag, has_value, _ = "".join(words[:1]).partition("=")
    if flag == "--sample" and "".join(words[2 - len(has_value) :][:1]) not in cli.commands:
        words.insert(0, "replay")  # so that it takes all of that command's options
    with cli.make_context("fecscope", words) as context:
        cli.invoke(context)
    sys.stdout.flush()


def _reopen_closed_streams() -> None:
    """A supervisor may start us without them, and Python then has None in their place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def main() -> None:
    gc.set_threshold(_COLLECT_AFTER)
    _reopen_closed_streams()
    signal.signal(signal.SIGTERM, _leave)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _leave)
    try:
        _run()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        _fail(explained(error))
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
        gc.freeze()  # or the interpreter would walk every object once more as it ends

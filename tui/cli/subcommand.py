"""Settings as a click command. Its help has the examples first, and shared options by name alone.

The help is not rich-click's, which takes 0.39 s for a list of commands where this takes 0.15 s.
"""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

import click
from click.core import ParameterSource

from fecscope.core.errors import InputError
from fecscope.tui.cli.options.fields import Command, Option, given_in, typed_in

_FULL = "fecscope.full_help"
# A command with no more options than this describes them all.
_FEW = 10
_WIDEST_NAME = 24


def write_examples(formatter: click.HelpFormatter, examples: Iterable[str]) -> None:
    """Never wrapped, so that they can be copied."""
    with formatter.section("Examples"):
        for example in examples:
            formatter.write(f"  {example}\n")


class Subcommand(click.Command):
    """A class of settings as click's command, which hands the filled-in settings to `run`."""

    def __init__(self, declared: type[Command], run: Callable[[Command], None]) -> None:
        super().__init__(declared.word(), help=declared.__doc__, short_help=declared.summary)
        self.declared, self.examples, self._run = declared, declared.examples, run
        del self.params

    @cached_property
    def params(self) -> list[click.Parameter]:  # type: ignore[override]
        """Made when first needed: those of all commands would take a tenth of `--help`'s time."""
        help_all = click.Option(
            ["--help-all"],
            is_flag=True,
            is_eager=True,
            expose_value=False,
            hidden=True,
            callback=_show_full_help,
        )
        return [*self.declared.parameters(), help_all]

    @property
    def options(self) -> list[Option]:
        return [each for each in self.params if isinstance(each, Option)]

    def settings(self, context: click.Context) -> Command:
        return self.declared(typed_in(context), given_in(context), **context.params)

    def invoke(self, ctx: click.Context) -> None:
        try:
            self._run(self.settings(ctx))
        except InputError as error:
            error.args = (self._blamed(str(error), ctx),)
            raise

    def _blamed(self, message: str, context: click.Context) -> str:
        """A fault's message, with the variables whose option or value it speaks of."""
        named = []
        for option in self.options:
            if context.get_parameter_source(option.name or "") is ParameterSource.ENVIRONMENT:
                value = option.value_from_envvar(context) or []
                words = [*option.opts, *([value] if isinstance(value, str) else value)]
                if re.search(rf"(?<![\w-])({'|'.join(map(re.escape, words))})(?![\w-])", message):
                    named.append(str(option.envvar))
        return f"{message} (set in the environment: {', '.join(named)})" if named else message

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, self.examples)
        is_full = ctx.meta.get(_FULL, False)
        topics = self._by_topic()
        for topic, options in topics.items():
            if options and (is_full or topic == "Options"):
                rows = [described(option, ctx, variable=is_full) for option in options]
                with formatter.section(topic):
                    formatter.write_dl(rows, col_max=_WIDEST_NAME)
        del topics["Options"]
        if topics and not is_full:
            with formatter.section("More options, which --help-all describes"):
                for topic, options in topics.items():
                    _write_names(formatter, topic, options)

    def _by_topic(self) -> dict[str, list[Option]]:
        """A shared option that an example uses is described among the command's own."""
        used = {word for example in self.examples for word in example.split()}
        topics: dict[str, list[Option]] = {"Options": []}
        for option in self.options:
            is_aside = len(self.options) > _FEW and used.isdisjoint(option.opts)
            topics.setdefault((is_aside and option.topic) or "Options", []).append(option)
        return {"Options": topics.pop("Options")} | dict(sorted(topics.items()))


def described(option: Option, context: click.Context, *, variable: bool = False) -> tuple[str, str]:
    """Its flags with their value, and its meaning."""
    names, _ = option.get_help_record(context) or ("", "")
    default = ", ".join(option.default) if isinstance(option.default, tuple) else option.default
    text = option.help or ""
    text += f" [default: {default}]" if isinstance(default, str) else ""
    text += f" [${option.envvar}]" if variable and option.envvar else ""
    return names, text


def _write_names(formatter: click.HelpFormatter, topic: str, options: list[Option]) -> None:
    """Not by the formatter's own wrapping, which breaks a name at its hyphens."""
    line = f"  {topic.lower():13}"
    for option in options:
        name = option.flag
        if len(line) + len(name) >= formatter.width:
            formatter.write(f"{line}\n")
            line = " " * 15
        line += f" {name}"
    formatter.write(f"{line}\n")


def _show_full_help(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        context.meta[_FULL] = True
        click.echo(context.get_help())
        context.exit()

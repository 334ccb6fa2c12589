"""A command's help: its examples and own options first, and the shared options by name alone."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click

from fecscope.tui.cli.environment import variable_of

_FULL = "fecscope.full_help"
# A command with no more options than this describes them all.
_FEW = 10
_WIDEST_NAME = 24


class SharedOption(click.Option):
    """One that many commands have. `topic` is its heading in their help."""

    def __init__(self, *arguments: Any, topic: str, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.topic = topic


def shared_options(topic: str) -> Callable[..., Callable[[Any], Any]]:
    """Stands in for `click.option`."""
    return partial(click.option, cls=SharedOption, topic=topic)


def write_examples(formatter: click.HelpFormatter, examples: Iterable[str]) -> None:
    """Never wrapped, so that they can be copied."""
    with formatter.section("Examples"):
        for example in examples:
            formatter.write(f"  {example}\n")


class Subcommand(click.Command):
    """A shared option that an example uses is described among the command's own."""

    def __init__(self, *arguments: Any, examples: tuple[str, ...], **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.examples = examples
        self.params.append(
            click.Option(
                ["--help-all"],
                is_flag=True,
                is_eager=True,
                expose_value=False,
                hidden=True,
                callback=_show_full_help,
            )
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, self.examples)
        is_full = ctx.meta.get(_FULL, False)
        topics = self._by_topic()
        for topic, options in topics.items():
            if options and (is_full or topic == "Options"):
                rows = [self._described(option, ctx, is_full) for option in options]
                with formatter.section(topic):
                    formatter.write_dl(rows, col_max=_WIDEST_NAME)
        del topics["Options"]
        if topics and not is_full:
            with formatter.section("More options, which --help-all describes"):
                for topic, options in topics.items():
                    _write_names(formatter, topic, options)

    def _by_topic(self) -> dict[str, list[click.Option]]:
        options = [each for each in self.params if isinstance(each, click.Option)]
        options = [each for each in options if not each.hidden]
        used = {word for example in self.examples for word in example.split()}
        topics: dict[str, list[click.Option]] = {"Options": []}
        for option in options:
            topic = "Options"
            if isinstance(option, SharedOption) and len(options) > _FEW:
                topic = option.topic if used.isdisjoint(option.opts) else topic
            topics.setdefault(topic, []).append(option)
        return {"Options": topics.pop("Options")} | dict(sorted(topics.items()))

    def _described(self, option: click.Option, ctx: click.Context, full: bool) -> tuple[str, str]:
        names, _ = option.get_help_record(ctx) or ("", "")
        default, variable = option.get_help_extra(ctx).get("default"), variable_of(self, option)
        text = option.help or ""
        text += f" [default: {default}]" if default else ""
        text += f" [${variable}]" if variable and full else ""
        return names, text


def _write_names(formatter: click.HelpFormatter, topic: str, options: list[click.Option]) -> None:
    """Not by the formatter's own wrapping, which breaks a name at its hyphens."""
    line = f"  {topic.lower():13}"
    for option in options:
        name = max(option.opts, key=len)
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


def subcommand(
    name: str, summary: str, *examples: str, **settings: Any
) -> Callable[[Callable[..., Any]], Subcommand]:
    """`summary` is its line in the list of commands. `settings` are those of click's context."""
    return click.command(
        name, Subcommand, short_help=summary, examples=examples, context_settings=settings
    )

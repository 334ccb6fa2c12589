"""Defaults from `FECSCOPE_*` variables: what is true of a host, typed once.

A variable stands for its option as if typed, unless that would get in the way of what was typed.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import click

from fecscope.core.errors import InputError

_LIST, _PATHS, _FEEDS = r"[\s,]+", ":", r"\s*;\s*|\s+(?=[^\s,=]+=)"
_APPLIED = "fecscope.defaults"
# With any of these the packets are not this host's own, now.
_RECORDED = ("inputs", "--sample")
_CAPTURES = ("--interface", "--port", "--capture-filter")


class _Rule(NamedTuple):
    """`unless` lists what, if typed, sets the variable aside. `separator` parts several values."""

    unless: tuple[str, ...] = ()
    separator: str | None = None


_RULES = {
    "--interface": _Rule((*_RECORDED, "--listen"), _LIST),
    "--port": _Rule((*_RECORDED, "--listen"), _LIST),
    "--capture-filter": _Rule((*_RECORDED, "--listen")),
    "--listen": _Rule((*_RECORDED, *_CAPTURES, "--reader")),
    "--reader": _Rule((*_RECORDED, "--listen")),
    "--local-ip": _Rule(_RECORDED, _LIST),
    "--no-decode": _Rule((*_RECORDED, "--payloads")),
    "--no-verify": _Rule((*_RECORDED, "--payloads", "--leader")),
    "--rpc": _Rule(("--sample",)),
    "--identity": _Rule(("--sample",)),
    "--schedule": _Rule(("--sample", "--leader"), _PATHS),
    "--schedule-start": _Rule(("--sample", "--leader", "--schedule")),
    "--nodes": _Rule(("--sample",), _PATHS),
    "--feed": _Rule(("--sample",), _FEEDS),
    **dict.fromkeys(("--decode-time", "--slow", "--linger", "--ascii"), _Rule()),
    **dict.fromkeys(("--metrics", "--host"), _Rule()),
    "--records": _Rule(_RECORDED),
    **dict.fromkeys(("--max-failed", "--max-wait", "--max-repair", "--max-silence"), _Rule()),
}
# It makes up its own host.
_EXEMPT = ("simulate",)
# With no input these answer a what-if, which a variable must not turn into a capture.
_INPUT_IS_OPTIONAL = ("loss",)


def _variable(flag: str) -> str:
    return "FECSCOPE_" + flag.removeprefix("--").replace("-", "_").upper()


def _flag(parameter: click.Parameter) -> str:
    return max(parameter.opts, key=len)


def _options(command: click.Command) -> Iterator[click.Option]:
    for option in command.params if command.name not in _EXEMPT else ():
        if isinstance(option, click.Option) and _flag(option) in _RULES:
            yield option


def variable_of(command: click.Command, option: click.Option) -> str | None:
    return _variable(_flag(option)) if option in _options(command) else None


def with_defaults(command: click.Command, arguments: list[str], parent: click.Context) -> list[str]:
    """`arguments`, after the options that variables stand for. An empty variable is unset."""
    texts = {o: os.environ.get(_variable(_flag(o)), "").strip() for o in _options(command)}
    if parent.resilient_parsing or not any(texts.values()):
        return arguments
    context = click.Context(command, parent, command.name)
    typed = _typed(command, arguments, context)
    if typed & {"--help", "--help-all"}:
        return arguments
    if command.name in _INPUT_IS_OPTIONAL and not typed & {"--duration", "--listen", *_CAPTURES}:
        typed.add("inputs")

    added: list[str] = []
    for option, text in texts.items():
        flag = _flag(option)
        if text and not typed & {flag, *_RULES[flag].unless}:
            separator = _RULES[flag].separator
            values = list(filter(None, re.split(separator, text))) if separator else [text]
            added += (word for value in values for word in _words(option, value, context))
            parent.meta.setdefault(_APPLIED, {})[_variable(flag)] = [*option.opts, *values]
    return [*added, *arguments]


def _typed(command: click.Command, arguments: list[str], context: click.Context) -> set[str]:
    values, _, _ = command.make_parser(context).parse_args(list(arguments))
    return {
        _flag(parameter)
        for parameter in command.get_params(context)
        if isinstance(value := values.get(parameter.name or ""), str | list | tuple | bool)
        and value != ()
    }


def _words(option: click.Option, value: str, context: click.Context) -> list[str]:
    flag = _flag(option)
    try:
        converted = option.type.convert(value, option, context)
    except click.BadParameter as error:
        raise InputError(f"{_variable(flag)}: {error.message.removesuffix('.')}") from error
    return [flag] * bool(converted) if option.is_flag else [flag, value]


def blamed(message: str, context: click.Context) -> str:
    """A later fault's message, with the variables whose option or value it speaks of."""
    named = [
        variable
        for variable, words in context.meta.get(_APPLIED, {}).items()
        if any(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", message) for word in words)
    ]
    return f"{message} (set in the environment: {', '.join(named)})" if named else message

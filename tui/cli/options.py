"""Option types, and the options that several commands share, so that each has one spelling."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import click

from fecscope.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]


class Parsed(click.ParamType[Any]):
    """A value read by a function of `fecscope.core`, which is imported only if it is needed."""

    def __init__(self, name: str, module: str, function: str) -> None:
        self.name, self._module, self._function = name, module, function

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str):
            return value
        try:
            return getattr(import_module(f"fecscope.core.{self._module}"), self._function)(value)
        except InputError as error:
            self.fail(str(error), param, ctx)


class OrOff(click.ParamType[Any]):
    """Another type's value, or None for `off`."""

    def __init__(self, inner: click.ParamType[Any]) -> None:
        self.name, self._inner = inner.name, inner

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return None if str(value).lower() == "off" else self._inner.convert(value, param, ctx)


def completing(module: str, function: str, *more: str) -> Callable[..., list[str]]:
    """Completes an option from the names that a function lists."""

    def complete(_: click.Context, __: click.Parameter, start: str) -> list[str]:
        names = [*getattr(import_module(f"fecscope.{module}"), function)(), *more]
        return [name for name in names if name.startswith(start)]

    return complete


DURATION = Parsed("time", "units", "parse_duration")
SIZE = Parsed("size", "units", "parse_size")
SHARE = Parsed("share", "units", "parse_share")
KEY = Parsed("key", "wire.keys", "parse_key")
ADDRESS = Parsed("address", "addresses", "parse_address")
ENDPOINT = Parsed("address:port", "addresses", "parse_endpoint")


def together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Several options as one decorator, in the order given."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def output_format(*formats: str) -> Callable[[Function], Function]:
    """`--format`, passed as `output_format`. The first is the default."""
    choice = click.Choice(formats, case_sensitive=False)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], show_default=True
    )


sample = click.option(
    "--sample",
    metavar="NAME",
    shell_complete=completing("samples", "names"),
    help="A synthetic sample; see 'fecscope samples'.",
)
ascii_only = click.option(
    "--ascii", "ascii_only", is_flag=True, help="Draw in ASCII, as under a locale without UTF-8."
)
decode_time = click.option(
    "--decode-time", type=DURATION, help="What your own decoder takes for a set, as in 40us."
)

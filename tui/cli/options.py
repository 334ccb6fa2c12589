"""Option types, and the options that several commands share, so that each has one spelling."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.help import shared_options

Function = TypeVar("Function", bound=Callable[..., Any])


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


class Whole(click.IntRange):
    name = "whole number"


class Number(click.FloatRange):
    name = "number"


def completing(module: str, function: str, *more: str) -> Callable[..., list[str]]:
    """Completes an option from the names that a function lists."""

    def complete(_: click.Context, __: click.Parameter, start: str) -> list[str]:
        names = [*getattr(import_module(f"fecscope.{module}"), function)(), *more]
        return [name for name in names if name.startswith(start)]

    return complete


def above_zero(_: click.Context, __: click.Parameter, value: int | None) -> int | None:
    if value == 0:
        raise click.BadParameter("it must be above 0")
    return value


DURATION = Parsed("time", "units", "parse_duration")
SIZE = Parsed("size", "units", "parse_size")
SHARE = Parsed("share", "units", "parse_share")
SHAPE = Parsed("k:m", "units", "parse_shape")
SLOT = Parsed("slot", "cluster.schedule", "parse_slot")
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


# The headings of the shared options in a command's help.
file_option = shared_options("Files")
live_option = shared_options("Live capture")
recording_option = shared_options("Recording")
cluster_option = shared_options("Cluster")
counting_option = shared_options("Counting")
display_option = shared_options("Display")

sample = click.option(
    "--sample",
    metavar="NAME",
    shell_complete=completing("samples", "names"),
    help="A synthetic sample; 'fecscope samples' lists them.",
)
ascii_only = display_option(
    "--ascii", "ascii_only", is_flag=True, help="Draw in ASCII, as under a locale without UTF-8."
)
decode_time = counting_option(
    "--decode-time", type=DURATION, help="What your own decoder takes for a set, as in 40us."
)
feed = counting_option(
    "--feed",
    "feed_rules",
    type=Parsed("name=match", "analysis.feeds.rules", "parse_feed"),
    multiple=True,
    help="Name a feed by src:ADDRESS[/BITS], dst:ADDRESS[/BITS], port:N, iface:NAME or file:PATH, "
    "joined by commas. May repeat.",
)
slots = click.option(
    "--slot",
    "slots",
    type=Parsed("slot[-slot]", "cluster.schedule", "parse_slots"),
    help="Only this slot, or this range of slots.",
)

"""The kinds of value that options take, so that each has one spelling everywhere."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import click
from click.shell_completion import CompletionItem

from fecscope import samples
from fecscope.core import units
from fecscope.core.addresses import parse_address, parse_endpoint
from fecscope.core.errors import InputError
from fecscope.core.units import parse_slot, parse_slots
from fecscope.core.wire.keys import parse_key, parse_signature

T = TypeVar("T")


class Parsed(click.ParamType[T]):
    """What `parse` makes of the text, or its InputError. Tab completes from `suggest`."""

    def __init__(
        self, name: str, parse: Callable[[str], T], suggest: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self.name, self.parse, self._suggest = name, parse, suggest

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> T:
        try:
            return self.parse(value)
        except InputError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(name) for name in self._suggest() if name.startswith(incomplete)]


class Whole(click.IntRange):
    name = "whole number"


class Number(click.FloatRange):
    name = "number"


def choice(*names: T) -> click.Choice[T]:
    return click.Choice(names, case_sensitive=False)


def or_off(kind: Parsed[T]) -> Parsed[T | None]:
    return Parsed(kind.name, lambda text: None if text.lower() == "off" else kind.parse(text))


def _some_time(text: str) -> int:
    if duration := units.parse_duration(text):
        return duration
    raise InputError("it must be above 0")


TEXT = click.STRING
FILE: click.ParamType[str] = click.Path(readable=False)
FOLDER: click.ParamType[str] = click.Path(exists=True, file_okay=False, writable=True)
DURATION = Parsed("time", units.parse_duration)
SOME_TIME = Parsed("time", _some_time)
SIZE = Parsed("size", units.parse_size)
SHARE = Parsed("share", units.parse_share)
SHAPE = Parsed("k:m", units.parse_shape)
SLOT = Parsed("slot", parse_slot)
SLOTS = Parsed("slot[-slot]", parse_slots)
KEY = Parsed("key", parse_key)
SIGNATURE = Parsed("signature", parse_signature)
ADDRESS = Parsed("address", parse_address)
ENDPOINT = Parsed("address:port", parse_endpoint)
SAMPLE = Parsed("name", str, samples.names)


def _interfaces() -> list[str]:
    from fecscope.core.cluster.interfaces import ANY, interface_names  # only Tab needs it

    return [ANY, *interface_names()]


INTERFACE = Parsed("name", str, _interfaces)

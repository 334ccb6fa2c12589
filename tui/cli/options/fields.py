"""How a setting is declared: once, for click, the help, its FECSCOPE_* variable and mypy.

class DeadlineCommand(Command, Inputs):
    waits = many(DURATION, "--wait", help="A wait to try.")  # options.waits: tuple[int, ...]
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypedDict, TypeVar, Unpack, overload

import click
from click.core import ParameterSource

T = TypeVar("T")


class Variable(NamedTuple):
    """Gives an option the FECSCOPE_* variable of its name, for what is true of a host.

    Typing one of `unless` sets the variable aside, and so does typing none of any `only_with`.
    `separator` is the pattern between its values.
    """

    unless: tuple[str, ...] = ()
    separator: str = r"[\s,]+"
    only_with: tuple[str, ...] = ()

    def applies(self, typed: frozenset[str]) -> bool:
        wanted = not self.only_with or not typed.isdisjoint(self.only_with)
        return wanted and typed.isdisjoint(self.unless)


class OptionDetails(TypedDict, total=False):
    help: str
    metavar: str
    variable: Variable


class Option(click.Option):
    """`topic` is its heading in the help, or None for one of the command's own."""

    def __init__(
        self, names: Sequence[str], topic: str | None, variable: Variable | None, **more: Any
    ) -> None:
        super().__init__(names, **more)
        self.topic, self.variable, self.flag = topic, variable, max(self.opts, key=len)
        if variable:
            self.envvar = "FECSCOPE_" + self.flag.removeprefix("--").replace("-", "_").upper()

    def value_from_envvar(self, ctx: click.Context) -> str | list[str] | None:
        """Click takes what was typed first, so by now all of that is known."""
        text = (self.resolve_envvar_value(ctx) or "").strip()
        if not (text and self.variable and self.variable.applies(typed_in(ctx))):
            return None
        if self.multiple:
            return list(filter(None, re.split(self.variable.separator, text)))
        return text


def given_in(context: click.Context) -> frozenset[str]:
    """Like `typed_in`, and also what a variable has set."""
    return _flags_from(context, ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT)


def typed_in(context: click.Context) -> frozenset[str]:
    """The long flag of each option on the command line, and the name of each argument."""
    return _flags_from(context, ParameterSource.COMMANDLINE)


def _flags_from(context: click.Context, *sources: ParameterSource) -> frozenset[str]:
    return frozenset(
        max(parameter.opts, key=len)
        for parameter in context.command.params
        if context.get_parameter_source(parameter.name or "") in sources
    )


class Declaration(Generic[T]):
    """Read from a settings object, it is the value."""

    def __init__(
        self, names: Sequence[str], unset: T, variable: Variable | None = None, **attributes: Any
    ) -> None:
        self.names, self.unset, self.variable, self.attributes = names, unset, variable, attributes

    @overload
    def __get__(self, options: None, owner: type) -> Self: ...
    @overload
    def __get__(self, options: "OptionGroup", owner: type) -> T: ...
    def __get__(self, options: "OptionGroup | None", owner: type) -> Self | T:
        return self if options is None else self.unset  # a value that was set hides this

    def parameter(self, name: str, topic: str | None, variable: Variable | None) -> click.Parameter:
        if not self.names:
            return click.Argument([name], **self.attributes)
        return Option([*self.names, name], topic, variable, **self.attributes)


def flag(*names: str, **details: Unpack[OptionDetails]) -> Declaration[bool]:
    return Declaration(names, False, is_flag=True, **details)


def optional(
    kind: click.ParamType[T], *names: str, **details: Unpack[OptionDetails]
) -> Declaration[T | None]:
    return Declaration(names, None, type=kind, **details)


def one(
    kind: click.ParamType[T], *names: str, default: str, **details: Unpack[OptionDetails]
) -> Declaration[T]:
    """`default` is written as a user would type it. With no names it is an argument."""
    return Declaration(
        names, kind.convert(default, None, None), type=kind, default=default, **details
    )


def many(
    kind: click.ParamType[T],
    *names: str,
    default: Sequence[str] = (),
    **details: Unpack[OptionDetails],
) -> Declaration[tuple[T, ...]]:
    """An option that may repeat or, with no names, any number of arguments."""
    make = partial(
        Declaration, names, tuple(kind.convert(t, None, None) for t in default), type=kind
    )
    if not names:
        return make(nargs=-1, **details)
    details["help"] = f"{details['help']} May repeat."
    return make(multiple=True, default=default or None, **details)


class OptionGroup:
    """Settings, which combine by inheritance. `topic` heads a class's own fields in the help.

    `typed` has the long flags that were on the command line itself, and `given` also those
    that a variable set.
    """

    topic: ClassVar[str | None] = None

    def __init__(
        self,
        typed: frozenset[str] = frozenset(),
        given: frozenset[str] = frozenset(),
        /,
        **values: object,
    ) -> None:
        self.typed, self.given = typed, typed | given
        for name, value in values.items():
            if not isinstance(getattr(type(self), name), Declaration):
                raise TypeError(f"{name} is not a setting")
            setattr(self, name, value)

    @classmethod
    def parameters(cls) -> Iterator[click.Parameter]:
        """A command's own use of a flag comes before a shared one, which is then left unset."""
        taken: set[str] = set()
        for owner in cls.__mro__:
            for name, field in vars(owner).items():
                is_own = isinstance(field, Declaration) and getattr(cls, name) is field
                if is_own and taken.isdisjoint(field.names):
                    taken.update(field.names)
                    yield field.parameter(name, vars(owner).get("topic"), cls.variable(field))

    @classmethod
    def variable(cls, field: Declaration[Any]) -> Variable | None:
        return field.variable

    def files_read(self) -> list[str]:
        """So that no output replaces one."""
        return []


class Command(OptionGroup):
    """The class's name gives the command's, and its docstring is the help.

    `summary` is its line in the list of commands.
    """

    summary: ClassVar[str]
    examples: ClassVar[tuple[str, ...]]

    @classmethod
    def word(cls) -> str:
        return cls.__name__.removesuffix("Command").lower()

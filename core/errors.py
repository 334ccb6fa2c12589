"""The one error that users see, and how it names its place and its cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad usage or unreadable input. Its text is one line that names the place and the cause."""


def os_cause(error: OSError) -> str:
    """The cause of an operating system error, without its number or file name."""
    cause = error.strerror or str(error) or type(error).__name__
    return cause[0].lower() + cause[1:]


class TextError(Exception):
    """A text cannot be read past some line."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line:,}: {cause}")


def label_of(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts a file's name, or a place in it, before the cause of any fault."""
    try:
        yield
    except (InputError, TextError) as error:
        raise InputError(f"{place}: {error}") from None

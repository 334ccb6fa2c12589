"""The one error that users see."""


class InputError(Exception):
    """Bad usage or unreadable input. Its text is one line that names the place and the cause."""


def os_cause(error: OSError) -> str:
    """The cause of an operating system error, without its number or file name."""
    cause = error.strerror or str(error) or type(error).__name__
    return cause[0].lower() + cause[1:]

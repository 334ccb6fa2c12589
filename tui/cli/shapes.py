"""The value of `--shape`, where it must be that of a real set."""

import re

from fecscope.core.errors import InputError


def real_shape(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,3}):([0-9]{1,3})\s*", text)
    k, m = (int(match[1]), int(match[2])) if match else (0, 0)
    if min(k, m) < 1 or k + m > 256:
        raise InputError(f"--shape {text}: give K:M, both at least 1 and together at most 256")
    return k, m

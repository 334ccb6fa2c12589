"""The list's filter: terms that must all hold, such as `short|failed wait>20ms !cut`."""

import operator
import re
from collections.abc import Callable

from fecscope.core.analysis.set_summary import LATE, SetSummary
from fecscope.core.errors import InputError
from fecscope.core.track.fec_set import STATUSES
from fecscope.core.units import parse_duration, printable
from fecscope.core.wire.layout import FAMILIES

Test = Callable[[SetSummary], bool]

_PROBLEM_KINDS = ("conflict", "refused", "rejected", "repaired", "slow")
_FLAGS: dict[str, Test] = {
    "problem": lambda row: row.is_problem(None),
    "dup": lambda row: row.duplicates > 0,
    "late": lambda row: LATE in row.data_cells,
    "stray": lambda row: row.stray,
    "cut": lambda row: row.cut,
    "suspect": lambda row: row.capture_suspect,
}
_PLURALS = {"problems": "problem", "conflicts": "conflict", "dups": "dup", "duplicates": "dup"}
_FIELDS = {
    "slot": "slot", "set": "fec_set_index", "k": "k", "m": "m", "margin": "margin_without_repair",
    "wait": "wait", "dup": "duplicates", "version": "version",
}  # fmt: skip
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "==": operator.eq, ":": operator.eq, "!=": operator.ne,
}  # fmt: skip

WORDS = (*_FLAGS, *STATUSES, *_PROBLEM_KINDS, *FAMILIES)
FIELDS = tuple(_FIELDS)


def parse_filter(text: str) -> Test | None:
    """None, if the text is empty."""
    text = re.sub(r" ?([<>=:|]|!=) ?", r"\1", " ".join(text.lower().split()))
    text = re.sub(r"(?<=[0-9]) (?=[nuµm]?s\b)", "", text)
    terms = [[_term(word) for word in term.split("|")] for term in text.split()]
    if not terms:
        return None
    return lambda row: all(any(test(row) for test in term) for term in terms)


def _term(word: str) -> Test:
    if word.startswith("!"):
        test = _term(word.lstrip("!"))
        return lambda row: not test(row)
    word = _PLURALS.get(word, word)
    if word in _FLAGS:
        return _FLAGS[word]
    if word in WORDS:
        return lambda row: word in (row.status, row.family, *row.problems)
    if re.fullmatch(r"[0-9]+", word):
        return lambda row: str(row.slot).endswith(word)
    if shape := re.fullmatch(r"([0-9]{1,4}):([0-9]{1,4})", word):
        return lambda row: (row.k, row.m) == (int(shape[1]), int(shape[2]))
    match = re.fullmatch(r"([a-z]+)(<=|>=|!=|==|[<>=:])(.+)", word)
    if match is None or match[1] not in _FIELDS:
        shown = printable(word[:20])
        raise InputError(f"'{shown}' is no filter: try short, margin<5 or wait>20ms; ? lists all")
    if match[1] == "wait":
        limit = parse_duration(match[3])
    elif re.fullmatch(r"[-+]?[0-9]{1,20}", match[3]):
        limit = int(match[3])
    else:
        raise InputError(f"{match[1]} takes a whole number, not '{printable(match[3][:20])}'")
    read, compare = operator.attrgetter(_FIELDS[match[1]]), _COMPARISONS[match[2]]
    return lambda row: (value := read(row)) is not None and compare(value, limit)

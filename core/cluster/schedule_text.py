"""A schedule with a slot and its leader on each line, in whatever way people saved it."""

import csv
import re
from collections.abc import Iterator

from fecscope.core.cluster.schedule import key_in
from fecscope.core.cluster.slot_numbers import parse_slot
from fecscope.core.errors import InputError

Pairs = Iterator[tuple[int, bytes]]

LEADER_NAMES = ("leader", "identity", "identitypubkey", "nodepubkey", "pubkey", "key", "validator")
KEY_LIKE = re.compile(r"[0-9A-Za-z]{32,44}")
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?,;\t])")  # but not a spreadsheet's #N/A or #REF!
_JSON_MEMBER = re.compile(r'[\s{\[]*"\w+"\s*:\s*[\d\[{]')
_PLAIN_LINE = re.compile(r"\s*([0-9]{1,19})[\s,]+([0-9A-Za-z]{32,44})\s*")


def from_lines(text: str) -> Pairs:
    """Lines with neither a key nor a leading number are headers, titles or notes."""
    columns: tuple[int, int] | None = None
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if plain := _PLAIN_LINE.fullmatch(line):
                yield int(plain[1]), key_in(plain[2])
            elif _JSON_MEMBER.match(line):
                raise InputError("this is JSON, but the file starts with other text: remove that")
            elif not _COMMENT.match(line):
                cells = _cells(line)
                if header := _header_in(cells):
                    columns = header
                elif KEY_LIKE.search(line) or any(cell.isdigit() for cell in cells[:1]):
                    yield _from_cells(cells, columns)
        except (InputError, csv.Error) as error:
            raise InputError(f"line {number}: {error}") from None


def _cells(line: str) -> list[str]:
    for mark in "\t;|":
        if mark in line.strip():
            break
    else:
        mark = "," if re.search(r"\D,|,\D|,\w{4}", line) else ""
    cells = (
        next(csv.reader([line], delimiter=mark, skipinitialspace=True)) if mark else line.split()
    )
    return [cell.strip().strip("'\":") for cell in cells]


def _header_in(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the slot and of the leader."""
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    slot = next((name for name in ("absoluteslot", "slot", "slotnumber") if name in names), None)
    leader = next((name for name in LEADER_NAMES if name in names), None)
    return (names.index(slot), names.index(leader)) if slot and leader else None


def _from_cells(cells: list[str], columns: tuple[int, int] | None) -> tuple[int, bytes]:
    filled = [cell for cell in cells if cell]
    if len(filled) == 2 and any(map(KEY_LIKE.fullmatch, filled)):
        slot, key = sorted(filled, key=len)
    elif columns and max(columns) < len(cells):
        slot, key = (cells[column] for column in columns)
    elif len(filled) == 2:
        slot, key = filled
    else:
        hint = ", or a header that names the columns slot and leader" if filled[2:] else ""
        raise InputError(f"expected a slot and a key{hint}")
    return parse_slot(slot), key_in(key)

"""Text with no header: `key=value` log lines, and one whole shred a line."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from fecscope.core.sources.files.forms import is_shred
from fecscope.core.sources.rows.cells import OTHER_LINE, Row, RowError, Rows, payload
from fecscope.core.sources.rows.columns import plan_for
from fecscope.core.text import numbered_lines
from fecscope.core.wire.layout import DATA_HEADER_BYTES

_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| UTC)?"
_KEY = r"(?<![\w.])([A-Za-z_][\w.]{0,63})\"?"
# A key with no value must not take the next key for one.
_SEPARATOR = r"(?: {0,8}= {0,8}|: {0,8})(?![A-Za-z_][\w.]{0,63}(?:=[^=\s]|: ))"
_VALUES = (
    r'"[^"]*"',
    r"(?:Merkle|Legacy)(?:Data|Code)(?: ?\{[^}]{0,99}\}|\(\d+\))?",  # as Rust prints them
    r"ShredFlags\([^)]{0,99}\)",
    _STAMP,
    r"\d{1,3}(?:,\d{3})+(?!\d)",
    r'[^\s,;{}"]+',
)
_PAIR = re.compile(f"{_KEY}{_SEPARATOR}({'|'.join(_VALUES)})")
_LEADING_TIME = re.compile(
    rf"[\[\s]*(?:[A-Z]{{4,7}}\]? +\[?)?({_STAMP}|\d{{10,19}}(?:\.\d+)?(?=[\]\s:,]))"
)
_OPTIONAL = re.compile(r"Some\((.*)\)")
_SPACED_HEX = re.compile(r"(?<!\S)(?:[0-9a-fA-F]{2} ){16}")
_HEX_LINE = re.compile(r"(?:\S+\s+)?[0-9a-f]{16,}\s*")

_NamesAndCells = tuple[tuple[str, ...], list[str]]


def _pairs(line: str) -> _NamesAndCells:
    cells = dict(reversed(_PAIR.findall(line)))
    if stamp := _LEADING_TIME.match(line):
        cells["log_time"] = stamp[1]
    values = list(cells.values())
    return tuple(cells), [_OPTIONAL.sub(r"\1", v) for v in values] if "Some(" in line else values


def _names_shred(names: Sequence[str], chosen: Mapping[str, str]) -> bool:
    plan = plan_for(names, chosen)
    return not plan.fault or len(plan.places.keys() & ("slot", "index", "fec_set_index")) > 1


def is_log(lines: Sequence[str], chosen: Mapping[str, str]) -> bool:
    kinds = dict.fromkeys(_pairs(line)[0] for line in lines)
    return any(len(names) > 1 and _names_shred(names, chosen) for names in kinds)


def log_rows(pieces: Iterator[str], chosen: Mapping[str, str]) -> Rows:
    known: dict[tuple[str, ...], bool] = {}

    def cells_of(line: str) -> _NamesAndCells:
        names, cells = _pairs(line)
        if names not in known:
            if len(known) > 256:
                known.clear()
            known[names] = _names_shred(names, chosen)
        return (names, cells) if known[names] else (OTHER_LINE, [""])

    return _rows(pieces, cells_of)


def _time_and_payload(line: str) -> _NamesAndCells:
    """As `tshark -T fields` writes them. It leaves the payload empty for other protocols."""
    if "\t" in line:
        fields = line.split("\t")
        time, content = fields[0], next(filter(str.strip, reversed(fields[1:])), "")
        if not content and len(time) > 64:
            time, content = "", time
    elif spaced := _SPACED_HEX.search(line):
        time, content = line[: spaced.start()], line[spaced.start() :]
    else:
        line = line.strip().rstrip(",")
        start = max(map(line.rfind, " ,;"))
        time, content = line[: max(0, start)].rstrip(" ,;:"), line[start + 1 :]
        if len(time) > 64:  # a tunnel's outer payload
            time = time.partition(" ")[0] if " " in time else ""
    return ("time", "payload"), [time, content]


def whole_shred(text: str) -> bytes | None:
    """The shred that a text spells, on one line or wrapped over several."""
    if len(text) >= DATA_HEADER_BYTES:
        with suppress(RowError):
            datagram = payload("".join(text.split()).strip("\"'"))
            return datagram if is_shred(datagram) else None
    return None


def is_payload_lines(lines: Sequence[str]) -> bool:
    if any(whole_shred(_time_and_payload(line)[1][1]) for line in lines):
        return True
    return sum(bool(_HEX_LINE.fullmatch(line)) for line in lines) * 2 > sum(map(bool, lines))


def payload_rows(pieces: Iterator[str]) -> Rows:
    return _rows(pieces, _time_and_payload)


def _rows(pieces: Iterator[str], cells_of: Callable[[str], _NamesAndCells]) -> Rows:
    for lines in numbered_lines(pieces):
        rows: list[Row] = [
            (number, *cells_of(line))
            for number, line in lines
            if line.strip() and not line.startswith("#")
        ]
        if rows or not lines:
            yield rows

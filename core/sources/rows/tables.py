"""Tables: CSV, TSV and their kin, with a header somewhere near the top."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fecscope.core.sources.rows.cells import Row, Rows, bad_row
from fecscope.core.sources.rows.columns import Plan, plan_for
from fecscope.core.text import SPACES, numbered_lines, readings, split_cells

MAX_TITLE_LINES = 100
MAX_HEADER_LENGTH = 16_384
MAX_LINES_IN_A_CELL = 16

_CODING_FIELDS = ("num_data_shreds", "num_coding_shreds", "position")
# As in a log line or in JSON, and in no header.
_NAME_AND_VALUE = re.compile(r'\w[=:] ?\d|\w" ?:').search
_DIGIT, _WORD = re.compile(r"[0-9]").search, re.compile(r"[^\W_]").search


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    delimiter: str
    names: tuple[str, ...]
    plan: Plan


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:  # a date and its time of day are one cell
        line = re.sub(r"(?<=-\d\d) (?=\d\d:)", "T", line)
    return split_cells(line, delimiter)


def _header(number: int, line: str, chosen: Mapping[str, str]) -> Header | None:
    """The best reading of a line as a header, if it names a payload or two fields."""
    line = line.lstrip("#")
    if len(line) > MAX_HEADER_LENGTH or _NAME_AND_VALUE(line):
        return None
    ways = {",": split_cells(line, ",")} | dict(readings(line))  # a lone name has no delimiter
    headers = [Header(number, d, tuple(ways[d]), plan_for(ways[d], chosen)) for d in ways]
    # Words split by spaces are a header only if they are a whole one: a title has such words too.
    headers = [
        header
        for header in headers
        if header.delimiter != SPACES or header.plan.has_header or not header.plan.unused
    ]
    best = max(
        headers,
        key=lambda header: (
            not header.plan.fault and header.delimiter != SPACES,
            len(header.plan.places),
        ),
    )
    return best if len(best.plan.places) > 1 or not best.plan.fault else None


def find_header(lines: Sequence[str], chosen: Mapping[str, str]) -> Header | None:
    """Of the first lines, the one that names the most fields. Its plan may have a fault."""
    found = (_header(n, line, chosen) for n, line in enumerate(lines[:MAX_TITLE_LINES], 1))
    best = None
    for header in filter(None, found):
        if header.plan.has_header:
            return header
        if best is None or len(header.plan.places) > len(best.plan.places):
            best = header
    return best


def table_rows(pieces: Iterator[str], header: Header, chosen: Mapping[str, str]) -> Rows:
    """A later header, as joined files have, replaces the first."""
    start = header.line
    for lines in numbered_lines(pieces):
        rows: list[Row] = []
        for place, (number, line) in enumerate(lines):
            if number <= start:
                continue
            if len(line) < MAX_HEADER_LENGTH and not _is_numeric(line):
                later = _header(number, line, chosen) if _WORD(line) else None
                header = later if later and not later.plan.fault else header
                if header is later or not _WORD(line) or line.startswith("#"):
                    continue
            elif line.startswith("#"):
                continue
            cells = _split(line, header.delimiter)
            if line.count('"') % 2 and (joined := _continued(lines, place, header)):
                start, cells = joined
            is_whole = len(cells) == len(header.names)
            rows.append(
                (number, header.names, cells) if is_whole else _uneven(number, cells, header)
            )
        if rows or not lines:
            yield rows


def _is_numeric(line: str) -> bool:
    """Whether a line has a value that no header has: `ipv6.src` and `base64` hold digits too."""
    return line[:1].isdigit() or bool(
        _DIGIT(re.sub(r"(?i)ipv[46]|base(64|58)|sha256", "", line[:400]))
    )


def _continued(
    lines: Sequence[tuple[int, str]], place: int, header: Header
) -> tuple[int, list[str]] | None:
    """The last line and the cells of a row that has line breaks in a quoted cell."""
    text = lines[place][1]
    for number, line in lines[place + 1 : place + MAX_LINES_IN_A_CELL]:
        text += " " + line
        if line.count('"') % 2:
            cells = _split(text, header.delimiter)
            return (number, cells) if len(cells) == len(header.names) else None
    return None


def _uneven(number: int, cells: list[str], header: Header) -> Row:
    """Writers leave out empty last cells, as a data row has. Any other count may have shifted."""
    names, places = header.names, header.plan.places
    if len(cells) > len(names) and not "".join(cells[len(names) :]).strip():
        return number, names, cells[: len(names)]
    coding = {places[field] for field in _CODING_FIELDS if field in places}
    left_out = set(range(len(cells), len(names)))
    splits_shape = bool(left_out & coding) and any(cells[at].strip() for at in coding - left_out)
    may_shift = header.delimiter == SPACES and not left_out <= coding
    if left_out and not splits_shape and not may_shift:
        return number, names, cells + [""] * len(left_out)
    hint = ": quote the cells that hold the separator" if not left_out else ""
    return bad_row(number, f"it has {len(cells)} cells where the header has {len(names)}{hint}")

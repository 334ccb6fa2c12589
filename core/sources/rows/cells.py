"""Rows of named cells, and each cell's value, as programs and spreadsheets spell it."""

import binascii
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address

from fecscope.core.units import quoted
from fecscope.core.wire.keys import from_base58
from fecscope.core.wire.shred import Check

MAX_NUMBER_LENGTH = 48

_EMPTY = frozenset(
    {"-", "--", "?", "\\n", "#n/a", "<na>", "n/a", "na", "nan", "nat", "nil", "none", "null", "—"}
)
_TRUE = frozenset({"1", "1.0", "t", "true", "y", "yes", "wahr", "vrai", "verdadero"})
_FALSE = frozenset({"0", "0.0", "f", "false", "n", "no", "falsch", "faux", "falso"})
_CHECKS: dict[str, Check] = {
    **dict.fromkeys((*_TRUE, "ok", "valid", "verified", "good", "pass", "passed", "success"), "ok"),
    **dict.fromkeys((*_FALSE, "failed", "fail", "invalid", "bad", "corrupt", "error"), "failed"),
    **dict.fromkeys(("unchecked", "unknown", "unverified", "skipped", "not checked"), "unchecked"),
}  # fmt: skip
_SPACING = re.compile(r"(?<=[0-9])[ _'’\u00a0\u2009\u202f](?=[0-9]{3}(?![0-9]))")
_NUMBER = re.compile(r"\+?([0-9]*)(?:([.,])([0-9]*))?(?:[eE]([+-]?[0-9]{1,2}))?")
_GROUPED = re.compile(r"\+?([1-9][0-9]{0,2}([.,])(?:[0-9]{2,3}\2)*[0-9]{3})(?:(?!\2)[.,]([0-9]+))?")
_HEX = re.compile(r"0[xX][0-9a-fA-F]{1,16}")
_HEX_BYTES = re.compile(r"0x|\\x|[:\s]")
_URL_SAFE = str.maketrans("-_", "+/")


# Its line, its names and its cells; or, with no names, its line and why it cannot be read.
Row = tuple[int, tuple[str, ...], list[str]]
# An empty batch means that the input is idle.
Rows = Iterator[list[Row]]
# A log's other lines have these names, and are passed over in silence.
OTHER_LINE = ("other line",)
# The names of the rows that are made of a line of shredwatch's log, and of no others.
SHREDWATCH_ROW = ("time (ns)", "slot", "index", "fec set index", "type", "interface")


class RowError(Exception):
    """Why one row cannot be read."""


def bad_row(line: int, cause: str) -> Row:
    return line, (), [cause]


def cleaned(cell: str) -> str:
    """A cell without its padding and a spreadsheet's marks for text. Empty if it has no value."""
    cell = cell.strip()
    if cell[:1] in ("'", "=", '"'):
        cell = cell.removeprefix("=").strip("'\"")
    return "" if len(cell) < 5 and cell.lower() in _EMPTY else cell


class Numbers:
    """Reads the numbers of one file. `1,234` and `1.000` mean what its other numbers show."""

    def __init__(self) -> None:
        self._decimal_mark: str | None = None

    def learn(self, cells: Iterable[str]) -> None:
        for cell in cells:
            if self._decimal_mark:
                return
            if cell.isdigit() or len(cell) > MAX_NUMBER_LENGTH:
                continue
            plain, grouped = _NUMBER.fullmatch(_SPACING.sub("", cell)), _GROUPED.fullmatch(cell)
            if grouped and not plain:
                self._decimal_mark = "." if grouped[2] == "," else ","
            elif plain and not grouped:
                self._decimal_mark = plain[2]

    def integer(self, cell: str) -> int:
        if cell.isdecimal() and len(cell) <= MAX_NUMBER_LENGTH:
            return int(cell)
        if _HEX.fullmatch(cell):
            return int(cell, 16)
        if (grouped := _GROUPED.fullmatch(cell)) and not grouped[3]:
            if grouped[2] == "." and cell[-4:] == ".000" and not self._decimal_mark:
                raise RowError(f"{quoted(cell)} may be a fraction or thousands: write plain digits")
            if grouped[2] != self._decimal_mark:
                return int(cell.replace(grouped[2], ""))
        digits, exponent = self.decimal(cell)
        if exponent > 0:
            raise RowError(rounded(cell))
        whole: int = digits // 10**-exponent
        if whole * 10**-exponent != digits:
            raise RowError(f"{quoted(cell)} is not a whole number")
        return whole

    def decimal(self, cell: str) -> tuple[int, int]:
        """A number's digits, and the power of ten of its last digit."""
        text = _SPACING.sub("", cell) if len(cell) <= MAX_NUMBER_LENGTH else ""
        plain, grouped = _NUMBER.fullmatch(text), _GROUPED.fullmatch(text)
        if plain and grouped and grouped[2] == "," and not self._decimal_mark:
            raise RowError(f"{quoted(cell)} may be a fraction or thousands: use a decimal point")
        if grouped and not (plain and grouped[2] == (self._decimal_mark or ".")):
            fraction = grouped[3] or ""
            return int(grouped[1].replace(grouped[2], "") + fraction), -len(fraction)
        if not plain or not (plain[1] or plain[3]):
            kind = "is negative" if re.match(r"[-−(][0-9]", cell) else "is not a number"
            raise RowError(f"{quoted(cell)} {kind}")
        fraction = plain[3] or ""
        return int(plain[1] + fraction), int(plain[4] or 0) - len(fraction)


def rounded(cell: str) -> str:
    return (
        f"{quoted(cell)} has lost its last digits, as spreadsheets round: "
        "use the original file, or import that column as text"
    )


def boolean(cell: str) -> bool:
    word = cell.lower()
    if word not in _TRUE and word not in _FALSE:
        raise RowError(f"{quoted(cell)} is neither true nor false")
    return word in _TRUE


def check(cell: str) -> Check:
    status = _CHECKS.get(cell.lower().replace("_", " "))
    if status is None:
        raise RowError(f"{quoted(cell)} is not ok, failed or unchecked")
    return status


def is_check(cell: str) -> bool:
    return cell.isalpha() and cell.lower() in _CHECKS


def _from_hex(cell: str) -> bytes | None:
    with suppress(ValueError):
        return bytes.fromhex(cell)
    with suppress(ValueError):
        return bytes.fromhex(_HEX_BYTES.sub("", cell))
    return None


def _from_base64(cell: str) -> bytes | None:
    text = cell.translate(_URL_SAFE).rstrip("=")
    try:
        return binascii.a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError:
        return None


def payload(cell: str) -> bytes:
    """Bytes in hex or base64. Of several, as tshark lists for a tunnel, the innermost."""
    cell = cell.rpartition(",")[2]
    found = _from_hex(cell)
    if found is None and _from_hex(cell + "0") is not None:
        raise RowError(f"{quoted(cell)} has an odd number of hex digits")
    if found is None and (found := _from_base64(cell)) is None:
        raise RowError(f"{quoted(cell)} is neither hex nor base64")
    return found


@lru_cache(maxsize=1024)
def _sized_bytes(cell: str, length: int) -> bytes | None:
    readings = (_from_hex(cell), from_base58(cell, length), _from_base64(cell))
    return next((found for found in readings if found and len(found) == length), None)


def sized_bytes(cell: str, length: int) -> bytes:
    """A signature or a hash, in hex, base58 or base64."""
    found = _sized_bytes(cell, length) if len(cell) <= 4 * length else None
    if found is None:
        raise RowError(f"{quoted(cell)} is not {length} bytes in base58, hex or base64")
    return found


def endpoint(cell: str) -> tuple[bytes, int | None]:
    """An address with or without a port. Of several, as tshark lists for a tunnel, the last."""
    address, port = cell.rpartition(",")[2], None
    if match := re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})", address):
        address, port = match[1] or match[2], int(match[3])
    return ip_address(address).packed, port

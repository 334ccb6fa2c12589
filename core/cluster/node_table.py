"""Node lists as tables: CSV with `pubkey,stake,ip`, and what `solana gossip` prints."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from fecscope.core.cluster.node_fields import parse_lamports, parse_node_address
from fecscope.core.cluster.nodes import NodeList, summed_stakes
from fecscope.core.errors import InputError
from fecscope.core.packets import address_text
from fecscope.core.wire.keys import KEY_BYTES, from_base58, parse_key, to_base58

COLUMNS = ("pubkey", "stake", "ip", "name")
_HEADINGS = {
    heading: column
    for column, headings in {
        "pubkey": "pubkey publickey key identity identitypubkey nodepubkey",
        "stake": "stake lamports stakelamports activatedstake",
        "ip": "ip ipaddress address tvu",
        "name": "name",
    }.items()
    for heading in headings.split()
}
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
# Rules, and the count that ends the table of `solana gossip`.
_NOT_A_ROW = re.compile(r"[-+=:\s]*|```\w*|Nodes: [0-9]+")

_Columns = dict[str, int]


def read_node_table(text: str, label: str, nodes: NodeList) -> None:
    """Rows of one key add up, as its vote accounts do; one without a stake adds an address."""
    delimiter, header, header_line = _layout(text, label)
    columns = _headings(header)
    if "stake" not in columns and (odd := [cell for cell in header if "stake" in cell.lower()]):
        raise InputError(f"{label}: the column {odd[0][:40]!r} must be 'stake', in lamports")
    accounts: dict[tuple[bytes, int], int] = {}
    for line, cells in _rows(text, delimiter, label):
        if line <= header_line or _headings(cells) == columns:
            continue
        row = {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
        if cells[0].startswith("#") and not from_base58(row["pubkey"], KEY_BYTES):
            continue
        try:
            if any(cells[len(header) :]):
                raise InputError("it has more cells than there are columns")
            key = parse_key(row["pubkey"])
            stake_text = row.get("stake", "")
            stake = 0 if stake_text in ("", "-") else parse_lamports(stake_text)
            address = parse_node_address(row.get("ip", ""))
            if stake and accounts.setdefault((key, stake), line) != line:
                raise InputError(
                    f"it repeats the key and stake of line {accounts[key, stake]}: "
                    "drop one row, or give their sum"
                )
        except InputError as error:
            raise InputError(f"{label}: line {line}: {error}") from None
        if "stake" in columns or "ip" in columns:
            nodes.listening.add(key)
        if address:
            nodes.add_address(key, address)
        nodes.add_name(key, row.get("name", ""))
    nodes.add_stakes(summed_stakes(accounts, label))


def node_table(nodes: NodeList) -> str:
    """The CSV that reads back to the same trees."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for stake, key in nodes.members(nodes.stakes[0]):
        name = nodes.names.get(key, "").lstrip("=+-@ ")  # a spreadsheet would run it as a formula
        for number, address in enumerate(nodes.addresses.get(key) or [b""]):
            writer.writerow((to_base58(key), "" if number else stake, address_text(address), name))
    return text.getvalue()


def _rows(text: str, delimiter: str, label: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not _NOT_A_ROW.fullmatch("".join(cells)):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{label}: line {reader.line_num}: {error}") from None


def _headings(cells: list[str]) -> _Columns:
    """A column under its own name wins over one under another spelling."""
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    spelled = {_HEADINGS[n]: at for at, n in reversed(list(enumerate(names))) if n in _HEADINGS}
    return spelled | {name: names.index(name) for name in COLUMNS if name in names}


def _layout(text: str, label: str) -> tuple[str, list[str], int]:
    """The delimiter, the header, and the last line before the rows."""
    for delimiter in _DELIMITERS:
        for line, cells in islice(_rows(text, delimiter, label), _MOST_TITLE_ROWS):
            columns = _headings(cells)
            if "pubkey" in columns and len(columns) > 1:
                return delimiter, cells, line
            if len(cells) > 1 and from_base58(cells[0], KEY_BYTES) and cells[1].isdigit():
                return delimiter, list(COLUMNS), line - 1
    raise InputError(
        f"{label}: is no node list: give CSV with the columns pubkey,stake,ip, "
        "or a saved reply in JSON"
    )

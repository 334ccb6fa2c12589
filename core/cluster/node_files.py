"""Node lists in files: tables, which we also write, and saved replies."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from fecscope.core.cluster.node_server import KNOWN_REPLIES, read_node_reply
from fecscope.core.cluster.nodes import (
    MAX_NODES,
    NodeList,
    check_node_count,
    parse_lamports,
    parse_node_address,
    summed_stakes,
)
from fecscope.core.errors import InputError, TextError, label_of, naming
from fecscope.core.json_text import saved_replies, starts_as_json
from fecscope.core.packets import address_text
from fecscope.core.text import SPACES, numbered_lines, read_text, readings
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
MAX_TABLE_LINES = 3 * MAX_NODES
_MOST_TITLE_ROWS, _LONGEST_HEADER, _LONGEST_CELL = 30, 16_384, 100
# Rules, and the count that ends the table of `solana gossip`.
_NOT_A_ROW = re.compile(r"[-+=:\s]*|```\w*|Nodes: [0-9]+")

_Lines = Iterator[tuple[int, str]]


def read_node_files(paths: Iterable[str]) -> NodeList:
    """Stakes, addresses and names may each come from another file."""
    nodes = NodeList()
    for path in paths:
        with naming(label := label_of(path)):
            pieces = read_text(path)
            head = next(pieces)
            read = _read_replies if starts_as_json(head) else _read_table
            read(chain([head], pieces), label, nodes)
            check_node_count(nodes.size)
            if not nodes.size:
                raise InputError("lists no node")
    return nodes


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


def _read_replies(pieces: Iterator[str], label: str, nodes: NodeList) -> None:
    is_known = False
    for reply in saved_replies(pieces):
        if read_node_reply(reply, label, nodes):
            is_known = True
            check_node_count(nodes.size)
    if not is_known:
        raise InputError(f"holds no nodes: it should be a reply of {KNOWN_REPLIES}")


def _read_table(pieces: Iterator[str], label: str, nodes: NodeList) -> None:
    """Rows of one key add up, as its vote accounts do; one without a stake adds an address."""
    delimiter, header, lines = _find_header(chain.from_iterable(numbered_lines(pieces)))
    columns = _headings(header)
    if "stake" not in columns and (odd := [cell for cell in header if "stake" in cell.lower()]):
        raise InputError(f"the column {odd[0][:40]!r} must be 'stake', in lamports")
    accounts: dict[tuple[bytes, int], int] = {}
    for line, key_text, stake_text, address_cell, name in _rows(lines, delimiter, header):
        with naming(f"line {line:,}"):
            key = parse_key(key_text)
            stake = 0 if stake_text in ("", "-") else parse_lamports(stake_text)
            if stake and accounts.setdefault((key, stake), line) != line:
                raise InputError(
                    f"it repeats the key and stake of line {accounts[key, stake]}: "
                    "drop one row, or give their sum"
                )
            if address := parse_node_address(address_cell):
                nodes.add_address(key, address)
        if "stake" in columns or "ip" in columns:
            nodes.listening.add(key)
        nodes.add_name(key, name)
    nodes.add_stakes(summed_stakes(accounts, label))


def _headings(cells: list[str]) -> dict[str, int]:
    """A column under its own name wins over one under another spelling."""
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    spelled = {_HEADINGS[n]: at for at, n in reversed(list(enumerate(names))) if n in _HEADINGS}
    return spelled | {name: names.index(name) for name in COLUMNS if name in names}


def _find_header(lines: _Lines) -> tuple[str, list[str], _Lines]:
    """The delimiter, the header, and the lines of the rows."""
    filled = (each for each in islice(lines, MAX_TABLE_LINES) if re.search(r"\w", each[1]))
    for number, line in islice(filled, _MOST_TITLE_ROWS):
        for delimiter, cells in readings(line[:_LONGEST_HEADER]):
            if delimiter == SPACES or len(cells) < 2:
                continue
            if "pubkey" in (columns := _headings(cells)) and len(columns) > 1:
                return delimiter, cells, lines
            if from_base58(cells[0].strip(), KEY_BYTES) and cells[1].strip().isdigit():
                return delimiter, list(COLUMNS), chain([(number, line)], lines)
    raise InputError(
        "is no node list: give CSV with the columns pubkey,stake,ip, or a saved reply in JSON"
    )


def _rows(lines: _Lines, delimiter: str, header: list[str]) -> list[Any]:
    """Each row's line and its cells under `COLUMNS`: counted before the slow work on keys."""
    columns, rows, line = _headings(header), [], 0

    def texts() -> Iterator[str]:
        nonlocal line
        for line, text in lines:
            if line > MAX_TABLE_LINES:
                raise InputError(f"lists over {MAX_NODES:,} nodes, or {MAX_TABLE_LINES:,} lines")
            yield text + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True):
            if _NOT_A_ROW.fullmatch("".join(cells).strip()):
                continue
            places = (columns.get(name, len(cells)) for name in COLUMNS)
            row = [cells[at].strip()[:_LONGEST_CELL] if at < len(cells) else "" for at in places]
            if len(row[0]) < KEY_BYTES and _headings(cells) == columns:
                continue
            if cells[0].lstrip().startswith("#") and not from_base58(row[0], KEY_BYTES):
                continue
            if "".join(cells[len(header) :]).strip():
                raise TextError(line, "it has more cells than there are columns")
            rows.append((line, *row))
    except csv.Error as error:
        raise TextError(line, str(error)) from None
    check_node_count(len({row[1] for row in rows}))
    return rows

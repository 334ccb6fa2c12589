"""Reads node lists of any kind, and tells them apart by their content."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from ipaddress import IPv6Address
from itertools import islice
from typing import Any

from fecscope.core.addresses import parse_address
from fecscope.core.cluster.json_text import JsonError, json_values
from fecscope.core.cluster.nodes import MAX_NODES, NodeList, summed_stakes
from fecscope.core.errors import InputError
from fecscope.core.packets import address_text
from fecscope.core.text import label_of, read_text
from fecscope.core.wire.keys import KEY_BYTES, from_base58, parse_key, to_base58

_NOTHING = frozenset({"", "-", "none", "null", "n/a", "na", "nan", "unknown"})

_WHOLE = re.compile(r"\+?([0-9]{1,20})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"\+?([0-9]{1,3}([,._'’\s])[0-9]{3}(?:\2[0-9]{3}){0,5})(?:[.,]0{1,2})?")
_EXPONENT = re.compile(r"[0-9.,]+e[+-]?[0-9]+", re.IGNORECASE)
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):[0-9]{1,5}")


def parse_lamports(value: object) -> int:
    """Never through a float, which would lose the last digits of a large stake."""
    text = str(value).strip()
    if isinstance(value, float) or _EXPONENT.fullmatch(text):
        raise InputError(
            f"the stake {text[:40]} went through floating point, as in a spreadsheet or jq, "
            "and may have lost digits: the tree needs every one"
        )
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    # One dot is as likely to be SOL with decimals as thousands of lamports.
    if (grouped := _GROUPED.fullmatch(text)) and (grouped[2] != "." or text.count(".") > 1):
        return int(grouped[1].replace(grouped[2], ""))
    raise InputError(f"the stake {text[:40]!r} is not a whole number of lamports")


def parse_node_address(value: object) -> bytes | None:
    """Packed, without its port. None where the node has no address."""
    text = str(value).strip()[:80]
    if text.lower() in _NOTHING:
        return None
    with_port = _WITH_PORT.fullmatch(text)
    address = parse_address(with_port[1] if with_port else text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return None if address.is_unspecified else address.packed


KNOWN_REPLIES = (
    "getVatActiveSetRankMap, getVoteAccounts, getClusterNodes, Firedancer's epoch message, "
    "or solana validators, gossip or validator-info"
)


def read_node_reply(reply: Any, label: str, nodes: NodeList, slots: range | None = None) -> bool:
    """Adds what a reply tells, with or without its envelope. False if it is of no known kind.

    `slots` are those that its stakes hold for, where the caller knows and the reply does not say.
    """
    try:
        return _read(_unwrapped(reply), label, nodes, slots)
    except KeyError as error:
        raise InputError(f"{label}: an entry lacks the field {error}") from None
    except (TypeError, AttributeError, ValueError, OverflowError):
        raise InputError(f"{label}: a field is not of the type that this reply has") from None
    except InputError as error:
        raise InputError(str(error) if label in str(error) else f"{label}: {error}") from None


def _unwrapped(reply: Any) -> Any:
    if isinstance(reply, dict) and isinstance(reply.get("error"), dict):
        cause = str(reply["error"].get("message"))[:200]
        raise InputError(f"holds the server's error and no nodes: {cause}")
    if isinstance(reply, dict) and reply.get("topic", "epoch") != "epoch":
        return None
    for wrapper in ("result", "value"):
        if isinstance(reply, dict) and wrapper in reply:
            reply = reply[wrapper]
            if reply is None:
                raise InputError("the server had no stakes for that epoch")
    return reply


def _read(reply: Any, label: str, nodes: NodeList, slots: range | None) -> bool:
    if isinstance(reply, list):
        return _read_contacts(reply, nodes)
    if not isinstance(reply, dict):
        return False
    accounts: Iterable[tuple[Any, Any]]
    entries = reply.get("validators")
    if "staked_pubkeys" in reply:
        keys, lamports = reply["staked_pubkeys"], reply["staked_lamports"]
        if len(keys) != len(lamports):
            raise InputError("staked_pubkeys and staked_lamports differ in length")
        accounts, rough = zip(keys, lamports, strict=True), False
        slots = range(int(reply["start_slot"]), int(reply["end_slot"]) + 1)
    elif "current" in reply and "delinquent" in reply:
        entries = reply["current"] + reply["delinquent"]
        accounts, rough = ((each["nodePubkey"], each["activatedStake"]) for each in entries), True
    elif entries and "activatedStake" in entries[0]:
        accounts = (
            (key, each["activatedStake"])
            for each in entries
            if _is_key(key := each["identityPubkey"])
        )
        rough = True
    elif entries:
        accounts, rough = ((each["nodePubkey"], each["stake"]) for each in entries), False
    else:
        return False
    parsed = ((parse_key(key), parse_lamports(stake)) for key, stake in accounts)
    nodes.add_stakes(summed_stakes(parsed, label, rough=rough, slots=slots))
    return True


def _is_key(text: str) -> bool:
    """`solana` prints the user's own label in place of a key that has one."""
    return from_base58(text, KEY_BYTES) is not None


def _read_contacts(entries: list[Any], nodes: NodeList) -> bool:
    if not entries or not isinstance(entries[0], dict):
        return False
    if not entries[0].keys() & {"pubkey", "identityPubkey"}:
        return False
    # Older servers list no TVU address for anyone, and then any node with an address may have one.
    tells_tvu = any("tvu" in entry for entry in entries)
    for entry in entries:
        key = parse_key(entry.get("identityPubkey") or entry["pubkey"])
        for name in ("tvu", "gossip", "ipAddress"):
            if address := parse_node_address(entry.get(name)):
                nodes.add_address(key, address)
                if name == "tvu" or not tells_tvu:
                    nodes.listening.add(key)
        nodes.add_name(key, str((entry.get("info") or entry).get("name") or ""))
    return True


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


_STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*[\[\]{\"])")


def read_node_files(paths: Iterable[str]) -> NodeList:
    """Stakes, addresses and names may each come from another file."""
    nodes = NodeList()
    for path in paths:
        label, text = label_of(path), read_text(path)
        if not _STARTS_AS_JSON.match(text):
            read_node_table(text, label, nodes)
        elif not sum(read_node_reply(value, label, nodes) for value in _replies(text, label)):
            raise InputError(f"{label}: holds no nodes: it should be a reply of {KNOWN_REPLIES}")
        tables = [nodes.listening, nodes.addresses, nodes.names]
        size = max(map(len, tables + [stakes.lamports for stakes in nodes.stakes]))
        if not size:
            raise InputError(f"{label}: lists no node")
        if size > MAX_NODES:
            raise InputError(f"{label}: lists over {MAX_NODES:,} nodes")
    return nodes


def _replies(text: str, label: str) -> Iterator[Any]:
    """One or many in a row, as a saved WebSocket has. A batch of RPC replies is unpacked."""
    is_recording = False
    try:
        for value in json_values(text):
            first = value[0] if isinstance(value, list) and value else None
            is_batch = isinstance(first, dict) and first.keys() & {"jsonrpc", "topic"}
            for reply in value if is_batch else [value]:
                is_recording |= isinstance(reply, dict) and "topic" in reply
                yield reply
    except JsonError as error:
        if not (is_recording and error.is_last_line):  # a recording may end in mid-message
            raise InputError(f"{label}: {error}") from None

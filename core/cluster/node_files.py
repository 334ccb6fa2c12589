"""Reads node lists of any kind, and tells them apart by their content."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fecscope.core.cluster.node_replies import KNOWN_REPLIES, read_node_reply
from fecscope.core.cluster.node_table import read_node_table
from fecscope.core.cluster.nodes import MAX_NODES, NodeList
from fecscope.core.errors import InputError
from fecscope.core.text import read_text

_STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*[\[\]{\"])")
_SPACE = re.compile(r"\s*")


def read_node_files(paths: Iterable[str]) -> NodeList:
    """Stakes, addresses and names may each come from another file."""
    nodes = NodeList()
    for path in paths:
        label = "standard input" if path == "-" else path
        text = read_text(path)
        if not _STARTS_AS_JSON.match(text):
            read_node_table(text, label, nodes)
        elif not sum(read_node_reply(value, label, nodes) for value in _json_values(text, label)):
            raise InputError(f"{label}: holds no nodes: it should be a reply of {KNOWN_REPLIES}")
        tables = [nodes.listening, nodes.addresses, nodes.names]
        size = max(map(len, tables + [stakes.lamports for stakes in nodes.stakes]))
        if not size:
            raise InputError(f"{label}: lists no node")
        if size > MAX_NODES:
            raise InputError(f"{label}: lists over {MAX_NODES:,} nodes")
    return nodes


def _json_values(text: str, label: str) -> Iterator[Any]:
    """One value or many in a row, as a saved WebSocket has. A batch of RPC replies is unpacked."""
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, after = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            if at and error.lineno > text.rstrip().count("\n") and '"topic"' in text[:at]:
                return  # the recording of a WebSocket ends in mid-message
            raise InputError(f"{label}: line {error.lineno}: is not JSON: {error.msg}") from None
        except (ValueError, RecursionError):
            raise InputError(f"{label}: holds JSON too deep, or a number too long") from None
        at = after
        first = value[0] if isinstance(value, list) and value else None
        is_batch = isinstance(first, dict) and first.keys() & {"jsonrpc", "topic"}
        yield from value if is_batch else [value]

"""Reads node lists of any kind, and tells them apart by their content."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from fecscope.core.cluster.json_text import JsonError, json_values
from fecscope.core.cluster.node_replies import KNOWN_REPLIES, read_node_reply
from fecscope.core.cluster.node_table import read_node_table
from fecscope.core.cluster.nodes import MAX_NODES, NodeList
from fecscope.core.errors import InputError
from fecscope.core.text import label_of, read_text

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

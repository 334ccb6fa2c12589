"""Records as JSON Lines."""

import json
from collections.abc import Iterable

from fecscope.core.export.record import Record

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def json_lines(records: Iterable[Record]) -> bytes:
    return "".join([_encode(record) + "\n" for record in records]).encode()

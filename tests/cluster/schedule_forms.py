"""One small leader schedule in each form that it is saved in."""

import json

from fecscope.core.wire.keys import to_base58

KEYS = [bytes([n]) * 32 for n in (200, 201)]
A, B = map(to_base58, KEYS)
FIRST = 432_000
ROWS = list(enumerate([A, A, B, A], FIRST))
OFFSETS = {A: [0, 1, 3], B: [2]}
INFO = {"epoch": 1, "absoluteSlot": FIRST + 9, "slotIndex": 9, "slotsInEpoch": 432_000}


def reply(result):
    return json.dumps({"jsonrpc": "2.0", "result": result, "id": 1})


def lines(pattern, head=""):
    return head + "".join(pattern.format(*row) + "\n" for row in ROWS)


ENTRIES = [{"slot": slot, "leader": key} for slot, key in ROWS]
FORMS = {
    "solana text": lines("  {:<15} {:<44}"),
    "solana json": json.dumps({"epoch": 1, "leaderScheduleEntries": ENTRIES}),
    "json lines": "\n".join(map(json.dumps, ENTRIES)),
    "map": json.dumps(dict(ROWS)),
    "nested map": json.dumps({"epoch": 1, "first_slot": FIRST, "leaders": dict(ROWS)}),
    "replies in a row": reply(OFFSETS) + reply(INFO),
    "batch of replies": f"[{reply(INFO)}, {reply(OFFSETS)}]",
    "csv": lines("{},{}", "slot,leader\n"),
    "more columns": lines("1;{1};{0};x", "Leaders of epoch 1\n\nEpoch;Leader;Slot;Note\n"),
    "thousands": lines('"{:,}","{}"'),
    "colons": lines("{}: {}", "# saved by me\n"),
    "powershell": lines("  {}  {}\r").encode("utf-16"),
}

"""Leader schedules in files: `solana leader-schedule`, saved RPC replies, and slot-to-key maps."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from fecscope.core.cluster.epochs import epoch_in_info, from_epoch_schedule
from fecscope.core.cluster.json_text import json_values
from fecscope.core.cluster.schedule import Schedule, by_offset, is_slot, key_in, parse_slot
from fecscope.core.errors import InputError
from fecscope.core.text import label_of, read_text
from fecscope.core.wire.keys import to_base58

Pairs = Iterator[tuple[int, bytes]]

LEADER_NAMES = ("leader", "identity", "identitypubkey", "nodepubkey", "pubkey", "key", "validator")
KEY_LIKE = re.compile(r"[0-9A-Za-z]{32,44}")
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?,;\t])")  # but not a spreadsheet's #N/A or #REF!
_JSON_MEMBER = re.compile(r'[\s{\[]*"\w+"\s*:\s*[\d\[{]')
_PLAIN_LINE = re.compile(r"\s*([0-9]{1,19})[\s,]+([0-9A-Za-z]{32,44})\s*")


def from_lines(text: str) -> Pairs:
    """Lines with neither a key nor a leading number are headers, titles or notes."""
    columns: tuple[int, int] | None = None
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if plain := _PLAIN_LINE.fullmatch(line):
                yield int(plain[1]), key_in(plain[2])
            elif _JSON_MEMBER.match(line):
                raise InputError("this is JSON, but the file starts with other text: remove that")
            elif not _COMMENT.match(line):
                cells = _cells(line)
                if header := _header_in(cells):
                    columns = header
                elif KEY_LIKE.search(line) or any(cell.isdigit() for cell in cells[:1]):
                    yield _from_cells(cells, columns)
        except (InputError, csv.Error) as error:
            raise InputError(f"line {number}: {error}") from None


def _cells(line: str) -> list[str]:
    for mark in "\t;|":
        if mark in line.strip():
            break
    else:
        mark = "," if re.search(r"\D,|,\D|,\w{4}", line) else ""
    cells = (
        next(csv.reader([line], delimiter=mark, skipinitialspace=True)) if mark else line.split()
    )
    return [cell.strip().strip("'\":") for cell in cells]


def _header_in(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the slot and of the leader."""
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    slot = next((name for name in ("absoluteslot", "slot", "slotnumber") if name in names), None)
    leader = next((name for name in LEADER_NAMES if name in names), None)
    return (names.index(slot), names.index(leader)) if slot and leader else None


def _from_cells(cells: list[str], columns: tuple[int, int] | None) -> tuple[int, bytes]:
    filled = [cell for cell in cells if cell]
    if len(filled) == 2 and any(map(KEY_LIKE.fullmatch, filled)):
        slot, key = sorted(filled, key=len)
    elif columns and max(columns) < len(cells):
        slot, key = (cells[column] for column in columns)
    elif len(filled) == 2:
        slot, key = filled
    else:
        hint = ", or a header that names the columns slot and leader" if filled[2:] else ""
        raise InputError(f"expected a slot and a key{hint}")
    return parse_slot(slot), key_in(key)


_JSON_START = re.compile(r"\s*[\[{]")


def read_schedule(paths: Sequence[str], start: int | None = None) -> Schedule:
    """One schedule from several files.

    RPC replies count from a slot that they do not name: `start`, or else for getLeaderSchedule the
    first slot of a getEpochInfo reply that is among the files.
    """
    leaders: dict[int, bytes] = {}
    relative: list[tuple[str, Any]] = []
    epoch_starts: set[int] = set()
    for path in paths:
        text = read_text(path)
        with _naming(path):
            if not _JSON_START.match(text):
                _merge(leaders, _plain_lines(text) or from_lines(text))
                continue
            for result in _results(text):
                if epoch := epoch_in_info(result):
                    epoch_starts.add(epoch.slots.start)
                elif _is_relative(result):
                    relative.append((path, result))
                elif not from_epoch_schedule(result):
                    _merge(leaders, _plain_entries(result) or _from_json(result))
    if start is not None and not relative:
        raise InputError("--schedule-start is for saved RPC replies: this schedule names its slots")
    for path, result in relative:
        with _naming(path):
            if len(relative) > 1:
                raise InputError("only one saved RPC schedule can be placed at a time")
            first = _start_of(result, epoch_starts) if start is None else start
            _merge(leaders, ((first + offset, key) for offset, key in by_offset(result)))
    if not leaders:
        cause = "it names no leader: expected a slot and a key on each line"
        raise InputError(f"{label_of(paths[0])}: {cause}")
    return Schedule(leaders)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{label_of(path)}: {error}") from None


def _merge(leaders: dict[int, bytes], pairs: Pairs | dict[int, bytes]) -> None:
    if isinstance(pairs, dict) and leaders.keys().isdisjoint(pairs):
        leaders.update(pairs)
        return
    for slot, key in pairs.items() if isinstance(pairs, dict) else pairs:
        if not is_slot(slot):
            raise InputError(f"{slot} is too high for a slot")
        if (known := leaders.setdefault(slot, key)) != key:
            both = f"{to_base58(known)} and {to_base58(key)}"
            raise InputError(f"slot {slot} has two leaders, {both}")


def _start_of(result: Any, epoch_starts: set[int]) -> int:
    if isinstance(result, list):
        raise InputError(
            "a getSlotLeaders reply does not say where it starts: "
            "give the slot that was asked for with --schedule-start SLOT"
        )
    if len(epoch_starts) != 1:
        raise InputError(
            "a getLeaderSchedule reply does not name its epoch: give the epoch's first slot with "
            "--schedule-start SLOT, or a getEpochInfo reply of that epoch as another --schedule"
        )
    return min(epoch_starts)


def _results(text: str) -> Iterator[Any]:
    """Each JSON value in the text, taken out of its JSON-RPC reply or batch."""
    for value in json_values(text, _without_contradiction):
        is_batch = isinstance(value, list) and all(map(_is_reply, value))
        for each in value if is_batch else [value]:
            if _is_reply(each) and each.get("result") is None:
                raise InputError(f"the saved reply holds no schedule: {each.get('error', 'null')}")
            yield each["result"] if _is_reply(each) else each


def _without_contradiction(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    for name, value in pairs if len(found) < len(pairs) else ():
        if found[name] != value:
            raise InputError(f"{name[:60]!r} is given twice, with different values")
    return found


def _is_reply(value: Any) -> bool:
    return isinstance(value, dict) and ("result" in value or "error" in value)


def _is_relative(result: Any) -> bool:
    if isinstance(result, list):
        return bool(result) and isinstance(result[0], str)
    return isinstance(result, dict) and any(map(KEY_LIKE.fullmatch, result))


def _in_bulk(slots: list[int], names: list[str]) -> dict[int, bytes]:
    """Nothing, if anything is amiss: the careful readers then name the place and the cause."""
    keys = {name: key_in(name) for name in set(names)}
    leaders = dict(zip(slots, map(keys.__getitem__, names), strict=True))
    is_sound = len(leaders) == len(slots) and is_slot(min(slots)) and is_slot(max(slots))
    return leaders if is_sound else {}


def _plain_lines(text: str) -> dict[int, bytes]:
    """The text of `solana leader-schedule` as it comes, without a step in Python for each line."""
    words = text.split()
    with suppress(ValueError, InputError):
        if len(words) == 2 * (text.strip().count("\n") + 1):
            return _in_bulk(list(map(int, words[::2])), words[1::2])
    return {}


def _plain_entries(value: Any) -> dict[int, bytes]:
    """Likewise its JSON."""
    with suppress(KeyError, TypeError, ValueError, InputError):
        entries = value["leaderScheduleEntries"]
        slots = [entry["slot"] for entry in entries]
        if set(map(type, slots)) == {int}:
            return _in_bulk(slots, [entry["leader"] for entry in entries])
    return {}


def _from_json(value: Any) -> Pairs:
    if isinstance(value, list):
        for number, entry in enumerate(value, 1):
            try:
                yield _from_entry(entry)
            except InputError as error:
                raise InputError(f"entry {number}: {error}") from None
    elif not isinstance(value, dict):
        raise InputError("it is not a leader schedule")
    elif inner := value.get("leaderScheduleEntries") or value.get("leaders"):
        first = value.get("first_slot")
        if _is_relative(inner) and is_slot(first):
            yield from ((first + offset, key) for offset, key in by_offset(inner))
        else:
            yield from _from_json(inner)
    elif "slot" in value:
        yield _from_entry(value)
    elif any(name.strip()[:1].isdigit() for name in value):
        yield from ((parse_slot(slot), key_in(key)) for slot, key in value.items())


def _from_entry(entry: Any) -> tuple[int, bytes]:
    if isinstance(entry, dict) and "slot" in entry:
        for name in LEADER_NAMES:
            if name in entry:
                slot = entry["slot"]
                return slot if is_slot(slot) else parse_slot(str(slot)), key_in(entry[name])
    raise InputError("it lacks a slot or a leader")

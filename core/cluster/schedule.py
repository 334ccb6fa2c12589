"""Leader schedules, as servers send them and as people save them: `solana leader-schedule`, RPC
replies, Firedancer's epoch messages, and tables or maps from slot to key."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from fecscope.core.arrays import np
from fecscope.core.cluster.epochs import epoch_in_info, from_epoch_schedule, is_slot
from fecscope.core.errors import InputError, TextError, label_of, naming
from fecscope.core.json_text import saved_replies, starts_as_json
from fecscope.core.text import numbered_lines, read_text, readings
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.units import parse_slot, printable
from fecscope.core.wire.keys import parse_key, to_base58

# Nine epochs of mainnet.
MAX_SLOTS = 4_000_000
MAX_OTHER_LINES = 10_000

_LEADER_NAMES = ("leader", "identity", "identitypubkey", "nodepubkey", "pubkey", "key", "validator")
_KEY_LIKE = re.compile(r"[0-9A-Za-z]{32,44}")
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?,;\t])")  # but not a spreadsheet's #N/A or #REF!
_JSON_MEMBER = re.compile(r'[\s{\[]*"\w+"\s*:\s*[\d\[{]')
_PLAIN_LINE = re.compile(r"\s*([0-9]{1,19})[\s,]+([0-9A-Za-z]{32,44})\s*")
_PLAIN_LINES = re.compile(r"(?: *+[0-9]{1,19}+[ \t]++[0-9A-Za-z]{32,44}+ *+\n)++")
_LONGEST_LINE = 4096

Pairs = Iterator[tuple[int, bytes]]

# A schedule names a few thousand keys, each many times.
_parse_key = lru_cache(maxsize=8192)(parse_key)


class Schedule:
    """Gives a slot's leader, or None. An epoch takes 7 MB."""

    def __init__(self, leaders: Mapping[int, bytes] | None = None) -> None:
        self._slots = array("Q")
        self._keys: list[bytes] = []
        self.add((leaders or {}).items())

    def __call__(self, slot: int) -> bytes | None:
        place = bisect_right(self._slots, slot) - 1
        return self._keys[place] if place >= 0 and self._slots[place] == slot else None

    @property
    def is_empty(self) -> bool:
        return not self._slots

    def add(self, leaders: Iterable[tuple[int, bytes]]) -> None:
        """A slot may come again, but not with another leader."""
        rest = iter(leaders)
        while some := list(islice(rest, 4096)):
            if len(self._keys) + len(some) > MAX_SLOTS:
                raise InputError(f"names the leaders of over {MAX_SLOTS:,} slots")
            if (highest := max(map(itemgetter(0), some))) >= 2**64:
                raise InputError(f"{highest} is too high for a slot")
            self._slots.extend(map(itemgetter(0), some))
            self._keys += map(itemgetter(1), some)
        order = np.argsort(self._slots, kind="stable")
        slots, keys = np.array(self._slots)[order], np.array(self._keys, object)[order]
        for at in np.flatnonzero((slots[1:] == slots[:-1]) & (keys[1:] != keys[:-1]))[:1]:
            both = f"{to_base58(keys[at])} and {to_base58(keys[at + 1])}"
            raise InputError(f"slot {slots[at]} has two leaders, {both}")
        self._slots, self._keys = array("Q", slots.tobytes()), keys.tolist()


def read_schedule(paths: Sequence[str], start: int | None = None) -> Schedule:
    """One schedule from several files.

    RPC replies count from a slot that they do not name: `start`, or else for getLeaderSchedule the
    first slot of a getEpochInfo reply that is among the files.
    """
    schedule = Schedule()
    relative: list[tuple[str, Any]] = []
    epoch_starts: set[int] = set()

    def from_results(label: str, pieces: Iterator[str]) -> Pairs:
        for result in _results(pieces):
            if epoch := epoch_in_info(result):
                epoch_starts.add(epoch.slots.start)
            elif _is_relative(result):
                if relative:
                    raise InputError("only one saved RPC schedule can be placed at a time")
                relative.append((label, result))
            elif not from_epoch_schedule(result):
                yield from _from_json(result)

    for path in paths:
        with naming(label := label_of(path)):
            pieces = read_text(path)
            pieces = chain([head := next(pieces)], pieces)
            schedule.add(
                from_results(label, pieces) if starts_as_json(head) else _from_lines(pieces)
            )
    if start is not None and not relative:
        raise InputError("--schedule-start is for saved RPC replies: this schedule names its slots")
    for label, result in relative:
        with naming(label):
            first = _start_of(result, epoch_starts) if start is None else start
            schedule.add((first + offset, key) for offset, key in by_offset(result))
    if schedule.is_empty:
        cause = "it names no leader: expected a slot and a key on each line"
        raise InputError(f"{label_of(paths[0])}: {cause}")
    return schedule


def by_offset(result: Any) -> Iterator[tuple[int, bytes]]:
    """Each offset and leader in a result of getLeaderSchedule or of getSlotLeaders."""
    if isinstance(result, list):
        yield from enumerate(map(_key_in, result))
        return
    if not isinstance(result, dict):
        raise InputError("it is not a leader schedule")
    for name, offsets in result.items():
        key = _key_in(name)
        if not isinstance(offsets, list) or not all(map(is_slot, offsets)):
            raise InputError(f"the slots of {name} are not a list of whole numbers")
        for offset in offsets:
            yield offset, key


def _key_in(value: object) -> bytes:
    return _parse_key(str(value)[:100])


def _plain_lines(lines: list[tuple[int, str]]) -> list[tuple[int, bytes]] | None:
    """As `solana leader-schedule` writes them, without a step in Python for each."""
    text = "\n".join(map(itemgetter(1), lines)).replace(",", " ") + "\n"
    if not _PLAIN_LINES.fullmatch(text):
        return None
    words = text.split()
    with suppress(InputError):
        return list(zip(map(int, words[::2]), map(_parse_key, words[1::2]), strict=True))
    return None


def _from_lines(pieces: Iterator[str]) -> Pairs:
    reader = _LineReader()
    batches = (_plain_lines(lines) or reader.read(lines) for lines in numbered_lines(pieces))
    return chain.from_iterable(batches)


class _LineReader:
    """Lines with neither a key nor a leading number are headers, titles or notes."""

    def __init__(self) -> None:
        self._columns: tuple[int, int] | None = None
        self._others = 0

    def read(self, lines: list[tuple[int, str]]) -> Pairs:
        for number, line in lines:
            try:
                if line.strip(" \t,;|") and (pair := self._pair(number, line)):
                    yield pair
            except InputError as error:
                raise TextError(number, str(error)) from None

    def _pair(self, number: int, line: str) -> tuple[int, bytes] | None:
        if plain := _PLAIN_LINE.fullmatch(line):
            return int(plain[1]), _parse_key(plain[2])
        if _JSON_MEMBER.match(line):
            raise InputError("this is JSON, but the file starts with other text: remove that")
        ways = [
            [cell.strip().strip("'\":") for cell in cells]
            for _, cells in readings(line.strip(" ")[:_LONGEST_LINE])
        ]
        if not _COMMENT.match(line):
            if _KEY_LIKE.search(line) or "".join(ways[0][:1]).isdigit():
                return _from_cells(ways, self._columns)
            self._columns = next(filter(None, map(_header_in, ways)), self._columns)
        self._others += 1
        if self._others > MAX_OTHER_LINES + number // 2:
            raise InputError("most lines up to here name no leader")
        return None


def _header_in(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the slot and of the leader."""
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    slot = next((name for name in ("absoluteslot", "slot", "slotnumber") if name in names), None)
    leader = next((name for name in _LEADER_NAMES if name in names), None)
    return (names.index(slot), names.index(leader)) if slot and leader else None


def _from_cells(ways: list[list[str]], columns: tuple[int, int] | None) -> tuple[int, bytes]:
    """Of the ways to split a line, takes the first that leaves a key in a cell of its own."""
    cells = next((way for way in ways if any(map(_KEY_LIKE.fullmatch, way))), ways[0])
    filled = [cell for cell in cells if cell]
    if len(filled) == 2 and any(map(_KEY_LIKE.fullmatch, filled)):
        slot, key = sorted(filled, key=len)
    elif columns and max(columns) < len(cells):
        slot, key = (cells[column] for column in columns)
    elif len(filled) == 2:
        slot, key = filled
    else:
        hint = ", or a header that names the columns slot and leader" if filled[2:] else ""
        raise InputError(f"expected a slot and a key{hint}")
    return parse_slot(slot), _key_in(key)


def _results(pieces: Iterator[str]) -> Iterator[Any]:
    """Each JSON value in the text, taken out of its JSON-RPC reply or GUI message."""
    for reply in saved_replies(pieces):
        if not isinstance(reply, dict) or not reply.keys() & {"result", "error", "topic"}:
            yield reply
        elif "topic" in reply:
            yield reply.get("value") if reply["topic"] == "epoch" else {}
        elif reply.get("result") is None:
            said = printable(str(reply.get("error", "null"))[:200])
            raise InputError(f"the saved reply holds no schedule: {said}")
        else:
            yield reply["result"]


def _is_relative(result: Any) -> bool:
    if isinstance(result, list):
        return bool(result) and isinstance(result[0], str)
    return isinstance(result, dict) and any(map(_KEY_LIKE.fullmatch, result))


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


def _from_json(value: Any) -> Pairs:
    if isinstance(value, list):
        yield from _plain_entries(value) or _from_entries(value)
    elif not isinstance(value, dict):
        raise InputError("it is not a leader schedule")
    elif inner := value.get("leaderScheduleEntries") or value.get("leaders"):
        first = value.get("first_slot")
        if _is_relative(inner) and is_slot(first):
            yield from ((first + offset, key) for offset, key in by_offset(inner))
        else:
            yield from _from_json(inner)
    elif "leader_slots" in value:
        yield from _from_epoch_message(value)
    elif "slot" in value:
        yield _from_entry(value)
    elif any(name.strip()[:1].isdigit() for name in value):
        yield from zip(map(parse_slot, value), map(_key_in, value.values()), strict=True)


def _from_epoch_message(epoch: dict[str, Any]) -> Pairs:
    """Firedancer's GUI names a leader for every four slots, by its place among the staked."""
    try:
        first, keys = parse_slot(str(epoch["start_slot"])), dict(enumerate(epoch["staked_pubkeys"]))
        for turn, place in enumerate(epoch["leader_slots"]):
            key = _key_in(keys[place])
            yield from ((first + turn * TURN_SLOTS + n, key) for n in range(TURN_SLOTS))
    except (KeyError, TypeError):
        raise InputError("its epoch message lacks a field, or names an unlisted leader") from None


def _plain_entries(entries: list[Any]) -> Pairs | None:
    """As `solana leader-schedule` writes them, without a step in Python for each."""
    with suppress(KeyError, TypeError, InputError):
        slots, names = (list(map(itemgetter(name), entries)) for name in ("slot", "leader"))
        keys = {name: _key_in(name) for name in set(names)}
        if set(map(type, slots)) == {int} and min(slots) >= 0:
            return zip(slots, list(map(keys.__getitem__, names)), strict=True)
    return None


def _from_entries(entries: list[Any]) -> Pairs:
    for number, entry in enumerate(entries, 1):
        try:
            yield _from_entry(entry)
        except InputError as error:
            raise InputError(f"entry {number}: {error}") from None


def _from_entry(entry: Any) -> tuple[int, bytes]:
    if isinstance(entry, dict) and "slot" in entry:
        for name in _LEADER_NAMES:
            if name in entry:
                slot = entry["slot"]
                return slot if is_slot(slot) else parse_slot(str(slot)), _key_in(entry[name])
    raise InputError("it lacks a slot or a leader")

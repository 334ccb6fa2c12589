"""The compact description of one set: `32:32 data=29 coding=7`, or `8:23 d0,2,5-7@1ms c3x4@2ms`."""

import re
from dataclasses import dataclass
from time import perf_counter_ns

from fecscope.core.batch import Batch
from fecscope.core.errors import InputError
from fecscope.core.packets import NO_PATH
from fecscope.core.track.fec_set import FecSet, SetId
from fecscope.core.track.settings import MAX_AGE, Settings
from fecscope.core.units import (
    format_duration,
    looks_like_shape,
    parse_duration,
    parse_shape,
    printable,
)
from fecscope.core.wire.headers import parse_shreds
from fecscope.core.wire.layout import MAX_SHARDS, UNKNOWN_FORM
from fecscope.core.wire.shred import CODING, Shred

MAX_ROW = 4096
MAX_PACKETS = 100_000

_NUMBER = r"[0-9]{1,9}"
_RANGE = rf"{_NUMBER}(?:-[dc]?{_NUMBER})?"
_COUNT = re.compile(rf"([a-z]+)=({_NUMBER})")
_COPIES = rf"(?:x({_NUMBER}))?"
_SYMBOLS = re.compile(rf"([dc])({_RANGE}(?:,{_RANGE})*){_COPIES}(?:@(.+?))?{_COPIES}")
_COUNT_NAMES = {
    "data": "data", "coding": "coding", "code": "coding", "parity": "coding",
    **dict.fromkeys(("duplicates", "duplicate", "dups", "dup"), "duplicates"),
}  # fmt: skip
_TYPOGRAPHY = str.maketrans({"–": "-", "—": "-", "−": "-", "×": "x", ";": " ", "\ufeff": None})
_EXAMPLE = "as in 32:32 data=29 coding=7, or 32:32 d0-28@0ms c0-2@4ms"


@dataclass(frozen=True, slots=True)
class Description:
    """`arrivals` holds times and symbols in order. Counts are given the first positions."""

    k: int
    m: int
    arrivals: list[tuple[int | None, int]]
    has_positions: bool

    def packets(self) -> Batch:
        shape = (self.k, self.m, None)
        return Batch.of(
            (time, NO_PATH, Shred(0, 0, None, None, UNKNOWN_FORM, shape, symbol=symbol), 0)
            for time, symbol in self.arrivals
        )

    @property
    def note(self) -> str | None:
        if self.k + self.m <= MAX_SHARDS:
            return None
        return f"{self.k}:{self.m} cannot be one real set: GF(2^8) codes at most 256 shreds"


def _words(text: str) -> list[str]:
    text = text.lower().translate(_TYPOGRAPHY)
    text = re.sub(r" ?([:=@,-]) ?", r"\1", " ".join(text.split()))
    text = re.sub(r"(?<=[0-9]) (?=[nuµμm]?s\b)", "", text)
    return re.sub(r",(?![0-9])", " ", text).split()


def looks_like_description(text: str) -> bool:
    return re.match(r"\ufeff?\s*[0-9]{1,9}\s*:\s*[0-9]{1,9}([\s,;]|$)", text) is not None


def parse_description(text: str) -> Description:
    words = _words(text)
    if not (words and looks_like_shape(words[0])):
        raise InputError(f"a description starts with k:m, {_EXAMPLE}")
    k, m = parse_shape(words[0], MAX_ROW)

    counts: dict[str, int] = {}
    arrivals: list[tuple[int | None, int]] = []
    for word in words[1:]:
        if (count := _COUNT.fullmatch(word)) and (name := _COUNT_NAMES.get(count[1])):
            if name in counts:
                raise InputError(f"{name}= is given twice")
            counts[name] = int(count[2])
        elif symbols := _SYMBOLS.fullmatch(word):
            arrivals += _symbols(symbols, k, m, MAX_PACKETS - len(arrivals))
        else:
            raise InputError(f"'{printable(word[:40])}' is neither a count nor symbols, {_EXAMPLE}")
    if counts and arrivals:
        raise InputError("give counts (data=29) or symbols (d0-28), not both; c3x2 is a duplicate")
    if counts:
        return Description(k, m, _from_counts(counts, k, m), has_positions=False)
    if len({time is None for time, _ in arrivals}) > 1:
        raise InputError(
            "some symbols have a time and some have none: give @TIME to all or to none"
        )
    return Description(k, m, sorted(arrivals, key=lambda a: a[0] or 0), has_positions=True)


def _symbols(match: re.Match[str], k: int, m: int, room: int) -> list[tuple[int | None, int]]:
    row, length, base = ("data", k, 0) if match[1] == "d" else ("coding", m, CODING)
    word, copies = printable(match[0][:40]), int(match[3] or match[5] or 1)
    time = parse_duration(match[4]) if match[4] else None
    if time is not None and time >= MAX_AGE:
        raise InputError(f"{word}: times must be below {format_duration(MAX_AGE)}")
    if match[3] and match[5]:
        raise InputError(f"{word}: the number of copies is given twice")
    if not copies:
        raise InputError(f"{word}: a symbol that came 0 times is simply left out")
    found: list[tuple[int | None, int]] = []
    for part in match[2].split(","):
        first, _, last = part.partition("-")
        last = last.removeprefix(match[1]) or first
        if not last.isdigit():
            raise InputError(f"{word}: a range stays in one row, as in d0-28 c0-5")
        low, high = int(first), int(last)
        if low > high:
            raise InputError(f"{word}: the range {part} runs backwards")
        if high >= length:
            positions = f"positions 0 to {length - 1}" if length else "no positions"
            raise InputError(f"{word}: {high} is outside the {row} row, which has {positions}")
        if len(found) + (high - low + 1) * copies > room:
            raise InputError(f"{word}: a description holds at most {MAX_PACKETS:,} packets")
        found += [(time, base + position) for position in range(low, high + 1)] * copies
    return found


def _from_counts(counts: dict[str, int], k: int, m: int) -> list[tuple[int | None, int]]:
    data, coding, duplicates = (counts.get(name, 0) for name in ("data", "coding", "duplicates"))
    if data > k:
        raise InputError(f"data={data} is above k={k}: count repeats under duplicates=")
    if coding > m:
        raise InputError(f"coding={coding} is above m={m}: count repeats under duplicates=")
    symbols = [*range(data), *range(CODING, CODING + coding)]
    if duplicates and not symbols:
        raise InputError(f"duplicates={duplicates} with no symbol for them to repeat")
    if duplicates > MAX_PACKETS:
        raise InputError(f"a description holds at most {MAX_PACKETS:,} packets")
    return [(None, symbol) for symbol in symbols + symbols[:1] * duplicates]


def described_set(description: Description, decode_time: int | None = None) -> FecSet:
    """The set that the tracker makes of a description."""
    from fecscope.core.track.tracker import Tracker  # the screen's process starts without it

    k, m = description.k, description.m
    tracker = Tracker(Settings(linger=MAX_AGE, decode_time=decode_time), perf_counter_ns)
    batch = description.packets()
    shreds, _ = parse_shreds(batch.contents, batch.lengths)
    tracker.take(batch, shreds, {}, taps=False).until(len(batch))
    for _ in tracker.finish():
        pass
    if tracker.closed:
        (fec_set,) = tracker.closed[0][1]
    else:
        fec_set = FecSet(
            id=SetId(1, 0), version=None, slot=0, fec_set_index=0, k=k, m=m, k_source="declared"
        )
    fec_set.stray_cause = None
    fec_set.described = "symbols" if description.has_positions else "counts"
    return fec_set

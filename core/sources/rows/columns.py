"""Which column of a header export holds which field, by its name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fecscope.core.errors import InputError
from fecscope.core.units import TIME_UNITS, quoted

MAX_COLUMNS = 1024
_OUR_RESULTS = (
    "these are fecscope's results, which list no shreds: give the capture, a history, or what "
    "'fecscope decode' wrote"
)

# Letter case, spacing and punctuation do not count. Of two names in one file the earlier wins.
_TABLE = """
time               arrival arrival_time arrived_at received_at received_time receive_time
                   recv_time recv_ts recv rx_time rx_ts rx_timestamp recv_timestamp
                   frame.time_epoch time_epoch frame_frame_time_epoch epoch_time unix_time
                   unix_timestamp timestamp ts time t datetime date_time frame.time_utc frame.time
                   frame.time_relative relative_time epoch unix log_time
date               date
slot               slot slot_number slot_no slot_num slot_id
index              shred_index shred_idx index idx
fec_set_index      fec_set_index fec_set_idx fec_set fec_index fec_idx fec_set_id fec set_index
                   set_idx erasure_set_index erasure_set set
type               shred_type type shred_kind kind
is_data            is_data
is_coding          is_coding is_code is_parity
variant            variant variant_byte
version            shred_version version ver
num_data_shreds    num_data_shreds num_data data_cnt data_count data_shreds data_shred_cnt
                   n_data k
num_coding_shreds  num_coding_shreds num_code_shreds num_coding num_code code_cnt coding_count
                   code_count coding_shreds parity_cnt num_parity n_coding m
position           position coding_position code_position pos code_idx
flags              flags
data_complete      data_complete is_data_complete batch_complete completed
last_in_slot       last_in_slot is_last_in_slot last_shred_in_slot slot_complete is_last last
parent_offset      parent_offset parent_off
parent_slot        parent_slot
size               size data_size
repair             repair is_repair repaired is_repaired from_repair
is_turbine         is_turbine
signature          signature sig
merkle_root        merkle_root root root_hash
signature_status   signature_status sig_status signature_ok sig_ok signature_valid sig_valid
                   signature_verified sig_verified sigverify verified
integrity          integrity integrity_status integrity_ok merkle_ok merkle_valid merkle_status
                   proof_ok proof_valid
source             source src ip.src ipv6.src src_ip source_ip src_addr source_addr
                   source_address sender from peer
source_port        source_port src_port sport udp.srcport
destination        destination dst dest ip.dst ipv6.dst dst_ip dest_ip destination_ip dst_addr
                   destination_address to
port               port dst_port dest_port destination_port dport udp.dstport
interface          interface iface frame.interface_name
direction          direction dir
payload            udp.payload payload payload_hex payload_base64 data.data shred shreds raw hex
                   base64 udp_udp_payload packet bytes data
"""
NAMES = {field: names for field, *names in map(str.split, re.split(r"\n(?=\w)", _TABLE.strip()))}
TYPE_FIELDS = ("type", "variant", "is_data", "is_coding")

_PREFIX = re.compile(
    r"(?:solana)?(?:shred)?(?:(?:common|data|coding|code)?header|common|data|coding|code)?"
)
_UNITS = {
    word: TIME_UNITS[unit]
    for unit, words in {
        "ns": "ns nsec nano nanos nanosecond nanoseconds",
        "us": "us µs μs usec micro micros microsecond microseconds",
        "ms": "ms msec milli millis millisecond milliseconds",
        "s": "s sec secs second seconds",
    }.items()
    for word in words.split()
}
_TIME_ENDING = re.compile(rf"(?:unix|epoch|utc|iso|iso8601)?(?:in)?({'|'.join(_UNITS)})?")
_PLURALS = ("times", "timestamps", "arrivals")
_SECONDS_BY_NAME = ("frametimeepoch", "frametimerelative")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


_RANKS = {_bare(name): (field, rank) for field in NAMES for rank, name in enumerate(NAMES[field])}


def _meaning(name: str) -> tuple[str, int, int | None] | None:
    """A name's field, its rank among that field's names, and the unit that it gives a time."""
    bare = _bare(name[:100])
    if bare in _RANKS:
        return *_RANKS[bare], TIME_UNITS["s"] if bare in _SECONDS_BY_NAME else None
    for end in reversed(range(1, min(20, len(bare)))):
        field, rank = _RANKS.get(bare[:end], ("", 0))
        if field == "time" and (ending := _TIME_ENDING.fullmatch(bare[end:])):
            unit = None if name.strip().lower().endswith(_PLURALS) else _UNITS.get(ending[1])
            return field, rank - 100 * bool(unit), unit
    prefixes = (end for end in range(1, min(30, len(bare))) if _PREFIX.fullmatch(bare[:end]))
    field, rank = next(filter(None, (_RANKS.get(bare[end:]) for end in prefixes)), ("", 0))
    return (field, rank + 100, None) if field not in ("", "payload") else None


def parse_columns(choices: Iterable[str]) -> dict[str, str]:
    """`FIELD=NAME` choices by field. An empty name leaves the field out."""
    chosen = {}
    for choice in choices:
        field, equals, name = choice.partition("=")
        meaning = _meaning(field)
        if not equals or meaning is None:
            raise InputError(
                f"--column {quoted(choice)}: give FIELD=NAME; the fields are {', '.join(NAMES)}"
            )
        chosen[meaning[0]] = name.strip()
    return chosen


class Plan(NamedTuple):
    """Where each field lies in rows with certain names. `fault` is why they cannot be read."""

    places: dict[str, int]
    time_unit: int | None
    unused: list[str]
    has_header: bool
    fault: str | None


def plan_for(names: Sequence[str], chosen: Mapping[str, str]) -> Plan:
    by_choice = {_bare(name) or name: field for field, name in chosen.items() if name}
    best: dict[str, tuple[int, int, int | None]] = {}
    twins: dict[tuple[str, int], str] = {}
    for place, name in enumerate(names[:MAX_COLUMNS]):
        meaning = _meaning(name)
        if field := by_choice.get(_bare(name) or name):
            meaning = (
                field,
                -200 - (name.strip() == chosen[field]),
                meaning[2] if meaning else _stated_unit(name),
            )
        elif meaning is None or meaning[0] in chosen:
            continue
        field, rank, unit = meaning
        if field not in best or rank < best[field][0]:
            best[field] = rank, place, unit
        elif rank == best[field][0] and unit == best[field][2]:
            twins[field, rank] = name
        elif rank == best[field][0] and (unit or 0) < (best[field][2] or 0):
            best[field] = rank, place, unit

    places = {field: place for field, (_, place, _) in best.items()}
    missing = [field for field in ("slot", "index", "fec_set_index") if field not in places]
    missing += [] if places.keys() & TYPE_FIELDS else ["type"]
    fault = None
    if missing and ("payload" not in places or _is_vague(names[places["payload"]], places)):
        fault = f"no column for {' or '.join(missing)}: name it with --column {missing[0]}=NAME"
        if "schema" in names and any(name.endswith("_ns") for name in names):
            return Plan(places, None, [], False, _OUR_RESULTS)
    for (field, rank), name in twins.items():
        if best[field][0] == rank:
            fault = f"two columns are called {quoted(name)}: rename or remove one"
    used = set(places.values())
    unused = [name for place, name in enumerate(names) if name.strip() and place not in used]
    return Plan(places, best["time"][2] if "time" in best else None, unused, not missing, fault)


def _stated_unit(name: str) -> int | None:
    last_word = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name.strip("() []"))[-1].lower()
    return _UNITS.get(last_word)


def _is_vague(name: str, places: Mapping[str, int]) -> bool:
    """Whether a column beside header fields may as well be a count or a length as whole shreds."""
    return "fec_set_index" in places and _bare(name) in ("bytes", "packet", "shreds", "data")

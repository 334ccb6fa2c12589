"""The two sides of a conflict, next to each other."""

from collections.abc import Callable

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.track.fec_set import Conflict, FecSet
from fecscope.core.track.witness import Witness
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shred import parse_shred, symbol_name
from fecscope.tui.render import words
from fecscope.tui.render.line import Line, cropped, padded, paragraph, rule

_LABEL, _WIDEST = 14, 90
_SIGNED = {"ok": "the leader's", "failed": "not the leader's", "unchecked": "not checked"}


def _or_unknown(value: object) -> str:
    return "?" if value is None else str(value)


def _hex(value: bytes | None) -> str:
    return value.hex() if value else "none"


def _data_text(side: Witness) -> str:
    if side.highest_index is None:
        return "none in hand"
    ending = "" if side.last_index is None else f", {side.last_index} ends the slot"
    return f"up to {side.highest_index}{ending}"


def _shred_text(side: Witness) -> str:
    shred = parse_shred(side.shred, len(side.shred)) if side.shred else "not kept"
    return shred if isinstance(shred, str) else f"shred {symbol_name(shred.symbol)}"


_FACTS: dict[str, Callable[[Witness], str]] = {
    "set": lambda side: f"slot {side.slot} set {side.fec_set_index}",
    "shape": lambda side: f"{words.shape_text(side.k, side.m)} {side.family or ''}",
    "first coding": lambda side: _or_unknown(side.first_coding_index),
    "data": _data_text,
    "parent": lambda side: _or_unknown(side.parent_slot),
    "symbols": lambda side: str(side.symbols),
    "root": lambda side: _hex(side.root),
    "chains to": lambda side: _hex(side.chained_root),
    "signature": lambda side: to_base58(side.signature) if side.signature else "none",
    "signer": lambda side: _SIGNED[side.signature_status],
    "first seen": lambda side: words.clock_time(side.first),
    "first from": lambda side: _or_unknown(side.path.sender),
}
# The facts that contradict each other, in each kind.
_AT_ODDS: dict[Conflict, tuple[str, ...]] = {
    "root": ("root", "signature"),
    "erasure": ("shape", "first coding"),
    "payload": ("signature", "evidence"),
    "last_index": ("data",),
    "chain": ("root", "chains to"),
    "overlap": ("set", "shape", "data"),
}


def conflict_lines(
    fec_set: FecSet, kind: Conflict, width: int, name_of: NameOf | None = None
) -> list[Line]:
    ours, theirs = sides = fec_set.evidence[kind]
    proven = all(side.signature_status == "ok" for side in sides)
    title = f"{'proven' if proven else 'suspected'} {kind.replace('_', ' ')} conflict"
    lines = [rule([(title, "problem")], width)]
    lines += paragraph(_explanation(kind, ours, theirs, proven), width)
    column = min(_WIDEST, (width - _LABEL - 1) // 2)

    def validator(side: Witness) -> str:
        return (name_of(side.path.source) if name_of else None) or "?"

    for name, fact in (_FACTS | {"sender": validator, "evidence": _shred_text}).items():
        left, right = fact(ours), fact(theirs)
        if name in _AT_ODDS[kind] or {left, right} - {"?", "none"}:
            at_odds = name in _AT_ODDS[kind] and left != right
            lines.append(
                [
                    (f" {name}".ljust(_LABEL), "dim"),
                    *padded([(left, "warning" if at_odds else "plain")], column - 2),
                    ("  ", "plain"),
                    *cropped([(right, "warning" if at_odds else "plain")], column),
                ]
            )
    return lines


def _explanation(kind: Conflict, ours: Witness, theirs: Witness, proven: bool) -> str:
    text = f"{words.CONFLICT_WORDS[kind].capitalize()}. "
    if not proven:
        text += "Until both sides verify under the leader's key, anyone could have made one."
    elif ours.slot == theirs.slot:
        text += "The leader signed both."
    if ours.slot != theirs.slot:
        text += " The child may build on another version of its parent, which never came here."
    if kind == "chain":
        text += " A broken chain proves no duplicate block: validators mark the slot dead for it,"
        text += " and under Alpenglow do not check it."
    return " ".join(text.split())

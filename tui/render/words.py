"""One wording for each fact, wherever it is shown."""

from datetime import UTC, datetime
from functools import lru_cache

from fecscope.core.sources.order import EPOCH_TIMES_START
from fecscope.core.track.fec_set import Conflict, CutCause, FecSet, StrayCause, Violation
from fecscope.core.units import MILLISECOND, SECOND, counted, format_duration, format_share
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render.line import Role, Span

LIMITS = (
    "A shred missing from a capture may have been lost upstream, at the card, in the kernel or in "
    "the capture itself. A recoverable set is not a complete slot."
)
TOO_SHORT = "the input is under 2 s: too short to tell loss from its own edges"

CONFLICT_WORDS: dict[Conflict, str] = {
    "root": "another version of this set has a different root",
    "erasure": "its coding shreds disagree on the set's shape",
    "payload": "one symbol came with two payloads",
    "last_index": "data lies past a shred that claims to end the slot",
    "chain": "it and a neighbour do not chain",
    "overlap": "its data indexes overlap another set's",
}
STRAY_WORDS: dict[StrayCause, str] = {
    "signature": "forged, as the leader did not sign it",
    "lone_slot": "its slot has under 3 symbols in all",
    "version": "its shred version is not the cluster's",
    "weak_gap": "only a handful of unverified shreds imply this gap",
}
CUT_WORDS: dict[CutCause, str] = {
    "edge": "at the edge of the capture",
    "old": "sent long ago, and brought by back-fill or a lagging relay",
    "clock": "arriving while the input's time stepped back",
}
VIOLATION_WORDS: dict[Violation, str] = {
    "variant": "legacy or unchained shreds",
    "shape": "a shape other than 32:32",
    "proof_length": "proofs of another length than 6",
    "alignment": "data or coding indexes that are not aligned to 32",
    "batch_end": "a batch that ends before the last data shred",
    "version": "the leader's signature on another shred version than the cluster's",
    "parent": "two different parents",
    "chained_root": "two different chained roots",
    "parity": "coding shreds that do not belong to its data",
}
PROBLEM_WORDS = {
    "conflict": "in conflict",
    "refused": "that validators refuse",
    "rejected": "with a rejected shred",
    "repaired": "reached k only by repair",
    "slow": "slow",
}


def clock_time(time: int | None, *, date: bool = False) -> str:
    """To the millisecond, in UTC as validators' logs are."""
    if time is None:
        return "?"
    if time < EPOCH_TIMES_START:
        return f"{time / SECOND:.3f} s"
    moment = datetime.fromtimestamp(time // SECOND, UTC)
    text = f"{moment.time().isoformat()}.{time % SECOND // MILLISECOND:03}"
    return f"{moment:%Y-%m-%d} {text} UTC" if date else text


def signed(number: int | None) -> str:
    return "?" if number is None else f"{number:+}" if number else "0"


def shape_text(k: int | None, m: int | None) -> str:
    return f"{'?' if k is None else k}:{'?' if m is None else m}"


def whole_percent(part: int, whole: int) -> str:
    """Never rounded to none or to all."""
    if 0 < part < whole:
        percent = round(100 * part / whole)
        return f"{min(99, percent)}%" if percent else "<1%"
    return format_share(part, whole)


@lru_cache(maxsize=256)
def short_key(key: bytes) -> str:
    text = to_base58(key)
    return f"{text[:4]}…{text[-4:]}"


def gap_text(start: int, shreds: int) -> str:
    last = f"-{start + shreds - 1}" if shreds > 1 else ""
    return f"nothing arrived for data {start}{last}"


def verdict(fec_set: FecSet, *, arriving: bool = False) -> Span:
    """The status in words. While a set is `arriving`, lacking symbols is no cause for alarm."""
    margin, status = fec_set.margin or 0, fec_set.status
    lacking: Role = "plain" if arriving or not fec_set.counts else "problem"
    spare = f"{counted(margin, 'symbol')} to spare" if margin else "no symbol to spare"
    if status == "absent":
        return f"absent: {gap_text(fec_set.fec_set_index, fec_set.gap_shreds or 0)}", lacking
    if fec_set.likely_whole:
        return (
            "likely whole: k is unknown, but it has as many symbols as nearby sets need",
            "calm",
        )
    if status == "unknown":
        return "unknown: no coding shred has declared k, and nothing implies it", lacking
    if status == "short":
        needed = counted(-margin, "additional compatible symbol")
        return f"not recoverable yet, needs {needed}", lacking
    if status == "failed":
        return f"failed: {fec_set.decoding and fec_set.decoding.failure}", "problem"
    if status == "complete":
        if repaired := len(fec_set.tally.repair_only.intersection(fec_set.tally.data)):
            return f"complete: every data shred arrived, {repaired} of them only by repair", "calm"
        return "complete: every data shred arrived itself", "calm"
    missing = counted(fec_set.missing_data or 0, "data shred")
    if status == "recovered":
        return f"recovered: {missing} rebuilt and checked, with {spare}", "calm"
    return f"recoverable with {spare}; nothing was decoded", "calm"


def trust(fec_set: FecSet) -> Span:
    """Integrity and signature together. Agreement between shreds is not authenticity."""
    if fec_set.signature_status == "failed":
        return "signature failed", "problem"
    if fec_set.integrity == "failed":
        return "integrity failed", "problem"
    if fec_set.signature_status == "ok":
        whole = fec_set.integrity == "ok" or fec_set.form.family == "legacy"
        return "signed by the leader" if whole else "signed, not all shreds hashed", "calm"
    if fec_set.integrity == "ok":
        return "consistent, signer not checked", "dim"
    return "integrity not checked", "dim"


def remarks(fec_set: FecSet, slow: int) -> list[Span]:
    """What else must be known before the verdict is believed."""
    found: list[Span] = [
        (f"{fec_set.conflict_proof} conflict: {CONFLICT_WORDS[kind]}", "problem")
        for kind in fec_set.conflicts
    ]
    if broken := "; ".join(VIOLATION_WORDS[name] for name in fec_set.violations):
        if fec_set.refused:
            found.append((f"validators refuse this set, for {broken}", "problem"))
        else:
            found.append((f"today's validators would refuse it, for {broken}", "dim"))
    if fec_set.gap_shreds is not None:
        about = counted(fec_set.weight, "set")
        found.append((f"that is about {about}, by the sets on either side", "dim"))
    problems = fec_set.problems(slow)
    if "repaired" in problems:
        found.append(("it reached k only through repair", "warning"))
    if "slow" in problems:
        found.append((f"slow: it took over {format_duration(slow)}", "warning"))
    if fec_set.stray_cause:
        found.append((f"stray: {STRAY_WORDS[fec_set.stray_cause]}; it enters no figure", "warning"))
    if fec_set.capture_suspect:
        found.append(("suspect: the capture itself dropped packets or lagged", "warning"))
    if fec_set.cut_cause:
        found.append((f"cut: {CUT_WORDS[fec_set.cut_cause]}, so it enters no figure", "dim"))
    return found

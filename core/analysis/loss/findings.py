"""What the evidence on loss supports, in a few plain sentences. The verdict lays the blame."""

from collections.abc import Iterator

from fecscope.core.analysis.loss.measured import Loss, LossCounts
from fecscope.core.units import counted, format_share
from fecscope.core.wire.keys import to_base58

CANNOT_PLACE = (
    "A capture cannot place a loss: a missing shred may have been dropped by the leader, by any "
    "relay, on the way, at the card, in the kernel or by the capture itself."
)

# One side stands out when it loses this many times the other's share, and this much more outright.
_STANDS_OUT, _AT_LEAST = 2, 0.05
_MIN_SHREDS = 256
_LIVES_ON_REPAIR = 0.5


def findings(loss: Loss) -> list[str]:
    if not loss.total.sets:
        return ["There is no whole set to judge.", CANNOT_PLACE]
    return [*_sets(loss), *_shreds(loss), *_pattern(loss), *_where(loss), CANNOT_PLACE]


def _sets(loss: Loss) -> Iterator[str]:
    total = loss.total

    def share(sets: int) -> str:
        return format_share(sets, total.sets)

    if total.by_turbine == total.sets:
        yield "Every set was recoverable without repair."
    elif total.by_repair >= _LIVES_ON_REPAIR * total.sets:
        yield (
            f"This host lives on repair: {share(total.by_repair)} of sets needed it, "
            f"and Turbine alone recovered {share(total.by_turbine)}."
        )
    else:
        rest = [f"{share(total.by_repair)} needed repair"] if total.by_repair else []
        rest += [f"{share(total.never)} were never recovered"] if total.never else []
        yield f"Turbine alone recovered {share(total.by_turbine)} of sets; {' and '.join(rest)}."
    if loss.own:
        yield f"That leaves out {counted(loss.own, 'set')} of this host's own leader slots."
    if loss.undecodable:
        yield f"{counted(loss.undecodable, 'set')} reached k and did not decode: that is not loss."
    if loss.conflicting:
        yield (
            f"{counted(loss.conflicting, 'set')} had a conflict, so shreds counted as lost may "
            "have come in another version."
        )


def _shreds(loss: Loss) -> Iterator[str]:
    total, data, coding = loss.total, loss.data.shreds, loss.coding.shreds
    if not total.sent:
        yield "No set's size is known, so loss cannot be measured."
        return
    late = f"; another {format_share(total.late, total.sent)} came after the k-th symbol"
    yield (
        f"{format_share(total.lost, total.sent)} of shreds never came by Turbine"
        f"{f'{late}, which is no loss' if total.late else ''}."
    )
    if loss.gaps.sent:
        seen = format_share(data.lost + coding.lost, data.sent + coding.sent)
        yield f"Nothing at all came of {counted(loss.absent, 'set')}; the others lost {seen}."
    if not coding.sent:
        yield "No coding shred arrived, so nothing could be rebuilt and only data is measured."
    elif _stands_out(data, coding) or _stands_out(coding, data):
        yield (
            f"Data lost {format_share(data.lost, data.sent)} and coding "
            f"{format_share(coding.lost, coding.sent)}: something treats the two differently."
        )


def _pattern(loss: Loss) -> Iterator[str]:
    if not loss.total.lost:
        return
    if loss.burstiness == "unknown":
        yield "There is too little to tell whether losses come in bursts."
    elif loss.burstiness == "independent":
        yield "Losses look independent, so the binomial prediction applies."
    else:
        signs = []
        if loss.runs.clustered:
            runs = loss.runs
            signs.append(f"runs average {runs.mean:.1f} shreds, not {runs.mean_if_shuffled:.1f}")
        if loss.spread.uneven:
            signs.append(
                f"loss per set varies {loss.spread.dispersion:.1f} times as much as chance"
            )
        yield f"Losses are too bursty for the binomial prediction: {', and '.join(signs)}."


def _where(loss: Loss) -> Iterator[str]:
    known = {key: part for key, part in loss.leaders.listed() if key and part.sent}
    if len(known) < 2 or not loss.total.lost:
        return
    worst = max(known, key=lambda key: (known[key].sent >= _MIN_SHREDS, known[key].loss))
    rest = LossCounts()
    for key in known.keys() - {worst}:
        rest.merge(known[key])
    if _stands_out(known[worst], rest):
        yield (
            f"The slots of {to_base58(worst)} lost {format_share(known[worst].loss or 0)}, against "
            f"{format_share(rest.loss or 0)} for other leaders."
        )
    elif min(rest.sent, known[worst].sent) >= _MIN_SHREDS:
        yield "No leader stands out."


def _stands_out(one: LossCounts, other: LossCounts) -> bool:
    if min(one.sent, other.sent) < _MIN_SHREDS:
        return False
    high, low = one.loss or 0, other.loss or 0
    return high > _STANDS_OUT * low and high - low > _AT_LEAST

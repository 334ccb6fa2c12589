"""`fecscope tree`: this host's place in one shred's Turbine tree."""

from fecscope.core.analysis.turbine.stake_odds import depths_of
from fecscope.core.analysis.turbine.tree import EXACT_SOURCES, ShredId, place, stake_caveats
from fecscope.core.errors import InputError
from fecscope.core.export.turbine import odds_record, placement_record
from fecscope.tui.cli.cluster import leaders_from, sample_cluster, turbine_from
from fecscope.tui.cli.options.questions import TreeCommand
from fecscope.tui.cli.output import output_of, text_limit
from fecscope.tui.cli.printing import printing
from fecscope.tui.render.line import wrapped
from fecscope.tui.render.tree import odds_lines, placement_lines

_UNTESTED = (
    "This holds only if the stakes are the epoch's to the lamport. "
    "'fecscope relays' tests them against traffic."
)


def run_tree(options: TreeCommand) -> None:
    output = output_of(options)
    shred, limit = _shred(options), text_limit(options, output)
    turbine, identity = turbine_from(options, slot=options.slot)
    stakes = turbine.nodes.stakes_at(options.slot)
    rough = bool(stakes and stakes.rough)
    caveats = stake_caveats(turbine, identity, options.slot)
    if shred and stakes and rough:
        caveats.append(
            f"the stakes of {stakes.source} would give a wrong tree, not a rough one, so only the "
            f"odds are shown. Exact stakes come from {EXACT_SOURCES}"
        )
    placement = None
    if shred and not rough:
        placement = place(turbine, shred, _leader(options, shred.slot), identity)

    with printing(output) as printer:
        width = printer.width
        if placement and output.is_text:
            lines = placement_lines(placement, turbine, identity, width, limit)
            printer.lines([*lines, [], *wrapped(_UNTESTED, width, "dim")])
        else:
            depths = depths_of(turbine, identity, slot=options.slot)
            outlooks = [
                depths.outlook(k, m, loss) for k, m in options.shapes for loss in options.losses
            ]
            if output.is_text:
                printer.lines(odds_lines(depths, outlooks, width))
            else:
                odds = odds_record(depths, outlooks)
                rest = {"rough_stakes": rough, "odds": odds, "caveats": caveats}
                printer.record(placement_record(placement) | rest)
        printer.notes(caveats)


def _shred(options: TreeCommand) -> ShredId | None:

    parts = {"--slot": options.slot, "--index": options.index, "--type": options.kind}
    lacking = [name for name, value in parts.items() if value is None]
    if len(lacking) == len(parts):
        return None
    if options.slot is None or options.index is None or options.kind is None:
        raise InputError(f"every shred has its own tree: give {' and '.join(lacking)} too")
    return ShredId(options.slot, options.index, options.kind == "data")


def _leader(options: TreeCommand, slot: int) -> bytes:
    leader_of = leaders_from(options)
    if not leader_of and (sample := sample_cluster(options)):
        return sample.leader
    if leader := leader_of(slot) if leader_of else None:
        return leader
    raise InputError(
        f"the leader of slot {slot} is not known: give --leader KEY, or a --schedule or --rpc "
        "that covers it"
    )

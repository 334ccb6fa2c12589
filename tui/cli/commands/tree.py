from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.node_options import sample_cluster, tree_options, turbine_from
from fecscope.tui.cli.output_options import (
    ANALYSIS_FORMATS,
    list_limit,
    listing_options,
    output_options,
)
from fecscope.tui.cli.tracking_options import identity_option, leader_options, leaders_from

if TYPE_CHECKING:
    from fecscope.core.analysis.turbine.tree import ShredId
    from fecscope.tui.cli.printing import Output

_UNTESTED = (
    "This holds only if the stakes are the epoch's to the lamport. "
    "'fecscope relays' tests them against traffic."
)


@subcommand(
    "tree",
    "Who should send me one shred, and whom do I send it to?",
    "fecscope tree --sample relays --slot 400000003 --index 17 --type data",
    "fecscope tree --nodes nodes.csv --leader KEY --identity KEY \\\n"
    "    --slot 1 --index 0 --type coding",
    "fecscope tree --rpc http://127.0.0.1:8899 --identity KEY --hop-loss 15%",
)
@click.option("--slot", type=options.SLOT, help="The shred's slot.")
@click.option("--index", type=options.Whole(0, 2**32 - 1), metavar="N", help="Its index there.")
@click.option(
    "--type", "kind", type=click.Choice(["data", "coding"], case_sensitive=False), help="Its row."
)
@identity_option
@tree_options
@leader_options
@options.sample
@click.option(
    "--hop-loss",
    "losses",
    type=options.SHARE,
    multiple=True,
    default=["5%", "10%", "15%"],
    show_default=True,
    help="For the odds: the loss on each hop. May repeat.",
)
@click.option(
    "--shape",
    "shapes",
    type=options.SHAPE,
    multiple=True,
    default=["32:32"],
    show_default=True,
    help="For the odds: a k:m to try. May repeat.",
)
@listing_options("children", 10, "List every child.")
@output_options(*ANALYSIS_FORMATS)
def command(
    losses: tuple[float, ...], shapes: tuple[tuple[int, int], ...], output: "Output", **given: Any
) -> None:
    """Show our place in one shred's Turbine tree: the root, our parent and our children.

    With no shred named, or with stakes known to be rough, give the odds instead: how often we are
    in each layer, and how often a set would fail at those depths.
    """
    from fecscope.core.analysis.turbine.stake_odds import depths_of
    from fecscope.core.analysis.turbine.tree import EXACT_SOURCES, place, stake_caveats
    from fecscope.core.export.turbine import odds_record, placement_record
    from fecscope.tui.render.line import wrapped
    from fecscope.tui.render.tree import odds_lines, placement_lines

    shred, limit = _shred(given), list_limit(given, output)
    turbine, identity = turbine_from(given)
    stakes = turbine.nodes.stakes_at(given["slot"])
    rough = bool(stakes and stakes.rough)
    caveats = stake_caveats(turbine, identity, given["slot"])
    if shred and stakes and rough:
        caveats.append(
            f"the stakes of {stakes.source} would give a wrong tree, not a rough one, so only the "
            f"odds are shown. Exact stakes come from {EXACT_SOURCES}"
        )
    placement = None
    if shred and not rough:
        placement = place(turbine, shred, _leader(given, shred.slot), identity)

    with output.open() as printer:
        width = printer.width
        if placement and output.is_text:
            lines = placement_lines(placement, turbine, identity, width, limit)
            printer.lines([*lines, [], *wrapped(_UNTESTED, width, "dim")])
        else:
            depths = depths_of(turbine, identity, slot=given["slot"])
            outlooks = [depths.outlook(k, m, loss) for k, m in shapes for loss in losses]
            if output.is_text:
                printer.lines(odds_lines(depths, outlooks, width))
            else:
                odds = odds_record(depths, outlooks)
                rest = {"rough_stakes": rough, "odds": odds, "caveats": caveats}
                printer.record(placement_record(placement) | rest)
        printer.notes(caveats)


def _shred(given: dict[str, Any]) -> "ShredId | None":
    from fecscope.core.analysis.turbine.tree import ShredId

    parts = {"--slot": given["slot"], "--index": given["index"], "--type": given["kind"]}
    lacking = [name for name, value in parts.items() if value is None]
    if len(lacking) == len(parts):
        return None
    if lacking:
        raise InputError(f"every shred has its own tree: give {' and '.join(lacking)} too")
    return ShredId(given["slot"], given["index"], given["kind"] == "data")


def _leader(given: dict[str, Any], slot: int) -> bytes:
    leader_of = leaders_from(given)
    if not leader_of and (sample := sample_cluster(given)):
        return sample.leader
    if leader := leader_of(slot) if leader_of else None:
        return leader
    raise InputError(
        f"the leader of slot {slot} is not known: give --leader KEY, or a --schedule or --rpc "
        "that covers it"
    )

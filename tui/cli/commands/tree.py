import json
from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli import options
from fecscope.tui.cli.node_options import sample_cluster, tree_options, turbine_from
from fecscope.tui.cli.shapes import real_shape
from fecscope.tui.cli.tracking import SLOT, identity_option, leader_options, leaders_from

if TYPE_CHECKING:
    from fecscope.core.analysis.tree import ShredId

_CHILDREN_DRAWN = 10
_UNTESTED = (
    "This holds only if the stakes are the epoch's to the lamport. "
    "'fecscope relays' tests them against traffic."
)


@click.command(
    "tree",
    short_help="Show where one shred should come from, and go to.",
    epilog="""\b
Examples:
  fecscope tree --sample relays --slot 400000003 --index 17 --type data
  fecscope tree --nodes nodes.csv --leader KEY --identity KEY --slot 1 --index 0 --type coding
  fecscope tree --rpc http://127.0.0.1:8899 --identity KEY --loss 15%""",
)
@click.option("--slot", type=SLOT, help="The shred's slot.")
@click.option("--index", type=click.IntRange(0, 2**32 - 1), metavar="N", help="Its index there.")
@click.option("--type", "kind", type=click.Choice(["data", "coding"], case_sensitive=False))
@identity_option
@tree_options
@leader_options
@options.sample
@click.option(
    "--loss",
    "losses",
    type=options.SHARE,
    multiple=True,
    default=["5%", "10%", "15%"],
    show_default=True,
    help="For the odds: the loss on each hop. May repeat.",
)
@click.option(
    "--shape",
    metavar="K:M",
    default="32:32",
    show_default=True,
    help="For the odds: a set's data and coding shreds.",
)
@click.option("--all", "every", is_flag=True, help="Draw every child.")
@options.output_format("text", "json")
@options.ascii_only
def command(
    losses: tuple[float, ...],
    shape: str,
    every: bool,
    output_format: str,
    ascii_only: bool,
    **given: Any,
) -> None:
    """Show our place in one shred's Turbine tree: the root, our parent and our children.

    With no shred named, or with stakes known to be rough, give the odds instead: how often we are
    in each layer, and how often a set would fail at those depths.
    """
    from fecscope.core.analysis.placement import EXACT_SOURCES, place, stake_caveats
    from fecscope.core.analysis.stake_odds import depths_of
    from fecscope.core.export.turbine import odds_record, placement_record
    from fecscope.tui.cli.printing import print_lines, text_width, warn
    from fecscope.tui.draw.line import wrapped
    from fecscope.tui.draw.tree import odds_lines, placement_lines

    shred, (k, m) = _shred(given), real_shape(shape)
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

    width = text_width()
    if placement and output_format == "text":
        lines = placement_lines(
            placement, turbine, identity, width, None if every else _CHILDREN_DRAWN
        )
        print_lines([*lines, [], *wrapped(_UNTESTED, width, "dim")], ascii_only=ascii_only)
    else:
        depths = depths_of(turbine, identity, slot=given["slot"])
        outlooks = [depths.outlook(k, m, loss) for loss in losses]
        if output_format == "text":
            print_lines(odds_lines(depths, outlooks, width), ascii_only=ascii_only)
        else:
            rest = {
                "rough_stakes": rough,
                "odds": odds_record(depths, outlooks),
                "caveats": caveats,
            }
            click.echo(json.dumps(placement_record(placement) | rest))
    for caveat in caveats:
        warn(caveat)


def _shred(given: dict[str, Any]) -> "ShredId | None":
    from fecscope.core.analysis.tree import ShredId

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

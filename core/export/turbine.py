"""The JSON of `fecscope tree` and `fecscope relays`."""

from fecscope.core.analysis.loss.model import log10
from fecscope.core.analysis.turbine.ranking import Account
from fecscope.core.analysis.turbine.relays import RelayReport
from fecscope.core.analysis.turbine.stake_odds import Depths, Outlook
from fecscope.core.analysis.turbine.tree import Placement
from fecscope.core.export.record import Record
from fecscope.core.packets import address_text
from fecscope.core.wire.keys import to_base58

_PLACE_FIELDS = (
    "slot", "index", "type", "leader", "root", "position", "layer", "parent", "children", "nodes",
)  # fmt: skip


def placement_record(placement: Placement | None) -> Record:
    """With no placement every field is there, and null."""
    if placement is None:
        return dict.fromkeys(_PLACE_FIELDS)
    shred, tree, route = placement.shred, placement.tree, placement.route
    return {
        "slot": shred.slot,
        "index": shred.index,
        "type": "data" if shred.is_data else "coding",
        "leader": to_base58(tree.leader),
        "root": to_base58(tree.order[0]),
        "position": route.position if route else None,
        "layer": route.layer if route else None,
        "parent": to_base58(route.parent) if route else None,
        "children": [to_base58(child) for child in placement.children],
        "nodes": len(tree.order),
    }


def odds_record(depths: Depths, outlooks: list[Outlook]) -> Record:
    return {
        "stake_share": depths.stake_share,
        "layer_shares": list(depths.layers),
        "model": [
            {
                "k": each.k,
                "m": each.m,
                "hop_loss": each.hop_loss,
                "shred_loss": each.shred_loss,
                "set_failure": float(each.set_failure),
                "set_failure_log10": log10(each.set_failure),
            }
            for each in outlooks
        ],
    }


def relays_record(report: RelayReport, caveats: list[str]) -> Record:
    fit, sample, nodes = report.fit, report.sample, report.turbine.nodes
    return {
        "identity": to_base58(report.identity),
        "stakes": fit.verdict,
        "tested": fit.tested,
        "from_parent": fit.matched,
        "fit_share": fit.share,
        "from_unlisted": fit.origins["unlisted"],
        "fitting_chacha": report.fitting_rounds,
        "sets": sample.sets,
        "shreds": sample.shreds,
        "traced": report.traced,
        "no_tree": report.no_tree,
        "sets_left_out": dict(sample.left_out),
        "relays": [
            {
                "pubkey": to_base58(relay.key),
                "name": nodes.names.get(relay.key),
                "address": address_text(nodes.address_of(relay.key) or b""),
                "finding": relay.finding,
                **_account(relay.total),
            }
            for relay in report.relays
        ],
        "layers": [{"layer": layer, **_account(each)} for layer, each in report.layers.items()],
        "odds": odds_record(report.depths, report.outlooks),
        "caveats": caveats,
        "from_leader_alone": fit.origins["leader"],
    }


def _account(account: Account) -> Record:
    return {
        "owed": account.owed,
        "delivered": account.delivered,
        "lost": account.lost,
        "from_others": account.from_others,
        "late": account.late if account.delays.count else None,
        "delay_p50_ns": account.delays.percentile(50),
        "delay_p90_ns": account.delays.percentile(90),
    }

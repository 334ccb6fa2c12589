"""Node lists as JSON: the replies of RPC servers, Firedancer's GUI and the `solana` command."""

from collections.abc import Iterable
from typing import Any

from fecscope.core.cluster.node_fields import parse_lamports, parse_node_address
from fecscope.core.cluster.nodes import NodeList, summed_stakes
from fecscope.core.errors import InputError
from fecscope.core.wire.keys import KEY_BYTES, from_base58, parse_key

KNOWN_REPLIES = (
    "getVatActiveSetRankMap, getVoteAccounts, getClusterNodes, Firedancer's epoch message, "
    "or solana validators, gossip or validator-info"
)


def read_node_reply(reply: Any, label: str, nodes: NodeList, slots: range | None = None) -> bool:
    """Adds what a reply tells, with or without its envelope. False if it is of no known kind.

    `slots` are those that its stakes hold for, where the caller knows and the reply does not say.
    """
    try:
        return _read(_unwrapped(reply), label, nodes, slots)
    except KeyError as error:
        raise InputError(f"{label}: an entry lacks the field {error}") from None
    except (TypeError, AttributeError, ValueError, OverflowError):
        raise InputError(f"{label}: a field is not of the type that this reply has") from None
    except InputError as error:
        raise InputError(str(error) if label in str(error) else f"{label}: {error}") from None


def _unwrapped(reply: Any) -> Any:
    if isinstance(reply, dict) and isinstance(reply.get("error"), dict):
        cause = str(reply["error"].get("message"))[:200]
        raise InputError(f"holds the server's error and no nodes: {cause}")
    if isinstance(reply, dict) and reply.get("topic", "epoch") != "epoch":
        return None
    for wrapper in ("result", "value"):
        if isinstance(reply, dict) and wrapper in reply:
            reply = reply[wrapper]
            if reply is None:
                raise InputError("the server had no stakes for that epoch")
    return reply


def _read(reply: Any, label: str, nodes: NodeList, slots: range | None) -> bool:
    if isinstance(reply, list):
        return _read_contacts(reply, nodes)
    if not isinstance(reply, dict):
        return False
    accounts: Iterable[tuple[Any, Any]]
    entries = reply.get("validators")
    if "staked_pubkeys" in reply:
        keys, lamports = reply["staked_pubkeys"], reply["staked_lamports"]
        if len(keys) != len(lamports):
            raise InputError("staked_pubkeys and staked_lamports differ in length")
        accounts, rough = zip(keys, lamports, strict=True), False
        slots = range(int(reply["start_slot"]), int(reply["end_slot"]) + 1)
    elif "current" in reply and "delinquent" in reply:
        entries = reply["current"] + reply["delinquent"]
        accounts, rough = ((each["nodePubkey"], each["activatedStake"]) for each in entries), True
    elif entries and "activatedStake" in entries[0]:
        accounts = (
            (key, each["activatedStake"])
            for each in entries
            if _is_key(key := each["identityPubkey"])
        )
        rough = True
    elif entries:
        accounts, rough = ((each["nodePubkey"], each["stake"]) for each in entries), False
    else:
        return False
    parsed = ((parse_key(key), parse_lamports(stake)) for key, stake in accounts)
    nodes.add_stakes(summed_stakes(parsed, label, rough=rough, slots=slots))
    return True


def _is_key(text: str) -> bool:
    """`solana` prints the user's own label in place of a key that has one."""
    return from_base58(text, KEY_BYTES) is not None


def _read_contacts(entries: list[Any], nodes: NodeList) -> bool:
    if not entries or not isinstance(entries[0], dict):
        return False
    if not entries[0].keys() & {"pubkey", "identityPubkey"}:
        return False
    # Older servers list no TVU address for anyone, and then any node with an address may have one.
    tells_tvu = any("tvu" in entry for entry in entries)
    for entry in entries:
        key = parse_key(entry.get("identityPubkey") or entry["pubkey"])
        for name in ("tvu", "gossip", "ipAddress"):
            if address := parse_node_address(entry.get(name)):
                nodes.add_address(key, address)
                if name == "tvu" or not tells_tvu:
                    nodes.listening.add(key)
        nodes.add_name(key, str((entry.get("info") or entry).get("name") or ""))
    return True

"""Nodes and stakes as servers tell them: in a saved reply, or asked for now."""

from collections.abc import Iterable
from typing import Any

from fecscope.core.cluster.epochs import Epochs
from fecscope.core.cluster.nodes import (
    NodeList,
    Stakes,
    check_node_count,
    parse_lamports,
    parse_node_address,
    summed_stakes,
)
from fecscope.core.cluster.rpc import Rpc, RpcError
from fecscope.core.errors import InputError, naming
from fecscope.core.wire.keys import KEY_BYTES, from_base58, parse_key

KNOWN_REPLIES = (
    "getVatActiveSetRankMap, getVoteAccounts, getClusterNodes, Firedancer's epoch message, "
    "or solana validators, gossip or validator-info"
)
_EXACT_METHOD, _ROUGH_METHOD = "getVatActiveSetRankMap", "getVoteAccounts"
# Slot numbers can be forged, and must not be able to keep us asking.
_MOST_EPOCHS = 16


def read_node_reply(reply: Any, label: str, nodes: NodeList, slots: range | None = None) -> bool:
    """Adds what a reply tells, with or without its envelope. False if it is of no known kind.

    `label` becomes the source of its stakes.
    `slots` are those that its stakes hold for, where the caller knows and the reply does not say.
    """
    try:
        return _read(_unwrapped(reply), label, nodes, slots)
    except KeyError as error:
        raise InputError(f"an entry lacks the field {error}") from None
    except (TypeError, AttributeError, ValueError, OverflowError):
        raise InputError("a field is not of the type that this reply has") from None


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
        slots = range(int(str(reply["start_slot"])), int(str(reply["end_slot"])) + 1)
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
    check_node_count(len(entries or reply.get("staked_pubkeys", ())))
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
    check_node_count(len(entries))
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


def completed(known: NodeList, rpc: Rpc) -> NodeList:
    """A copy that has the server's addresses if it had none, and asks for the stakes it lacks."""
    nodes = _ServedNodeList(rpc, known)
    try:
        if not nodes.addresses:
            _ask(rpc, nodes, None, "getClusterNodes")
    except RpcError as error:
        if not error.unsupported:
            raise
        nodes.notes.append(
            f"{rpc} does not tell the nodes' addresses: "
            "save 'solana gossip --output json' and give it with --nodes"
        )
    return nodes


class _ServedNodeList(NodeList):
    """Asks for an epoch's stakes when they are first wanted, so `stakes_at` may block.

    It fails only while there are no stakes at all. After that a fault becomes a note.
    """

    def __init__(self, rpc: Rpc, known: NodeList) -> None:
        super().__init__([*known.stakes], {**known.addresses}, {**known.names}, {*known.listening})
        self._rpc = rpc
        self._epochs: Epochs | None = None
        self._root: int | None = None
        self._asked: set[range] = set()
        self._has_exact_method = self._answers = True

    def stakes_at(self, slot: int | None) -> Stakes | None:
        known = super().stakes_at(slot)
        if (known and not known.rough) or not self._answers:
            return known
        try:
            if self._has_exact_method and len(self._asked) < _MOST_EPOCHS:
                self._ask_exact(self._epoch_of(slot))
            if not super().stakes_at(slot):
                _ask(self._rpc, self, None, _ROUGH_METHOD)
                self._answers = bool(super().stakes_at(slot))
        except InputError as error:
            if not self.stakes:
                raise
            self.notes.append(f"no further stakes could be had: {error}")
            self._answers = False
        return super().stakes_at(slot)

    def _ask_exact(self, epoch: range) -> None:
        if epoch in self._asked:
            return
        try:
            _ask(self._rpc, self, epoch, _EXACT_METHOD, epoch.start)
        except RpcError as error:
            if error.code is None:
                raise
            self._has_exact_method = not error.unsupported
        self._asked.add(epoch)

    def _epoch_of(self, slot: int | None) -> range:
        self._epochs = self._epochs or self._rpc.epochs()
        if slot is None and self._root is None:
            self._root = self._rpc.root()
        return self._epochs.bounds((self._root or 0) if slot is None else slot).slots


def _ask(rpc: Rpc, nodes: NodeList, slots: range | None, method: str, *params: int) -> None:
    result = rpc.call(method, *params)
    if isinstance(result, dict) and result.get("value", True) is None:
        return  # an epoch that the server lacks
    with naming(label := f"{rpc}: {method}"):
        is_known = read_node_reply(result, label, nodes, slots)
    if not is_known:
        raise rpc.fault(method, "the reply lists no nodes")

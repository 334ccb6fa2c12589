"""Nodes and stakes from an RPC server, for whatever the user's files leave out."""

from fecscope.core.cluster.epochs import Epochs, ask_epochs
from fecscope.core.cluster.node_files import read_node_reply
from fecscope.core.cluster.nodes import NodeList, Stakes
from fecscope.core.cluster.rpc import Rpc, RpcError
from fecscope.core.cluster.schedule import is_slot
from fecscope.core.errors import InputError

_EXACT_METHOD, _ROUGH_METHOD = "getVatActiveSetRankMap", "getVoteAccounts"
# Slot numbers can be forged, and must not be able to keep us asking.
_MOST_EPOCHS = 16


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
        self._epochs = self._epochs or ask_epochs(self._rpc)
        if slot is None and self._root is None:
            root = self._rpc.call("getSlot")
            if not is_slot(root):
                raise self._rpc.fault("getSlot", "the reply is not a slot")
            self._root = root
        return self._epochs.bounds((self._root or 0) if slot is None else slot).slots


def _ask(rpc: Rpc, nodes: NodeList, slots: range | None, method: str, *params: int) -> None:
    result = rpc.call(method, *params)
    if isinstance(result, dict) and result.get("value", True) is None:
        return  # an epoch that the server lacks
    if not read_node_reply(result, f"{rpc}: {method}", nodes, slots):
        raise rpc.fault(method, "the reply lists no nodes")

"""What the node options add to the terminal UI: senders' names, and the key that shows trees."""

import time
from contextlib import suppress
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

from fecscope.core.cluster.node_server import completed
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.errors import InputError
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.tui.cli.node_options import (
    nodes_from,
    sample_cluster,
    tree_leaders,
    turbine_from,
)

if TYPE_CHECKING:
    from fecscope.core.analysis.turbine.set_trace import SetTrace
    from fecscope.tui.app.view import Key
    from fecscope.tui.app.workspace import Workspace

# Live, a server's answer about a leader comes in the background.
_LEADER_TRIES, _LEADER_PAUSE = 50, 0.1


class ScreenNodes:
    """Files are read at once, so make it before the screen opens. A server is asked meanwhile."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        self._rpc = given.get("rpc")
        listed = nodes_from(given | {"rpc": None})
        self._nodes = listed or NodeList()
        self._has_trees = bool(
            (listed or self._rpc) and (given.get("identity") or sample_cluster(given))
        )
        self._to_ask = self._rpc is not None
        self._lock = Lock()
        if self._to_ask:
            Thread(target=self._ask_for_names, name="nodes", daemon=True).start()

    def name_of(self, address: bytes) -> str | None:
        return self._nodes.name_at(address)

    def keys(self, workspace: "Workspace") -> "list[Key]":
        if not self._has_trees:
            return []
        from fecscope.tui.app.tree_view import tree_keys

        return tree_keys(self._trace, workspace)

    def _ask_for_names(self) -> None:
        with self._lock, suppress(InputError):  # the key asks again, and shows the fault
            self._ask()

    def _ask(self) -> None:
        if self._rpc and self._to_ask:
            self._nodes, self._to_ask = completed(self._nodes, self._rpc), False

    def _trace(self, source: Source, fec_set: FecSet, nearby: list[FecSet]) -> "SetTrace":
        from fecscope.core.analysis.turbine.set_trace import trace_set

        with self._lock:
            self._ask()
            turbine, identity = turbine_from(self._given | {"slot": fec_set.slot}, self._nodes)
            leader_of = tree_leaders(self._given, source.settings)
            for _ in range(_LEADER_TRIES if self._rpc and source.endless else 0):
                if leader_of(fec_set.slot):
                    break
                time.sleep(_LEADER_PAUSE)
            return trace_set(fec_set, nearby, turbine, identity, leader_of)

"""What the screen knows of the cluster's nodes: senders' names, and Turbine's trees."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock, Thread

from fecscope.core.analysis.turbine.relays import RelayReport, ShredSample, report_relays
from fecscope.core.analysis.turbine.set_trace import SetTrace, trace_set
from fecscope.core.analysis.turbine.tree import Turbine, stake_caveats
from fecscope.core.cluster.node_server import completed
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.errors import InputError
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.tui.cli.cluster import (
    listed_nodes,
    sample_cluster,
    server_of,
    tree_leaders,
    turbine_from,
)
from fecscope.tui.cli.options.watching import Screen

# Live, a server's answer about a leader comes in the background.
_LEADER_TRIES, _LEADER_PAUSE = 50, 0.1
_TRACED_SHREDS = 4000


class ScreenNodes:
    """Files are read at once, so make it before the screen opens. A server is asked meanwhile."""

    def __init__(self, options: Screen) -> None:
        self._options = options
        self._rpc = server_of(options)
        listed = listed_nodes(options)
        self._nodes = listed or NodeList()
        self.has_trees = bool(
            (listed or self._rpc) and (options.identity or sample_cluster(options))
        )
        self._to_ask = self._rpc is not None
        self._lock = Lock()
        if self._to_ask:
            Thread(target=self._ask_for_names, name="nodes", daemon=True).start()

    def name_of(self, address: bytes) -> str | None:
        return self._nodes.name_at(address)

    def _ask_for_names(self) -> None:
        with self._lock, suppress(InputError):  # the key asks again, and shows the fault
            self._ask()

    def _ask(self) -> None:
        if self._rpc and self._to_ask:
            self._nodes, self._to_ask = completed(self._nodes, self._rpc), False

    def trace(self, source: Source, fec_set: FecSet, nearby: list[FecSet]) -> SetTrace:
        with self._lock:
            return trace_set(fec_set, nearby, *self._trees_for(source, fec_set.slot))

    def relays(self, source: Source, fec_sets: Sequence[FecSet]) -> tuple[RelayReport, list[str]]:
        if not fec_sets:
            raise InputError("no set holds still yet")
        with self._lock:
            turbine, identity, leader_of = self._trees_for(source, fec_sets[0].slot)
            sample = ShredSample(_TRACED_SHREDS, leader_of, identity, turbine)
            for fec_set in fec_sets:
                sample.add(fec_set)
            report = report_relays(turbine, identity, sample, lambda _: None)
            return report, stake_caveats(turbine, identity)

    def _trees_for(
        self, source: Source, slot: int
    ) -> tuple[Turbine, bytes, Callable[[int], bytes | None]]:
        self._ask()
        turbine, identity = turbine_from(self._options, self._nodes, slot)
        leader_of = tree_leaders(self._options, source.settings)
        for _ in range(_LEADER_TRIES if self._rpc and source.endless else 0):
            if leader_of(slot):
                break
            time.sleep(_LEADER_PAUSE)
        return turbine, identity, leader_of

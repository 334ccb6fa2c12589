"""A set's Turbine trees, and the relays in the Feeds view."""

from dataclasses import replace
from functools import cache

from fecscope.core.cluster.node_files import node_table
from fecscope.core.packets import address_text
from fecscope.core.simulate.scenario import frame_batches
from fecscope.core.source import Source
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.frames import FrameBatch
from fecscope.core.track.settings import OneLeader, Settings
from fecscope.core.wire.keys import to_base58
from fecscope.samples.recipes import routed
from fecscope.tui.cli.options.watching import ReplayCommand
from fecscope.tui.cli.screen_nodes import ScreenNodes
from tests.cluster.server import Raw, serving
from tests.screens.support import LARGE, SMALL, running, session_of
from tests.support import MS

ROUTED = routed()
NODES = ROUTED.turbine.nodes
OURS = {"identity": ROUTED.identity, "fanout": 8}


@cache
def packets():
    """Four sets, of which the second keeps 5 shreds and the third none."""
    short = replace(ROUTED, scenario=replace(ROUTED.scenario, duration=400 * MS))
    by_set = {}
    for each in short.deliveries():
        by_set.setdefault(each.payload[79], []).append(each)
    kept = sorted(by_set[0] + by_set[32][:5] + by_set[96])
    return [FrameDecoder("test").decode(FrameBatch.of(frames)) for frames in frame_batches(kept)]


SOURCE = Source("test", lambda: (batch for batch in packets()), Settings(OneLeader(ROUTED.leader)))


def app(given, size=SMALL, source=SOURCE):
    nodes = ScreenNodes(ReplayCommand(**given))
    return running(
        session_of(source), size, trees=nodes if nodes.has_trees else None, name_of=nodes.name_of
    )


async def traced(screen):
    return await screen.press("t")


async def test_t_gives_each_symbol_its_layer_parent_and_sender():
    async with app({"sample": "relays"}, (160, 80)) as screen:
        assert "fit: 100% of" in await traced(screen)
        rows = [
            line.strip("│ ▁▂▃▄▅▆▇").split()
            for line in screen.text.splitlines()
            if "198.18." in line
        ]
        assert [row[0] for row in rows] == [f"{row}{n}" for row in "dc" for n in range(32)]
        came = [row for row in rows if row[5] == "■"]
        assert len(came) == screen.selection.fec_set().total_independent
        assert all(row[3] == row[6] for row in came)
        assert {row[6] for row in rows if row[3] == "node-3"} == {"never"}
        assert "■" not in await screen.press("m")
        assert screen.text.count("never came") == 64 - len(came)
        assert " node-" in await screen.press("escape", "enter")
        assert "fit: 100% of" in await screen.press("5")


async def test_a_short_set_and_a_gap_are_tested_by_their_neighbours():
    async with app({"sample": "relays"}) as screen:
        await screen.press("j")
        assert screen.selection.fec_set().total_independent == 5
        assert "fit: 100% of" in await traced(screen)
        await screen.press("escape", "j")
        assert screen.selection.row.status == "absent"
        assert "a whole set is absent" in await traced(screen)
        assert "d31" in await screen.press("end")


async def test_wrong_stakes_show_senders_and_no_parent(tmp_path):
    stake = next(iter(NODES.stakes[0].lamports.values()))
    (tmp_path / "nodes.csv").write_text(node_table(NODES).replace(str(stake), str(stake + 1)))
    async with app(OURS | {"nodes": [str(tmp_path / "nodes.csv")]}, LARGE) as screen:
        text = await traced(screen)
        assert "do not fit" in text
        assert "came from" in screen.line_with("symbol  index")
        assert "our place" in text
        assert "expected from" not in text
        assert "lost via" not in text


async def test_a_server_that_failed_is_asked_again():
    validators = [
        {"nodePubkey": to_base58(key), "stake": stake}
        for key, stake in NODES.stakes[0].lamports.items()
    ]
    with serving(
        getClusterNodes=Raw(503),
        getEpochSchedule={"slotsPerEpoch": 432_000, "firstNormalEpoch": 0, "firstNormalSlot": 0},
        getVatActiveSetRankMap={"value": {"validators": validators}},
    ) as server:
        async with app(OURS | {"rpc": server.url}) as screen:
            assert "HTTP 503" in await traced(screen)
            server.methods["getClusterNodes"] = [
                {"pubkey": to_base58(key), "tvu": f"{address_text(address)}:8002"}
                for key, (address,) in NODES.addresses.items()
            ]
            await screen.press("escape")
            assert "fit: 100% of" in await traced(screen)


async def test_it_says_what_it_lacks(tmp_path):
    (tmp_path / "nodes.csv").write_text(node_table(NODES))
    listed = {"nodes": [str(tmp_path / "nodes.csv")]}
    async with app(OURS | listed, source=replace(SOURCE, settings=Settings())) as screen:
        assert "give --rpc, --schedule or --leader" in await traced(screen)
    async with app(listed) as screen:
        assert "Turbine" not in await screen.press("t")
        assert "and --identity" in await screen.press("5", "v", "v")

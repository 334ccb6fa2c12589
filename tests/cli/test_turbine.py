import json
import shlex

import pytest
from click.testing import CliRunner

from fecscope.core.analysis.turbine.tree import ShredId
from fecscope.core.cluster.node_files import node_table
from fecscope.core.errors import InputError
from fecscope.core.wire.keys import to_base58
from fecscope.samples.recipes import routed
from fecscope.tui.cli.main import cli
from tests.cluster.server import serving
from tests.support import fecscope

ROUTED = routed()
NODES = ROUTED.turbine.nodes
ME, LEADER = to_base58(ROUTED.identity), to_base58(ROUTED.leader)
STAKES = [(to_base58(key), stake) for key, stake in NODES.stakes[0].lamports.items()]
SHRED = "--slot 7 --index 3 --type coding"
TREE = f"tree --nodes nodes.csv --leader {LEADER} --fanout 8"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nodes.csv").write_text(node_table(NODES))
    return tmp_path


def run(words):
    result = CliRunner().invoke(cli, shlex.split(words), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def answer(words):
    return json.loads(run(f"{words} --format json").stdout)


def test_the_sample_needs_no_other_option():
    lines = fecscope("relays", "--sample", "relays", "--trees", 1000).stdout.splitlines()
    assert "fit: 100% of" in lines[2]
    first = lines.index(next(line for line in lines if line.startswith("parent"))) + 1
    ranked = [(line.split()[0], line.split()[-1]) for line in lines[first : first + 2]]
    assert ranked == [("node-3", "silent"), ("node-6", "slow")]


def test_tree_as_json_and_as_a_drawing():
    tree = ROUTED.turbine.tree(ShredId(7, 3, is_data=False), ROUTED.leader)
    keys = [to_base58(key) for key in tree.order]
    found = answer(f"{TREE} {SHRED} --identity {keys[2]}")
    assert [found[name] for name in ("root", "position", "layer", "parent", "children")] == [
        keys[0], 2, 1, keys[0], keys[10::8],
    ]  # fmt: skip
    assert answer(f"{TREE} {SHRED} --identity {keys[0]}")["parent"] == LEADER
    assert answer(f"{TREE} {SHRED} --identity {keys[2]} --chacha 20") != found
    rows = run(f"{TREE} {SHRED} --identity {keys[10]} --ascii").stdout.splitlines()[4:8]
    assert [row.split()[:4] for row in rows[1:]] == [
        ["`", "root", "0", keys[0]],
        ["`", "parent", "2", keys[2]],
        ["`", "us", "10", keys[10]],
    ]
    own = answer(f"{TREE} {SHRED} --identity {LEADER}")
    assert (own["position"], own["parent"], own["children"]) == (None, None, keys[:1])


def test_rough_stakes_give_odds_and_no_tree(folder):
    votes = [{"nodePubkey": key, "activatedStake": stake} for key, stake in STAKES]
    (folder / "votes.json").write_text(json.dumps({"current": votes, "delinquent": []}))
    words = f"tree --nodes votes.json --identity {ME} {SHRED} --hop-loss 20%"
    found = answer(words)
    assert (found["rough_stakes"], found["parent"], found["root"]) == (True, None, None)
    share = dict(STAKES)[ME] / sum(stake for _, stake in STAKES)
    assert found["odds"]["layer_shares"] == pytest.approx([share, 1 - share])
    assert found["odds"]["model"][0]["shred_loss"] == pytest.approx(0.36 - 0.16 * share)
    result = run(words)
    assert "wrong tree" in " ".join(result.stdout.split())
    assert "sets that fail" in result.stdout


def test_an_unstaked_node_is_warned(folder):
    key = to_base58(bytes([5]) * 32)
    (folder / "gossip.json").write_text(json.dumps([{"pubkey": key, "tvu": "192.0.2.9:8002"}]))
    result = run(f"{TREE} {SHRED} --nodes gossip.json --identity {key}")
    assert "position 47" in result.stdout
    assert "never certain" in result.stdout


def test_a_server_gives_stakes_and_leader():
    with serving(
        getEpochSchedule={"slotsPerEpoch": 100, "firstNormalEpoch": 0, "firstNormalSlot": 0},
        getSlot=50,
        getSlotLeaders=[LEADER] * 100,
        getVatActiveSetRankMap={
            "value": {"validators": [{"nodePubkey": key, "stake": stake} for key, stake in STAKES]}
        },
    ) as server:
        found = answer(f"tree --rpc {server.url} --identity {ME} --fanout 8 {SHRED}")
    assert found | {"caveats": []} == answer(f"tree --sample relays {SHRED}")


def test_simulate_says_how_to_read_what_it_routed(folder):
    made = run(
        "simulate -o tree.pcap --cluster 20 --fanout 4 --duration 1200ms --rate 600 --fill 0 "
        "--loss 1% --dead-relay node-2 --slow-relay node-5=90ms --write-nodes made.csv"
    )
    words = made.stderr.partition("fecscope ")[2]
    found = answer(words)
    ranked = [(relay["name"], relay["finding"]) for relay in found["relays"][:2]]
    assert ranked == [("node-2", "silent"), ("node-5", "slow")]
    assert sum(layer["owed"] for layer in found["layers"]) == found["traced"] == found["shreds"]

    rows = [row.split(",") for row in (folder / "made.csv").read_text().splitlines()]
    rows[1][1] = str(int(rows[1][1]) + 1)
    (folder / "made.csv").write_text("\n".join(map(",".join, rows)))
    text = run(words).stdout
    assert "do not fit" in text
    assert "our place" in text
    assert "node-" not in text


def test_a_wrong_leader_is_suspected():
    words = f"relays --sample worked-example --nodes nodes.csv --identity {ME} --leader {LEADER}"
    assert "no set to trace: are the leaders right?" in run(words).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"tree --identity {ME}", "--nodes FILE or --rpc"),
        ("tree --nodes nodes.csv", "--identity KEY"),
        (f"tree --nodes absent.csv --identity {ME}", "absent.csv: no such file"),
        (f"{TREE} --identity {to_base58(bytes([5]) * 32)}", "not in the node list"),
        (f"{TREE} --identity {ME} --slot 1", "give --index and --type too"),
        (f"tree --nodes nodes.csv --identity {ME} {SHRED}", "leader of slot 7 is not known"),
        (f"relays --sample healthy --nodes nodes.csv --identity {ME}", "its slot's leader"),
        ("simulate -o x --dead-relay node-1", "needs --cluster"),
        (f"simulate -o nodes.csv --nodes nodes.csv --identity {ME}", "would replace the input"),
        ("simulate -o x --write-nodes y", "needs --cluster"),
        ("simulate -o x --cluster 9 --dead-relay node-10", "no node's name or key"),
        ("simulate -o x --cluster 9 --slow-relay node-4", "the watched host"),
        ("simulate -o x --sample relays --cluster 9", "a sample is fixed"),
    ],
)
def test_refusals(words, cause):
    with pytest.raises(InputError, match=cause):
        run(words)

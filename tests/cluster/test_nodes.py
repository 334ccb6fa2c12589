import json
from ipaddress import ip_address

import pytest

from fecscope.core.cluster.node_files import node_table, read_node_files
from fecscope.core.errors import InputError
from fecscope.tui.cli.cluster import nodes_from, sender_names
from fecscope.tui.cli.options.questions import RelaysCommand
from tests.cluster.node_forms import (
    ACCOUNTS,
    BIG,
    CLUSTER_NODES,
    GOSSIP_TABLE,
    KEY_A,
    KEY_B,
    KEY_C,
    RANK_MAP,
    VOTE_ACCOUNTS,
    A,
    B,
    C,
    epoch_message,
)
from tests.cluster.server import TOKEN, Raw, serving

MEMBERS = [(BIG, KEY_A), (1234, KEY_B), (0, KEY_C)]
ADDRESS_A, ADDRESS_C = ip_address("192.0.2.1").packed, ip_address("2001:db8::3").packed

VALIDATORS = {"validators": [{"identityPubkey": k, "activatedStake": s} for k, s in ACCOUNTS]}
GOSSIP = [
    {"identityPubkey": A, "ipAddress": "192.0.2.1"},
    {"identityPubkey": C, "ipAddress": "2001:db8::3"},
]
EPOCHS = {"slotsPerEpoch": 100, "firstNormalEpoch": 0, "firstNormalSlot": 0}


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"nodes{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_node_files(map(str, paths))

    return read


def assert_is_the_cluster(nodes, slot=150):
    assert nodes.members(nodes.stakes_at(slot)) == MEMBERS
    assert [nodes.address_of(key) for _, key in MEMBERS] == [ADDRESS_A, None, ADDRESS_C]


@pytest.mark.parametrize(
    "text",
    [
        f"pubkey,stake,ip\n{C},0,2001:db8::3\n{B},1234,\n{A},{BIG},192.0.2.1\n",
        f"{A},{BIG},192.0.2.1:8002\n{B},1234,0.0.0.0\n{C},0,[2001:db8::3]:8002",
        f"Our nodes\r\n\r\nIP Address;Identity;Stake (lamports)\r\n192.0.2.1;{A};"
        f"9.007.199.254.740.993\r\n;;\r\nN/A; {B} ;1234,0\r\n2001:db8::3;{C};\r\n".encode("utf-16"),
        f'# saved today\npubkey,stake,ip\n"{A}","{BIG - 5:,}",::ffff:192.0.2.1\n{A},5\n'
        f"pubkey,stake,ip\n{B},1 234\n{C},,2001:db8::3\n",
        f"#,pubkey,stake,ip\n#1,{A},{BIG},192.0.2.1\n# a remark\n#2,{B},1234\n,{C},0,2001:db8::3",
    ],
    ids=["plain", "no header", "spreadsheet", "joined", "numbered"],
)
def test_csv_as_people_save_it(read, text):
    nodes = read(text)
    assert_is_the_cluster(nodes)
    assert_is_the_cluster(read(node_table(nodes)))


@pytest.mark.parametrize("contacts", [{"result": CLUSTER_NODES}, GOSSIP, GOSSIP_TABLE], ids=type)
@pytest.mark.parametrize(
    ("stakes", "rough"),
    [
        ({"jsonrpc": "2.0", "result": RANK_MAP}, False),
        (RANK_MAP["value"], False),
        (epoch_message(100), False),
        ({"result": VOTE_ACCOUNTS}, True),
        (VALIDATORS, True),
    ],
    ids=["rank map", "bare rank map", "GUI", "vote accounts", "validators"],
)
def test_saved_replies(read, stakes, rough, contacts):
    nodes = read(contacts, stakes)
    assert_is_the_cluster(nodes)
    assert nodes.stakes_at(150).rough == rough


def test_a_recording_of_the_gui_gives_each_epoch_its_stakes(read):
    other = '{"topic":"summary","key":"version","value":null}\n'
    nodes = read(other + epoch_message(100) + epoch_message(200, [(B, 7)]) + other[:20])
    assert nodes.stakes_at(199).lamports == {KEY_A: BIG, KEY_B: 1234}
    assert nodes.stakes_at(200).lamports == {KEY_B: 7}
    assert nodes.stakes_at(300) is None


def test_exact_stakes_win_over_rough_ones(read):
    assert not read(VOTE_ACCOUNTS, RANK_MAP).stakes_at(1).rough


def test_names_are_harmless_and_shared_addresses_say_so(read):
    info = [{"identityPubkey": A, "info": {"name": "=Ace\x1b[2J\nStaking"}}]
    nodes = read(f"pubkey,stake,ip\n{B},1,192.0.2.1\n{A},2,192.0.2.1\n{C},0,2001:db8::3", info)
    assert nodes.name_at(ADDRESS_A) == "=Ace\\x1b[2J Staking +1"
    assert nodes.name_at(ADDRESS_C) == C[:8]
    assert nodes.name_at(bytes(4)) is None
    assert ",=" not in node_table(nodes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is no node list"),
        ("pubkey,stake,ip\n", "lists no node"),
        (f"pubkey,stake\n{A},9.0072E+15", "line 2: the stake 9.0072E+15 went through floating"),
        (f"pubkey,stake\n{A},1.234", "not a whole number of lamports"),
        (f"pubkey,stake\n{A},NaN", "not a whole number of lamports"),
        (f"pubkey,stake\n{A},-5", "not a whole number of lamports"),
        (f"pubkey,stake,ip\n{A},1,192.0.2", "not an IP address"),
        (f"pubkey,stake\n{A},1,234", "line 2: it has more cells"),
        (f"pubkey,stake (SOL),ip\n{A},5,192.0.2.1", "lamports"),
        (f"pubkey,stake\n{A[:-3]},5", "line 2"),
        (f"pubkey,stake\n{A},5\n{A},5", "line 3: it repeats the key and stake of line 2"),
        (f"pubkey,stake\n{A},{2**63}\n{B},{2**63}", "64 bits"),
        ('{"validators": [', "line 1: is not JSON"),
        ("[" * 100_000, "too deep"),
        ({"result": 5}, "holds no nodes"),
        ({"error": {"code": -32601, "message": "Method not found"}}, "Method not found"),
        ({"result": {"context": {}, "value": None}}, "no stakes for that epoch"),
        ({"validators": [{"nodePubkey": A, "stake": 9e15}]}, "floating point"),
        ({"validators": [{"nodePubkey": A}]}, "lacks the field 'stake'"),
        ({"validators": [{"nodePubkey": 5, "stake": 1}]}, "not of the type"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_file_and_the_cause(read, content, cause):
    with pytest.raises(InputError, match="nodes0: ") as refusal:
        read(content)
    assert cause in str(refusal.value)


def test_two_lists_that_disagree_are_refused(read):
    with pytest.raises(InputError, match="give different stakes"):
        read(RANK_MAP, f"pubkey,stake\n{A},5")


def test_a_server_is_asked_once_for_each_epoch():
    methods = {"getEpochSchedule": EPOCHS, "getSlot": 150, "getClusterNodes": CLUSTER_NODES}
    with serving(**methods, getVatActiveSetRankMap=RANK_MAP) as server:
        nodes = nodes_from(RelaysCommand(rpc=server.url))
        for slot in (None, 100, 199, 250, 251):
            assert_is_the_cluster(nodes, slot)
        assert [call[1] for call in server.calls if "RankMap" in call[0]] == [100, 200]
        for forged in range(1000, 9000, 100):
            nodes.stakes_at(forged)
        assert len(server.calls) < 25


@pytest.mark.parametrize("exact", [{}, {"getVatActiveSetRankMap": {"value": None}}])
def test_a_server_without_exact_stakes_gives_rough_ones(exact):
    with serving(getEpochSchedule=EPOCHS, getVoteAccounts=VOTE_ACCOUNTS, **exact) as server:
        nodes = nodes_from(RelaysCommand(rpc=server.url))
        assert nodes.stakes_at(150).rough
        assert TOKEN not in nodes.stakes_at(150).source
        assert "solana gossip" in nodes.notes[0]


def test_a_server_that_fails_later_leaves_a_note():
    def rank_map(slot):
        return RANK_MAP if slot == 100 else Raw(500)

    methods = {"getEpochSchedule": EPOCHS, "getClusterNodes": CLUSTER_NODES}
    with serving(**methods, getVatActiveSetRankMap=rank_map) as server:
        nodes = nodes_from(RelaysCommand(rpc=server.url))
        with pytest.raises(InputError, match="HTTP 500"):
            nodes.stakes_at(250)
        assert_is_the_cluster(nodes)
        assert nodes.stakes_at(250) is None
        assert "HTTP 500" in nodes.notes[0]


def test_names_need_no_stakes_and_no_working_server(capsys):
    with serving(getClusterNodes=CLUSTER_NODES) as server:
        assert sender_names(RelaysCommand(rpc=server.url))(ADDRESS_A) == A[:8]
        assert server.calls == [("getClusterNodes",)]
    with serving(getClusterNodes=Raw(500)) as server:
        assert sender_names(RelaysCommand(rpc=server.url))(ADDRESS_A) is None
    assert "senders have no names" in capsys.readouterr().err
    assert sender_names(RelaysCommand(sample="relays"))(bytes((198, 18, 0, 3))) == "node-3"

"""A few nodes in each form that servers and tools list them in."""

import json

from fecscope.core.wire.keys import to_base58

KEY_A, KEY_B, KEY_C = (bytes([n]) * 32 for n in (9, 8, 7))
A, B, C = map(to_base58, (KEY_A, KEY_B, KEY_C))
BIG = 2**53 + 1
ACCOUNTS = [(A, BIG - 5), (B, 1234), (A, 5)]
RANK_MAP = {
    "context": {"slot": 150},
    "value": {"epoch": 1, "validators": [{"nodePubkey": k, "stake": s} for k, s in ACCOUNTS]},
}
VOTES = [{"nodePubkey": key, "activatedStake": stake} for key, stake in ACCOUNTS]
VOTE_ACCOUNTS = {"current": VOTES[:1], "delinquent": VOTES[1:]}
CLUSTER_NODES = [
    {"pubkey": A, "tvu": "192.0.2.1:8002", "gossip": "192.0.2.1:8001"},
    {"pubkey": C, "tvu": "[2001:db8::3]:8002"},
    {"pubkey": to_base58(bytes([6]) * 32), "tvu": None, "gossip": "192.0.2.6:8001"},
]
GOSSIP_TABLE = f"""IP Address      | Identity | Gossip | TPU   | Version
----------------+----------+--------+-------+--------
192.0.2.1       | {A} | 8001   | 8003  | 3.0.1
2001:db8::3     | {C} | 8001   | none  | unknown
Nodes: 2
"""


def epoch_message(start, accounts=ACCOUNTS):
    value = {
        "start_slot": start,
        "end_slot": start + 99,
        "staked_pubkeys": [key for key, _ in accounts],
        "staked_lamports": [str(stake) for _, stake in accounts],
    }
    return json.dumps({"topic": "epoch", "key": "new", "value": value}) + "\n"

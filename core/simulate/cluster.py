"""A made-up cluster, whose stakes fall off with rank as real ones do."""

from ipaddress import IPv4Address
from random import Random

from fecscope.core.cluster.nodes import NodeList, summed_stakes
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import HOST
from fecscope.core.wire.keys import KEY_BYTES

# Set aside for benchmarks (RFC 2544), so that it names nobody.
_FIRST_ADDRESS = IPv4Address("198.18.0.0")
_TOTAL_LAMPORTS = 400_000_000 * 10**9
_HEAD = 8  # the larger, the more evenly the first ranks share their stake


def synthetic_cluster(size: int, seed: int) -> tuple[NodeList, bytes]:
    """At least 3 nodes, and the key of the host among them.

    `node-1` has the most stake. The leader of this seed is the last, and the host is at a third.
    """
    random = Random(f"cluster {seed}")
    weights = [(rank + _HEAD) ** -1.5 for rank in range(size)]
    scale = _TOTAL_LAMPORTS / sum(weights)
    keys = [random.randbytes(KEY_BYTES) for _ in range(size - 1)] + [signer_for(seed).key]
    host = keys[size // 3]
    nodes = NodeList(listening=set(keys))
    for rank, key in enumerate(keys, 1):
        nodes.add_address(key, HOST if key == host else (_FIRST_ADDRESS + rank).packed)
        nodes.add_name(key, f"node-{rank}")
    lamports = [int(weight * scale) + random.getrandbits(20) for weight in weights]
    nodes.add_stakes(summed_stakes(zip(keys, lamports, strict=True), "a synthetic cluster"))
    return nodes, host

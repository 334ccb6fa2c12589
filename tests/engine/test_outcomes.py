"""Direction, packets seen twice, foreign traffic, and shedding."""

from random import Random

import pytest

from fecscope.core.batch import Batch
from fecscope.core.engine.engine import Engine
from fecscope.core.errors import InputError
from fecscope.core.packets import NO_PATH, Backlog
from fecscope.core.simulate.network import damaged
from fecscope.core.simulate.scenario import START
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND
from tests.support import MS, WAY, make_sets, timed, track

SETS = make_sets(*[(4, 19)] * 4)
SHREDS = SETS[0].shreds.coding[:5]
HOST, CHILD = WAY.destination, bytes((203, 0, 113, 5))
OUT = WAY._replace(source=HOST, destination=CHILD)


def interleaved(*ways, gap=5000):
    return [
        (START + n * MS + place * gap, way, shred, len(shred))
        for n, shred in enumerate(SHREDS)
        for place, way in enumerate(ways)
    ]


@pytest.mark.parametrize(
    ("ways", "local", "basis"),
    [
        ((WAY, OUT, OUT), [HOST], "local_ip"),
        ((WAY._replace(direction="in"), *[OUT._replace(direction="out")] * 2), [], "capture"),
        ((WAY, OUT, OUT), [], "inferred"),
    ],
)
def test_what_the_host_forwards_is_neither_symbol_nor_duplicate(ways, local, basis):
    _, traffic = track(interleaved(*ways), local_ips=local)
    assert (traffic.outcomes, traffic.direction_basis) == ({"symbol": 5, "outgoing": 10}, basis)


def test_a_capture_of_only_outgoing_shreds_is_analysed_as_it_is():
    _, traffic = track(interleaved(OUT), local_ips=[HOST])
    assert traffic.outcomes == {"symbol": 5}
    assert "only outgoing" in traffic.notices[0].text


def test_direction_is_judged_once_and_later_forwarding_is_a_warning():
    _, traffic = track(timed(SHREDS), timed(SHREDS, 3 * SECOND, way=OUT))
    assert traffic.outcomes == {"symbol": 5, "duplicate": 5}
    assert "--local-ip 192.0.2.1" in traffic.notices[0].text


@pytest.mark.parametrize(
    ("ways", "gap", "second"),
    [
        ([WAY._replace(tap="eth0"), WAY._replace(tap="bond0")], 5000, "seen_twice"),
        ([WAY._replace(tap="0+gre"), WAY._replace(tap="0")], 5000, "seen_twice"),
        ([WAY._replace(source=HOST, direction=d) for d in ("out", "in")], 5000, "seen_twice"),
        ([WAY._replace(tap=None)] * 2, 5000, "seen_twice"),
        ([WAY._replace(tap=None)] * 2, 50_000, "duplicate"),
        ([WAY, WAY], 1, "duplicate"),
        ([WAY._replace(tap="eth0"), WAY._replace(tap="eth1", source=CHILD)], 5000, "duplicate"),
    ],
    ids=["bond", "tunnel", "loopback", "unnamed", "unnamed later", "one tap", "two senders"],
)
def test_one_packet_at_two_places_is_not_a_duplicate(ways, gap, second):
    _, traffic = track(interleaved(*ways, gap=gap))
    assert traffic.outcomes == {"symbol": 5, second: 5}


def test_shreds_of_an_unknown_kind_are_named_and_other_traffic_is_not():
    future = [shred[:64] + b"\xd6" + shred[65:] for shred in SHREDS]
    quic = [b"\1" * 65 + Random(1).randbytes(1232 - 65)]
    packets = (
        timed(future) + timed(quic, way=WAY._replace(port=8009)) + [(START, NO_PATH, "tcp", 0)]
    )
    fec_sets, traffic = track(packets)
    assert (fec_sets, traffic.outcomes) == (
        [],
        {"unsupported_variant": 5, "not_shred": 1, "not_udp": 1},
    )
    assert "cannot read these shreds" in traffic.notices[0].text
    assert "0xD6" in traffic.notices[0].text


def test_a_fault_in_the_input_loses_nothing_that_was_read():
    def stream():
        yield Batch.of(timed(SHREDS))
        raise InputError("damaged")

    fec_sets = Engine(Settings()).run(stream())
    assert next(fec_sets).status == "recovered"
    with pytest.raises(InputError):
        next(fec_sets)


def test_overload_sheds_hashing_then_rebuilding_and_never_counting():
    way = WAY._replace(direction="in")
    calm, busy, swamped, after = (s.shreds.coding[:5] for s in SETS)
    fec_sets, traffic = track(
        *(timed(calm, way=way), Backlog(400 * MS)),
        *(timed(busy, SECOND, way=way), Backlog(SECOND)),
        timed(swamped, 2 * SECOND, way=way),
        *(timed([b""], 8 * SECOND), Backlog(0), timed([b""], 14 * SECOND), Backlog(0)),
        timed(after, 15 * SECOND, way=way),
    )
    assert [(g.status, g.integrity, g.margin) for g in fec_sets] == [
        ("recovered", "ok", 1),
        ("recovered", "unchecked", 1),
        ("recoverable", "unchecked", 1),
        ("recovered", "ok", 1),
    ]
    assert "were shed" in traffic.notices[0].text


def test_unhashed_damage_is_not_blamed_on_the_leader():
    packets = timed([damaged(SHREDS[0]), *SHREDS[1:]], way=WAY._replace(direction="in"))
    (fec_set,), traffic = track(Backlog(400 * MS), packets)
    assert (fec_set.status, fec_set.integrity) == ("recoverable", "unchecked")
    assert traffic.notices[0].text == "overloaded: hashing shed, and sets may show late"

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.analysis.feeds import senders
from fecscope.core.analysis.feeds.contribution import Feeds
from fecscope.core.analysis.feeds.rules import MAX_FOUND_FEEDS, FeedFinder, parse_feed
from fecscope.core.errors import InputError
from fecscope.core.packets import NO_PATH
from fecscope.core.simulate.network import Conditions
from fecscope.core.simulate.scenario import FEED_SENDERS, Scenario, SecondFeed
from tests.analysis.planted import PAID, came, filled, gap_of, set_of, tracked
from tests.support import MS, WAY

RULES = [parse_feed("turbine=port:8002"), parse_feed("paid=port:20000")]


def feeds_of(*fec_sets, rules=RULES):
    feeds = filled(Feeds(rules), fec_sets)
    return feeds, *feeds.listed()


def test_finds_a_planted_feed_that_is_3_ms_ahead_and_half_complete():
    scenario = Scenario(duration=2000 * MS, rate=2500, fill=0, conditions=Conditions(loss=0.08))
    fec_sets = tracked(SecondFeed(3 * MS, 0.5).beside(scenario), verify=False)
    feeds, turbine, paid = feeds_of(*fec_sets, rules=())
    assert (turbine.name, paid.name) == ("192.0.2.1:8002", "192.0.2.1:20000")
    assert paid.symbols / (64 * feeds.sets) == pytest.approx(0.5, abs=0.03)
    assert paid.first_symbols == paid.symbols
    assert (paid.leads.at_rank(1), paid.leads.maximum, turbine.leads.count) == (3 * MS, 3 * MS, 0)
    assert turbine.duplicates / turbine.symbols == pytest.approx(0.1, abs=0.02)
    assert 0.35 < paid.sets_recoverable_alone / feeds.sets < 0.75
    assert MS < paid.saved.percentile(50) < 3 * MS
    assert {sender.address for sender in feeds.senders.ranked()[:2]} == set(FEED_SENDERS)


def test_a_feed_is_worth_what_the_others_together_cannot_do():
    saves = set_of(came("d0-2@0ms d3@9ms"), came("c0@2ms", PAID))
    rescues = set_of(came("d0-2@0ms"), came("d2-3@1ms", PAID))
    misses = set_of(came("d0-3@0ms"))
    feeds, turbine, paid = feeds_of(saves, rescues, misses, gap_of(8, 2))
    assert (feeds.sets, feeds.sets_recoverable) == (5, 3)
    assert (paid.sets_rescued, paid.saved.at_rank(1), paid.saved.at_rank(2)) == (1, 0, 7 * MS)
    assert (turbine.sets_rescued, turbine.saved.count, turbine.sets_recoverable_alone) == (3, 0, 2)
    assert (paid.symbols, paid.first_symbols, paid.only_symbols) == (3, 2, 2)
    assert (turbine.leads.maximum, paid.lags.maximum) == (MS, MS)


def test_a_late_bursty_feed_does_not_look_fast():
    _, _, paid = feeds_of(set_of(came("d0@0ms"), came("d0-3@50ms", PAID)))
    assert paid.waits.maximum == 50 * MS


def test_junk_and_forged_shreds_win_no_race():
    damaged = set_of(came("d0-3@0ms", PAID, valid=False), came("d0-3@5ms"))
    forged = set_of(came("d0-3@0ms", PAID), stray_cause="signature")
    feeds, turbine, paid = feeds_of(damaged, forged)
    assert (paid.packets, paid.rejected, paid.symbols, paid.sets_recoverable_alone) == (4, 4, 0, 0)
    assert (turbine.first_symbols, turbine.waits.maximum, feeds.sets, feeds.stray) == (4, 0, 1, 1)
    assert [feed.name for feed in feeds_of(damaged, rules=())[1:]] == ["192.0.2.1:8002", "other"]


def test_a_bad_first_packet_belongs_to_the_feed_that_later_ones_found():
    _, found = feeds_of(set_of(came("d0@0ms", valid=False), came("d0-3@1ms")), rules=())
    assert (found.packets, found.rejected) == (5, 1)


def test_copies_past_a_sets_log_count_to_their_feed_and_sender():
    surplus = [(0, False, True, PAID, 700), (1, False, False, PAID, 5)]
    feeds, _, paid = feeds_of(set_of(came("d0@0ms", PAID), unlogged=surplus))
    assert (paid.packets, paid.duplicates, paid.rejected) == (706, 700, 5)
    assert feeds.senders.ranked()[0].redundant == 700


def test_a_feed_found_late_saved_nothing_on_earlier_sets_in_any_order():
    fec_sets = [set_of(came("d0-3@0ms"))] * 2 + [set_of(came("d0-3@4ms"), came("d0-3@0ms", PAID))]
    for order in (fec_sets, fec_sets[::-1]):
        paid = feeds_of(*order, rules=())[2]
        assert (paid.saved.count, paid.saved.percentile(50), paid.saved.maximum) == (3, 0, 4 * MS)


def test_cut_sets_count_and_untimed_ones_give_no_times():
    _, turbine, paid = feeds_of(set_of(came("d0-2"), came("d2-3", PAID), cut_cause="edge"))
    assert (turbine.sets_rescued, paid.sets_rescued, turbine.leads.count) == (1, 1, 0)


def test_only_a_race_between_files_needs_their_clocks_to_agree():
    here, there = WAY._replace(file="a"), PAID._replace(file="b")
    rotated = set_of(came("d0-1@0ms", here), came("d2-3@1ms", WAY._replace(file="b")))
    assert not feeds_of(rotated)[0].compares_files
    assert feeds_of(set_of(came("d0@0ms", here), came("d0@1ms", there)))[0].compares_files


def test_a_flood_of_ports_and_senders_is_bounded_and_loses_no_count(monkeypatch):
    monkeypatch.setattr(senders, "MAX_SENDERS", 64)
    flood = (
        set_of(came("d0@0ms"), came("d0@1ms", WAY._replace(source=n.to_bytes(4), port=n)))
        for n in range(1, 500)
    )
    feeds = filled(Feeds(), flood)
    ranked = feeds.senders.ranked()
    assert len(feeds.listed()) == MAX_FOUND_FEEDS + 1
    assert len(ranked) <= 64
    assert (ranked[0].address, ranked[0].first_symbols) == (WAY.source, 499)
    assert sum(sender.packets for sender in ranked) == 998


@pytest.mark.parametrize(
    ("match", "fits"),
    [
        ("port:8002", True),
        (" PORT : 1, 8002 ,", True),
        ("port:1,port:8002,src:198.51.100.9/24", True),
        ("port:8002,src:198.51.101.0/24", False),
        ("src:2001:db8::/32,198.51.100.7", True),
        ("dst:[2001:db8::1]", False),
        ("dst:192.0.2.1,iface:eth0", True),
        ("iface:eth1", False),
        ("file:./caps/a,b.pcap", True),
        ("file:a,b.pcap,port:8002", True),
        ("file:elsewhere/a,b.pcap", False),
    ],
)
def test_any_term_of_each_kind_must_fit(match, fits):
    rule = parse_feed(f"x={match}")
    assert rule.fits(WAY._replace(interface="eth0", file="caps/a,b.pcap")) == fits
    assert not rule.fits(NO_PATH)


def test_a_packet_belongs_to_the_first_feed_that_fits():
    finder = FeedFinder([parse_feed("a=src:203.0.113.9"), parse_feed("b=port:20000")])
    ways = (PAID, WAY._replace(port=20_000), WAY)
    assert [finder.name_of(way) for way in ways] == ["a", "b", "other"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("port:8002", "NAME=MATCH"),
        ("a=8002", "starts with src:"),
        ("a=,", "starts with src:"),
        ("a=port:1,host:x", "starts with src:"),
        ("a=src:10.0.0.1,host:x", "not an IP address"),
        ("a=port:", "nothing follows"),
        ("a=port:70000", "not a port"),
        ("a=src:10.0.0.0/33", "0 to 32"),
        ("other=port:1", "choose another"),
        ("\x1b[2J=port:1", "printable"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_feed(text)


@given(st.lists(st.sampled_from(["src:", "port:", "file:", ",", "/", "1", "::", "%", "\0", "~"])))
def test_no_rule_crashes(pieces):
    try:
        rule = parse_feed("a=" + "".join(pieces))
    except InputError:
        return
    assert not rule.fits(NO_PATH._replace(file="x"))

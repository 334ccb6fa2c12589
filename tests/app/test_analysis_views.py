"""The deadline and feeds views, driven by keys."""

from dataclasses import replace
from functools import partial

import pytest

from fecscope.core.analysis.deadline.waits import DeadlinesWithSlots, Measure
from fecscope.core.analysis.feeds.rules import parse_feed
from fecscope.core.session import history
from fecscope.core.session.running_deadlines import RunningDeadlines
from fecscope.core.session.session import Session
from fecscope.core.session.updates import Publisher, Update
from fecscope.core.source import Source
from fecscope.core.track.fec_set import SetId
from fecscope.core.units import SECOND
from fecscope.samples.leaders import rotating_leader
from fecscope.tui.app import set_reader
from fecscope.tui.app.app import FecscopeApp
from fecscope.tui.app.deadline_view import DeadlineView
from fecscope.tui.app.feeds_view import FeedsView
from fecscope.tui.app.frame import Frame
from fecscope.tui.app.workspace import Extensions, Workspace
from fecscope.tui.render.line import plain, to_ascii, width_of
from fecscope.tui.render.slot_words import strip_legend
from tests.analysis.planted import PAID, REPAIR, came, set_of
from tests.app import support

SOURCE = Source("planted", lambda: iter(()))


def numbered(fec_sets, start=0):
    return [replace(g, id=SetId(n, 0), slot=n) for n, g in enumerate(fec_sets, start)]


# Eight sets that take 1 to 8 ms, one that repair completes at 300 ms, and one that stays short.
SETS = numbered(
    [
        *(set_of(came("d0-2@0ms d3@20ms"), came(f"c0@{n}ms", PAID)) for n in range(1, 9)),
        set_of(came("d0-2@0ms"), came("d3@300ms", REPAIR)),
        set_of(came("d0@0ms")),
    ]
)


def workspace_of(session):
    feeds = partial(FeedsView, rules=[parse_feed("paid=port:20000")])
    names = {PAID.source: "Acme relay"}
    return Workspace(session, None, Extensions(views=(DeadlineView, feeds), name_of=names.get))


def text_of(lines):
    return "\n".join(map(plain, lines))


def closing(fec_sets, ended=False):
    publisher = Publisher(SOURCE.engine())
    return Update([publisher.closed((g.id.serial, [g])) for g in fec_sets], ended=ended)


def session_of(fec_sets):
    session = Session(SOURCE)
    session.apply(closing(fec_sets, ended=True))
    return session


async def test_keys_move_the_wait_and_change_the_measure():
    app = FecscopeApp(workspace_of(session_of(SETS)))
    async with app.run_test(size=(80, 24)) as pilot:

        async def after(*keys):
            await pilot.press(*keys)
            return text_of(app.canvas.lines)

        assert "no wait reaches 99%: the most is 90.0%" in await after("2")
        screen = await after("enter", *"4ms", "enter")
        assert "wait 4.00 ms covers 40.0% and gives up 6 sets, of which 5 come later" in screen
        assert "saves 17.5 ms a set on waiting for all data" in screen
        assert "covers 30.0%" in await after("left")
        assert "covers 40.0%" in await after("right")
        assert "covers 90.0%" in await after(*["up"] * 8)
        assert "covers 80.0%" in await after("p")
        assert "wait 7.00 ms covers 70.0%" in await after("enter", *"70%", "enter")
        assert "no wait reaches 85%" in await after("enter", *"85%", "enter")
        assert "recoverable, no repair" in await after("escape", "v")
        assert "No set was seen to get there" in await after("u")

        paid = next(line for line in (await after("3")).splitlines() if "paid" in line)
        assert paid.split()[:4] == ["paid", "0", "15.0", "ms"]
        assert "Acme relay" in await after("end")


@pytest.mark.parametrize("name", ["tour", "fork", "equivocation"])
def test_the_screens_slot_waits_are_the_reports(name):
    session = support.session_of(support.sample_source(name))
    report, screen = DeadlinesWithSlots(), RunningDeadlines(session.history)
    for _, fec_set in session.closed_sets(0):
        report.add(fec_set)
        screen.add(fec_set)
    report.finish()

    def figures(curve):
        waits = [curve.times.at_rank(rank + 1) for rank in range(curve.times.count)]
        return curve.total, curve.never, curve.unseen, waits

    assert screen.curves[Measure("slot")].total > 5
    for measure, curve in report.curves.items():
        assert figures(screen.curves[measure]) == figures(curve)


def test_an_incomplete_slot_counts_as_soon_as_its_sets_are_in():
    session = support.session_of(support.sample_source("tour"), at=3 * SECOND)
    deadlines = RunningDeadlines(session.history)
    for _, fec_set in session.closed_sets(0):
        deadlines.add(fec_set)
    assert deadlines.curves[Measure("slot")].never == 3


def test_the_view_splits_the_wait_for_a_complete_slot_by_leader(monkeypatch):
    monkeypatch.setattr(set_reader, "_WORK_SECONDS", 600)
    source = support.sample_source("fork", replace(support.STEADY, leader_of=rotating_leader))
    frame = Frame(workspace_of(support.session_of(source)))
    for key in "2uuv":
        frame.press(key, key)
    title, _, _, section, _, worst = map(plain, frame.draw(80, 24)[2:8])
    assert "From first shred to a complete slot" in title
    assert "By leader" in section
    assert worst.split()[:5] == ["8c8F…SG2y", "4", "0%", "615", "ms"]


@pytest.mark.parametrize("size", [(40, 10), (80, 21), (160, 45), (200, 47)])
@pytest.mark.parametrize("fec_sets", [SETS, [], numbered([set_of(came("d0-3"))])])
def test_views_draw_at_any_size_whatever_the_input(size, fec_sets):
    workspace = workspace_of(session_of(fec_sets))
    for make in workspace.extensions.views:
        view = make(workspace)
        keys = view.keys()
        for key in keys:
            key.action()
            lines = view.draw(*size)
            assert len(lines) > 1
            if size[0] >= 80:
                assert len(lines) <= size[1]
                assert max(map(width_of, lines)) <= size[0]


def test_ascii_legends_give_each_mark_a_letter_of_its_own():
    feeds = to_ascii(text_of(FeedsView(workspace_of(session_of(SETS))).draw(80, 40)))
    assert "# first  ^ later  . never" in feeds
    assert "F failed  . absent  ! short" in to_ascii(text_of(strip_legend(200)))


def test_the_senders_beside_the_feeds_stay_in_line():
    view = FeedsView(workspace_of(support.session_of(support.sample_source("fork"))))
    lines = [line for line in map(plain, view.draw(200, 47)) if "198.51.100." in line]
    assert len(lines) > 20
    assert len({line.index("198.51.100.") for line in lines}) == 1


def test_a_hidden_live_view_counts_sets_before_the_history_forgets_them(monkeypatch):
    monkeypatch.setattr(history, "MAX_LIVE_BYTES", 30_000)
    session = Session(replace(SOURCE, endless=True))
    workspace = workspace_of(session)
    ticked, neglected, late = (DeadlineView(workspace) for _ in range(3))
    for view in (ticked, neglected):
        assert "counted when it closes" in text_of(view.draw(80, 21))
    for start in range(0, 50, 10):
        session.apply(closing(numbered(SETS, start)))
        ticked.tick()
    assert session.history.evicted
    assert "50 sets" in text_of(ticked.draw(80, 21))
    assert "evicted uncounted" in text_of(neglected.draw(80, 21))
    # Opened late, it starts after the last eviction: the problems before that would bias it.
    evicted = [n for n in range(50) if not session.history.row((n, 0))]
    assert f"only · {49 - max(evicted)} sets" in text_of(late.draw(80, 21))

from dataclasses import replace

import pytest

from fecscope.core.analysis.slots.leader_windows import Comparison, Window
from fecscope.core.session.session import Session
from fecscope.core.session.slot_board import SlotBoard
from fecscope.core.session.updates import Change, Update, pack
from fecscope.core.units import MILLISECOND
from fecscope.samples.leaders import rotating_leader
from fecscope.tui.app.conflict_view import conflict_keys
from fecscope.tui.app.deadline_view import DeadlineView
from fecscope.tui.app.forks_view import ForksView
from fecscope.tui.app.slots_view import SlotsView
from fecscope.tui.app.workspace import Extensions, Workspace
from fecscope.tui.render.line import plain
from tests.app.support import LARGE, SMALL, STEADY, running, sample_source, session_of
from tests.support import make_sets, timed, track

EXTENSIONS = Extensions(views=(SlotsView, ForksView), keys=(conflict_keys,))
SIGNED = replace(STEADY, leader_of=rotating_leader, keep_data=True)
FORK = sample_source("fork", replace(SIGNED, root=400_000_026))


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
async def test_the_slots_view_blames_one_leader_and_enter_goes_to_the_sets(size):
    async with running(session_of(FORK), size, EXTENSIONS) as screen:
        text = await screen.press("2", *"k" * 9)
        assert "1 of 7 leader windows" in text
        assert screen.line_with(">").split()[1:11] == [
            "400000022", "-1", "rr▁▃r▂", "-20", "17%", "28%", "557", "ms", "72", "rooted",
        ]  # fmt: skip
        assert "72 transactions (72 legacy, 0 v0, 0 v1)" in text
        assert "slot 400000022 · set 0" in await screen.press("enter")


async def test_the_list_names_leaders_and_labels_a_skip_and_a_pruned_slot():
    async with running(session_of(FORK), LARGE, EXTENSIONS) as screen:
        await screen.press("home")
        assert "F4Se…cSNU" in screen.line_with("400000008")
        assert "parent -3" in screen.line_with("400000008")
        assert "parent" not in screen.line_with("400000009")
        assert "pruned" in screen.line_with("400000007")


@pytest.mark.parametrize("view", "123")
async def test_the_same_keys_find_a_slot_or_a_problem_in_every_view(view):
    async with running(session_of(FORK), SMALL, EXTENSIONS) as screen:
        await screen.press(view)
        assert "─ slot 400000009" in await screen.answer("g", "09")
        assert "─ slot 400000020" in await screen.press("n")
        assert "no earlier problem" in await screen.press("N")
        assert "400000031" in await screen.press("f")
        assert screen.workspace.picked is None


async def test_the_cursor_keeps_its_slot_from_view_to_view():
    async with running(session_of(FORK), SMALL, EXTENSIONS) as screen:
        await screen.answer("g", "09")
        for keys, slot in (("2", 9), ("j3", 10), ("k1", 11)):
            await screen.press(*keys)
            assert str(400_000_000 + slot) in screen.line_with(">")
        await screen.answer("/", "repaired")
        await screen.press("2", "home", "1")
        assert "400000000" in screen.line_with(">")
        assert "400000031" in await screen.press("2", "end", "1")


async def test_a_narrow_footer_keeps_the_keys_that_the_moment_calls_for():
    session = session_of(sample_source("equivocation", SIGNED), at=0)
    extensions = replace(EXTENSIONS, views=(*EXTENSIONS.views, DeadlineView))
    async with running(session, SMALL, extensions) as screen:
        footer = (await screen.press("n")).splitlines()[-1]
        assert all(hint in footer for hint in ("c conflict", "f follow", "n problem", "Tab slots"))
        assert "c conflict" not in await screen.press("4")


def test_a_verdict_that_is_too_long_drops_its_names_and_never_its_answer(monkeypatch):
    troubled = [Window(first, bytes([first]) * 32, True) for first in (0, 16, 32)]
    monkeypatch.setattr(SlotBoard, "comparison", lambda *_: Comparison(30, troubled, 1))
    lines = SlotsView(Workspace(session_of(FORK))).draw(80, 21)
    assert "that points at those leaders" in " ".join(" ".join(map(plain, lines)).split())


async def test_the_graph_grows_and_is_pruned_as_a_replay_plays():
    session = session_of(FORK, at=3700 * MILLISECOND)
    async with running(session, LARGE, EXTENSIONS) as screen:
        await screen.press("3")
        assert screen.line_with("400000007").split()[:4] == ["│", "●", "400000007", "live"]
        assert "arriving" in screen.line_with("400000009")
        await screen.press("e")
        assert screen.line_with("400000007").split()[:4] == ["│", "●", "400000007", "pruned"]
        assert "400000012-400000015  skipped" in screen.text
        assert "root 400000026 · 3 slots pruned" in screen.text
        session.restart()
        assert "400000007" not in await screen.press("f")


def live_slots(session, parents, root=None):
    (fec_set,), _ = track(timed(make_sets((4, 4))[0].shreds.data))
    changes = []
    for slot, parent in parents.items():
        moved = replace(fec_set, id=fec_set.id._replace(serial=slot), slot=slot, parent_slot=parent)
        changes.append(Change(slot, [pack(moved, 10**9)], {}, closed=True))
    session.apply(Update(changes, replace(session.traffic, rooted_slot=root)))
    session.advance(0)


async def test_live_late_shreds_are_labelled_and_the_fork_in_view_outlives_a_flood():
    session = Session(replace(FORK, endless=True))
    live_slots(session, {11: 10, 12: 11, 13: 11})
    async with running(session, LARGE, EXTENSIONS) as screen:
        await screen.press("3", "j")
        live_slots(session, {}, root=13)
        await screen.press("ctrl+l")
        live_slots(session, {14: 12}, root=13)
        await screen.press("k", "k")
        assert "4 shreds came after pruning" in screen.line_with("14  pruned")
        assert "after pruning" not in screen.line_with("12  pruned")
        live_slots(session, dict.fromkeys(range(100, 200), 13), root=13)
        assert "69 forks evicted" in await screen.press("ctrl+l")
        assert "14  pruned" in screen.line_with(">")


async def test_a_conflict_is_shown_side_by_side_and_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(
        session_of(sample_source("equivocation", SIGNED)), SMALL, EXTENSIONS
    ) as screen:
        assert "proven" not in await screen.press("home", "c")
        assert "proven root conflict" in await screen.press("n", "c")
        assert screen.line_with("symbols").split() == ["symbols", "58", "24"]
        await screen.press("s")
        (saved,) = tmp_path.iterdir()
        assert f"saved {saved.name}" in screen.text


async def test_with_the_wrong_key_there_are_no_slots_and_the_screen_says_why():
    source = sample_source("worked-example", SIGNED)
    async with running(session_of(source), LARGE, EXTENSIONS) as screen:
        assert "forged, in no figure" in screen.text
        assert "for another cluster or epoch" in screen.text
        for view in "23":
            assert "No slots yet" in await screen.press(view, "j", "enter")

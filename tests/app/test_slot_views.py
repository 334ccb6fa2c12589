from dataclasses import replace

import pytest

from fecscope.core.units import MILLISECOND
from fecscope.core.view.session import Session
from fecscope.core.view.updates import Change, Update, pack
from fecscope.samples.leaders import rotating_leader
from fecscope.tui.app.conflict_view import conflict_keys
from fecscope.tui.app.forks_view import ForksView
from fecscope.tui.app.slots_view import SlotsView
from fecscope.tui.app.workspace import Extensions
from tests.app.support import LARGE, SMALL, STEADY, running, sample_job, session_of
from tests.support import make_sets, timed, track

EXTENSIONS = Extensions(views=(SlotsView, ForksView), keys=(conflict_keys,))
SIGNED = replace(STEADY, leader_of=rotating_leader, keep_data=True)
FORK = sample_job("fork", replace(SIGNED, root=400_000_026))


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
async def test_the_slots_view_blames_one_leader_and_enter_goes_to_the_sets(size):
    async with running(session_of(FORK), size, EXTENSIONS) as screen:
        text = await screen.press("2", *"k" * 9)
        assert "1 of 7 leader windows" in text
        assert screen.line_with(">").split()[1:] == [
            "400000022", "-1", "rr▁▃r▂", "-20", "17%", "28%", "557", "ms", "72", "rooted",
        ]  # fmt: skip
        assert "72 transactions (72 legacy, 0 v0, 0 v1)" in text
        assert "slot 400000022 · set 0" in await screen.press("enter")


async def test_the_list_groups_slots_by_leader_and_labels_a_pruned_one():
    async with running(session_of(FORK), LARGE, EXTENSIONS) as screen:
        assert "F4Sek" in await screen.press("home")
        assert "F4Sek" in screen.line_with("400000008")
        assert "parent -3" in screen.line_with("400000008")
        assert "│" in screen.line_with("400000009")
        assert "pruned" in screen.line_with("400000007")
        assert "71 txs" in screen.line_with("▸ 400000000")
        assert "txs" not in screen.line_with("400000009")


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
    (group,), _ = track(timed(make_sets((4, 4))[0].shreds.data))
    changes = []
    for slot, parent in parents.items():
        moved = replace(group, id=group.id._replace(serial=slot), slot=slot, parent_slot=parent)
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
    async with running(session_of(sample_job("equivocation", SIGNED)), SMALL, EXTENSIONS) as screen:
        assert "proven" not in await screen.press("home", "c")
        assert "proven root conflict" in await screen.press("n", "c")
        assert screen.line_with("symbols").split() == ["symbols", "58", "24"]
        await screen.press("s")
        (saved,) = tmp_path.iterdir()
        assert f"saved {saved.name}" in screen.text


async def test_with_the_wrong_key_there_are_no_slots_and_the_screen_says_why():
    job = sample_job("worked-example", SIGNED)
    async with running(session_of(job), LARGE, EXTENSIONS) as screen:
        assert "forged, in no figure" in screen.text
        assert "for another cluster or epoch" in screen.text
        for view in "23":
            assert "No slots yet" in await screen.press(view, "j", "enter")

from dataclasses import replace

import pytest

from fecscope.core.session.session import Session
from fecscope.core.units import MILLISECOND, SECOND
from fecscope.tui.app.frame import Frame
from fecscope.tui.app.slots_view import SlotsView
from fecscope.tui.app.workspace import Extensions, Workspace
from fecscope.tui.render.line import width_of
from tests.app.support import LARGE, SMALL, running, sample_source, session_of

SIZES = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])


def sample(name, at=None):
    return session_of(sample_source(name), at)


@SIZES
async def test_a_small_input_opens_unfolded_on_its_first_set(size):
    async with running(sample("worked-example"), size) as screen:
        assert "missing 3 ≤ coding 7 ✓   independent 36 ≥ k 32 ✓   margin +4" in screen.text
        assert "data 3, 9, 17" in screen.text
        screen.assert_snapshot("worked-example")


@SIZES
async def test_following_pins_problems_and_shows_a_grid(size):
    async with running(sample("tour", at=9 * SECOND), size) as screen:
        assert "conflict" in screen.line_with("8/64")
        assert "■ received" in screen.text
        screen.assert_snapshot("tour-following")


@SIZES
async def test_enter_lists_the_arrivals_and_marks_the_deciding_one(size):
    async with running(sample("worked-example"), size) as screen:
        await screen.press("enter")
        deciding = screen.line_with("← the k-th")
        assert " 32  198.51.100." in deciding.partition(">")[2]
        screen.assert_snapshot("arrivals")
        assert "Merkle root" in await screen.press("enter")
        assert "slot / set" in await screen.press("escape", "escape")


@SIZES
async def test_long_rows_wrap_under_their_ruler(size):
    async with running(sample("shapes"), size) as screen:
        await screen.answer("/", "67:67")
        screen.assert_snapshot("long-rows")


async def test_a_duplicate_raises_the_badge_and_not_the_margin():
    async with running(sample("worked-example")) as screen:
        for _ in range(2):
            text = await screen.press("j")
            assert "independent 31 ≥ k 32 no   margin -1" in text
            assert "not recoverable yet, needs 1 additional compatible symbol" in text
        assert "×1" in screen.line_with(">")


async def test_stepping_shows_the_arithmetic_of_that_instant():
    async with running(sample("worked-example")) as screen:
        assert "independent 1 ≥ k 32 no" in await screen.press("right")
        await screen.press("escape", *["left"] * 4)
        assert "32 of 36" in screen.text
        assert "margin 0" in screen.text
        assert "◆" in screen.line_with(" data  ")
        assert "needs 1 additional" in await screen.press("left")
        assert "◆" not in screen.line_with(" data  ")
        assert "margin +4" in await screen.press("escape")


async def test_n_visits_every_problem_in_order_even_ahead_of_the_replay():
    session = sample("tour", at=100 * MILLISECOND)
    async with running(session) as screen:
        seen = []
        for _ in range(9):
            await screen.press("n")
            seen.append(screen.workspace.selected.problems[0])
        assert seen == [
            "short", "absent", "repaired", "unknown", "rejected",
            "failed", "conflict", "short", "slow",
        ]  # fmt: skip
        await screen.press("N")
        assert screen.workspace.selected.problems == ("short", "conflict")


async def test_n_starts_at_the_first_problem_of_a_whole_input_and_shift_n_at_the_last():
    async with running(sample("tour")) as screen:
        assert "slot 400000002 · set 32" in await screen.press("n")
        assert "slot 400000147" in await screen.press("f", "N")
        assert "no further problem; N goes back" in await screen.press("n")


async def test_a_slots_line_has_its_worst_sets_figures_and_their_problems():
    async with running(sample("tour", at=9 * SECOND), (200, 50)) as screen:
        await screen.press("home")
        assert screen.line_with("▸ 400000004").split()[4:] == [
            "complete", "in", "418", "ms", "-15", "286", "ms", "×30", "15%", "11%",
            "1", "repaired,", "1", "slow",
        ]  # fmt: skip


@pytest.mark.parametrize("width", [80, 100, 110, 122, 160, 200])
def test_no_line_of_the_list_is_wider_than_the_screen(width):
    frame = Frame(Workspace(sample("tour")))
    for _ in range(12):
        assert max(map(width_of, frame.draw(width, 40))) <= width
        frame.press("n", "n")


async def test_the_filter_narrows_the_list_and_explains_a_mistake():
    async with running(sample("tour")) as screen:
        assert "'shrt' is no filter" in await screen.answer("/", "shrt")
        await screen.press("backspace", "backspace", *"ort", "enter")
        rows = [item.row for item in screen.workspace.listing.items if item.row]
        assert {row.status for row in rows} == {"short"}
        await screen.press("/", *" wait>1s", "enter")
        assert "No set matches the filter 'short wait>1s'" in screen.text
        assert "slot / set" in await screen.press("escape")


async def test_g_goes_to_a_slot_by_its_last_digits():
    async with running(sample("tour", at=SECOND)) as screen:
        assert "slot 400000123 · set 0" in await screen.answer("g", "123")
        assert "no slot 999 is here" in await screen.answer("g", "999")


async def test_every_set_can_be_reached_by_keys():
    session = sample("healthy")
    async with running(session) as screen:
        frame, reached = screen.app.frame, set()
        frame.press("home", None)
        for _ in range(len(session.history) + len(session.history.slots)):
            frame.draw(*SMALL)
            if screen.app.frame.view._selection.item.row is None:
                frame.press("enter", None)
                frame.draw(*SMALL)
            else:
                reached.add(screen.workspace.selected.id)
            frame.press("down", None)
        assert len(reached) == len(session.history) > 90


async def test_rows_do_not_slide_from_under_the_cursor():
    session = sample("tour", at=6 * SECOND)
    async with running(session) as screen:
        before = (await screen.press("up", "up", "up")).splitlines()[2:]
        session.playback.reach(session.now + 5 * SECOND)
        screen.app.redraw()
        await screen.pilot.pause()
        cursor = [line.startswith(">") for line in before].index(True)
        assert screen.text.splitlines()[2:][cursor] == before[cursor]
        assert "400000027" in await screen.press("end")


async def test_pause_speed_restart_and_skip():
    session = sample("tour", at=20 * SECOND)
    async with running(session) as screen:
        assert "PAUSED" in screen.text
        assert "PLAY 4×" in await screen.press("+", "+", "+", "-", "space")
        await screen.press("space", "r", "space")
        assert session.now - session.traffic.start < 19 * SECOND
        assert "400000149" in await screen.press("e")
        assert "END" in screen.text


async def test_a_young_set_is_arriving_and_no_gap_shows_beside_it():
    session = sample("tour")
    gap = next(r for s in session.history.slots for r in s.rows.values() if r.status == "absent")
    slot = session.history.slot(gap.slot_key)
    session.playback.start(gap.opened + MILLISECOND)
    assert gap not in session.rows(slot)
    assert session.rows(slot)[-1].is_arriving(session.now)
    session.playback.start(gap.opened + 400 * MILLISECOND)
    assert gap in session.rows(slot)


async def test_help_and_the_input_page():
    async with running(sample("worked-example")) as screen:
        assert "step through the set's arrivals" in await screen.press("?")
        assert "131 read · 130 symbol · 1 duplicate" in await screen.press("escape", "i")
        assert "slot / set" in await screen.press("i")


async def test_ascii_tells_every_state_apart():
    async with running(sample("tour"), ascii_only=True) as screen:
        for _ in range(12):
            assert (await screen.press("N")).isascii()
        assert "# received  ^ late  + rebuilt  . missing  x rejected" in screen.text


async def test_ascii_keeps_the_arrivals_beside_the_set_in_line():
    async with running(sample("worked-example"), LARGE, ascii_only=True) as screen:
        assert "198.51.100." in screen.line_with("missing 3 <= coding 7 ok")
        lines = screen.text.splitlines()
        assert len({line.index("198.51.100.") for line in lines if "198.51.100." in line}) == 1


async def test_an_empty_screen_says_why_and_offers_only_keys_that_work():
    session = Session(replace(sample_source("tour"), endless=True))
    async with running(session, extensions=Extensions(views=(SlotsView,))) as screen:
        assert "Waiting for shreds" in await screen.press("2")
        assert screen.text.splitlines()[-1].split() == ["i", "input", "?", "help", "q", "quit"]


async def test_no_color_uses_none(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with running(sample("worked-example")) as screen:
        colours = {s.style.color for strip in screen.strips for s in strip if s.style}
        assert all(colour is None or colour.is_default for colour in colours)


@pytest.mark.parametrize("size", [(20, 5), (40, 10), (61, 17), (119, 30), (250, 70)])
async def test_any_size_takes_any_key(size):
    async with running(sample("shapes"), size) as screen:
        frame = screen.app.frame
        for key in [
            "down",
            "left",
            "enter",
            "down",
            "enter",
            "escape",
            "escape",
            "z",
            "z",
            "?",
            "i",
        ]:
            frame.press(key, key)
            assert 1 <= len(frame.draw(*size)) <= size[1]

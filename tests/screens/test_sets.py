"""The Sets view and a set's pages, as someone who learns what a set is meets them."""

import re
from dataclasses import replace

import pytest

from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.analysis.transactions import transactions_of
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.units import SECOND
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render.words import VIOLATION_WORDS
from tests.screens.support import LARGE, MEDIUM, SMALL, running, sample, scene, session_of
from tests.support import MS, make_sets, stream_of, timed

EXAMPLE, FORK = sample("worked-example"), sample("fork")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_worked_example_is_as_stored(size):
    async with running(session_of(EXAMPLE), size) as screen:
        screen.assert_snapshot("example")
        await screen.press("enter", "left", "left")
        screen.assert_snapshot("example-arrivals")


async def test_a_duplicate_raises_the_badge_and_stepping_shows_each_instant():
    async with running(session_of(EXAMPLE)) as screen:
        assert "missing 3 ≤ coding 7 ✓   independent 36 ≥ k 32 ✓   margin +4" in screen.text
        for _ in range(2):
            assert "independent 31 ≥ k 32 no   margin -1" in await screen.press("j")
            assert "needs 1 additional compatible symbol" in screen.text
        assert "×1" in screen.line_with("›")
        assert "independent 2 ≥ k 32 no" in await screen.press("k", "k", "right", "right")
        assert "".join(screen.line_with(row) for row in ("│ data  ", "│ coding ")).count("■") == 2
        assert "independent 31 ≥ k 32 no" in await screen.press(*["l"] * 29)
        assert "independent 32 ≥ k 32 ✓" in await screen.press("l")
        assert "independent 36" in await screen.press("escape")


async def test_n_visits_every_problem_even_ahead_of_the_replay_and_repair_has_its_glyph():
    session = session_of(FORK, at=SECOND)
    async with running(session, MEDIUM) as screen:
        problems = [row.id for row in screen.selection.listing.all_rows() if row.is_problem(None)]
        visited = []
        for _ in problems:
            await screen.press("n")
            visited.append(screen.selection.row.id)
        assert visited == problems
        fec_set = screen.selection.fec_set()
        assert screen.line_with("│ data  ").count("●") == len(fec_set.tally.repair_only) > 0
        assert "no further set with a problem" in await screen.press("n")
        await screen.press("N")
        assert screen.selection.row.id == problems[-2]


async def test_sorting_filtering_and_going_to_a_slot():
    async with running(session_of(FORK), MEDIUM) as screen:
        rows = [row for row in screen.selection.listing.all_rows() if row.counts]
        assert "by margin" in await screen.press("2", "s")
        least = min(row.margin_without_repair for row in rows)
        assert screen.selection.row.margin_without_repair == least
        await screen.press("s")
        assert screen.selection.row.wait == max(row.wait for row in rows)
        assert "is no filter" in await screen.answer("/", "sloww")
        await screen.press("backspace", "enter")
        assert {item.row.wait > 250 * MS for item in screen.selection.listing.items} == {True}
        assert "No set matches" in await screen.press("/", *" margin>9", "enter")
        assert "no slot 77 is here" in await screen.answer("g", "77")
        await screen.press("ctrl+u", *"0009", "enter")
        assert (screen.selection.row.slot, screen.selection.listing.filter) == (400000009, "")
        assert "400000009" in (await screen.press("3")) and "400000009" in screen.line_with("›")


async def test_rows_do_not_slide_from_under_the_cursor_and_keys_steer_the_replay():
    session = session_of(FORK, at=4 * SECOND)
    async with running(session) as screen:
        before = await screen.press("2", "up", "up")
        session.playback.reach(session.now + 7 * SECOND)
        after = await screen.press("ctrl+l")
        rows = [
            [line[:14] for line in text.splitlines() if "›" in line or "▸" in line]
            for text in (before, after)
        ]
        assert rows[0] == rows[1]
        assert "f follow" in screen.footer
        assert "the latest problems" in await screen.press("f")
        assert "PLAY 2×" in await screen.press("space", "+")
        assert "END" in await screen.press("e")
        assert "pause" not in screen.footer
        await screen.press("space", "r", "space")
        assert session.now < session.traffic.start + 2 * SECOND


async def test_a_sets_page_lists_its_transactions():
    session = session_of(FORK)
    async with running(session, (150, 80)) as screen:
        await screen.answer("g", "0009")
        text = await screen.press("j", "enter")
        row, slot = screen.selection.row, session.store.slot(screen.selection.row.slot_key)
        whole = SlotFold(session.store.fec_set(each, with_data=True) for each in slot.rows)
        shreds = range(row.fec_set_index, row.fec_set_index + row.k)
        for each in transactions_of(whole):
            is_in_set = each.first_index in shreds or each.last_index in shreds
            assert (to_base58(each.signature)[:20] in text) == is_in_set
        assert " vote " in text


async def test_a_violation_is_told_in_words():
    shreds = make_sets((8, 8))[0].shreds
    source = Source("odd", lambda: stream_of([timed(shreds.data + shreds.coding)]))
    async with running(session_of(source), MEDIUM) as screen:
        assert "shape" in screen.selection.row.violations
        assert VIOLATION_WORDS["shape"] in " ".join(screen.text.replace("│", " ").split())


async def test_a_conflict_is_shown_side_by_side_and_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(session_of(sample("equivocation"))) as screen:
        assert "conflict" not in (await screen.press("2", "home")).splitlines()[-1]
        assert "c conflict" in (await screen.press("n")).splitlines()[-1]
        assert "proven root conflict" in await screen.press("c")
        await screen.press("s")
        (saved,) = tmp_path.iterdir()
        assert saved.name in screen.text


async def test_an_empty_screen_says_why_and_offers_only_keys_that_work():
    async with running(Session(replace(EXAMPLE, endless=True))) as screen:
        for view in "123":
            assert "Waiting for shreds…" in await screen.press(view)
            assert not {"select", "filter", "problem", "pause"} & set(screen.footer.split())


async def test_help_starts_with_the_focused_panel_and_the_palette_runs_a_command():
    async with running(session_of(EXAMPLE)) as screen:
        assert "A line is a slot, with the margin" in await screen.press("?")
        assert "The set's packets in order" in await screen.press("?", "enter", "?")
        assert "131 read" in await screen.press("2", "i")
        await screen.press("escape", "ctrl+p")
        await screen.press(*"sort by")
        await screen.until("Sort by margin")
        await screen.press("enter")
        await screen.until("by margin, the worst first")


@pytest.mark.parametrize("size", [SMALL, MEDIUM])
async def test_what_is_cut_off_in_ascii_ends_in_ascii(size):
    session = session_of(scene("loss@8s+6s:45%", "skipped@3s+1s"))
    async with running(session, size, ascii_only=True) as screen:
        assert re.search(r"margin [-+]?\d", screen.line_with("<= coding"))
        for key in "12345":
            assert (await screen.press(key)).isascii()


async def test_ascii_no_color_and_the_themes(monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    async with running(session_of(FORK), ascii_only=True) as screen:
        for keys in ("y", "n", "3", "4", ":"):
            assert (await screen.press(*keys)).isascii()
        await screen.press("escape")
        papers = set()
        for _ in range(2):
            await screen.press("T")
            papers.add(next(iter(screen.strips[5])).style.bgcolor)
        assert len(papers) == 2
    monkeypatch.setenv("NO_COLOR", "1")
    async with running(session_of(EXAMPLE)) as screen:
        styles = {segment.style for strip in screen.strips for segment in strip if segment.style}
        assert all(c is None or c.is_default for s in styles for c in (s.color, s.bgcolor))

"""Pasting, describing, opening and exporting, by keys."""

from dataclasses import replace

import pytest

from fecscope.core.export.record import record_of
from fecscope.core.session.session import Session
from fecscope.tui.screens import exporting
from tests.screens.support import running, sample, session_of
from tests.sources.files.reading import SLOT, clean, pcapng, shreds
from tests.sources.files.row_forms import since_start, table, timed
from tests.support import json_lines


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def example():
    return running(session_of(sample("worked-example")))


def waits(screen):
    return [row.wait for row in screen.selection.listing.all_rows()]


async def test_pasted_text_shows_at_once():
    async with example() as screen:
        assert str(SLOT) in await screen.paste(table().replace("\n", "\r"))
        assert waits(screen) == [fec_set.wait for fec_set in clean().fec_sets]
        assert "recovered" in await screen.paste("\n".join(shred.hex() for shred in shreds()))
        assert "margin +4" in await screen.paste("32:32 data=29 coding=7\n")
        assert "is not header rows" in await screen.paste("hello")
        assert "margin +4" in screen.text


async def test_an_ambiguous_paste_asks_for_what_it_lacks():
    async with example() as screen:
        assert "no column for slot" in await screen.paste(
            timed(since_start(10**6)).replace("slot", "b")
        )
        assert "has no unit" in await screen.press(*"slot=b", "enter")
        await screen.press(*"ms", "enter")
        assert waits(screen) == [fec_set.wait for fec_set in clean().fec_sets]


async def test_a_typed_description_is_drawn_or_refused_in_place():
    async with example() as screen:
        assert "above k=4" in await screen.answer("d", "4:4 data=9")
        assert "needs 1" in await screen.press("backspace", "3", "enter")


async def test_a_paste_does_not_end_a_live_capture():
    live = Session(replace(sample("worked-example"), endless=True))
    async with running(live) as screen:
        assert "margin +4" in await screen.paste("32:32 data=29 coding=7")
        assert "margin +4" not in await screen.press("escape")
        assert screen.session is live


async def test_a_key_opens_a_file_or_a_sample(tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/shreds").write_bytes(pcapng())
    async with example() as screen:
        assert "worked-example" in await screen.press("o")
        assert "no such file" in await screen.answer("/", "x")
        await screen.press("escape", "end", "enter", "down", "enter")
        await screen.until(str(SLOT))
        assert screen.session.source.label == "saved/shreds"
        await screen.press("o", "enter")
        await screen.until("synthetic sample")


async def test_the_selected_set_and_the_filtered_list_are_exported(tmp_path, monkeypatch):
    async with example() as screen:
        assert "wrote 1 set" in await screen.press("x", "enter")
        (path,) = tmp_path.iterdir()
        assert json_lines(path.read_text()) == [record_of(screen.selection.fec_set())]
        assert "Enter again replaces it" in await screen.press("x", "enter")
        assert "wrote 1 set" in await screen.press("enter")

        monkeypatch.setattr(exporting, "MAX_SETS_AT_ONCE", 1)
        await screen.answer("/", "short")
        assert "end the name in" in await screen.press("X", "backspace", "backspace", "enter")
        await screen.press("n", "enter")
        await screen.until("wrote 2 sets")
        assert [r["status"] for r in json_lines((tmp_path / "sets.json").read_text())] == [
            "short"
        ] * 2

"""Pasting, describing, opening and exporting, by keys."""

import asyncio
from dataclasses import replace

import pytest
from textual.events import Paste

from fecscope.core.export.record import record_of
from fecscope.core.session.session import Session
from fecscope.tui.app import exporting
from fecscope.tui.app.opening import Opener
from fecscope.tui.app.workspace import Extensions
from tests.app.support import STEADY, running, sample_source, session_of
from tests.sources.files.reading import SLOT, clean, pcapng, shreds
from tests.sources.files.test_header_exports import since_start, table, timed
from tests.support import json_lines

OPENER = Opener(STEADY)
EXTENSIONS = Extensions(keys=(OPENER.keys, exporting.export_keys), paste=OPENER.paste)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def example():
    return running(session_of(sample_source("worked-example")), extensions=EXTENSIONS)


async def paste(screen, text):
    screen.app.post_message(Paste(text))
    await screen.pilot.pause()
    return screen.text


async def until(screen, text):
    async with asyncio.timeout(60):
        while text not in screen.text:
            await screen.pilot.pause(0.05)


def waits(screen):
    return [row.wait for row in screen.workspace.listing.all_rows()]


async def test_pasted_text_shows_at_once():
    async with example() as screen:
        assert str(SLOT) in await paste(screen, table().replace("\n", "\r"))
        assert waits(screen) == [fec_set.wait for fec_set in clean().fec_sets]
        assert "recovered" in await paste(screen, "\n".join(shred.hex() for shred in shreds()))
        assert "margin +4" in await paste(screen, "32:32 data=29 coding=7\n")
        assert "is not header rows" in await paste(screen, "hello")
        assert "margin +4" in screen.text


async def test_an_ambiguous_paste_asks_for_what_it_lacks():
    async with example() as screen:
        assert "no column for slot" in await paste(
            screen, timed(since_start(10**6)).replace("slot", "b")
        )
        assert "has no unit" in await screen.press(*"slot=b", "enter")
        await screen.press(*"ms", "enter")
        assert waits(screen) == [fec_set.wait for fec_set in clean().fec_sets]


async def test_a_typed_description_is_drawn_or_refused_in_place():
    async with example() as screen:
        assert "above k=4" in await screen.answer("d", "4:4 data=9")
        assert "needs 1" in await screen.press("backspace", "3", "enter")


async def test_a_paste_does_not_end_a_live_capture():
    live = Session(replace(sample_source("worked-example"), endless=True))
    async with running(live, extensions=EXTENSIONS) as screen:
        assert "margin +4" in await paste(screen, "32:32 data=29 coding=7")
        assert "margin +4" not in await screen.press("escape")
        assert screen.workspace.session is live


async def test_a_key_opens_a_file_or_a_sample(tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/shreds").write_bytes(pcapng())
    async with example() as screen:
        assert "worked-example" in await screen.press("o")
        assert "no such file" in await screen.answer("/", "x")
        await screen.press("escape", "end", "enter", "down", "enter")
        await until(screen, str(SLOT))
        assert screen.workspace.session.source.label == "saved/shreds"
        await screen.press("o", "enter")
        await until(screen, "synthetic sample")


async def test_the_selected_set_and_the_filtered_list_are_exported(tmp_path, monkeypatch):
    async with example() as screen:
        assert "wrote 1 set" in await screen.press("x", "enter")
        (path,) = tmp_path.iterdir()
        assert json_lines(path.read_text()) == [record_of(screen.workspace.selected_set())]
        assert "Enter again replaces it" in await screen.press("x", "enter")
        assert "wrote 1 set" in await screen.press("enter")

        monkeypatch.setattr(exporting, "MAX_SETS_AT_ONCE", 1)
        await screen.answer("/", "short")
        assert "end the name in" in await screen.press("X", "backspace", "backspace", "enter")
        await screen.press("n", "enter")
        await until(screen, "wrote 2 sets")
        assert [r["status"] for r in json_lines((tmp_path / "sets.json").read_text())] == [
            "short"
        ] * 2

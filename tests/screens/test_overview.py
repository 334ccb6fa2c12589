"""The overview, as an operator meets it."""

import re
from dataclasses import replace
from threading import Event

import pytest

from fecscope.core.history.folder import Keeping
from fecscope.core.host_drops import CardDrops, HostDrops, PortDrops
from fecscope.core.incidents.incident import Incident
from fecscope.core.session import analyses, past
from fecscope.core.session.session import Session
from fecscope.core.session.updates import Update
from fecscope.core.simulate.scenario import START
from fecscope.core.source import history_source
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND
from fecscope.tui.widgets.slot_wall import SlotWall
from tests.screens.support import LARGE, MEDIUM, SMALL, running, sample, scene, session_of, updates

TROUBLED = scene("skipped@6s+1s", "loss@12s+4s")


def loss_of(session):
    return next(each for each in session.incidents.values() if each.kind == "loss")


def live(source):
    """As it stands just before its end."""
    session = Session(replace(source, endless=True))
    for update in updates(source):
        session.apply(
            replace(update, ended=False, settled_until=update.traffic and update.traffic.end)
        )
    session.advance(0)
    return session


async def test_the_fault_takes_no_key_its_evidence_one_and_a_set_two():
    session = session_of(TROUBLED, at=SECOND)
    async with running(session) as screen:
        verdict = " ".join(" ".join(screen.text.splitlines()[1:3]).split())
        assert verdict.startswith(f"WARNING Ahead: {loss_of(session).summary}")
        evidence = await screen.press("enter")
        assert re.search(r"loss +[\d.]+% +usually", evidence)
        assert loss_of(session).advice[:30] in evidence
        assert "missing" in await screen.press("enter")
        row, loss = screen.selection.row, loss_of(session)
        assert screen.view == "Sets"
        assert loss.first_slot <= row.slot <= loss.last_slot


async def test_a_file_opens_on_the_overview_unless_it_proves_short():
    for source, view in ((TROUBLED, "Overview"), (sample("worked-example"), "Sets")):
        async with running(Session(source)) as screen:
            assert screen.view == "Overview"
            await screen.press("j")
            for update in updates(source):
                screen.session.apply(update)
            screen.app.call_later(screen.app.tick)
            await screen.settle()
            assert screen.view == view


async def test_a_small_screen_marks_the_instant_and_its_footer_takes_clicks():
    async with running(session_of(TROUBLED, at=14 * SECOND)) as screen:
        plot, edge = screen.line_with("│ lost"), screen.line_with("now · usual")
        assert plot[edge.index("▲")] == max(plot[11:55])
        await screen.pilot.click(offset=(screen.footer.index("help"), SMALL[1] - 1))
        assert "Help" in await screen.settle()


async def test_a_long_verdict_still_says_where_the_fault_lies():
    source = replace(scene("loss@8s+5s:45%", seconds=16), label="/a/long/way/to/night-one.pcap.gz")
    async with running(session_of(source)) as screen:
        top, *verdict = screen.text.splitlines()[:3]
        assert "needed repair" in screen.session.verdict().summary
        assert verdict[1].endswith("this host or its network.")
        assert " night-one" in top


async def test_the_senders_show_beside_the_trial_without_a_further_key(monkeypatch):
    weighed, findings = Event(), analyses.Findings
    monkeypatch.setattr(analyses, "_WORK_SECONDS", 60)
    monkeypatch.setattr(analyses, "Findings", lambda *given: weighed.wait(30) and findings(*given))
    async with running(session_of(TROUBLED), SMALL) as screen:
        await screen.pilot.press("5")
        await screen.pilot.resize_terminal(*LARGE)
        await screen.pilot.pause(0.3)
        weighed.set()
        assert "redundant" in await screen.until("What each adds")


@pytest.mark.parametrize("size", [SMALL, MEDIUM, LARGE])
async def test_each_view_is_as_stored(size):
    async with running(session_of(TROUBLED), size) as screen:
        to_a_set = ["enter", "enter"]
        views = {"overview": [], "sets": to_a_set, "slots": "3", "deadline": "4", "feeds": "5"}
        for name, keys in views.items():
            await screen.press(*keys)
            assert screen.view.lower() == name
            screen.assert_snapshot(name)


async def test_healthy_traffic_has_no_colour_of_trouble():
    async with running(session_of(scene(seconds=8)), MEDIUM, theme="dark") as screen:
        assert screen.text.splitlines()[1].startswith("  OK ")
        theme = screen.app.current_theme
        body = [strip for strip in screen.strips if "spare" not in strip.text]
        styles = {segment.style for strip in body for segment in strip if segment.text.strip()}
        colours = {each.name for style in styles for each in (style.color, style.bgcolor)}
        assert theme.primary in colours
        assert not colours & {theme.warning, theme.error}


async def test_a_short_input_opens_on_its_sets_and_a_long_one_moves_on_to_the_overview():
    async with running(session_of(sample("worked-example"))) as screen:
        assert screen.view == "Sets"
    session = Session(TROUBLED)
    async with running(session) as screen:
        assert "Reading…" in screen.text
        for update in updates(TROUBLED):
            session.apply(update)
        screen.app.tick()
        await screen.until("a cell for")


async def test_y_copies_the_brief_report_and_dragging_copies_text():
    async with running(session_of(TROUBLED)) as screen:
        assert "copied the brief report" in await screen.press("y")
        assert screen.app.clipboard.startswith("WARNING")
        assert "skipped" in screen.app.clipboard
        await screen.pilot.hover(offset=(2, 1))
        await screen.pilot.mouse_down(offset=(2, 1))
        await screen.pilot.hover(offset=(8, 1))
        await screen.pilot.mouse_up(offset=(8, 1))
        await screen.settle()
        assert screen.app.clipboard.strip() == "WARNING"


async def test_the_mouse_reaches_tabs_slots_and_rows():
    async with running(session_of(TROUBLED), MEDIUM) as screen:
        wall = screen.app.screen.query_one(SlotWall)
        await screen.pilot.click(wall, offset=(2, 1))
        await screen.until("▾")
        assert (screen.view, screen.selection.row.slot_key) == ("Sets", wall.keys[0])
        y = screen.text.splitlines().index(screen.line_with(f"▸ {wall.keys[1][1]}"))
        await screen.pilot.click(offset=(8, y), times=2)
        await screen.until(f"▾ {wall.keys[1][1]}")
        await screen.pilot.click("#Deadline")
        await screen.until("p50")


async def test_g_goes_to_a_time_and_f_comes_back():
    async with running(session_of(TROUBLED)) as screen:
        assert "is not a time" in await screen.answer("g", "noon")
        assert "this input runs from" in await screen.press("ctrl+u", *"09:00", "enter")
        assert "at 00:00:03" in await screen.press("ctrl+u", *"0:00:03", "enter")
        await screen.press("2")
        await screen.answer("g", "00:00:03")
        assert abs(screen.selection.row.opened - START - 3 * SECOND) < SECOND // 2
        assert "at 00:00:03" not in await screen.press("1", "f")


async def test_live_the_verdict_is_of_what_lasts_and_drops_come_into_view():
    session = live(TROUBLED)
    async with running(session) as screen:
        assert screen.text.splitlines()[1].startswith("  OK ")
        assert "Last minute" in screen.text
        assert "▲" in screen.line_with("host or network")
        now = session.traffic.end
        drops = HostDrops(now, now, (CardDrops("eth0", 9000, 0, 0),), (PortDrops(8002, 9000, 900),))
        incident = Incident(
            id=99, kind="socket_drops", at="host", severity="critical", start=now,
            summary="[b]Port 8002\x1b[2J drops.", advice="",
        )  # fmt: skip
        session.apply(Update(incidents=[incident], host_drops=[drops]))
        screen.app.tick()
        assert "CRITICAL  [b]Port 8002\\x1b[2J drops." in await screen.settle()
        assert "900  10.0%" in screen.line_with("dropped at the socket")
        assert "ongoing" in screen.line_with("›")


async def test_a_history_zooms_out_and_recalls_the_sets_of_an_old_incident(tmp_path, monkeypatch):
    long = scene("loss@12s+4s", seconds=80, rate=300)
    list(replace(long, keep=Keeping(str(tmp_path))).read().batches())
    monkeypatch.setattr(past, "OPENED_AT_ONCE", 20 * SECOND)
    session = session_of(history_source(str(tmp_path), Settings()))
    async with running(session) as screen:
        assert "loss" in screen.line_with("›")
        assert "not in memory: Enter reads them" in screen.text
        assert "00:00:00 to 00:01:" in screen.text
        assert "00:00:00 to" not in await screen.press("+")
        assert "00:00:00 to" in await screen.press("-")
        await screen.press("enter", "enter")
        await screen.until("missing")
        loss = loss_of(session)
        assert loss.first_slot <= screen.selection.row.slot <= loss.last_slot
        await screen.press("1", "escape")
        assert screen.session is session


async def test_escape_leads_back_from_an_incidents_sets():
    async with running(session_of(TROUBLED)) as screen:
        await screen.press("enter", "enter", "escape")
        assert screen.view == "Sets"
        await screen.press("escape")
        assert screen.view == "Overview"


async def test_a_replay_says_that_its_verdict_is_of_what_lies_ahead():
    for second, is_ahead in ((5, True), (14, False)):
        async with running(session_of(TROUBLED, at=second * SECOND)) as screen:
            assert ("Ahead: Lost" in screen.line_with("WARNING")) == is_ahead


async def test_a_long_verdict_keeps_its_conclusion():
    async with running(session_of(TROUBLED), (50, 24)) as screen:
        assert "this host or its network." in " ".join(
            " ".join(screen.text.split("\n")[1:4]).split()
        )

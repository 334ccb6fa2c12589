from dataclasses import replace

import pytest

from fecscope.core.analysis.deadline.waits import DeadlinesWithSlots, Measure
from fecscope.core.session import store
from fecscope.core.session.analyses import DeadlineChoice, RunningDeadlines
from fecscope.core.session.session import Session
from fecscope.core.session.updates import Update
from tests.screens.support import sample, session_of, updates


@pytest.mark.parametrize("name", ["fork", "equivocation"])
def test_the_screens_slot_waits_are_the_reports(name):
    session = session_of(sample(name))
    report, screen = DeadlinesWithSlots(), RunningDeadlines(session.store)
    for _, row in session.closed_rows(0):
        fec_set = session.store.fec_set(row.id)
        report.add(fec_set)
        screen.add(fec_set)
    report.finish()

    def figures(curve):
        waits = [curve.times.at_rank(rank + 1) for rank in range(curve.times.count)]
        return curve.total, curve.never, curve.unseen, waits

    assert screen.curves[Measure("slot")].total > 5
    for measure, curve in report.curves.items():
        assert figures(screen.curves[measure]) == figures(curve)


def test_a_hidden_live_view_counts_sets_before_the_store_forgets_them(monkeypatch):
    monkeypatch.setattr(store, "MAX_LIVE_BYTES", 200_000)
    session = Session(replace(sample("fork"), endless=True))
    kept_up, neglected = DeadlineChoice(session).reader, DeadlineChoice(session).reader
    changes = [change for update in updates(sample("fork")) for change in update.changes]
    for change in changes:
        session.apply(Update([change]))
        while kept_up.behind:
            kept_up.catch_up()
    neglected.catch_up()
    assert session.store.evicted
    assert (kept_up.taken, kept_up.missed) == (sum(len(each.fec_sets) for each in changes), 0)
    assert neglected.missed > 0

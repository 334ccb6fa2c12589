"""The samples that tell a story are told in the words that the manual promises."""

from itertools import islice

import pytest

from fecscope import samples
from fecscope.core.simulate.scenario import START
from fecscope.core.units import SECOND
from tests.incidents.support import watched


def told(name, batches, **settings):
    return watched(islice(samples.read_sample(name), batches), **settings).incidents()


def test_the_incident_is_one_loss_on_the_path():
    (loss,) = told("incident", 75, verify=False)
    assert (loss.kind, loss.at, loss.severity) == ("loss", "path", "critical")
    assert [(time - START) / SECOND for time in (loss.start, loss.end)] == pytest.approx(
        [6, 19], abs=1
    )
    assert "from every leader alike" in loss.summary
    assert "fell short" in loss.summary


def test_the_tour_blames_nobody_for_what_anyone_could_have_sent():
    incidents = told("tour", 6)
    assert [(each.kind, each.severity) for each in incidents] == [
        ("refused", "info"),
        ("equivocation", "info"),
    ]

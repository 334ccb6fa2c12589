import gzip
import io
from itertools import groupby

import pytest

from fecscope import samples
from fecscope.core.simulate.network import Conditions
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.units import SECOND
from fecscope.core.wire.layout import FAMILIES
from tests.support import MS, fecscope, refusal, report

STORED = [name for name in samples.names() if samples.stored_path(name).exists()]


@pytest.mark.parametrize("name", STORED)
def test_a_stored_sample_is_what_its_recipe_makes(name):
    made = io.BytesIO()
    write_capture(samples.deliveries(name), made, "pcapng")
    assert made.getvalue() == gzip.decompress(samples.stored_path(name).read_bytes())


def test_the_samples_fit_5_mb_and_each_is_described():
    assert sum(samples.stored_path(name).stat().st_size for name in STORED) < 5_000_000
    listed = fecscope("samples").stdout
    assert all(f"{name} " in listed and samples.describe(name) for name in samples.names())


@pytest.mark.parametrize("family", FAMILIES)
def test_its_traffic_is_signed_and_decodable_in_every_shape(tmp_path, family):
    shapes = ("--shape", "4:19", "--shape", "67:67", "--family", family)
    made = fecscope("simulate", "-o", tmp_path / "a", "--duration", "1s", "--rate", 400, *shapes)
    records = report(tmp_path / "a", "--leader", made.stderr.split()[-1])
    assert {(record["k"], record["m"]) for record in records} == {(4, 19), (67, 67)}
    assert {record["status"] for record in records} <= {"complete", "recovered"}
    assert {(record["signature_status"], *record["conflicts"]) for record in records} == {("ok",)}


@pytest.mark.parametrize(("burst", "run"), [(None, 1 / 0.8), (8, 8)])
def test_loss_has_the_share_and_the_runs_that_were_asked_for(burst, run):
    scenario = Scenario()
    (_, sent), network = next(scenario.sets()), scenario.network()
    conditions, symbols = Conditions(loss=0.2, burst=burst, duplicates=0), sent.by_symbol()
    lost = []
    for _ in range(600):
        arrived = {delivery.payload for delivery in network.carry(sent, 0, conditions)}
        lost += [symbols[symbol] not in arrived for symbol in symbols]
    runs = [len(list(fec_set)) for is_lost, fec_set in groupby(lost) if is_lost]
    assert sum(lost) / len(lost) == pytest.approx(0.2, abs=0.02)
    assert sum(runs) / len(runs) == pytest.approx(run, rel=0.1)


def test_the_rate_is_what_arrives_in_order_and_a_seed_repeats_it():
    def made(seed):
        return list(
            Scenario(seed=seed, duration=2 * SECOND, rate=1500, slot_time=200 * MS).deliveries()
        )

    deliveries = made(7)
    assert len(deliveries) == pytest.approx(3000, rel=0.05)
    assert sorted(deliveries, key=lambda delivery: delivery.time) == deliveries
    assert deliveries == made(7) != made(8)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give -o FILE"),
        (["-o", "a", "--shape", "1:544"], "at most 256"),
        (["-o", "a", "--loss", "8"], "not a share"),
        (["-o", "no/such/folder"], "cannot write no/such/folder: no such file"),
    ],
)
def test_bad_options_are_one_line(tmp_path, arguments, cause):
    assert cause in refusal("simulate", *arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())

import pytest

from fecscope.core.analysis.transactions import BlockReader, transactions_of
from fecscope.core.engine.engine import Engine
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.track.settings import Settings
from fecscope.core.wire import entries
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.signing import verifies
from tests.support import command, json_lines, outside_files


def records(*arguments):
    return json_lines(command(*arguments, "--format", "jsonl").stdout)


@pytest.mark.parametrize("answers", outside_files("cases/*.transactions.jsonl"))
def test_the_known_answers(answers):
    expected = json_lines(answers.read_text())
    found = records("transactions", answers.with_name(answers.name.split(".")[0] + ".pcap"))
    assert [{name: each[name] for name in expected[0]} for each in found] == expected


@pytest.mark.parametrize(
    "path",
    outside_files("data/sig/*[0-9].*")
    + outside_files("data/firedancer/chained_resigned-*.ar")
    + outside_files("data/radiance/*.tar.gz"),
)
def test_real_transactions_number_what_slots_counts_and_their_signatures_verify(path):
    fec_sets = Engine(Settings(keep_data=True)).run(read_files([str(path)], FileOptions()))
    found = [each for fold in BlockReader().read(fec_sets) for each in transactions_of(fold)]
    assert 0 < len(found) == sum(slot["transactions"] for slot in records("slots", path))
    for signature, message, keys in (entries.parts_of(each.data) for each in found):
        assert verifies(keys[0], signature, message)


@pytest.mark.parametrize("path", outside_files("cases/late-and-lost.pcap"))
def test_one_signature_tells_its_story_and_a_missing_one_is_named(path):
    named = ("--feed", "turbine=port:8002")
    wanted = next(
        each
        for each in records("transactions", path, *named)
        if each["earliest_ns"] < each["ready_ns"]
    )
    assert wanted["feed"] == "turbine"
    choice = ("--signature", wanted["signature"], "--signature", to_base58(b"\1" * 64))
    text = " ".join(command("transactions", path, *named, *choice).stdout.split())
    assert f"slot {wanted['slot']}, data shred" in text
    assert "on the feed turbine" in text
    assert "on a decoder that waits for the whole batch" in text
    assert f"not found: {to_base58(bytes([1]) * 64)}" in text


@pytest.mark.parametrize("path", outside_files("cases/forms/headers.csv"))
def test_it_says_what_it_cannot_see(path):
    result = command("transactions", path, "--account", to_base58(bytes(32)), "--format", "csv")
    assert result.stdout.count("\n") == 1
    assert "no payloads for 1 slot" in result.stderr
    assert "address lookup table" in result.stderr


@pytest.mark.parametrize("path", outside_files("cases/gaps.pcap"))
@pytest.mark.parametrize("name", ["report", "deadline", "loss", "feeds"])
def test_other_commands_walk_no_transaction(name, path, monkeypatch):
    monkeypatch.setattr(entries, "_add_entry", lambda *_: pytest.fail("an entry was read"))
    assert records(name, path)

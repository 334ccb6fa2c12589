import json
import pickle

import pytest

from fecscope.core.cluster.schedule import read_schedule
from fecscope.core.errors import InputError
from tests.cluster.schedule_forms import FIRST, FORMS, INFO, KEYS, OFFSETS, A, B, reply


@pytest.fixture
def read(tmp_path):
    def read(*contents, start=None):
        paths = [tmp_path / f"schedule{n}" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_schedule(list(map(str, paths)), start)

    return read


def leaders(schedule):
    return [schedule(slot) for slot in range(FIRST - 1, FIRST + 5)]


EXPECTED = [None, KEYS[0], KEYS[0], KEYS[1], KEYS[0], None]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_leaders(read, form):
    assert leaders(pickle.loads(pickle.dumps(read(FORMS[form])))) == EXPECTED


@pytest.mark.parametrize("result", [OFFSETS, [A, A, B, A]])
def test_a_saved_reply_counts_from_the_given_start(read, result):
    assert leaders(read(reply(result), start=FIRST)) == EXPECTED
    assert leaders(read(json.dumps(result), start=FIRST)) == EXPECTED
    with pytest.raises(InputError, match="--schedule-start SLOT"):
        read(reply(result))


def test_a_recording_of_firedancers_gui_names_a_leader_for_four_slots(read):
    epoch = {"start_slot": FIRST - 2, "staked_pubkeys": [B, A], "leader_slots": [1, 0]}
    messages = [{"topic": "summary", "value": 1}, {"topic": "epoch", "value": epoch}]
    text = "".join(json.dumps(each) + "\n" for each in messages) + '{"topic": "sl'
    assert leaders(read(text)) == [KEYS[0]] * 3 + [KEYS[1]] * 3


@pytest.mark.parametrize("indent", [None, 2])
def test_a_long_file_is_the_same_wherever_its_pieces_end(read, indent, monkeypatch):
    monkeypatch.setattr("fecscope.core.text.PIECE_BYTES", 101)
    entries = [{"slot": n, "leader": (A, B)[n % 2]} for n in range(300)]
    for entry in entries[::7]:
        entry["note"] = ["},", float("nan"), "huge"]
    schedule = read(json.dumps(entries, indent=indent).replace('"huge"', "1e" + "9" * 23))
    assert list(map(schedule, range(301))) == [*KEYS * 150, None]


def test_files_add_up(read):
    assert leaders(read(reply(OFFSETS), reply(INFO))) == EXPECTED
    assert read(f"1 {A}", f"{2**63} {B}")(2**63) == KEYS[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "names no leader"),
        ('{"validators": []}', "names no leader"),
        (f"1 {A}\n2 {A[:20]}", "line 2: .* is not a public key"),
        (f"1 {A}\n2", "line 2: expected a slot and a key"),
        (f"4.32E+05,{A}", "line 1: '4.32E.05' is not a slot"),
        (f"#N/A,{A}", "line 1: '#N/A' is not a slot"),
        ('```\n{"epoch": 1}', "line 2: this is JSON, but"),
        (f"1,5,{A}", "a header that names the columns"),
        (f"1 {A}\n1 {B}", "slot 1 has two leaders"),
        (f'{{"1": "{A}", "1": "{B}"}}', "given twice"),
        ('{\n"1": ', "line 2: is not JSON"),
        ("[\n1,\nx,\n2]", "line 3: is not JSON"),
        ("[" * 100_000, "too deep"),
        ("[" + "9" * 5000 + "]", "entry 1: it lacks"),
        ('{"a": ' + "9" * 5000 + "x", "is not JSON"),
        ("[\n" + '{"slot": 1, "leader": "x"},' * 5000 + '\n{"a": 1, "a": 2}, {}]', "given twice"),
        ("a b\n" * 30_000, "most lines up to here name no leader"),
        (reply(None), "holds no schedule: null"),
        ('{"error": {"code": -32601}}', "holds no schedule.*-32601"),
        ('[{"slot": 1}]', "entry 1: it lacks"),
        (reply({A: [-1]}) + reply(INFO), "not a list of whole numbers"),
        (b"\xd4\xc3\xb2\xa1\x02\x00\x04\x00", "is not text"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_named_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=f"schedule0: .*{cause}"):
        read(content)

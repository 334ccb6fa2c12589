import pytest

from tests.fuzzing import TARGETS, attempt

ROUNDS = {"entries": 500, "times": 500, "schedules": 100, "node lists": 100, "history columns": 150}


@pytest.mark.parametrize("name", TARGETS)
def test_a_damaged_input_gives_a_result_or_one_clear_line(name, tmp_path):
    for seed in range(ROUNDS.get(name, 50)):
        attempt(name, seed, tmp_path)

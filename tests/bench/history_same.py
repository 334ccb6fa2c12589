"""`report`, `deadline`, `feeds` and `incidents` give the same from a history as from its capture.

Run as `python -m tests.bench.history_same [PART_OF_A_NAME]...`. It takes every sample, and every
case under FECSCOPE_TEST_DATA. CI does this for the small ones.
"""

import os
import sys
import tempfile
from pathlib import Path

from fecscope import samples
from fecscope.core.errors import InputError
from tests.support import command, comparable, json_lines

_ANSWERS = (".jsonl", ".json", ".md", ".txt")


def inputs():
    """Each name, its words, and the words that say how it is judged."""
    for name in samples.names():
        yield f"sample {name}", ["--sample", name], []
    cases = Path(os.environ["FECSCOPE_TEST_DATA"], "cases")
    for path in sorted(cases.rglob("*")):
        if path.is_file() and path.suffix not in _ANSWERS:
            schedule = path.with_name(path.name.split(".")[0] + ".schedule.txt")
            yield str(path.relative_to(cases)), [path], ["--schedule", schedule] * schedule.exists()


def records(*words):
    found = comparable(json_lines(command(*words, "--format=jsonl").stdout))
    return [{key: value for key, value in each.items() if key != "packets_file"} for each in found]


def main(*parts):
    different = compared = 0
    for name, words, judging in inputs():
        if parts and not any(part in name for part in parts):
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                command("serve", *words, *judging, "--metrics=off", "--history", folder)
            except InputError as error:
                print(f"{name}: not read: {error}")
                continue
            for question in ("report", "deadline", "feeds", "incidents"):
                expected = records(question, *words, *judging)
                compared += len(expected)
                if records(question, folder) != expected:
                    different += 1
                    print(f"{name}: {question} differs")
    print(f"{compared:,} records compared; {different} answers differ")
    return 0 if compared and not different else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

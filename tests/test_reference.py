"""The generated parts of the manual are those of today's code."""

import re

from docs.reference import DOCS, generated
from fecscope.tui.cli.main import cli
from tests.support import ROOT

PAGE = DOCS / "reference.md"


def test_the_reference_is_current():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert not stale, "run: python -m docs.reference"


def test_it_names_every_flag_variable_and_metric():
    named = set(re.findall(r"[\w-]+", generated()[PAGE]))
    options = [option for command in cli.commands.values() for option in command.options]
    assert {word for each in options for word in (*each.opts, each.envvar) if word} <= named
    # A metric that only some hosts have could be missing from the generator's made-up one.
    code = "".join(path.read_text() for path in (ROOT / "core/export").rglob("*.py"))
    metrics = set(re.findall(r'Family\(\s*"(fecscope_\w+)"', code))
    assert len(metrics) > 10
    assert {name for name in metrics if named.isdisjoint((name, f"{name}_total"))} == set()

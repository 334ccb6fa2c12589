"""The synthetic samples.

If a capture of a sample's name lies in this folder, that is read; if not, its recipe is run as it
plays. `python -m fecscope.samples` writes the stored captures anew. `--help` names the samples, so
the recipes, which load numpy, are imported only when one is made.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fecscope.core.errors import InputError

if TYPE_CHECKING:
    from fecscope.core.batch import Stream
    from fecscope.core.simulate.network import Delivery
    from fecscope.core.simulate.routing import RoutedScenario

DEFAULT = "tour"
_DESCRIPTIONS = {
    "equivocation": "A leader signs two versions of a set, sends data past a slot's end, and "
    "breaks its chain.",
    "forger": "A forger races the leaders with whole sets and a false fork; their "
    "signatures give it away.",
    "fork": "Seven leaders, two forks and a skipped window; one leader's shreds come badly.",
    "healthy": "Four seconds of healthy traffic: 8% loss, 10% duplicates, and every set recovered.",
    "incident": "Thirty seconds with an incident: bursty loss, then an outage, then a spell "
    "on repair.",
    "relays": "A small Turbine cluster in which node-3 is dead and node-6 is slow. It "
    "brings its node list.",
    "shapes": "Sets from 1:17 to 67:67, in a slot of each family: legacy, Merkle, chained "
    "and resigned.",
    "tour": "A minute of slow traffic that shows every state in its first five seconds.",
    "two-feeds": "Lossy Turbine on port 8002, and on port 20000 a feed that is 3 ms ahead and"
    " half complete.",
    "worked-example": "Four 32:32 sets with 29 data shreds each, and margins of +4, -1, -1 and 0.",
}


def names() -> list[str]:
    return list(_DESCRIPTIONS)


def checked(name: str) -> str:
    name = name.strip().lower().replace("_", "-")
    if name not in names():
        raise InputError(f"there is no sample {name!r}: choose from {', '.join(names())}")
    return name


def describe(name: str) -> str:
    return _DESCRIPTIONS[checked(name)]


def stored_path(name: str) -> Path:
    return Path(__file__).with_name(f"{checked(name)}.pcapng.gz")


def deliveries(name: str) -> "Iterator[Delivery]":
    from fecscope.samples.recipes import RECIPES

    return RECIPES[checked(name)]()


def cluster(name: str) -> "RoutedScenario | None":
    if checked(name) != "relays":
        return None
    from fecscope.samples.recipes import routed

    return routed()


def read_sample(name: str) -> "Stream":
    from fecscope.samples.recipes import read

    return read(name)

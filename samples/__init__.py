"""Synthetic samples. Each module in `recipes` makes one, the same every time.

A recipe's docstring starts with one line that describes it, and its `deliveries()` gives its
packets. It may bring a leader schedule as `leader_of`, and a cluster as `routed()`. If a capture of
its name lies in this folder that is read; if not, the recipe is run as it plays.
`python -m fecscope.samples` writes the stored captures anew.
"""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from fecscope.core.errors import InputError

if TYPE_CHECKING:
    from fecscope.core.batch import Stream
    from fecscope.core.simulate.network import Delivery
    from fecscope.core.simulate.routing import RoutedScenario

FOLDER = Path(__file__).parent
DEFAULT = "tour"


def names() -> list[str]:
    modules = pkgutil.iter_modules([str(FOLDER / "recipes")])
    return sorted(module.name.replace("_", "-") for module in modules)


def checked(name: str) -> str:
    name = name.strip().lower().replace("_", "-")
    if name not in names():
        raise InputError(f"there is no sample {name!r}: choose from {', '.join(names())}")
    return name


def recipe(name: str) -> ModuleType:
    return import_module(f"{__name__}.recipes.{checked(name).replace('-', '_')}")


def describe(name: str) -> str:
    return (recipe(name).__doc__ or "").partition("\n")[0]


def deliveries(name: str) -> "Iterator[Delivery]":
    made: Iterator[Delivery] = recipe(name).deliveries()
    return made


def cluster(name: str) -> "RoutedScenario | None":
    routed = getattr(recipe(name), "routed", None)
    return routed() if routed else None


def stored_path(name: str) -> Path:
    return FOLDER / f"{checked(name)}.pcapng.gz"


def read_sample(name: str) -> "Stream":
    if stored_path(name).exists():
        from fecscope.core.sources.files.reading import FileOptions, read_files

        yield from read_files([str(stored_path(name))], FileOptions())
        return
    from fecscope.core.simulate.scenario import frame_batches
    from fecscope.core.sources.decoder import FrameDecoder
    from fecscope.core.sources.frames import FrameBatch

    decoder = FrameDecoder(name)
    for frames in frame_batches(deliveries(name)):
        yield decoder.decode(FrameBatch.of(frames))

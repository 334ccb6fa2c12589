"""Histories made from scenes, in this process."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import partial

from fecscope.core.history.columns import marker_of
from fecscope.core.history.folder import Keeping
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import START
from fecscope.core.simulate.scene import Scene
from fecscope.core.source import Source, history_source
from fecscope.core.track.fec_set import SetId
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND
from tests.support import stream_of


def scene_source(seconds=20, rate=300, linger=SECOND, between=None, step=4000, **scene):
    """Of headers only. `between` cuts the capture to some of its seconds; `step` is a batch."""
    stream = partial(_cut, Scene(duration=seconds * SECOND, rate=rate, **scene), between, step)
    return Source("scene", stream, Settings(linger=linger))


def _cut(scene, between, step):
    first, last = (START + int(each * SECOND) for each in between or (0, 10**6))
    for whole in scene.stream():
        batch = whole[(whole.times >= first) & (whole.times < last)]
        for start in range(0, len(batch), step):
            yield batch[start : start + step]


def small_capture(folder):
    with (path := folder / "small.pcap").open("wb") as file:
        write_capture(Scene(duration=4 * SECOND, rate=250, fill=0).deliveries(), file, path.name)
    return path


def source_of(*items, **settings):
    return Source("made", partial(stream_of, items), Settings(**settings))


def read_all(source, **options):
    """Its sets, and the reading that gave them."""
    reading = source.read(**{"watch": True} | options)
    return [s for batch in reading.batches() for _, sets in batch for s in sets], reading


def keep(source, folder, size=None):
    return read_all(replace(source, keep=Keeping(str(folder), size)))


def recall(folder, *chosen, **settings):
    return read_all(history_source(str(folder), Settings(**settings), *chosen))


def bare(fec_sets):
    """Without what a history does not keep, and without its run's number in their ids."""
    return [
        replace(
            each,
            id=SetId(each.id.serial % 2**40, each.id.part),
            data={},
            opening=marker_of(each.opening),
        )
        for each in fec_sets
    ]


def bare_incidents(incidents):
    return [replace(each, id=each.id % 2**40, packets_file=None) for each in incidents]


def sql(folder, query):
    with closing(sqlite3.connect(folder / "history.sqlite", isolation_level=None)) as connection:
        return connection.execute(query).fetchall()


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

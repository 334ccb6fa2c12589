from functools import partial

from fecscope import samples
from fecscope.core.analysis.slots.table import SlotTable
from fecscope.core.session.publisher import Publisher
from fecscope.core.session.session import Session
from fecscope.core.session.slot_board import SlotBoard
from fecscope.core.session.updates import Update
from fecscope.core.source import Source
from fecscope.core.track.settings import Settings


def test_the_screen_has_the_figures_of_the_slots_command_though_it_saw_the_sets_open():
    source = Source("fork", partial(samples.read_sample, "fork"), Settings(keep_data=True))
    table = SlotTable(source.settings.slow)
    for fec_set in source.engine().run(source.open()):
        table.add(fec_set)
    reported = table.finish()

    engine, session = source.engine(), Session(source, speed=None)
    publisher = Publisher(engine)
    for closed in engine.batches(source.open()):
        session.apply(Update([*map(publisher.closed, closed), *publisher.previews(seconds=60)]))
    session.apply(Update([], engine.traffic(), ended=True))
    board = SlotBoard(session)
    board.refresh()
    for entry in board.entries:
        board.parse(entry)

    assert sum(slot.contents.transactions for slot in reported) > 100
    assert [board.summary(entry) for entry in board.entries] == reported

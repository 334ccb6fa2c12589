"""`fecscope slots`: each block, its leader and its conflicts."""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.analysis.slots.table import (
    HELD_FOR_ENDLESS,
    HELD_FOR_FILES,
    SlotTable,
)
from fecscope.core.errors import InputError
from fecscope.core.export.evidence import save_evidence
from fecscope.core.export.slots import SLOT_FIELDS, slot_record
from fecscope.core.export.writing import open_records
from fecscope.core.track.fec_set import Conflict, FecSet
from fecscope.core.track.tables import Table
from fecscope.core.track.witness import pair_key
from fecscope.core.units import counted, printable
from fecscope.tui.cli.cluster import sender_names
from fecscope.tui.cli.options.questions import SlotsCommand
from fecscope.tui.cli.output import output_of, warn
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render import slot_report
from fecscope.tui.render.conflict import conflict_lines
from fecscope.tui.render.incidents import verdict_lines
from fecscope.tui.render.line import LABEL_WIDTH, Line, labelled, wrapped
from fecscope.tui.render.report import caveats, stray_causes
from fecscope.tui.render.slot_words import state_word
from fecscope.tui.render.words import CUT_WORDS

MAX_DRAWN_CONFLICTS = 10
# Anyone can forge suspected conflicts, and must not be able to fill a disk with them.
MAX_SAVED_OF_EACH_PROOF = 500
_MAX_KNOWN_CONFLICTS = 4096


def run_slots(options: SlotsCommand) -> None:
    output = output_of(options)
    if options.graph and (options.entries or not output.is_text):
        raise InputError("--graph is a drawing of its own: drop --entries and --format")
    if options.limit is not None and not output.is_text:
        raise InputError(f"--limit is for text: {output.format} has everything")
    name_of = sender_names(options) if options.nodes else None
    source = source_from(options, keep_data=True)
    with CommandRun(source, options, warns=not output.shows_notes, watch=output.is_text) as run:
        slots = SlotRun(run, options.evidence)
        if output.is_text:
            with printing(output) as printer:
                for lines in slots.text(printer.width, options, name_of):
                    printer.lines(lines)
            return
        if output.format == "json":
            with printing(output) as printer:
                printer.records("slots", map(slot_record, chain.from_iterable(slots.batches())))
        else:
            with open_records(output.path, output.format, SLOT_FIELDS, prompt=True) as write:
                for batch in slots.batches():
                    write(list(map(slot_record, batch)))
        for text in slots.warnings():
            warn(text)


class SlotRun:
    def __init__(self, run: CommandRun, evidence: str | None) -> None:
        self._run, self._evidence = run, evidence
        held = HELD_FOR_ENDLESS if run.source.endless else HELD_FOR_FILES
        self._table = SlotTable(run.source.settings.slow, held)
        self._known: Table[object, None] = Table(_MAX_KNOWN_CONFLICTS)
        self._conflicts: Counter[str | None] = Counter()
        self._is_description = False
        self._drawn: list[tuple[FecSet, Conflict]] = []

    def batches(self) -> Iterator[list[SlotSummary]]:
        """Slots in order: a file's all at once, and an endless input's as they settle."""
        run, choice = self._run, self._run.choice
        for batch in self._table.placed(self._every_set(), lambda: run.traffic().rooted_slot):
            if chosen := [each for each in batch if not choice or each.slot in choice.slots]:
                yield chosen

    def _every_set(self) -> Iterator[list[FecSet]]:
        """Of every slot, chosen or not, since any may settle another's fork."""
        choice = self._run.choice
        for fec_sets in self._run.batches_of_every_slot():
            for fec_set in fec_sets:
                if fec_set.described:
                    self._is_description = True
                elif not choice or choice.keeps(fec_set):
                    self._note(fec_set)
            yield fec_sets

    def text(
        self, width: int, options: SlotsCommand, name_of: NameOf | None
    ) -> Iterator[list[Line]]:
        heading: list[Line] = [*wrapped(self._run.label, width, "title"), []]
        states: Counter[str] = Counter()
        forks: Counter[str] = Counter()
        for batch in self.batches():
            room = None if options.limit is None else max(0, options.limit - states.total())
            states.update(map(state_word, batch))
            forks.update(slot.fork for slot in batch)
            versions = slot_report.by_version(batch[:room])
            for slots in versions:
                if len(versions) > 1:
                    heading.append([(f"shred version {slots[0].version}", "title")])
                if options.graph:
                    yield [*heading, *slot_report.graph_lines(slots, self._table.root, width), []]
                else:
                    table = slot_report.table_lines(slots, width, contents=options.entries)
                    yield [*heading, *table, []]
                heading = []
        if options.limit is not None and (more := states.total() - options.limit) > 0:
            text = f"{counted(more, 'more slot')} not listed: raise --limit."
            yield [*heading, *wrapped(text, width, "warning"), []]
            heading = []
        for fec_set, kind in self._drawn:
            yield [*conflict_lines(fec_set, kind, width, name_of), []]

        lines = heading + slot_report.totals_lines(states, forks, self._table.root, width)
        lines += labelled("verdict", verdict_lines(self._run.verdict(), width - LABEL_WIDTH))
        for note in self._notes() + self.warnings():
            lines += labelled("note", wrapped(note, width - LABEL_WIDTH, "warning"), LABEL_WIDTH)
        yield lines

    def _note(self, fec_set: FecSet) -> None:
        self._run.summary.add(fec_set)
        for kind, sides in fec_set.evidence.items():
            key = pair_key(kind, sides)
            if key in self._known.items:
                continue
            self._known.remember(key, None)
            self._conflicts[fec_set.conflict_proof] += 1
            self._drawn.append((fec_set, kind))
            self._drawn.sort(key=lambda drawn: drawn[0].conflict_proof != "proven")
            del self._drawn[MAX_DRAWN_CONFLICTS:]
            if (
                self._evidence
                and self._conflicts[fec_set.conflict_proof] <= MAX_SAVED_OF_EACH_PROOF
            ):
                try:
                    path = save_evidence(fec_set, kind, self._evidence)
                    print(f"fecscope: saved {printable(path)}", file=sys.stderr)
                except InputError as error:
                    warn(str(error))

    def _notes(self) -> list[str]:
        totals = self._run.summary
        notes, unchecked = caveats(totals, self._run.traffic()), totals.signatures["unchecked"]
        if (causes := stray_causes(totals)) and not any(causes in note for note in notes):
            notes.append(f"left out as stray: {causes}")
        if old := totals.cuts["old"]:
            sets = counted(old, "set")
            notes.append(f"listed, but in no rate: {sets} {CUT_WORDS['old']}")
        if unchecked and not self._run.source.settings.leader_of:
            notes.append("signatures were not checked: give --rpc, --schedule or --leader")
        elif unchecked:
            notes.append(f"the signer of {counted(unchecked, 'set')} could not be checked")
        if more := self._conflicts.total() - len(self._drawn):
            notes.append(f"{counted(more, 'more conflict')} not drawn")
        return notes

    def warnings(self) -> list[str]:
        found = ["a description of one set has no slot"] if self._is_description else []
        if late := self._table.ledger.too_late:
            found.append(
                f"{counted(late, 'set')} came too long after the rest of a slot to join it"
            )
        if self._evidence and max(self._conflicts.values(), default=0) > MAX_SAVED_OF_EACH_PROOF:
            found.append(f"evidence is saved for {MAX_SAVED_OF_EACH_PROOF} conflicts at most")
        return found

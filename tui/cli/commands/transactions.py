"""`fecscope transactions`: when each transaction could first have been seen."""

from collections.abc import Iterator

from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.analysis.transactions import (
    BlockReader,
    Transaction,
    TransactionChoice,
    TransactionTotals,
    transactions_of,
)
from fecscope.core.export.transactions import TRANSACTION_FIELDS, transaction_record
from fecscope.core.export.writing import open_records
from fecscope.core.units import counted
from fecscope.core.wire.keys import to_base58
from fecscope.tui.cli.options.questions import TransactionsCommand
from fecscope.tui.cli.output import output_of, text_limit, warn
from fecscope.tui.cli.printing import Printer, printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.analysis_frame import heading
from fecscope.tui.render.transactions import brief_lines, story_lines, totals_lines

_LOOKUP_TABLES = "--account cannot match a key that is behind an address lookup table"


def run_transactions(options: TransactionsCommand) -> None:
    output = output_of(options)
    limit, feeds = text_limit(options, output), FeedFinder(options.feed_rules)
    source = source_from(options, keep_data=True)
    with CommandRun(source, options, warns=not output.shows_notes) as run:
        run.reading.need_engine("listing transactions")
        search = _Search(run, options)
        if output.is_text:
            with printing(output) as printer:
                _print(search, feeds, limit, printer)
            return
        with open_records(
            output.path, output.format, TRANSACTION_FIELDS, prompt=source.endless
        ) as write:
            for found in search.by_slot():
                write([transaction_record(each, feeds) for each in found])
        for text in search.caveats():
            warn(text)


class _Search:
    def __init__(self, run: CommandRun, options: TransactionsCommand) -> None:
        self.run, self.reader = run, BlockReader()
        self.choice = TransactionChoice(
            frozenset(options.signatures), frozenset(options.accounts), votes=not options.no_votes
        )
        self._unfound = dict.fromkeys(options.signatures)

    def by_slot(self) -> Iterator[list[Transaction]]:
        for fold in self.reader.read(each for batch in self.run.batches() for each in batch):
            found = list(transactions_of(fold, self.choice))
            for each in found if self._unfound else ():
                self._unfound.pop(each.signature, None)
            yield found

    def caveats(self) -> list[str]:
        """What the input lacks is beside the point once every signature is found."""
        found = [f"not found: {to_base58(signature)}" for signature in self._unfound]
        if found or not self.choice.signatures:
            found += self.reader.caveats()
        return found + [_LOOKUP_TABLES] * bool(self.choice.accounts)


def _print(search: _Search, feeds: FeedFinder, limit: int, printer: Printer) -> None:
    width, totals, listed = printer.width, TransactionTotals(feeds), 0
    tells_stories = bool(search.choice.signatures)
    # Held back, so that an input that cannot be read at all prints nothing.
    lines = [heading("transactions", search.run.label, width)] + [[]] * (not tells_stories)
    for found in search.by_slot():
        for each in found:
            totals.add(each)
            if tells_stories:
                lines += [[], *story_lines(each, feeds, width)]
            elif listed < limit:
                lines += brief_lines(each, feeds, width)
                listed += 1
        printer.lines(lines)
        lines = []
    if not tells_stories:
        if more := totals.versions.total() - listed:
            lines.append([(f"{counted(more, 'more transaction')}: raise --limit", "dim")])
        lines += [[]] * bool(listed or more) + totals_lines(totals, search.reader.slots, width)
    printer.lines(lines)
    printer.notes(search.caveats() + search.run.warnings())

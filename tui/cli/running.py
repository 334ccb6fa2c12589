"""Runs a source for a command that prints: progress, warnings, and a fault after the results."""

import signal
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import TracebackType
from typing import TYPE_CHECKING, Any

from fecscope.core.analysis.slots.choice import SlotChoice
from fecscope.core.analysis.totals import Totals
from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Verdict, verdict_of
from fecscope.core.source import Source
from fecscope.core.times import ALL_TIME
from fecscope.core.track.fec_set import FecSet
from fecscope.core.tuning import tune_process
from fecscope.tui.cli.options.shared import Chosen
from fecscope.tui.cli.output import warn

if TYPE_CHECKING:
    from rich.progress import Progress

_PROGRESS_AFTER, _PROGRESS_EVERY = 1.0, 0.2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class CommandRun:
    """Use as `with Run(source) as run`: take `run.fec_sets()`, and print inside the block.

    If the input fails part of the way, `fec_sets` simply ends, so nothing already read is lost, and
    the fault is raised on leaving the block. Warnings about the input go to standard error then.
    """

    def __init__(
        self,
        source: Source,
        chosen: Chosen | None = None,
        *,
        warns: bool = True,
        watch: bool = False,
    ) -> None:
        """Only the `chosen` sets are given. Without `warns`, the caller tells of warnings.

        With `watch`, `reading` has the incidents and the verdict too.
        """
        tune_process()
        self.source = source
        self.choice = SlotChoice(chosen.slots) if chosen and chosen.slots else None
        self.summary = Totals(source.settings.slow)
        self._warns = warns
        self._prints_meanwhile = True  # so that the bar must make way
        self.reading = source.read(watch=watch, slots=self.choice.slots if self.choice else None)
        self.fault: InputError | None = None
        self._progress_at = time.monotonic() + _PROGRESS_AFTER
        self._bar: Progress | None = None
        self._handlers: dict[signal.Signals, Any] = {}

    @property
    def label(self) -> str:
        """A range that counts from the input's end is named only once that is known."""
        times = [str(self.reading.range)] if self.reading.range != ALL_TIME else []
        return ", ".join([self.source.label, *times, *([self.choice.name] if self.choice else [])])

    def __enter__(self) -> "CommandRun":
        if self.source.stop:
            self._handlers = {number: signal.signal(number, self._stop) for number in _STOP_SIGNALS}
        return self

    def _stop(self, *_: object) -> None:
        """The first signal ends an endless input, so that its results print. A second ends us."""
        self._restore_signals()
        if self.source.stop:
            self.source.stop()

    def _restore_signals(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        self._restore_signals()
        self._clear_progress()
        if kind is not None:
            return
        if self.fault:
            raise self.fault
        for text in self.warnings() if self._warns else ():
            warn(text)

    def warnings(self) -> list[str]:
        return [notice.text for notice in self.traffic().notices if notice.warning]

    def fec_sets(self) -> Iterator[FecSet]:
        """Each is in `summary` by the time that it is given. Print only once they have ended."""
        self._prints_meanwhile = False
        for batch in self.batches():
            for fec_set in batch:
                self.summary.add(fec_set)
                yield fec_set

    def batches(self) -> Iterator[list[FecSet]]:
        """The sets that closed at each step of the input, which may be none."""
        for batch in self.batches_of_every_slot():
            yield list(filter(self.choice.keeps, batch)) if self.choice else batch

    def batches_of_every_slot(self, *, skim: bool = False) -> Iterator[list[FecSet]]:
        """With `skim` the sets are not wanted, and a history may give none."""
        shows_progress = sys.stderr.isatty()
        try:
            for batch in self.reading.skim() if skim else self.reading.batches():
                if batch and self._prints_meanwhile and sys.stdout.isatty():
                    self._clear_progress()
                yield [fec_set for _, fec_sets in batch for fec_set in fec_sets]
                if shows_progress and time.monotonic() >= self._progress_at:
                    self._show_progress()
        except InputError as error:
            if not self.traffic().packets:
                raise
            self.fault = error
        self._clear_progress()

    def traffic(self) -> Traffic:
        traffic = self.reading.traffic()
        if self.choice:  # the input's longest silence may lie far from those slots
            notices = traffic.notices + self.choice.notices()
            return replace(traffic, notices=notices, longest_silence=None)
        return traffic

    def touching(self, incidents: Iterable[Incident]) -> list[Incident]:
        """Those that concern the chosen slots."""
        return [each for each in incidents if not self.choice or each.touches(self.choice.slots)]

    def verdict(self) -> Verdict:
        """Of the chosen slots. It is silent on no set that `summary` has as never recovered."""
        verdict = self.reading.verdict()
        if self.choice:
            verdict = verdict_of(self.touching(self.reading.incidents()), self.reading.vitals())
            if verdict.level == "ok":
                verdict = Verdict("ok", "No incident touches these slots.")
        return verdict.despite(self.summary.never_recovered, self.summary.sets)

    def _show_progress(self) -> None:
        from fecscope.tui.cli.progress import progress_bar  # a short or piped run needs no Rich

        traffic = self.traffic()
        if self._bar is None:
            self._bar = progress_bar()
            self._bar.add_task("", total=None if traffic.progress is None else 1)
            self._bar.start()
        hint = "; Ctrl-C ends the input" if self.source.stop else ""
        text = f"{traffic.packets:,} packets read{hint}"
        task = self._bar.task_ids[0]
        self._bar.update(task, description=text, completed=traffic.progress, refresh=True)
        self._progress_at = time.monotonic() + _PROGRESS_EVERY

    def _clear_progress(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

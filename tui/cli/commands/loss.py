"""`fecscope loss`: how much is lost, and what if that changed."""

from fecscope.core.analysis.loss.measured import Loss
from fecscope.core.analysis.loss.model import FIXED_SHAPE, WhatIf
from fecscope.core.errors import InputError
from fecscope.core.export.context import context_record
from fecscope.core.export.incidents import verdict_record
from fecscope.core.export.loss import loss_record, what_if_record
from fecscope.core.export.record import SCHEMA
from fecscope.tui.cli.options import questions
from fecscope.tui.cli.output import output_of, warn
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.analysis_frame import framed, heading
from fecscope.tui.render.incidents import verdict_lines
from fecscope.tui.render.loss import loss_lines, what_if_lines


def run_loss(options: questions.LossCommand) -> None:
    output = output_of(options)
    has_input = _check_question(options)
    if not has_input and (question := _question(options, None)):
        with printing(output) as printer:
            if output.is_text:
                printer.lines(what_if_lines(question, printer.width)[1:])
            else:
                printer.record({"what_if": what_if_record(question), "schema": SCHEMA})
        return

    source, loss = source_from(options), Loss()
    run = CommandRun(source, options, warns=not output.shows_notes, watch=True)
    with run, printing(output) as printer:
        for fec_set in run.fec_sets():
            loss.add(fec_set)
        question = _question(options, loss)
        if output.is_text:
            width = printer.width
            title = heading("loss", run.label, width)
            body = [*verdict_lines(run.verdict(), width), *loss_lines(loss, width)]
            printer.lines(framed(title, body, run.summary, run.traffic(), width))
            printer.lines(what_if_lines(question, width) if question else [])
        else:
            record = loss_record(loss) | context_record(run.summary, run.traffic())
            record["what_if"] = question and what_if_record(question)
            printer.record(record | {"verdict": verdict_record(run.verdict())})


def _asks(options: questions.LossCommand) -> bool:
    valued = (options.hop_loss, options.block_shreds, options.target) != (None, None, None)
    return bool(valued or options.shapes or options.variable_shapes)


def _check_question(options: questions.LossCommand) -> bool:
    """Refuses flags that cannot be answered, before any reading. Returns whether there is input."""
    has_input = bool(options.names_files or options.live_flags or options.duration)
    if options.hop_loss is None:
        if options.depth:
            raise InputError("--depth needs --hop-loss: a capture measures all hops together")
        if not has_input:
            raise InputError(
                "name a capture to measure, --sample NAME or -i INTERFACE, "
                "or give a loss rate, as in --hop-loss 15%"
            )
    return has_input


def _question(options: questions.LossCommand, measured: Loss | None) -> WhatIf | None:
    """None if nothing was asked, or there is no loss rate to go by."""

    if not _asks(options):
        return None
    loss = options.hop_loss
    if loss is None and measured:
        loss = measured.total.loss
    if loss is None:
        warn("no loss could be measured, so the what-if needs --hop-loss")
        return None
    seen = [(shape.k, shape.m) for shape in measured.shapes()] if measured else []
    return WhatIf(
        loss=loss,
        depth=options.depth or 1,
        block_shreds=options.block_shreds or questions.BLOCK_SHREDS,
        shapes=options.shapes or (seen[0] if seen else FIXED_SHAPE,),
        target=options.target,
        measured=options.hop_loss is None,
        with_variable_shapes=options.variable_shapes,
    )

from typing import TYPE_CHECKING, Any

from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.output_options import (
    ANALYSIS_FORMATS,
    output_options,
)
from fecscope.tui.cli.what_if_options import check_question, question_from, what_if_options

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "loss",
    "How much is lost, and what if that changed?",
    "fecscope loss --sample incident",
    "fecscope loss shreds.pcap --shape 32:16 --target 1e-6",
    "fecscope loss --hop-loss 15% --depth 2 --shape 16:16 --shape 32:32",
    "fecscope loss --hop-loss 8.5% --variable-shapes",
)
@what_if_options
@output_options(*ANALYSIS_FORMATS)
@options.slots
@input_options
def command(output: "Output", **given: Any) -> None:
    """Tell the lost shreds of INPUT from the late, and hold them against the binomial model.

    With --hop-loss, the model answers without any INPUT.
    """
    from fecscope.core.analysis.loss.measured import Loss
    from fecscope.core.export.context import context_record
    from fecscope.core.export.loss import loss_record, what_if_record
    from fecscope.core.export.record import SCHEMA
    from fecscope.tui.cli.running import Run
    from fecscope.tui.render.analysis_frame import framed, heading
    from fecscope.tui.render.loss import loss_lines, what_if_lines

    has_input = check_question(given)
    if not has_input and (question := question_from(given, None)):
        with output.open() as printer:
            if output.is_text:
                printer.lines(what_if_lines(question, printer.width)[1:])
            else:
                printer.record({"what_if": what_if_record(question), "schema": SCHEMA})
        return

    source, loss = source_from(given), Loss()
    with Run(source, given["slots"], warns=not output.shows_notes) as run, output.open() as printer:
        for fec_set in run.fec_sets():
            loss.add(fec_set)
        question = question_from(given, loss)
        if output.is_text:
            width = printer.width
            title, body = heading("loss", run.label, width), loss_lines(loss, width)
            printer.lines(framed(title, body, run.summary, run.traffic(), width))
            printer.lines(what_if_lines(question, width) if question else [])
        else:
            record = loss_record(loss) | context_record(run.summary, run.traffic())
            printer.record(record | {"what_if": question and what_if_record(question)})

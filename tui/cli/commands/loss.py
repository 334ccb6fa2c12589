from typing import Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.inputs import input_options, job_from
from fecscope.tui.cli.what_if_options import check_question, question_from, what_if_options


@click.command(
    "loss",
    short_help="What was lost and what was late; and what if the code or the loss differed.",
    epilog="""\b
Examples:
  fecscope loss --sample incident
  fecscope loss shreds.pcap --shape 32:16 --target 1e-6
  fecscope loss --hop-loss 15% --depth 2 --shape 16:16 --shape 32:32
  fecscope loss --hop-loss 8.5% --variable-shapes""",
)
@what_if_options
@options.output_format("text", "json")
@options.ascii_only
@input_options
def command(output_format: str, ascii_only: bool, **given: Any) -> None:
    """Measure the loss in INPUT, and hold it against the binomial model.

    With --hop-loss, the model answers without any INPUT.
    """
    from fecscope.core.analysis.loss import Loss
    from fecscope.core.analysis.summary import Summary
    from fecscope.core.export.deadline import context_record
    from fecscope.core.export.loss import loss_record, what_if_record
    from fecscope.core.export.record import SCHEMA
    from fecscope.tui.cli.analysis_output import print_records
    from fecscope.tui.cli.printing import print_lines, text_width
    from fecscope.tui.cli.running import Run
    from fecscope.tui.draw.analysis_frame import framed, heading
    from fecscope.tui.draw.loss import loss_lines
    from fecscope.tui.draw.what_if import what_if_lines

    width = text_width()
    has_input = check_question(given)
    if not has_input and (question := question_from(given, None)):
        if output_format == "json":
            print_records([{"what_if": what_if_record(question), "schema": SCHEMA}])
        else:
            print_lines(what_if_lines(question, width)[1:], ascii_only=ascii_only)
        return

    job = job_from(given)
    summary, loss = Summary(job.settings.slow), Loss()
    with Run(job) as run:
        for group in run.groups():
            summary.add(group)
            loss.add(group)
        question = question_from(given, loss)
        if output_format == "json":
            record = loss_record(loss) | context_record(summary, run.traffic())
            print_records([record | {"what_if": question and what_if_record(question)}])
            return
        title = heading("loss", job.label, width)
        lines = framed(title, loss_lines(loss, width), summary, run.traffic(), width)
        lines += what_if_lines(question, width) if question else []
        print_lines(lines, ascii_only=ascii_only)

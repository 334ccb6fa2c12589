"""`fecscope set`: one set, worked out from typed counts."""

from fecscope.core.export.writing import write_sets
from fecscope.core.sources.description import described_set, parse_description
from fecscope.core.track.settings import Settings
from fecscope.tui.cli.options.exports import SetCommand
from fecscope.tui.cli.output import output_of, warn
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.text_report import described_lines


def run_set(options: SetCommand) -> None:
    output = output_of(options)
    description = parse_description(" ".join(options.words))
    fec_set = described_set(description, options.decode_time)
    if output.is_text:
        with printing(output) as printer:
            printer.lines(described_lines(fec_set, Settings().slow, printer.width))
            printer.notes(filter(None, [description.note]))
        return
    write_sets([[fec_set]], output.path, output.format)
    if description.note:
        warn(description.note)

"""`fecscope extract`: the data shreds or the entry batches, for other people's decoders."""

import sys
from dataclasses import replace
from itertools import chain

from fecscope.core.analysis.transactions import BlockReader
from fecscope.core.errors import InputError
from fecscope.core.export.output import open_output
from fecscope.core.export.shreds import ShredCapture
from fecscope.core.export.transactions import BATCH_FIELDS, batch_record
from fecscope.core.export.writing import open_records
from fecscope.core.units import counted
from fecscope.tui.cli.options.exports import ExtractCommand
from fecscope.tui.cli.output import Output, output_of, warn
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from


def run_extract(options: ExtractCommand) -> None:
    output = _output(options)
    source = source_from(options, keep_data=True)
    source = replace(source, settings=replace(source.settings, keep_shreds=not options.batches))
    with CommandRun(source, options) as run:
        run.reading.need_engine("extract")
        written, caveats = (_batches if options.batches else _shreds)(run, output)
        if output.path:
            print(f"fecscope: wrote {written}", file=sys.stderr)
        for text in caveats:
            warn(text)


def _output(options: ExtractCommand) -> Output:
    output = output_of(options)
    is_capture, name = output.format == "pcapng", (output.path or "").lower()
    if not options.batches:
        if not is_capture:
            raise InputError(f"shreds are written as pcapng: {output.format} is for --batches")
        if name.endswith(".pcap") and not options.format:
            raise InputError(f"-o {output.path}: this command writes pcapng, so name it .pcapng")
        if output.path is None and sys.stdout.isatty():
            raise InputError("a capture is not text: give -o FILE.pcapng")
    elif is_capture and (options.format or name.endswith((".pcap", ".pcapng"))):
        raise InputError("--batches writes jsonl, csv or parquet, not a capture")
    return output._replace(format="jsonl") if options.batches and is_capture else output


def _shreds(run: CommandRun, output: Output) -> tuple[str, list[str]]:
    capture = ShredCapture()
    with open_output(output.path) as file:
        for fec_set in chain.from_iterable(run.batches()):
            file.write(capture.add(fec_set))
        file.writelines(capture.finish())
    caveats = [
        text.format(counted(count, noun))
        for text, count, noun in (
            ("left out as forged: {}", capture.forged, "set"),
            ("the input has headers but no payloads for {}", capture.without_payloads, "set"),
            ("too late to be sorted in, and so given a later time: {}", capture.delayed, "shred"),
        )
        if count
    ]
    shreds = counted(capture.received + capture.rebuilt, "data shred")
    return f"{shreds}, {capture.rebuilt:,} of them rebuilt", caveats


def _batches(run: CommandRun, output: Output) -> tuple[str, list[str]]:
    reader, count = BlockReader(), 0
    with open_records(output.path, output.format, BATCH_FIELDS, prompt=run.source.endless) as write:
        for fold in reader.read(chain.from_iterable(run.batches())):
            records = list(map(batch_record, fold.batches(with_void=True)))
            write(records)
            count += len(records)
    return counted(count, "entry batch", "entry batches"), reader.caveats()

"""Every command: its place in the help, and its module, which is imported only to run it."""

from fecscope.tui.cli.options import exports, judging, questions, synthetic, watching
from fecscope.tui.cli.options.fields import Command

HEADINGS: dict[str, tuple[type[Command], ...]] = {
    "Start here": (
        watching.Live,
        watching.Replay,
        questions.Incidents,
        exports.Report,
        watching.Doctor,
    ),
    "Ask a question": (
        questions.Slots,
        questions.Deadline,
        judging.Feeds,
        judging.Compare,
        questions.Transactions,
        questions.Loss,
        questions.Relays,
        questions.Tree,
    ),
    "Monitor and export": (
        watching.Serve,
        watching.Check,
        exports.Decode,
        exports.Extract,
        exports.Schema,
    ),
    "Try it out": (
        exports.Set,
        synthetic.Samples,
        synthetic.Simulate,
        exports.Completion,
    ),
}


def run(options: Command) -> None:
    match options:
        case watching.Check():
            from fecscope.tui.cli.commands.check import run_check

            run_check(options)
        case judging.Compare():
            from fecscope.tui.cli.commands.compare import run_compare

            run_compare(options)
        case exports.Completion():
            from fecscope.tui.cli.commands.completion import run_completion

            run_completion(options)
        case questions.Deadline():
            from fecscope.tui.cli.commands.deadline import run_deadline

            run_deadline(options)
        case exports.Decode():
            from fecscope.tui.cli.commands.decode import run_decode

            run_decode(options)
        case watching.Doctor():
            from fecscope.tui.cli.commands.doctor import run_doctor

            run_doctor(options)
        case exports.Extract():
            from fecscope.tui.cli.commands.extract import run_extract

            run_extract(options)
        case judging.Feeds():
            from fecscope.tui.cli.commands.feeds import run_feeds

            run_feeds(options)
        case questions.Incidents():
            from fecscope.tui.cli.commands.incidents import run_incidents

            run_incidents(options)
        case watching.Live():
            from fecscope.tui.cli.commands.live import run_live

            run_live(options)
        case questions.Loss():
            from fecscope.tui.cli.commands.loss import run_loss

            run_loss(options)
        case questions.Relays():
            from fecscope.tui.cli.commands.relays import run_relays

            run_relays(options)
        case watching.Replay():
            from fecscope.tui.cli.commands.replay import run_replay

            run_replay(options)
        case exports.Report():
            from fecscope.tui.cli.commands.report import run_report

            run_report(options)
        case synthetic.Samples():
            from fecscope.tui.cli.commands.samples import run_samples

            run_samples(options)
        case exports.Schema():
            from fecscope.tui.cli.commands.schema import run_schema

            run_schema(options)
        case watching.Serve():
            from fecscope.tui.cli.commands.serve import run_serve

            run_serve(options)
        case exports.Set():
            from fecscope.tui.cli.commands.set import run_set

            run_set(options)
        case synthetic.Simulate():
            from fecscope.tui.cli.commands.simulate import run_simulate

            run_simulate(options)
        case questions.Slots():
            from fecscope.tui.cli.commands.slots import run_slots

            run_slots(options)
        case questions.Transactions():
            from fecscope.tui.cli.commands.transactions import run_transactions

            run_transactions(options)
        case questions.Tree():
            from fecscope.tui.cli.commands.tree import run_tree

            run_tree(options)
        case _:
            raise NotImplementedError(type(options))

"""Every command: its place in the help, and its module, which is imported only to run it."""

from fecscope.tui.cli.options import exports, judging, questions, synthetic, watching
from fecscope.tui.cli.options.fields import Command

HEADINGS: dict[str, tuple[type[Command], ...]] = {
    "Start here": (
        watching.LiveCommand,
        watching.ReplayCommand,
        questions.IncidentsCommand,
        exports.ReportCommand,
        watching.DoctorCommand,
    ),
    "Ask a question": (
        questions.SlotsCommand,
        questions.DeadlineCommand,
        judging.FeedsCommand,
        judging.CompareCommand,
        questions.TransactionsCommand,
        questions.LossCommand,
        questions.RelaysCommand,
        questions.TreeCommand,
    ),
    "Monitor and export": (
        watching.ServeCommand,
        watching.CheckCommand,
        exports.DecodeCommand,
        exports.ExtractCommand,
        exports.SchemaCommand,
    ),
    "Try it out": (
        exports.SetCommand,
        synthetic.SamplesCommand,
        synthetic.SimulateCommand,
        exports.CompletionCommand,
    ),
}


def run(options: Command) -> None:
    match options:
        case watching.CheckCommand():
            from fecscope.tui.cli.commands.check import run_check

            run_check(options)
        case judging.CompareCommand():
            from fecscope.tui.cli.commands.compare import run_compare

            run_compare(options)
        case exports.CompletionCommand():
            from fecscope.tui.cli.commands.completion import run_completion

            run_completion(options)
        case questions.DeadlineCommand():
            from fecscope.tui.cli.commands.deadline import run_deadline

            run_deadline(options)
        case exports.DecodeCommand():
            from fecscope.tui.cli.commands.decode import run_decode

            run_decode(options)
        case watching.DoctorCommand():
            from fecscope.tui.cli.commands.doctor import run_doctor

            run_doctor(options)
        case exports.ExtractCommand():
            from fecscope.tui.cli.commands.extract import run_extract

            run_extract(options)
        case judging.FeedsCommand():
            from fecscope.tui.cli.commands.feeds import run_feeds

            run_feeds(options)
        case questions.IncidentsCommand():
            from fecscope.tui.cli.commands.incidents import run_incidents

            run_incidents(options)
        case watching.LiveCommand():
            from fecscope.tui.cli.commands.live import run_live

            run_live(options)
        case questions.LossCommand():
            from fecscope.tui.cli.commands.loss import run_loss

            run_loss(options)
        case questions.RelaysCommand():
            from fecscope.tui.cli.commands.relays import run_relays

            run_relays(options)
        case watching.ReplayCommand():
            from fecscope.tui.cli.commands.replay import run_replay

            run_replay(options)
        case exports.ReportCommand():
            from fecscope.tui.cli.commands.report import run_report

            run_report(options)
        case synthetic.SamplesCommand():
            from fecscope.tui.cli.commands.samples import run_samples

            run_samples(options)
        case exports.SchemaCommand():
            from fecscope.tui.cli.commands.schema import run_schema

            run_schema(options)
        case watching.ServeCommand():
            from fecscope.tui.cli.commands.serve import run_serve

            run_serve(options)
        case exports.SetCommand():
            from fecscope.tui.cli.commands.set import run_set

            run_set(options)
        case synthetic.SimulateCommand():
            from fecscope.tui.cli.commands.simulate import run_simulate

            run_simulate(options)
        case questions.SlotsCommand():
            from fecscope.tui.cli.commands.slots import run_slots

            run_slots(options)
        case questions.TransactionsCommand():
            from fecscope.tui.cli.commands.transactions import run_transactions

            run_transactions(options)
        case questions.TreeCommand():
            from fecscope.tui.cli.commands.tree import run_tree

            run_tree(options)
        case _:
            raise NotImplementedError(type(options))

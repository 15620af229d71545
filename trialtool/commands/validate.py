"""`trialtool validate`: how well the model predicts, on its own trial or on another."""

from argparse import ArgumentParser, Namespace

from trialtool.commands.inputs import input_paths
from trialtool.commands.outputs import check_outputs, publish
from trialtool.commands.predict import add_prognosis_arguments, read_prognosis_inputs
from trialtool.commands.terminal import terminal_job


def add_arguments(parser: ArgumentParser) -> None:
    add_prognosis_arguments(parser)
    parser.add_argument("--centre", metavar="COLUMN", help="the column that names each patient's centre")
    parser.add_argument("--save-model", metavar="MODEL.json", help="save the model, with no patient's data")


def run(arguments: Namespace) -> None:
    from trialtool.prognosis.validation import validate
    from trialtool.project.saved_model import load_model, save_model
    from trialtool.report.document import Heading
    from trialtool.report.prognosis_workbook import validation_sections

    check_outputs(arguments)
    model = load_model(arguments.model) if arguments.model else None
    with terminal_job(arguments) as job:
        trial, plan = read_prognosis_inputs(arguments, job)
        if arguments.centre is not None:
            plan = plan.changed({"prognosis.centre": arguments.centre})
        validation = validate(trial, plan, arguments.at, arguments.window, model=model, job=job)
    if arguments.save_model:
        save_model(validation.model, arguments.save_model, input_paths(arguments), arguments.force)
    heading = Heading(trial.name, validation.study.cohort.cutoff)
    publish(arguments, validation.to_dict(), validation_sections(validation), heading, trial)

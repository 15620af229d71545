"""`trialtool predict`: each patient's risk of death, from their relapses so far."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from trialtool.commands.inputs import add_input_arguments, read_inputs
from trialtool.commands.outputs import check_outputs, publish
from trialtool.commands.terminal import terminal_job
from trialtool.jobs import Job
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.plan import Plan
    from trialtool.prognosis.patient import Patient
    from trialtool.trial.trial import Trial


def add_prognosis_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--at", type=float, metavar="YEARS", help="the time of prediction, from entry")
    parser.add_argument("--window", type=float, metavar="YEARS", help="how far the prediction looks")
    parser.add_argument("--model", metavar="MODEL.json", help="apply a saved model instead of fitting one")
    parser.add_argument("--pooled", action="store_true", help="leave the arms out of the model")
    parser.add_argument("--report", metavar="PATH.xlsx", help="write an Excel workbook")


def add_arguments(parser: ArgumentParser) -> None:
    add_prognosis_arguments(parser)
    parser.add_argument("--bands", action="store_true", help="add 95%% limits")
    parser.add_argument(
        "--landmark", action="store_true", help="add the landmark Cox model's risk to the JSON"
    )
    parser.add_argument(
        "--from-today", action="store_true", help="each living patient's risk in the window after the cut-off"
    )
    one = parser.add_argument_group("one patient", "Give an id, or type a patient in.")
    one.add_argument("--patient", metavar="ID", help="a patient of the trial")
    one.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a covariate, or the arm"
    )
    one.add_argument(
        "--relapsed-at", dest="times", metavar='"YEARS ..."', help='times of relapse; "" for none'
    )


def run(arguments: Namespace) -> None:
    check_outputs(arguments)
    if arguments.from_today:
        _run_from_today(arguments)
    else:
        _run_from_a_time(arguments)


def _run_from_today(arguments: Namespace) -> None:
    from trialtool.prognosis.living import predict_from_today
    from trialtool.project.saved_model import load_model
    from trialtool.report.document import Heading
    from trialtool.report.sections.prognosis_living import living_section

    if arguments.at is not None or arguments.landmark or _patient(arguments) is not None:
        raise InputError(
            "--from-today predicts for every living patient, from the cut-off. Leave out --at, --landmark and the "
            "options for one patient."
        )
    model = load_model(arguments.model) if arguments.model else None
    with terminal_job(arguments) as job:
        trial, plan = read_prognosis_inputs(arguments, job)
        found = predict_from_today(trial, plan, arguments.window, bands=arguments.bands, model=model, job=job)
    heading = Heading(trial.name, found.study.cohort.cutoff)
    publish(arguments, found.to_list(), [living_section(found)], heading, trial)


def _run_from_a_time(arguments: Namespace) -> None:
    from trialtool.prognosis.prediction import predict
    from trialtool.project.saved_model import load_model
    from trialtool.report.document import Heading
    from trialtool.report.sections.prognosis_prediction import prediction_section

    patient, model = _patient(arguments), load_model(arguments.model) if arguments.model else None
    with terminal_job(arguments) as job:
        trial, plan = read_prognosis_inputs(arguments, job)
        found = predict(
            trial,
            plan,
            arguments.at,
            arguments.window,
            patient=patient,
            bands=arguments.bands,
            model=model,
            job=job,
        )
    heading = Heading(trial.name, found.study.cohort.cutoff)
    publish(arguments, found.to_list(arguments.landmark), [prediction_section(found)], heading, trial)


def read_prognosis_inputs(arguments: Namespace, job: Job) -> tuple["Trial", "Plan"]:
    from trialtool.blinding.pooled import blinded

    project = read_inputs(arguments, job)
    inputs = project.trial, project.plan
    return blinded(*inputs) if arguments.pooled else inputs


def _patient(arguments: Namespace) -> "Patient | str | None":
    from trialtool.prognosis.patient import Patient, typed_times

    if not arguments.set and arguments.times is None:
        return None if arguments.patient is None else str(arguments.patient)
    if arguments.patient is not None:
        raise InputError("Give either --patient, or a typed-in patient's --set and --relapsed-at, not both.")
    for setting in arguments.set:
        if "=" not in setting:
            raise InputError(f"--set {setting} has no value. Write it as NAME=VALUE.")
    return Patient(
        dict(setting.split("=", 1) for setting in arguments.set), typed_times(arguments.times or "")
    )

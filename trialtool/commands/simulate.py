"""`trialtool simulate`: operating characteristics on simulated trials."""

import logging
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from trialtool.commands.inputs import add_input_arguments, read_inputs
from trialtool.commands.outputs import check_outputs, publish
from trialtool.commands.terminal import terminal_job
from trialtool.jobs import Job
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.plan import Plan
    from trialtool.trial.trial import Trial

_USUAL_SCENARIO, _STUDY_TRIALS = "thesis 2", 500


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "With FILE, trials come from its fitted model. An interrupted study resumes when run again."
    )
    add_input_arguments(parser, optional=True)
    parser.add_argument(
        "--charter",
        action="store_true",
        help="simulate the plan's looks and stopping rules, under both tests",
    )
    parser.add_argument(
        "--resample",
        action="store_true",
        help="with --charter: draw FILE's control patients, and give a stated effect",
    )
    parser.add_argument("--scenario", metavar="NAME", help='such as "cancer benefit"; default: "thesis 2"')
    parser.add_argument(
        "--design", metavar="DESIGN.toml", help="settings that replace the scenario's or the trial's"
    )
    parser.add_argument(
        "--null", action="store_true", help="remove the treatment effect, to measure type I error"
    )
    parser.add_argument("--trials", type=int, metavar="N", help="default: 500, or 10,000 with --charter")
    parser.add_argument("--seed", type=int, help="default: the plan's")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--report", metavar="OUT.xlsx", help="write the results to Excel")


def run(arguments: Namespace) -> None:
    if arguments.file and arguments.scenario:
        raise InputError("Give a trial's file or --scenario, not both.")
    if arguments.resample and not (arguments.file and arguments.charter):
        raise InputError("--resample needs --charter, and the file of the trial whose patients it draws.")
    check_outputs(arguments)
    if arguments.scheduler:  # Dask logs tracebacks for a loss that we explain in a sentence
        logging.disable(logging.ERROR)
    if arguments.charter:
        _run_charter(arguments)
    else:
        _run_study(arguments)


def _run_study(arguments: Namespace) -> None:
    from trialtool.report.document import Heading
    from trialtool.report.sections.simulation import simulation_section
    from trialtool.simulation.fitted import fitted_population
    from trialtool.simulation.generator import Population
    from trialtool.simulation.run import simulate
    from trialtool.simulation.scenarios import scenario
    from trialtool.simulation.study import Study

    with terminal_job(arguments) as job:
        trial, plan, choices = _inputs(arguments, job)
        if trial:
            population = fitted_population(trial, plan, choices, arguments.null, job)
        else:
            design = scenario(arguments.scenario or _USUAL_SCENARIO).changed(choices)
            population = Population.of(design.without_effect() if arguments.null else design)
        trials = _STUDY_TRIALS if arguments.trials is None else arguments.trials
        result = simulate(Study.of(population, plan, trials), job, arguments.scheduler)
    publish(arguments, result.to_dict(), [simulation_section(result)], Heading("Simulation study"), trial)


def _run_charter(arguments: Namespace) -> None:
    from trialtool.report.document import Heading
    from trialtool.report.sections.charter import TITLE, charter_section
    from trialtool.simulation.charter.design import USUAL_TRIALS
    from trialtool.simulation.charter.real import fitted_source, resampled_source
    from trialtool.simulation.charter.result import simulate_charter
    from trialtool.simulation.charter.study import CharterStudy
    from trialtool.simulation.charter.typed import typed_source

    with terminal_job(arguments) as job:
        trial, plan, choices = _inputs(arguments, job)
        if trial is None:
            source = typed_source(plan, arguments.scenario or _USUAL_SCENARIO, choices, arguments.null)
        elif arguments.resample:
            source = resampled_source(trial, plan, choices, arguments.null)
        else:
            source = fitted_source(trial, plan, choices, arguments.null, job)
        trials = USUAL_TRIALS if arguments.trials is None else arguments.trials
        result = simulate_charter(CharterStudy.of(source, plan, trials), job, arguments.scheduler)
    publish(arguments, result.to_dict(), [charter_section(result)], Heading(TITLE), trial)


def _inputs(arguments: Namespace, job: Job) -> tuple["Trial | None", "Plan", dict[str, Any]]:
    """Any real trial, the plan, and the design's keys."""
    from trialtool.plan import Plan
    from trialtool.settings.base import read_toml

    trial, choices = None, read_toml(arguments.design) if arguments.design else {}
    if arguments.file:
        project = read_inputs(arguments, job)
        trial, plan = project.trial, project.plan
    else:
        plan = Plan.read(arguments.plan) if arguments.plan else Plan()
    return trial, plan if arguments.seed is None else plan.changed({"seed": arguments.seed}), choices

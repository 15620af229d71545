"""`trialtool simulate`: operating characteristics on simulated trials."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from trialtool.commands.common import add_input_arguments, check_outputs, publish, read_inputs, terminal_job
from trialtool.jobs import Job
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.simulation.study import Study


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "With FILE, trials come from its fitted model. An interrupted study resumes when run again."
    )
    add_input_arguments(parser, optional=True)
    parser.add_argument("--scenario", metavar="NAME", help='such as "cancer benefit"; default: "thesis 2"')
    parser.add_argument(
        "--design", metavar="DESIGN.toml", help="settings that replace the scenario's or the trial's"
    )
    parser.add_argument(
        "--null", action="store_true", help="remove the treatment effect, to measure type I error"
    )
    parser.add_argument("--trials", type=int, default=500, metavar="N", help="default: 500")
    parser.add_argument("--seed", type=int, help="default: the plan's")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--report", metavar="OUT.xlsx", help="write the results to Excel")


def run(arguments: Namespace) -> None:
    from trialtool.report.render.workbook import Heading
    from trialtool.report.sections.simulation import simulation_section
    from trialtool.simulation.run import simulate

    check_outputs(arguments)
    with terminal_job(arguments) as job:
        result = simulate(_study(arguments, job), job, arguments.scheduler)
    publish(arguments, result.to_dict(), [simulation_section(result)], Heading("Simulation study"))


def _study(arguments: Namespace, job: Job) -> "Study":
    from trialtool.plan import Plan
    from trialtool.settings.base import read_toml
    from trialtool.simulation.fitted import fitted_population
    from trialtool.simulation.generator import Population
    from trialtool.simulation.scenarios import scenario
    from trialtool.simulation.study import Study

    choices = read_toml(arguments.design) if arguments.design else {}
    if arguments.file and arguments.scenario:
        raise InputError("Give a trial's file or --scenario, not both.")
    if arguments.file:
        project = read_inputs(arguments, job)
        plan = project.plan
        population = fitted_population(project.trial, plan, choices, arguments.null, job)
    else:
        plan = Plan.read(arguments.plan) if arguments.plan else Plan()
        design = scenario(arguments.scenario or "thesis 2").changed(choices)
        population = Population.of(
            design.changed({"relapse_hr": 1, "death_hr": 1}) if arguments.null else design
        )
    return Study.of(
        population,
        plan if arguments.seed is None else plan.changed({"seed": arguments.seed}),
        arguments.trials,
    )

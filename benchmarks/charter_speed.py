"""The simulation of a charter beside rpact's getSimulationSurvival, on one thread in the same run.

    python benchmarks/charter_speed.py [--trials N] [--rounds N]        # needs Rscript and rpact

Each trial has 1,000 patients, exponential survival, a hazard ratio of 0.75 and O'Brien-Fleming looks at 150, 300 and
450 deaths. Times are CPU seconds, the least of the rounds, with the libraries loaded and the kernels compiled.
"""

import argparse
import os
import subprocess
import time

from trialtool import Plan
from trialtool.jobs import Job
from trialtool.simulation.charter.result import simulate_charter
from trialtool.simulation.charter.study import CharterStudy
from trialtool.simulation.charter.typed import typed_source

CHARTER = {"target_deaths": 450, "later_looks": [150, 300]}
DESIGN = {"patients": 1000, "accrual": 3, "death_scale": 5, "death_shape": 1, "alpha": 0, "death_hr": 0.75}
TESTS = {
    "Log-rank alone": {"relapses": False},
    "Both tests, with relapses": {},
    "Both tests, with relapses and a covariate": {"covariates": ["x"]},
}
RPACT = """
suppressMessages(library(rpact))
design <- getDesignGroupSequential(informationRates = 1:3 / 3, alpha = 0.025, typeOfDesign = "asOF")
run <- function(trials) getSimulationSurvival(
  design, lambda2 = 0.2, hazardRatio = 0.75, plannedEvents = c(150, 300, 450), maxNumberOfSubjects = 1000,
  accrualTime = c(0, 3), directionUpper = FALSE, maxNumberOfIterations = trials, seed = 1
)
invisible(run(50))
used <- system.time(result <- run(%d))
cat(used[[1]] + used[[2]], result$overallReject, result$expectedNumberOfEvents, result$studyDuration)
"""


def rpact(trials):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output(["Rscript", "-"], input=RPACT % trials, text=True, env=environment)
    return tuple(map(float, printed.split()))


def ours(test, trials):
    started, plan = time.process_time(), Plan.from_dict({"monitoring": CHARTER, "test": test})
    study = CharterStudy.of(typed_source(plan, choices=DESIGN), plan, trials)
    overall = simulate_charter(study, Job(threads=1)).logrank.overall
    return time.process_time() - started, overall.power.value, overall.deaths.value, overall.years.value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for test in TESTS.values():
        ours(test, 50)
    rounds = [
        [rpact(options.trials), *(ours(test, options.trials) for test in TESTS.values())]
        for _ in range(options.rounds)
    ]
    best = [min(each) for each in zip(*rounds, strict=True)]
    print(
        "| Simulation | CPU seconds | Times rpact's speed | Log-rank power | Deaths | Years |\n"
        + "| --- " * 6
        + "|"
    )
    for name, (seconds, power, deaths, years) in zip(["rpact, log-rank", *TESTS], best, strict=True):
        print(
            f"| {name} | {seconds:.2f} | {best[0][0] / seconds:.1f} | {power:.3f} | {deaths:.1f} | {years:.3f} |"
        )

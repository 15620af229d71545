"""Coverage, error and calibration of the forecasts, on simulated trials.

python benchmarks/forecast_study.py [--trials 500] [--seed 1]
"""

import argparse
import itertools
import math
import time
from dataclasses import replace

import numpy as np

from trialtool.analysis import analyse, cut_for
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.simulation.generator import CONTRAST, CONTROL, Population, date_after
from trialtool.simulation.scenarios import scenario
from trialtool.support.blas import one_blas_thread
from trialtool.survival.logrank import logrank
from trialtool.trial.trial import DAYS_A_YEAR

SCENARIOS, LOOK_YEARS = ("cancer benefit", "thesis 2"), (4, 6)
EFFECT_SPREAD = 0.3  # the standard deviation of each log hazard ratio, where effects are varied
FUTURES = 200  # a fifth of an analysis's own, for speed


def expected_deaths(name):
    """By year 10, among the scenario's 1,000 patients."""
    return round(
        Population.of(scenario(name, patients=200_000)).trial(np.random.default_rng(0)).died.mean() * 1000
    )


def draw_trial(name, varied, random):
    """Only where the true effects vary between trials can a probability be right within each of its own bands."""
    design = scenario(name, final=30)
    if varied:
        relapse, death = np.exp(random.normal(0, EFFECT_SPREAD, 2))
        design = design.changed(
            {"relapse_hr": design.relapse_hr * relapse, "death_hr": design.death_hr * death}
        )
    return Population.of(design).trial(random)


def progress_at(trial, plan):
    """The forecast fits a model of its own, so the rest of the analysis is kept quick."""
    quick = plan.changed({"model.baseline": "weibull", "imputation.methods": []})
    return analyse(trial, quick, Job(threads=1)).monitoring.progress[CONTRAST]


def one_trial(trial, target, seed):
    """For each look: the true date and final z, beside both forecasts. None where there was no forecast."""
    death_dates = np.sort((trial.entry + (trial.follow_up.astype(int) - 1))[trial.died])
    true_date = death_dates[target - 1].item()
    final = cut_for(trial, Plan(control=CONTROL, cutoff=true_date))
    z = logrank(final.time, final.died, final.arm == 1).z
    deaths_alone = replace(
        trial, relapse_patient=trial.relapse_patient[:0], relapse_day=trial.relapse_day[:0]
    )

    def months_late(forecast):
        return [(day - true_date).days * 12 / DAYS_A_YEAR if day else math.inf for day in forecast.dates]

    earlier = []
    for year in LOOK_YEARS:
        monitoring = {"target_deaths": target, "target_patients": 1000, "earlier_looks": earlier}
        plan = Plan.from_dict(
            {"control": CONTROL, "cutoff": date_after(year), "seed": seed, "model": {"covariates": ["x"]}}
            | {"monitoring": monitoring | {"forecast_draws": FUTURES}}
        )
        joint, weibull = progress_at(trial, plan), progress_at(deaths_alone, plan)
        earlier = [joint.deaths]
        if joint.forecast is None or weibull.forecast is None:
            yield None
            continue
        yield {
            "joint": months_late(joint.forecast),
            "weibull": months_late(weibull.forecast),
            "predicted": joint.forecast.success,
            "succeeded": z >= joint.looks[-1].efficacy_boundary,
            "z_below": z < np.array(joint.forecast.final_z),
        }


def report(title, outcomes):
    made = [outcome for outcome in outcomes if outcome]
    column = {key: np.array([outcome[key] for outcome in made]) for key in made[0]}
    print(f"\n{title}: {len(made)} forecasts, {len(outcomes) - len(made)} failed")
    for name in ("joint", "weibull"):
        early, _, middle, _, late = column[name].T
        print(
            f"  {name:8} 90% interval covers {np.mean((early <= 0) & (late >= 0)):.1%}, median width "
            f"{np.median(late - early):.1f}; mean absolute error {np.abs(middle).mean():.1f}, bias "
            f"{middle.mean():+.1f} (months)"
        )
    predicted, succeeded = column["predicted"], column["succeeded"]
    print(
        "  final z below its 5, 25, 50, 75 and 95% points:",
        *(f"{s:.1%}" for s in column["z_below"].mean(axis=0)),
    )
    print(f"  predictive probability {predicted.mean():.3f} on average; {succeeded.mean():.3f} succeeded")
    for group in range(4):
        if (rows := np.minimum(predicted * 4, 3).astype(int) == group).any():
            means = f"predicted {predicted[rows].mean():.2f}, succeeded {succeeded[rows].mean():.2f}"
            print(f"    {rows.sum():4} trials: {means}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for index, (name, varied) in enumerate(itertools.product(SCENARIOS, (False, True))):
        target = expected_deaths(name)
        streams = (np.random.default_rng([arguments.seed, index, n]) for n in range(arguments.trials))
        trials = (draw_trial(name, varied, random) for random in streams)
        outcomes = [list(one_trial(trial, target, seed)) for seed, trial in enumerate(trials)]
        for year, at_look in zip(LOOK_YEARS, zip(*outcomes, strict=True), strict=True):
            title = f"{name}, effects varied" if varied else name
            report(f"{title}, target {target} deaths, look at year {year}", at_look)
    print(f"\n{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    with one_blas_thread():
        main()

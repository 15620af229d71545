"""How often a predicted risk's 95% limits hold the true risk, and how they compare with a bootstrap on real trials.

    python benchmarks/prognosis_coverage.py [TRIALS] [--folder ../shared/data]

Beside them stand percentiles over normal draws of the parameters, which release 0.1.0 gave.
"""

import argparse
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.stats import gamma

import trialtool
from trialtool.prognosis.dynamic import ThreeRisks
from trialtool.prognosis.patient import Patient, history_at, inputs_of
from trialtool.prognosis.prediction import predict_patient
from trialtool.prognosis.study import PrognosticStudy, frailty_fit, prepare
from trialtool.prognosis.windows import Window
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import Scenario, scenario
from trialtool.support.arrays import Floats
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import ModelError
from trialtool.trial.trial import Trial

DRAWS, BOOTSTRAPS, TAILS = 200, 1000, [0.025, 0.975]
CASES = "no relapse", "one relapse", "ignoring relapses"
RELAPSED_AT = 0.8  # of the time of prediction
FRAIL = scenario(
    "cancer benefit", relapses="first", theta=3, alpha=0.6, relapse_effect=20, relapse_rate=0.4, relapse_shape=1.5,
    death_shape=1.3, covariate_hr=2, accrual=3.7, patients=600, interim=3.5, final=4.5,
)  # fmt: skip
FIRST_ONLY = scenario("cancer benefit", patients=600, relapses="first", final=6)
DESIGNS = {
    "First relapses, theta 3": (FRAIL, Window(1, 2)),
    "The same, early": (FRAIL.changed({"patients": 400, "final": 3.5}), Window(0.8, 1.5)),
    "First relapses, theta 0.2": (FIRST_ONLY, Window(1, 2)),
    "The same, a short late window": (FIRST_ONLY, Window(4, 0.5)),
    "First relapses, no relapse effect": (scenario("thesis 2", patients=400, relapses="first", final=6), Window(1, 2)),
    "All relapses, no relapse effect": (scenario("thesis 2", patients=400, final=6), Window(1, 2)),
    "All relapses, small": (scenario("cancer benefit", patients=200, final=6), Window(1, 2)),
}  # fmt: skip


def true_risks(design: Scenario, x: float, window: Window) -> list[float]:
    """For a control patient, in each of CASES, by sums over a grid of frailties and of times of first relapse."""
    frailty = gamma.ppf((np.arange(4000) + 0.5) / 4000, 1 / design.theta, scale=design.theta)[:, None]

    def relapse(time: Floats | float) -> Floats:
        return frailty * design.covariate_hr**x * (design.relapse_rate * time) ** design.relapse_shape

    def death(time: Floats | float, relapsed: Floats | float) -> Floats:
        before, total = ((each / design.death_scale) ** design.death_shape for each in (relapsed, time))
        return frailty**design.alpha * (before + design.relapse_effect * (total - before))

    def alive(time: float, unrelapsed_at: float) -> float:
        edges = np.linspace(unrelapsed_at, time, 401)
        after = -np.diff(np.exp(-relapse(edges))) * np.exp(-death(time, (edges[1:] + edges[:-1]) / 2))
        return np.exp(-relapse(time) - death(time, time)).mean() + after.sum(axis=1).mean()

    def alive_after_one(time: float) -> float:
        relapsed = RELAPSED_AT * window.at
        watched_to = relapsed if design.relapses == "first" else window.at
        return (frailty * np.exp(-relapse(watched_to) - death(time, relapsed))).mean()

    curves = lambda time: alive(time, window.at), alive_after_one, lambda time: alive(time, 0)
    return [1 - curve(window.end) / curve(window.at) for curve in curves]


def patients_with(values: dict[str, str | float], window: Window) -> list[Patient]:
    return [Patient(values), Patient(values, (RELAPSED_AT * window.at,))]


def by_case(unrelapsed: Floats, relapsed: Floats) -> Floats:
    """From arrays of shape (..., kinds, 1, 1)."""
    return np.stack([unrelapsed[..., 0, 0, 0], relapsed[..., 0, 0, 0], unrelapsed[..., 2, 0, 0]], axis=-1)


def own_limits(study: PrognosticStudy, patients: list[Patient], window: Window) -> Floats:
    return by_case(*(predict_patient(study, each, window, bands=True).limits for each in patients))


def percentiles(
    study: PrognosticStudy, patients: list[Patient], window: Window, draws: list[Floats]
) -> Floats:
    """Not a number where a draw gives no risk."""
    found = []
    for patient in patients:
        risks = ThreeRisks(study.model.structure, history_at(study, patient, window.at), window.at)
        with np.errstate(all="ignore"):
            found.append(np.quantile([risks(each, window.ends, True) for each in draws], TAILS, axis=0))
    return by_case(*found)


def normal_draws(study: PrognosticStudy, count: int, seed: int) -> list[Floats]:
    random = np.random.default_rng([seed, 1])
    return [study.model.normal_draw(random) for _ in range(count)]


def coverage(name: str, design: Scenario, window: Window, trials: int) -> None:
    plan, profiles = trialtool.Plan.from_dict({"control": CONTROL, "model": {"covariates": ["x"]}}), (0, 1.5)
    truth = np.concatenate([true_risks(design, x, window) for x in profiles])
    people = [patients_with({"arm": CONTROL, "x": x}, window) for x in profiles]
    own, drawn, deaths = [], [], []
    for seed in range(1000, 1000 + trials):
        with suppress(ModelError):
            study = prepare(simulate_trial(design, seed), plan)
            own.append(np.hstack([own_limits(study, each, window) for each in people]))
            draws = normal_draws(study, DRAWS, seed)
            drawn.append(np.hstack([percentiles(study, each, window, draws) for each in people]))
            deaths.append(study.cohort.died.sum())
    print(f"{name}: {len(own)} of {trials} trials, {np.mean(deaths):.0f} deaths; true risks {100 * truth}")
    for method, found in (("delta method", own), ("normal draws", drawn)):
        kept = np.array([each for each in found if np.isfinite(each).all()])
        low, high = kept[:, 0], kept[:, 1]
        held = 100 * ((low <= truth) & (truth <= high)).mean(axis=0)
        print(
            f"  {method}: coverage {held}, mean {held.mean():.1f}; truth below {(truth < low).mean():.1%}, above "
            f"{(truth > high).mean():.1%}; width {100 * (high - low).mean(axis=0)}; {len(found) - len(kept)} failed",
            flush=True,
        )


def against_bootstrap(name: str, trial: Trial, plan: trialtool.Plan) -> None:
    """For a control patient at each factor's first level. The refits keep the knots and the smoothing."""
    study, window, random = prepare(trial, plan), Window(1, 2), np.random.default_rng(1)
    patients = patients_with({key: levels[0] for key, levels in inputs_of(study).items() if levels}, window)
    fit, count = frailty_fit(study.cohort, plan), len(study.cohort)
    refits = (
        fit.refit(1.0 * random.multinomial(count, np.full(count, 1 / count))) for _ in range(BOOTSTRAPS)
    )
    refitted = [each for each in refits if each is not None]
    sandwich = prepare(trial, plan.changed({"model.standard_errors": "sandwich"}))
    risks = by_case(*(predict_patient(study, each, window).risks for each in patients))
    print(f"{name}: risks {100 * risks}; {len(refitted)} of {BOOTSTRAPS} refits")
    for method, limits in {
        "delta method": own_limits(study, patients, window),
        "with sandwich": own_limits(sandwich, patients, window),
        "bootstrap": percentiles(study, patients, window, refitted),
        "normal draws": percentiles(study, patients, window, normal_draws(study, BOOTSTRAPS, 1)),
    }.items():
        print(f"  {method}:", *(100 * limits.T), flush=True)


def real_trials(folder: Path) -> None:
    colon = trialtool.load(folder / "colon.csv")
    for cutoff in ("1987-10-01", "1988-10-01", "1989-10-01"):
        plan = trialtool.Plan.from_dict({"control": "Obs", "cutoff": cutoff, "strata": ["node4"]})
        against_bootstrap(f"colon at {cutoff}", colon, plan)
    trial = trialtool.load(folder / "readmission_patients.csv", folder / "readmission_relapses.csv")
    model = {"covariates": ["female", "dukes_c", "dukes_d"]}
    against_bootstrap(
        "readmission", trial, trialtool.Plan.from_dict({"control": "NonTreated", "model": model})
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trials", type=int, nargs="?", default=400)
    parser.add_argument(
        "--folder", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data"
    )
    options = parser.parse_args()
    np.set_printoptions(precision=1, floatmode="fixed", suppress=True)
    print(f"Percentages, for: {', '.join(CASES)}. In simulated trials, at x = 0 and then at x = 1.5.")
    with one_blas_thread():
        if options.folder.is_dir():
            real_trials(options.folder)
        for name, (design, window) in DESIGNS.items():
            coverage(name, design, window, options.trials)

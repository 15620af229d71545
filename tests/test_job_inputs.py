"""By brute force: each job is run again with the settings that it claims to ignore changed."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from trialtool import Plan, analyse, job_inputs, predict, validate
from trialtool.blinding.pooled import blinded
from trialtool.job_inputs import JobInputs
from trialtool.jobs import Job
from trialtool.prognosis.study import prepare
from trialtool.replay import replay
from trialtool.settings.monitoring import BoundarySettings
from trialtool.settings.safety_columns import SafetyColumns
from trialtool.simulation.charter.real import fitted_source
from trialtool.simulation.charter.study import CharterStudy
from trialtool.simulation.fitted import fitted_population
from trialtool.simulation.generator import CONTROL, Population, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.simulation.study import Study
from trialtool.trial.trial import Covariate

TRIAL = simulate_trial(scenario("cancer benefit", patients=300, theta=0.8, relapse_rate=0.3), 5)
NOISE = np.random.default_rng(1).integers(3, size=(2, 300)).astype(float)
TRIAL = replace(TRIAL, covariates={**TRIAL.covariates, "y": Covariate(NOISE[0]), "z": Covariate(NOISE[1])})
[TREATED] = set(TRIAL.arms) - {CONTROL}
PLAN = Plan.from_dict(
    {
        "control": CONTROL,
        "cutoff": date_after(5),
        "model": {"covariates": ["x", "y"], "baseline": "weibull"},
        "imputation": {"m": 2},
        "prognosis": {"draws": 100, "folds": 2, "bootstraps": 50},
    }
)
LOOK = {"control": CONTROL, "comparisons": [{"arm": TREATED, "deaths": 10, "z": 1.0}]}
# A value other than PLAN's for every setting that some job ignores. Together they make a valid plan.
OTHER = {
    "report.labels": {"x": "A covariate"},
    "report.sections": ["effect"],
    "report.paper": "Letter",
    "report.look": 2,
    "report.meeting": "2025-01-01",
    "report.author": "The statistician",
    **{
        f"report.{report}.{key}": value
        for report in ("open", "closed")
        for key, value in (
            ("synopsis", "Words"),
            ("comments", {"data": "Words"}),
            ("recommendations", {"1": "Go on"}),
        )
    },
    **{"control": TREATED, "arms": [CONTROL], "cutoff": date_after(4.5), "rmst_time": 1.5},
    **{"strata": ["z"], "adjust": ["z"], "categorical": ["y"], "model.covariates": ["z"]},
    "model.kind": "illness-death",
    **{"monitoring.harm_margin.margin": 1.3, "monitoring.harm_margin.plausible": 0.8},
    **{"monitoring.harm_margin.power": 0.8, "monitoring.harm_margin.alpha": 0.05},
    **{"monitoring.harm_margin.allocation": 2, "survival_sweep": date_after(5)},
    **{"milestones": [0.25], "report.time_unit": "months"},
    **{"report.relapse_word": "metastasis", "report.relapse_plural": "metastases"},
    **{
        f"{table}.{key}": value
        for table, values in {
            "data": {
                **{
                    key: ["y"] if key.endswith(("values", "names")) else "y"
                    for key in SafetyColumns.model_fields
                },
                **dict.fromkeys(
                    ["sheet", "relapse_sheet", "id", "arm", "entry", "last_contact", "time"], "y"
                ),
                **dict.fromkeys(["start", "stop", "death", "status", "dead", "alive", "relapse_id"], "y"),
                **dict.fromkeys(
                    ["relapses", "relapse_status", "relapsed", "not_relapsed", "relapse_end"], "y"
                ),
                **dict.fromkeys(["death_parameter", "relapse_parameters", "centre", "population"], "y"),
                **dict.fromkeys(["included", "excluded", "ignore", "endpoint", "qualifier"], "y"),
                **{"analysis_flag": "y", "missing": ["-9"], "not_missing": ["99"], "screen_failures": "keep"},
                **{"baseline": "z", "post_entry": "x", "treatment_revealing": "y", "layout": "adam"},
                **{"unit": "weeks", "date_order": "mdy", "partial_dates": "last", "decimal": ","},
            },
            "safety": {"window_days": 7, "threshold": 0.1},
            "conduct": {"planned_patients": 500, "planned_end": date_after(9), "since": date_after(3)},
            "imputation": {
                **{"methods": ["mean"], "m": 3, "horizon": 2, "variance": "bootstrap", "bootstraps": 20},
                **{"tipping_point": "arm", "neighbours": 5, "refits": True},
            },
            "monitoring": {
                **{"target_deaths": 200, "alpha": 0.01, "spending": "power", "spending_parameter": 2},
                **{"multiplicity": "none", "comparisons": 2, "earlier_looks": [5], "later_looks": [190]},
                **{"looks": [LOOK], "final": True, "design_hazard_ratio": 0.7, "beta": 0.3},
                **{"futility_spending": "power", "futility_parameter": 2, "harm_alpha": 0.05},
                **{"harm_spending": "power", "harm_parameter": 2, "target_patients": 400, "accrual_rate": 50},
                **{"dropout_rate": 0.1, "lost_after": 2, "open_target_deaths": 210, "forecast_draws": 100},
            },
            "prognosis": {
                **{"at": 0.5, "window": 1, "draws": 101, "folds": 3, "risk_groups": 3, "centre": "z"},
                **{"concordance_time": 2, "bootstraps": 51},
            },
            "test": {"covariates": ["z"], "relapses": False, "formal": "augmented"},
            "report": {"title": "Other", "arms": "named", "baseline": ["z"], "subgroups": ["z"]},
        }.items()
        for key, value in values.items()
    },
}
# Monitoring's settings that rule out those above, or each other.
RULES = [
    {"spending": "fixed", "fixed_z": [3, 2], "futility_power": 0.2, "futility_effect": "design"}
    | {"noninferiority_margin": 1.3, "no_efficacy_looks": [1], "futility_looks": [1]},
    {"spending": "fixed", "fixed_p": [0.001, 0.02], "futility_hazard_ratios": [1]},
    {
        key: OTHER[f"monitoring.{key}"]
        for key in BoundarySettings.model_fields
        if f"monitoring.{key}" in OTHER
    },
]
CHARTERS = [
    {"monitoring.target_deaths": 200, "monitoring.sides": 2, "monitoring.allocation": 2},
    *(
        {"monitoring.target_deaths": 200, "monitoring.pfs.target_events": 200, "monitoring.pfs.share": 0.5}
        | {
            f"{table}.{key}": value
            for table in ("monitoring", "monitoring.pfs")
            for key, value in rules.items()
        }
        for rules in RULES
    ),
]


def timeless(result):
    """Its JSON, with the descriptions that are worked out on request chosen by one plan."""
    chosen = replace(result, plan=result.plan.worded_as(PLAN).changed({"conduct": None}))
    return {key: value for key, value in chosen.to_dict().items() if key != "seconds"}


def validated(trial, plan):
    return validate(trial, plan).to_dict(), predict(trial, plan).to_list()


def fitted(trial, plan):
    """What the window does with a fit: it predicts under options that came later."""
    study = prepare(trial, plan)
    return study.model.parameters.tolist(), study.cohort.ids.tolist(), study.notes, study.warnings


def simulated(population, plan):
    study = Study.of(population, plan, 2)
    return study.run_trials([0]).tobytes(), study.plan.model_dump()


def charter_trials(plan):
    plan = plan.changed({"monitoring.target_deaths": 60})
    return CharterStudy.of(fitted_source(TRIAL, plan), plan, 2).run_trials([0]).tobytes()


JOBS = {
    "CHARTER_SIMULATION": charter_trials,
    "ANALYSIS": lambda plan: timeless(analyse(TRIAL, plan, Job(threads=1))),
    "REPLAY": lambda plan: [
        (timeless(look.result), {name: dict(each) for name, each in look.later.items()})
        for look in replay(TRIAL, plan, [date_after(4)]).looks
    ],
    "PROGNOSIS": lambda plan: validated(TRIAL, plan),
    "PROGNOSTIC_FIT": lambda plan: fitted(TRIAL, plan),
    "POOLED_PROGNOSIS": lambda plan: validated(*blinded(TRIAL, plan)),
    "POOLED_PROGNOSTIC_FIT": lambda plan: fitted(*blinded(TRIAL, plan)),
    "FITTED_SIMULATION": lambda plan: simulated(fitted_population(TRIAL, plan), plan),
    "SCENARIO_SIMULATION": lambda plan: simulated(Population.of(scenario("thesis 1", patients=200)), plan),
}


def test_every_job_is_tried():
    assert set(JOBS) == {name for name, value in vars(job_inputs).items() if isinstance(value, JobInputs)}


@pytest.mark.parametrize("name", JOBS)
def test_no_setting_that_a_job_ignores_changes_its_result(name):
    inputs, run = getattr(job_inputs, name), JOBS[name]
    settings = [key for key in Plan._keys() if not key.startswith("monitoring.looks.")]
    tables = {key.rpartition(".")[0] for key in settings}
    ignored = {key for key in settings if inputs.ignores(key) and key not in tables}
    assert set(inputs.ignored) <= set(settings)
    assert ignored <= set(OTHER).union(*CHARTERS), "Give each new setting a value in OTHER."
    changes = [{key: OTHER[key] for key in ignored & set(OTHER)}]
    # Then a table or a setting at a time, lest one change mask another.
    for first in sorted({key.partition(".")[0] for key in ignored}):
        changes.append({key: value for key, value in changes[0].items() if key.partition(".")[0] == first})
    if "monitoring.sides" in ignored:
        changes += CHARTERS
    expected = run(PLAN)
    for change in changes:
        plan = PLAN.changed(change)
        assert plan != PLAN and not inputs.differ(PLAN, plan)
        assert run(plan) == expected, list(change)
    assert run(PLAN.changed({"model.baseline": "splines"})) != expected


@pytest.mark.parametrize("name", sorted(set(JOBS) - {"SCENARIO_SIMULATION"}))
@pytest.mark.parametrize("key", ["adjust", "data.baseline", "data.post_entry", "data.treatment_revealing"])
def test_the_adjustment_and_the_columns_classes_decide_every_job_on_real_data(name, key):
    assert getattr(job_inputs, name).differ(PLAN, PLAN.changed({key: OTHER[key]}))


def test_a_setting_that_no_job_has_heard_of_makes_every_result_stale():
    class LaterPlan(Plan):
        lock_date: date | None = None

    for name in JOBS:
        assert getattr(job_inputs, name).differ(LaterPlan(), LaterPlan(lock_date=date(2030, 1, 1)))


def test_a_default_written_out_changes_nothing_unless_the_job_has_another():
    written = PLAN.changed({"imputation.bootstraps": PLAN.imputation.bootstraps})
    population = Population.of(scenario("thesis 1"))
    assert not job_inputs.ANALYSIS.differ(PLAN, written)
    assert len({Study.of(population, plan).plan.imputation.bootstraps for plan in (PLAN, written)}) == 2
    assert job_inputs.SCENARIO_SIMULATION.differ(PLAN, written)

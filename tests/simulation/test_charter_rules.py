"""The fast path against the product itself: the same simulated trials, analysed and recorded look by look."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from trialtool import Plan, analyse
from trialtool.analysis import cut_for
from trialtool.jobs import Job
from trialtool.monitoring.harm_margin import harm_margin
from trialtool.project.looks import amend_design, record_look, with_looks
from trialtool.simulation.charter.boundaries import MonitoredEndpoint, boundaries_of
from trialtool.simulation.charter.real import fitted_source, resampled_source
from trialtool.simulation.charter.study import CharterStudy, LookData
from trialtool.simulation.charter.typed import typed_source
from trialtool.simulation.charter.verdicts import VERDICTS, margin_excluded, verdicts_of
from trialtool.simulation.generator import CONTRAST, CONTROL, COVARIATE, FIRST_ENTRY, TREATED, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.support.errors import ModelError
from trialtool.trial.trial import Covariate, Trial

LOOKS = {"target_deaths": 120, "later_looks": [40, 80]}
PFS = {"target_events": 130, "later_looks": [70]}
# Each charter, and the design of its trials.
CHARTERS = {
    "beta spending and harm": (
        LOOKS
        | {"futility_spending": "pocock", "design_hazard_ratio": 0.6, "harm_alpha": 0.2, "comparisons": 2},
        {"relapse_hr": 0.8, "allocation": 2},
    ),
    "two-sided, with no first test": (
        LOOKS | {"sides": 2, "alpha": 0.3, "spending": "pocock", "no_efficacy_looks": [1]},
        {"relapse_hr": 1, "dropout": 0.05},
    ),
    "Haybittle-Peto and conditional power": (
        LOOKS | {"spending": "haybittle-peto", "spending_parameter": 2.5, "futility_power": 0.2},
        {"relapse_hr": 0.6},
    ),
    "fixed, with futile ratios and a harm margin": (
        LOOKS
        | {"spending": "fixed", "fixed_z": [2.6, 2.3, 2.0], "futility_hazard_ratios": [1.0, 0.85]}
        | {"harm_margin": {"margin": 1.3, "plausible": 0.7}},
        {"relapse_hr": 0.7},
    ),
    "non-inferiority": (
        LOOKS | {"noninferiority_margin": 1.5, "futility_spending": "power", "futility_looks": [2]},
        {"relapse_hr": 1},
    ),
    "PFS first": (LOOKS | {"pfs": PFS, "spending": "pocock"}, {"relapse_hr": 0.6, "death_hr": 0.8}),
    "alpha shared with PFS": (
        LOOKS | {"pfs": PFS | {"share": 0.3, "futility_power": 0.1}, "spending": "hwang-shih-decani"},
        {"relapse_hr": 0.7, "death_hr": 0.6},
    ),
    "short of deaths": (LOOKS, {"cured": 0.55, "delay": 0.5, "death_hr": 0.5, "longest": 14}),
}
ONE_THREAD = Job(threads=1)


def typed_study(name, trials):
    charter, design = CHARTERS[name]
    plan = Plan.from_dict({"monitoring": charter, "test": {"covariates": ["x"]}})
    source = typed_source(plan, "cancer benefit", {"patients": 300, "covariate_hr": 1.8} | design)
    return CharterStudy.of(source, plan, trials)


def as_trial(study, number, covariates):
    patients, row = study.draw(number // study.drawn_together), number % study.drawn_together
    relapsed = np.flatnonzero(np.isfinite(patients.relapse[row]))
    return Trial(
        name="Simulated trial",
        ids=np.arange(len(patients.treated)).astype(str).astype(object),
        arm=Covariate(patients.treated.astype(float), (CONTROL, TREATED)),
        entry=np.datetime64(FIRST_ENTRY) + patients.entry[row].astype(int),
        follow_up=patients.follow_up[row],
        died=patients.died[row],
        relapse_patient=relapsed,
        relapse_day=patients.relapse[row, relapsed],
        relapse_follow_up=patients.relapse_end[row],
        covariates={
            name: replace(each, values=each.values[patients.profile[row]])
            for name, each in covariates.items()
        },
    )


def analysed_look_by_look(study, trial, days, formal):
    plan, looks = study.plan.changed({"control": CONTROL, "test.formal": formal}), ()
    for position in np.flatnonzero(~np.isnan(days)):
        changes = {"cutoff": FIRST_ENTRY + timedelta(days[position])}
        if position == len(days) - 1:
            changes["monitoring.final"] = True
            if plan.monitoring.pfs:
                changes["monitoring.pfs.final"] = True
            if looks:  # to end well short of a target needs an amendment
                looks = amend_design(looks, plan.changed(changes), "The trial closes.")
        result = analyse(trial, with_looks(plan.changed(changes), looks), ONE_THREAD)
        looks = record_look(looks, result)
        yield position, result


def check_against_the_product(study, covariates, formal, monkeypatch):
    """One trial for each run of verdicts that occurs, up to six."""

    def decline(*_):
        raise ModelError("No rule reads the model, and it is slow.")

    monkeypatch.setattr("trialtool.analysis.fit_model", decline)
    outcomes = study.run_trials(range(study.trials))
    verdicts = verdicts_of(study, outcomes, formal == "augmented", ONE_THREAD)
    chosen = np.sort(np.unique(verdicts, axis=0, return_index=True)[1])[:6]
    assert len(chosen) >= 3
    for number in chosen:
        days = LookData.of(outcomes[number, :, 0]).day
        for position, result in analysed_look_by_look(
            study, as_trial(study, number, covariates), days, formal
        ):
            for index, (key, by_contrast) in enumerate(result.monitoring.endpoints.items()):
                progress = by_contrast[CONTRAST]
                fast = MonitoredEndpoint.of(study, key, outcomes, formal == "augmented").look(
                    number, position
                )
                assert (fast.deaths, fast.z) == pytest.approx((progress.deaths, progress.now.z), abs=1e-7)
                assert VERDICTS[verdicts[number, position, index]] == progress.to_dict()["verdict"]
            if margin := study.settings.harm_margin:
                excluded = margin_excluded(study, outcomes[[number]], position, ONE_THREAD)[0]
                assert excluded == harm_margin(progress, margin).now.excluded


@pytest.mark.parametrize("formal", ["logrank", "augmented"])
@pytest.mark.parametrize("name", CHARTERS)
def test_the_verdicts_are_those_of_recorded_analyses(name, formal, monkeypatch):
    check_against_the_product(typed_study(name, 30), {"x": Covariate(COVARIATE)}, formal, monkeypatch)


@pytest.mark.parametrize("formal", ["logrank", "augmented"])
@pytest.mark.parametrize("make_source", [fitted_source, resampled_source])
def test_so_are_they_with_strata_adjustment_and_blanks(make_source, formal, monkeypatch):
    trial, random = (
        simulate_trial(scenario("cancer benefit", patients=400, covariate_hr=1.8)),
        np.random.default_rng(1),
    )
    columns = {
        "x": Covariate(np.where(random.random(400) < 0.1, np.nan, trial.covariates["x"].values)),
        "site": Covariate(random.integers(3, size=400).astype(float), ("A", "B", "C")),
        "age": Covariate(random.normal(60, 9, 400)),
    }
    stops_early = np.where(random.random(400) < 0.1, np.ceil(trial.follow_up / 2), trial.follow_up)
    trial = replace(trial, covariates=columns, relapse_follow_up=stops_early)
    charter = LOOKS | {
        "design_hazard_ratio": 0.65,
        "futility_hazard_ratios": [0.9],
        "pfs": PFS | {"share": 0.5},
    }
    plan = Plan.from_dict(
        {
            "control": CONTROL,
            "strata": ["site"],
            "adjust": ["age"],
            "test": {"covariates": ["x"]},
            "monitoring": charter,
        }
    )
    study = CharterStudy.of(make_source(trial, plan), plan, 20)
    check_against_the_product(study, cut_for(trial, plan).covariates, formal, monkeypatch)


@pytest.mark.parametrize("name", ["beta spending and harm", "PFS first"])
def test_a_z_just_beside_its_own_boundary_is_put_on_the_right_side(name):
    study = typed_study(name, 60)
    endpoint = MonitoredEndpoint.of(study, "os", study.run_trials(range(60)), augmented=True)
    own = np.array([endpoint.own_boundaries(trial) for trial in range(60)])
    interpolated = boundaries_of(endpoint, ONE_THREAD)
    error = np.nan_to_num(interpolated - own)
    assert np.count_nonzero(error.any(axis=(1, 2))) > 10
    # Each z halfway between the trial's own boundary and the interpolated one, where the two would disagree.
    for column in (1, 2):
        between = replace(
            endpoint, z=np.where(np.abs(own[..., column]) < 40, (own + error / 2)[..., column], 0)
        )
        assert np.array_equal(between.compared >= boundaries_of(between, ONE_THREAD), between.compared >= own)

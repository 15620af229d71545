"""Deaths that are heard of sooner than survival, in simulated trials with no effect."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from trialtool import InputError, Plan, analyse, load
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import present
from trialtool.monitoring.contact_lag import lagging_silence
from trialtool.project import Project, open_project, save_project
from trialtool.project.looks import record_look
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.text import section_text
from trialtool.report.sections.contact_lag import lag_tables
from trialtool.trial.cut import cut
from trialtool.trial.trial import Covariate, Trial

CUTOFF = date(2023, 1, 1)
PLAN = Plan.from_dict(
    {
        "control": "Placebo",
        "cutoff": CUTOFF,
        "imputation": {"methods": []},
        "monitoring": {"target_deaths": 600, "forecast_draws": 100},
    }
)


def simulated(visits=(540, 90), at_once=True, seed=1, ratio=1.0):
    """`visits` are the days between them on placebo and on the drug."""
    random, arm = np.random.default_rng(seed), np.arange(1200) % 2
    watched, death = random.integers(1, 1100, 1200), np.ceil(random.exponential(1000 / ratio**arm))
    gap = np.array(visits)[arm]
    last_visit = (np.minimum(watched, death) - 1) // gap * gap + 1
    died = death <= (watched if at_once else (watched - 1) // gap * gap + 1)
    return Trial(
        name="Simulated",
        ids=np.arange(1200).astype(str).astype(object),
        arm=Covariate(arm.astype(float), ("Placebo", "Drug")),
        entry=np.datetime64(CUTOFF) - (watched - 1),
        follow_up=np.where(died, death, last_visit),
        died=died,
        relapse_patient=np.array([], np.int64),
        relapse_day=np.array([]),
    )


def monitoring_of(result):
    return result.to_dict()["comparisons"][0]["monitoring"]


def text(result, key, codes=None):
    return " ".join(section_text(SECTIONS[key].build(present(result, codes))).split())


@pytest.fixture(scope="module")
def biased():
    return analyse(simulated(), PLAN)


def test_a_sweep_carries_the_living_to_its_date_but_not_their_relapse_follow_up(make_trial):
    trial = make_trial([5, 8, 25, 6, 40], [0, 1, 0, 0, 1], [0, 1, 0, 1, 0])
    trial = replace(trial, entry=np.full(5, np.datetime64("2020-01-01")), lost=np.arange(5) == 3)

    def days(sweep):
        cohort = cut(trial, date(2020, 1, 30), sweep=sweep)
        order = np.argsort(cohort.ids)
        return [list(np.round(365.25 * each[order])) for each in (cohort.time, cohort.relapse_end)]

    assert days(date(2020, 1, 20)) == [[20, 8, 25, 6, 30], [5, 8, 25, 6, 30]]
    assert days(date(2021, 1, 1)) == [[30, 8, 30, 6, 30], [5, 8, 25, 6, 30]]
    with pytest.raises(InputError, match="no entry dates"):
        cut(replace(trial, entry=None), sweep=date(2020, 1, 20))


def test_it_takes_both_the_lag_and_unequal_visits():
    def flagged(**design):
        cohorts = (cut(simulated(seed=seed, **design), CUTOFF, "Placebo") for seed in range(40))
        return sum(lagging_silence(cohort) is not None for cohort in cohorts)

    assert flagged() == 40
    assert flagged(visits=(180, 180)) <= 1  # a test at 0.1%
    assert flagged(at_once=False) <= 6  # one at 5%


def test_readings_that_disagree_give_no_verdict_and_no_record(biased):
    values = monitoring_of(biased)
    assert values["z"] > values["efficacy_boundary"] > 2 > values["presumed_z"]
    assert (values["verdict"], values["after_stopping"], values["conditional_power"]) == (
        "withheld",
        None,
        None,
    )
    for key in ("summary", "monitoring"):
        words = text(biased, key)
        assert "there is no verdict" in words and "heard of sooner" in words
        assert "Efficacy boundary crossed" not in words and "boundary is crossed (" not in words
    assert "Alive at the cut-off" in text(biased, "effect")
    for codes in (None, ArmCodes(codes={"Placebo": "A", "Drug": "B"})):
        assert "Is a boundary crossed? No verdict." in text(biased, "summary", codes)
    with pytest.raises(InputError, match="survival_sweep"):
        record_look((), biased)


def test_the_plan_settles_it_either_way_but_an_old_sweep_does_not(biased):
    swept, unswept, stale = (
        analyse(simulated(), PLAN.changed({"survival_sweep": sweep}))
        for sweep in (CUTOFF, "none", CUTOFF - timedelta(700))
    )
    assert (swept.contact_lag, monitoring_of(swept)["verdict"]) == (None, "continue")
    assert monitoring_of(swept)["z"] == monitoring_of(biased)["presumed_z"]
    assert "survival sweep of 2023-01-01" in text(swept, "data")
    assert monitoring_of(unswept)["verdict"] == "efficacy" and "heard of sooner" in text(unswept, "summary")
    assert len(record_look((), swept)) == len(record_look((), unswept)) == 1
    assert monitoring_of(stale)["verdict"] == "withheld"
    with pytest.raises(InputError, match=r"'survival_sweep' cannot be 'June'.*\"none\""):
        PLAN.changed({"survival_sweep": "June"})


def test_a_verdict_on_which_they_agree_stands():
    result = analyse(simulated(ratio=0.5), PLAN)
    assert result.contact_lag and monitoring_of(result)["verdict"] == "efficacy"
    assert len(record_look((), result)) == 1


def test_a_disputed_crossing_passes_no_alpha_and_rules_out_no_harm():
    trial = simulated()
    trial = replace(trial, relapse_patient=np.array([0]), relapse_day=np.array([1.0]))
    margin = {"margin": 1.3, "plausible": 0.65}
    plan = PLAN.changed(
        {"monitoring.pfs": {"target_events": 600, "share": 0}, "monitoring.harm_margin": margin}
    )
    [withheld], [crossed] = (
        analyse(trial, plan.changed({"survival_sweep": sweep})).to_dict()["comparisons"]
        for sweep in (None, "none")
    )
    assert (withheld["pfs"]["monitoring"]["alpha"], crossed["pfs"]["monitoring"]["alpha"]) == (0, 0.025)
    assert [each["monitoring"]["harm_margin"]["excluded"] for each in (withheld, crossed)] == [None, True]


def test_a_coded_report_is_the_same_whichever_is_the_control_and_survives_saving(biased, tmp_path):
    codes = ArmCodes(codes={"Drug": "A", "Placebo": "B"})
    save_project(Project(simulated(), PLAN, biased), tmp_path / "p.trialtool")
    swapped = analyse(simulated(), PLAN.changed({"control": "Drug"}))
    first, second = (
        SECTIONS["monitoring"].build(present(each, codes))
        for each in (open_project(tmp_path / "p.trialtool").result, swapped)
    )
    assert first.lead.split("\n")[:3] == second.lead.split("\n")[:3] and first.warnings == second.warnings
    assert "If Arm A is the experimental arm, there is no verdict" in first.lead
    assert "If Arm B is the experimental arm, no boundary is crossed" in first.lead
    with pytest.raises(InputError, match="survival_sweep"):  # or the refusal would tell the code
        record_look((), swapped)


def test_the_worst_simulated_case(shared_data):
    folder = shared_data.parent / "cases" / "contact-lag"
    plan = Plan.read(folder / "plan.toml").changed(
        {"imputation.methods": [], "monitoring.forecast_draws": 100}
    )
    lagging, complete = (
        analyse(load(folder / name), plan) for name in ("visits12.csv", "visits12-complete.csv")
    )
    values = monitoring_of(lagging)
    assert (values["z"], values["presumed_z"]) == pytest.approx((4.16, 1.26), abs=0.005)
    assert (values["verdict"], complete.contact_lag) == ("withheld", None)
    assert monitoring_of(complete)["z"] == pytest.approx(values["presumed_z"])


def test_the_two_readings_are_of_the_augmented_test_where_it_is_formal():
    trial = simulated()
    trial = replace(trial, covariates={"x": Covariate(np.random.default_rng(3).normal(size=1200))})
    plan = PLAN.changed({"test": {"formal": "augmented", "covariates": ["x"]}})
    recorded, swept = (
        analyse(trial, plan.changed({"survival_sweep": sweep})).to_dict()["comparisons"][0]["augmented"]
        for sweep in ("none", CUTOFF)
    )
    [table] = lag_tables(analyse(trial, plan))
    for row, each in zip(table.rows, (recorded, swept), strict=True):
        assert (row[2], row[5]) == pytest.approx((np.exp(each["log_hr"]), each["z"]))

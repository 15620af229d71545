"""Which model a plan gets, and what is withheld when that model loses the treatment effect."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from trialtool import Plan, analyse, job_inputs, load
from trialtool.analysis import comparer_for, cut_for, fit_for
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import present
from trialtool.models.choice import model_kind
from trialtool.models.effect_check import check_effect
from trialtool.models.illness_death import prior
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.text import section_text
from trialtool.report.sections.effect_difference import difference_sentence, differences_of
from trialtool.simulation.generator import CONTRAST, CONTROL, TREATED, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.summaries.still_to_come import EarlyAndLate, Living, early_and_late, living_by_arm
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByArm

DESIGN = scenario("cancer benefit", patients=800, relapse_hr=0.5, death_hr=0.6)
RECURRING, FIRST_ONLY = (simulate_trial(DESIGN.changed({"relapses": each}), 2) for each in ("all", "first"))
PLAN = Plan.from_dict(
    {"control": CONTROL, "cutoff": date_after(6), "imputation": {"m": 20, "bootstraps": 20}}
)
MONITORING = {"target_deaths": 330, "target_patients": 800, "forecast_draws": 200}
CODES = ArmCodes(codes={TREATED: "A", CONTROL: "B"})
SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")


def later_words(result, codes=None):
    section = SECTIONS["later"].build(present(result, codes))
    return " ".join([section.lead, *(block.note for block in section.blocks)])


def text(result, key, codes=None):
    return " ".join(section_text(SECTIONS[key].build(present(result, codes))).split())


@pytest.mark.parametrize(
    ("trial", "changes", "kind"),
    [
        (FIRST_ONLY, {}, "illness-death"),
        (RECURRING, {}, "frailty"),
        (FIRST_ONLY, {"preset": "published"}, "frailty"),
        (FIRST_ONLY, {"model.knots": 8}, "frailty"),
        (FIRST_ONLY, {"model.relapses": "all"}, "frailty"),
        (RECURRING, {"model.relapses": "first"}, "illness-death"),
        (RECURRING, {"model.kind": "illness-death", "model.knots": 5}, "illness-death"),
    ],
)
def test_the_default_model(trial, changes, kind):
    assert model_kind(PLAN.changed(changes).with_preset().model, cut_for(trial, PLAN)) == kind


def test_a_frailty_setting_at_its_default_makes_a_result_stale():
    assert job_inputs.ANALYSIS.differ(PLAN, PLAN.changed({"model.knots": 8}))


@pytest.mark.parametrize("kind", [None, "frailty"])
@pytest.mark.parametrize("days_later", [0, 1])
def test_one_duplicated_relapse_changes_no_estimate(kind, days_later):
    first = FIRST_ONLY.relapse_day.argmin()
    doubled = replace(
        FIRST_ONLY,
        relapse_patient=np.append(FIRST_ONLY.relapse_patient, FIRST_ONLY.relapse_patient[first]),
        relapse_day=np.append(FIRST_ONLY.relapse_day, FIRST_ONLY.relapse_day[first] + days_later),
    )
    clean, slipped = (
        analyse(each, PLAN.changed({"model.kind": kind})).to_dict() for each in (FIRST_ONLY, doubled)
    )
    assert (slipped["model"], slipped["comparisons"]) == (clean["model"], clean["comparisons"])
    assert "leaves out the later ones of 1 patient" in " ".join(slipped["notes"])


@pytest.fixture
def no_effect_allowed(monkeypatch):
    """A model whose prior holds the arms together."""
    monkeypatch.setattr(prior, "EFFECT_SD", 0.001)
    monkeypatch.setattr(prior, "DRIFT_SD", 0.001)


def test_a_model_with_no_effect_misses_by_the_whole_observed_effect(no_effect_allowed):
    result = analyse(FIRST_ONLY, PLAN)
    assert result.effect_check.gaps[CONTRAST].value == pytest.approx(
        result.observed.log_hr[CONTRAST].value, abs=0.02
    )


def test_a_failed_check_withholds_what_rests_on_the_model(no_effect_allowed):
    methods = {"imputation.methods": ["parametric", "mean", "neighbours"], "imputation.tipping_point": "arm"}
    result = analyse(FIRST_ONLY, PLAN.changed(methods | {"monitoring": MONITORING}))
    [comparison] = result.to_dict()["comparisons"]
    monitoring = comparison["monitoring"]
    assert list(comparison["imputed"]) == ["neighbours"] and "tipping_point" not in comparison
    assert not comparison["effect_check"]["passed"] and monitoring["target_date"]["50%"]
    assert (monitoring["predictive_probability"], monitoring["final_hazard_ratio"]) == (None, None)
    for key in ("summary", "effect", "monitoring"):
        assert "withheld" in text(result, key)


def test_a_failed_check_reads_the_same_in_a_coded_report_whichever_is_the_control(no_effect_allowed):
    named, swapped = (analyse(FIRST_ONLY, PLAN.changed({"control": arm})) for arm in (CONTROL, TREATED))
    for key in ("summary", "effect", "model"):
        assert text(named, key, CODES) == text(swapped, key, CODES)
    ratio = math.exp(-named.observed.log_hr[CONTRAST].value)
    assert f"where the deaths show {ratio:.2f}" in text(named, "model", CODES) and ratio > 1


def test_a_sound_model_s_gap_is_within_its_limit():
    for trial in (FIRST_ONLY, RECURRING):
        cohort = cut_for(trial, PLAN)
        check = check_effect(fit_for(cohort, PLAN), cohort.arms)
        assert check.passed
        for each in check.deaths.values():
            assert each.expected == pytest.approx(each.observed, rel=0.1)


def test_the_difference_is_explained_in_the_direction_shown():
    named, swapped = (analyse(FIRST_ONLY, PLAN.changed({"control": arm})) for arm in (CONTROL, TREATED))
    cohort, shares = named.cohort, {}
    for code, arm in enumerate(cohort.arms):
        alive = [
            i
            for i in range(len(cohort))
            if cohort.arm[i] == code and not cohort.died[i] and cohort.time[i] < named.horizon
        ]
        relapsed = set(alive) & set(cohort.relapse_patient)
        assert living_by_arm(cohort, named.horizon)[arm] == Living(len(alive), len(relapsed))
        shares[arm] = len(relapsed) / len(alive)
    treated, control = shares[TREATED], shares[CONTROL]
    excess = math.log(treated / control) - named.observed.log_hr[CONTRAST].value
    assert abs(excess) > 0.1
    toward = CONTROL if excess > 0 else TREATED
    words = f"{treated:.0%} in Treated and {control:.0%} in Control have relapsed: a ratio of {treated / control:.2f}"
    assert f"{words}, which pulls the hazard ratio toward {toward}" in later_words(named)
    words = (
        f"{control:.0%} in Arm B and {treated:.0%} in Arm A have relapsed: a ratio of {control / treated:.2f}"
    )
    for result in (named, swapped):
        assert f"{words}, which pulls the hazard ratio toward {CODES.label(toward)}" in later_words(
            result, CODES
        )


@pytest.mark.parametrize(
    ("imputed", "error", "said", "unsaid"),
    [
        (-0.3, 0.005, "tends to shrink", "Monte Carlo"),
        (-0.5, 0.005, "Nothing here explains", "shrink"),
        (-0.3, 0.06, "within the imputation's Monte Carlo error", "Nothing here explains"),
    ],
)
def test_a_move_that_the_data_do_not_explain_is_given_no_made_up_cause(imputed, error, said, unsaid):
    [difference] = differences_of(analyse(FIRST_ONLY, PLAN))
    observed = Estimate(-0.4, 0.15)
    steady = replace(
        difference,
        observed=observed,
        imputed=Estimate(imputed, 0.15, monte_carlo_error=error),
        living=ByArm.of((CONTROL, TREATED), [Living(100, 30), Living(100, 20)]),
        periods=EarlyAndLate(1.0, observed, observed),
    )
    assert said in difference_sentence(steady) and unsaid not in difference_sentence(steady)


@pytest.mark.parametrize("preset", [None, "published"])
def test_only_the_published_preset_shows_imputed_p_values_or_the_mean_method_s_ratio(preset):
    changes = {
        "preset": preset,
        "imputation.methods": ["parametric", "mean"],
        "imputation.tipping_point": "arm",
    }
    result = analyse(FIRST_ONLY, PLAN.changed(changes))
    blocks = SECTIONS["effect"].build(present(result, None)).blocks
    published = preset is not None
    for opening, p_title in (("Hazard ratios", "Wald p"), ("Restricted mean", "p")):
        [table] = [each for each in blocks if each.title.startswith(opening)]
        column = [each.title for each in table.columns].index(p_title)
        observed, *imputed = table.rows
        assert observed[column] is not None
        assert {row[column] is not None for row in imputed} == {published}
        assert any("Mean" in row[0] for row in imputed) == (published or p_title == "p")
    [forest] = SECTIONS["summary"].build(present(result, None)).blocks[1:]
    assert "parametric" in repr(forest) and "mean" not in repr(forest)
    assert "95% limit of the imputed ratio" in later_words(result) and "5% level" not in later_words(result)


def test_the_final_ratio_is_drawn_and_says_when_it_falls_short_of_the_target():
    beyond = MONITORING | {"target_deaths": 790, "dropout_rate": 0.3}
    near, far = (analyse(FIRST_ONLY, PLAN.changed({"monitoring": each})) for each in (MONITORING, beyond))
    assert "The final hazard ratio is forecast at" in text(near, "monitoring")
    blocks = SECTIONS["monitoring"].build(present(near, None)).blocks
    [chart] = [each for each in blocks if each.title.startswith("Forecast of the final hazard ratio")]
    [interval] = [each.x for each in chart.series if each.label == "90% prediction interval"]
    ratios = np.exp(near.monitoring.progress[CONTRAST].forecast.final_log_hr)
    assert [(ratios < limit).mean() for limit in interval] == pytest.approx([0.05, 0.95], abs=0.01)
    assert "the target is not reached" not in text(near, "monitoring")
    assert "In 100% of the simulated trials the target is not reached" in text(far, "monitoring")


@pytest.mark.parametrize(("trial", "said"), [(RECURRING, True), (FIRST_ONLY, False)])
def test_a_trend_that_the_model_cannot_follow_is_pointed_out(trial, said):
    [difference] = differences_of(analyse(trial, PLAN))
    crossing = replace(difference, periods=EarlyAndLate(1.0, Estimate(-1.0, 0.2), Estimate(0.6, 0.2)))
    assert ("does not follow the trend" in difference_sentence(crossing)) == said


def test_a_delayed_effect_shows_in_the_later_period():
    """The arms are alike for 4 years, past the median death. After that half of one arm's deaths do not happen."""
    trial = simulate_trial(scenario("cancer null", patients=4000, relapses="first"), 1)
    late = (trial.arm.values == 1) & (trial.follow_up > 4 * 365.25) & (np.arange(4000) % 2 == 0)
    plan = PLAN.changed({"cutoff": date_after(10)})
    cohort = cut_for(replace(trial, died=trial.died & ~late), plan)
    periods = early_and_late(cohort, comparer_for(cohort, plan), CONTRAST)
    assert periods.split == np.median(cohort.time[cohort.died]) < 4
    assert abs(periods.early.value) < 2.5 * periods.early.se
    assert periods.late.value < -4 * periods.late.se


@needs_shared
def test_on_colon_the_frailty_model_fails_the_check_and_the_default_passes():
    trial = load(SHARED / "colon.csv")
    plan = Plan.from_dict({"control": "Obs", "arms": ["Lev+5FU"], "cutoff": "1988-10-01"})
    assert analyse(trial, plan).imputations
    assert "withheld" in analyse(trial, plan.changed({"model.kind": "frailty"})).problem

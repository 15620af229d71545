"""The shortcuts of a large trial. The expected values are from the full refits that they stand in for."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from trialtool import Plan, analyse
from trialtool.analysis import cut_for, fit_for
from trialtool.jobs import Job
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.report.sections.methods import _imputation
from trialtool.simulation.generator import CONTRAST, CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario

PLAN = Plan.from_dict(
    {
        "control": CONTROL,
        "cutoff": date_after(6),
        "model": {"covariates": ["x"]},
        "imputation": {"methods": ["mean", "neighbours"], "m": 30, "bootstraps": 30},
    }
)


@pytest.fixture(scope="module", params=["all", "first"])
def large(request):
    return simulate_trial(scenario("cancer benefit", patients=6500, relapses=request.param), 2)


@pytest.mark.parametrize("unseen", [False, True])
@pytest.mark.parametrize(
    "model", [{"kind": "illness-death"}, {"baseline": "weibull", "standard_errors": "sandwich"}, {"knots": 4}]
)
def test_a_linear_refit_has_the_slope_of_the_full_one(trial, stop_recording, model, unseen):
    plan = PLAN.changed({f"model.{key}": value for key, value in model.items()})
    fit = fit_for(cut_for(stop_recording(trial) if unseen else trial, plan), plan)
    full, linear = fit.model.refitter(fit.histories), fit.model.linear_refitter(fit.histories)
    step = np.random.default_rng(1).normal(0, 1e-3, len(fit.histories))

    def slope(refit):
        up, down = (getattr(draw, "joint", draw).parameters for draw in (refit(1 + step), refit(1 - step)))
        return (up - down) / 2e-3

    assert slope(linear) == pytest.approx(slope(lambda weights: full(weights, Job())), rel=0.01, abs=1e-4)


def test_the_shortcuts_give_what_refits_do(large):
    quick, full = (analyse(large, PLAN.changed({"imputation.refits": refits})) for refits in (False, True))
    assert [each.parameters for each in quick.imputations] == ["linear", "unfitted"]
    assert [each.parameters for each in full.imputations] == ["refit", "refit"]
    assert (quick.refits, full.refits) == (0, 30)
    assert "refitted to first order" in _imputation(quick, quick.imputations[0])

    for arm in quick.cohort.arms:
        found, expected = (each.imputations[0].rmst[arm] for each in (quick, full))
        assert found.value == pytest.approx(expected.value, abs=1e-12)
        assert found.se == pytest.approx(expected.se, rel=0.02)

    # The same samples give the donors, so the two sets of ratios rise and fall together.
    found, expected = (each.imputations[1].each_log_hr[CONTRAST].values for each in (quick, full))
    assert abs(found.mean() - expected.mean()) < 3 * (found - expected).std() / np.sqrt(30)
    assert np.corrcoef(found, expected)[0, 1] > 0.3


@pytest.mark.parametrize("refits", [False, True])
def test_the_methods_own_to_each_shortcut_that_was_taken(large, refits):
    changes = {"methods": ["mean", "neighbours", "parametric"], "variance": "bootstrap", "refits": refits}
    result = analyse(large, PLAN.changed({"imputation": changes | {"m": 2, "bootstraps": 20}}))
    mean, neighbours, parametric = (_imputation(result, each) for each in result.imputations)
    assert ("measured on up to 1,000" in mean) == ("not refitted" in neighbours) == (not refits)
    assert "trial is large" not in parametric


def test_with_everyone_followed_to_the_rmst_time_the_mean_method_gives_the_plain_average(large):
    plan = PLAN.changed({"cutoff": None, "rmst_time": 0.5, "imputation.methods": ["mean"]})
    result = analyse(large, plan)
    cohort, [mean] = result.cohort, result.imputations
    assert cohort.time[~cohort.died].min() > 0.5 and np.bincount(cohort.arm, cohort.died).min() > 500
    for code, arm in enumerate(cohort.arms):
        assert mean.rmst[arm].value == pytest.approx(np.minimum(cohort.time, 0.5)[cohort.arm == code].mean())


def test_one_arm_with_few_deaths_rules_the_shortcuts_out(large):
    cohort = cut_for(large, PLAN)
    dates = (cohort.entry + np.round(cohort.time * 365.25 - 1).astype(int))[cohort.died & (cohort.arm == 1)]
    result = analyse(large, PLAN.changed({"cutoff": np.sort(dates)[490].item(), "imputation.m": 2}))
    treated, control = (result.cohort.died[result.cohort.arm == code].sum() for code in (1, 0))
    assert treated < 500 < control
    assert [each.parameters for each in result.imputations] == ["refit", "refit"]


def test_the_published_preset_takes_no_shortcut(large):
    imputations = analyse(large, PLAN.changed({"preset": "published", "imputation.m": 2})).imputations
    assert [each.took_shortcut for each in imputations] == [False, False]


def test_a_frailty_that_nothing_holds_in_keeps_its_refits(large):
    plan = PLAN.changed({"model.relapses": "first", "model.kind": "frailty", "imputation.methods": ["mean"]})
    assert [each.parameters for each in analyse(large, plan).imputations] == ["refit"]


def test_a_likelihood_summed_in_shares_is_the_sum_of_its_halves_on_any_threads():
    cohort = cut_for(simulate_trial(scenario("thesis 2", patients=9000), 1), PLAN)
    fit = fit_for(cohort, PLAN)
    model, histories = fit.model.joint, fit.histories
    design = model.structure.design(histories)
    alone = Likelihood(design)(model.parameters)
    with ThreadPoolExecutor(3) as workers:
        shared = Likelihood(design, workers=workers)(model.parameters)
    halves = []
    for rows in np.array_split(np.arange(len(histories)), 2):
        half = histories.alive_at(rows, histories.time[rows])
        half.died[:] = histories.died[rows]
        halves.append(Likelihood(model.structure.design(half))(model.parameters))
    for found, threaded, first, second in zip(alone, shared, *halves, strict=True):
        assert np.array_equal(found, threaded)
        assert found == pytest.approx(first + second, rel=1e-6, abs=1e-3)


def test_a_large_frailty_fit_is_the_same_to_the_last_digit_on_any_threads():
    """Repeated, since threads that shared a workspace would clash only now and then."""
    cohort = cut_for(simulate_trial(scenario("thesis 2", patients=20_000), 1), PLAN)
    fits = [fit_for(cohort, PLAN, Job(threads=threads)) for threads in (1, 2, 4, 8, 8)]
    assert len({fit.model.joint.parameters.tobytes() for fit in fits}) == 1

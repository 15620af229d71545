"""Concordance against R's survival (reference.R) and a count over all pairs, and the shared frailty model."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialtool.jobs import Job
from trialtool.prognosis.centres import discriminate
from trialtool.prognosis.concordance import ClusteredPairs, bootstrap_concordance
from trialtool.prognosis.shared import fit_clustered, fit_recurrent
from trialtool.prognosis.study import prepare
from trialtool.settings.model import ModelSettings
from trialtool.trial.terms import Term

TERMS = Term("x", None, None, 0.0, 1.0), Term("z", None, None, 0.0, 1.0)


def over_all_pairs(time, died, score, cluster, until, copies=None):
    """Mauguen et al.'s (2013) definitions, pair by pair. Rows are levels and columns are measures."""
    copies = np.ones(max(cluster) + 1) if copies is None else copies
    sums = np.zeros((len(copies) + 1, 3, 3))  # each cluster and then between; measure; hits, weight, pairs

    def uncensored(t):
        return math.prod(
            1 - sum((time == s) & ~died) / sum((time > s) | ((time == s) & ~died))
            for s in set(time[~died & (time < t)])
        )

    for i, j in itertools.permutations(range(len(time)), 2):
        same = cluster[i] == cluster[j]
        place, count = (cluster[i], 1) if same else (-1, copies[cluster[i]] * copies[cluster[j]])
        sums[place, 2] += count / 2 * np.array([1 / (1 + math.exp(-abs(score[i] - score[j]))), 1, 1])
        if died[i] and (time[i] < time[j] or (time[i] == time[j] and not died[j])):
            hit, weight = (score[i] > score[j]) + (score[i] == score[j]) / 2, uncensored(time[i]) ** -2
            sums[place, 0] += count * np.array([hit, 1, 1])
            sums[place, 1] += count * (time[i] <= until) * np.array([weight * hit, weight, 1])
    with np.errstate(invalid="ignore"):
        values = sums[..., 0] / sums[..., 1]
        within = copies @ np.nan_to_num(values[:-1]) / (copies @ np.isfinite(values[:-1]))
        pairs = np.array([copies @ sums[:-1, :, 2], sums[-1, :, 2]])
        overall = (np.nan_to_num([within, values[-1]]) * pairs).sum(axis=0) / pairs.sum(axis=0)
    return np.array([within, values[-1], overall])


patients = st.tuples(
    st.integers(1, 6), st.booleans(), st.sampled_from([-9, -1, 0, 0.01, 0.5, 3]), st.integers(0, 3)
)


@given(st.lists(patients, min_size=2, max_size=25), st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_clustered_concordance_is_a_count_over_all_pairs(rows, copies):
    time, died, score, cluster = map(np.array, zip(*rows, strict=True))
    data = time.astype(float), died, score.astype(float), np.unique(cluster, return_inverse=True)[1], 4.0
    pairs = ClusteredPairs(*data)
    np.testing.assert_allclose(pairs.concordance(), over_all_pairs(*data), atol=1e-7)
    copies = np.array(copies[: pairs.clusters], float)
    np.testing.assert_allclose(pairs.concordance(copies), over_all_pairs(*data, copies), atol=1e-7)


def test_one_cluster_agrees_with_r(in_r):
    time, died, count = in_r.histories.time, in_r.histories.died, len(in_r.rows)
    score = ((in_r.rows.x * 10 - 5 * in_r.rows.z) / 16).to_numpy()
    for cluster in (np.zeros(count, np.int64), np.arange(count)):
        pairs = ClusteredPairs(time, died, score, cluster, 4.0)
        assert pairs.concordance()[2, :2] == pytest.approx([*in_r.harrell, *in_r.uno], abs=1e-10)
    # R's standard error is the infinitesimal jackknife's.
    assert bootstrap_concordance(pairs, (), 1000, 1, Job()).errors[2, 0] == pytest.approx(
        *in_r.harrell_se, rel=0.08
    )


def test_gonen_and_hellers_error_matches_its_spread_over_trials(cancer_trial, plan):
    plan = plan.changed({"model.covariates": []})
    found = [
        discriminate(prepare(cancer_trial(300, seed, death_hr=0.5), plan), Job(threads=1))
        for seed in range(60)
    ]
    spread = np.std([each.marginal.values[2, 2] for each in found], ddof=1)
    assert np.mean([each.marginal.errors[2, 2] for each in found]) == pytest.approx(spread, rel=0.25)


def test_centres_agree_with_coxph(in_r):
    """R leaves the baseline free and we smooth it, so the two are near and not equal."""
    histories = replace(
        in_r.histories, terms=in_r.histories.terms - in_r.histories.terms.mean(axis=1)[:, None]
    )
    fit = fit_clustered(histories, TERMS, in_r.rows.centre.to_numpy(), ModelSettings())
    assert fit.theta == pytest.approx(*in_r.shared_theta, rel=0.1)
    assert fit.coefficients == pytest.approx(in_r.shared_terms, abs=0.03)
    assert fit.frailty == pytest.approx(in_r.shared_frailty, rel=0.05)
    assert (fit.frailty_quantile(0.025) < fit.frailty).all() and (
        fit.frailty < fit.frailty_quantile(0.975)
    ).all()


def test_centres_that_are_alike_have_no_frailty(validation):
    study = validation.study
    dealt_in_turn = np.argsort(np.lexsort((study.cohort.time, study.cohort.died))) % 10
    fit = fit_clustered(study.histories, study.model.structure.terms, dealt_in_turn, ModelSettings())
    assert fit.theta == 0 and (fit.frailty == 1).all()


def test_readmissions_alone_agree_with_frailtypack(readmission):
    trial, plan = readmission
    plan = plan.changed({"model.kappa": [3.24587e-5, 0.146603]})
    study = prepare(trial, plan)
    fit = fit_recurrent(study.histories, study.model.structure.terms, plan.model)
    found = [fit.theta, *(each.value for each in fit.terms.values()), fit.penalised_loglik]
    assert found == pytest.approx([1.3075, -0.2594, -0.6351, 0.3839, 1.5433, -612.213], abs=0.01)

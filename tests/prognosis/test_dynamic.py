"""P1, P2 and P3 against adaptive quadrature, a closed form, and frequencies in a simulated cohort."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad, quad_vec
from scipy.interpolate import BSpline

from trialtool.models.frailty.baselines import Baseline
from trialtool.models.frailty.structure import Structure
from trialtool.models.histories import Histories
from trialtool.prognosis.dynamic import ThreeRisks
from trialtool.trial.terms import Term

SPAN, AT, END, X = 6.0, 1.5, 4.0, 0.7
RELAPSE_BETA, DEATH_BETA = 0.4, -0.3
SPLINES = np.array([0.3, 0.1, 0.9, 0.2, 0.6, 0.1]), np.array([0.01, 0.1, 0.1, 0.4, 0.2, 0.1])
WEIBULLS = np.log([2.0, 0.7]), np.log([0.8, 1.4])


def model(theta=0.8, alpha=1.3, jump=1.0, splines=False, lognormal=False, gap=False, first_only=False):
    structure = Structure(
        terms=(Term("x", None, None, 0.0, 1.0),),
        baseline=Baseline(SPAN, (len(SPLINES[0]) - 2) * splines),
        first_only=first_only,
        lognormal=lognormal,
        gap_time=gap,
        relapse_effects=int(jump != 1),
        relapsed_share=0.0,
    )
    relapse, death = SPLINES if splines else WEIBULLS
    effect = [math.log(jump)] * (jump != 1)
    return structure, np.r_[relapse, RELAPSE_BETA, death, DEATH_BETA, effect, alpha, math.log(theta)]


def risks(relapses, known_to=AT, ends=(END,), quick=False, **options):
    structure, parameters = model(**options)
    who, when = np.zeros(len(relapses), np.int64), np.array(relapses, float)
    alive = Histories(np.array([[X]]), np.array([AT]), np.array([False]), np.array([known_to]), who, when)
    return ThreeRisks(structure, alive, AT)(parameters, np.array(ends), quick)[:, 0]


def hazard(coefficients, beta):
    """The rate and its integral at a frailty of one, from scipy's B-splines or Weibull's formula."""
    risk = math.exp(beta * X)
    if len(coefficients) == 2:
        scale, shape = np.exp(coefficients)
        return (
            lambda t: risk * scale * shape * t ** (shape - 1) / SPAN**shape,
            lambda t: risk * scale * (t / SPAN) ** shape,
        )
    knots = np.r_[[0] * 3, np.linspace(0, SPAN, len(coefficients) - 2), [SPAN] * 3]
    rate = BSpline(knots, risk * coefficients * 4 / (knots[4:] - knots[:-4]), 3)
    return rate, rate.antiderivative()


def by_quadrature(
    relapses,
    known_to,
    theta=0.8,
    alpha=1.3,
    jump=1.0,
    splines=False,
    lognormal=False,
    gap=False,
    first_only=False,
):
    """Integrates P(the relapses seen, and alive at t | frailty) over the frailty, at AT and at END."""
    relapse, death = SPLINES if splines else WEIBULLS
    (rate, relapse_total), (_, death_total) = hazard(relapse, RELAPSE_BETA), hazard(death, DEATH_BETA)
    if first_only and relapses:
        relapses, known_to = relapses[:1], relapses[0]
    exposure = relapse_total(np.diff([0, *relapses, known_to])).sum() if gap else relapse_total(known_to)

    def over_frailty(count, relapse_hazard, death_hazard):
        def integrand(v):
            prior = -v * v / (2 * theta) if lognormal else (v - math.exp(v)) / theta
            return math.exp(
                prior + count * v - relapse_hazard * math.exp(v) - death_hazard * math.exp(alpha * v)
            )

        return quad(integrand, -60, 8, points=[-10, -3, 0, 2], epsabs=0, epsrel=1e-10, limit=200)[0]

    def with_first_at(first, t):
        return death_total(first) + jump * (death_total(t) - death_total(first))

    def alive(t):
        if relapses:
            return over_frailty(len(relapses), exposure, with_first_at(relapses[0], t))

        def first_at(root):  # the time's cube root, for Weibull's pole at zero
            s = root**3
            return 3 * root**2 * rate(s) * over_frailty(1, relapse_total(s), with_first_at(s, t))

        later = quad_vec(first_at, known_to ** (1 / 3), t ** (1 / 3), epsrel=1e-8)[0] if t > known_to else 0
        return over_frailty(0, relapse_total(t), death_total(t)) + later

    return 1 - alive(END) / alive(AT)


@pytest.mark.parametrize("relapses", [[], [0.4], [0.2, 0.5, 1.2]])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"jump": 6},
        {"jump": 6, "splines": True},
        {"jump": 0.5, "theta": 2.5, "alpha": -0.6},
        {"jump": 12, "theta": 0.1, "alpha": 4, "first_only": True, "splines": True},
        {"jump": 3, "lognormal": True, "gap": True},
    ],
    ids=str,
)
def test_all_three_agree_with_adaptive_quadrature(relapses, options):
    known = [(relapses, AT), (relapses, max(relapses, default=0)), ([], 0)]
    expected = [by_quadrature(*each, **options) for each in known]
    assert risks(relapses, **options)[:, 0] == pytest.approx(expected, abs=1e-6)
    assert risks(relapses, quick=True, **options)[:, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("relapses", [[], [0.4]])
def test_a_relapse_may_have_come_after_relapse_follow_up_ended(relapses):
    assert risks(relapses, 0.6, jump=6)[0, 0] == pytest.approx(by_quadrature(relapses, 0.6, jump=6), abs=1e-6)


def test_a_rough_spline_with_many_knots(monkeypatch):
    rough = np.random.default_rng(0).exponential(1, (2, 32)) * [[0.07], [0.03]]
    monkeypatch.setitem(globals(), "SPLINES", rough)
    expected = [by_quadrature([], known_to, jump=6, splines=True) for known_to in (AT, 0, 0)]
    assert risks([], jump=6, splines=True)[:, 0] == pytest.approx(expected, abs=1e-6)
    assert risks([], jump=6, splines=True, quick=True)[:, 0] == pytest.approx(expected, abs=1e-3)


def test_closed_form_at_alpha_one():
    relapse, death = hazard(WEIBULLS[0], RELAPSE_BETA)[1], hazard(WEIBULLS[1], DEATH_BETA)[1]
    shape = 1 / 0.8

    def risk(count, exposure):
        return 1 - ((shape + exposure + death(AT)) / (shape + exposure + death(END))) ** (shape + count)

    expected = [risk(2, relapse(AT)), risk(2, relapse(0.9)), risk(0, 0)]
    assert risks([0.3, 0.9], alpha=1)[:, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("jump", [1, 5])
def test_frequencies_in_a_simulated_cohort(jump):
    """Patients are drawn here, with none of the package's code. Each is given a prediction for their own times."""
    random, count = np.random.default_rng(3), 400_000
    (relapse_scale, relapse_shape), (death_scale, death_shape) = np.exp(WEIBULLS)
    frailty = random.gamma(1 / 0.8, 0.8, count)
    rate = frailty * relapse_scale * math.exp(RELAPSE_BETA * X)
    times = SPAN * (random.standard_exponential((3, count)).cumsum(axis=0) / rate) ** (1 / relapse_shape)
    needed = random.standard_exponential(count) / (frailty**1.3 * death_scale * math.exp(DEATH_BETA * X))
    before = np.minimum((times[0] / SPAN) ** death_shape, needed)
    death = SPAN * (before + (needed - before) / jump) ** (1 / death_shape)
    alive, seen = death > AT, (times <= AT).sum(axis=0)

    structure, parameters = model(jump=jump)
    for relapses in range(3):
        for kind, chosen in ((0, seen == relapses), (1, seen >= relapses)):
            rows = np.flatnonzero(alive & chosen)
            died, some = death[rows] <= END, rows[: 20_000 if relapses else 1]
            at, who = np.full(len(some), AT), np.repeat(np.arange(len(some)), relapses)
            histories = Histories(
                np.full((1, len(some)), X), at, at < 0, at, who, times[:relapses, some].T.ravel()
            )
            predicted = ThreeRisks(structure, histories, AT)(parameters, np.array([END]))[:, :, 0].mean(
                axis=1
            )
            assert abs(predicted[kind] - died.mean()) < 3.5 * died.std() / math.sqrt(len(rows))
    died = death[alive] <= END
    assert abs(predicted[2] - died.mean()) < 3.5 * died.std() / math.sqrt(len(died))


@given(
    st.lists(st.floats(0.01, AT), max_size=8).map(sorted),
    st.floats(0.05, 5),
    st.floats(0.1, 4),
    st.floats(1, 20),
    st.booleans(),
)
def test_risk_rises_with_time_and_with_what_may_be_unseen(relapses, theta, alpha, jump, splines):
    found = risks(
        relapses, ends=np.linspace(AT, END, 5), theta=theta, alpha=alpha, jump=jump, splines=splines
    )
    assert found[:, 0] == pytest.approx(0, abs=1e-7)
    assert (np.diff(found) > -1e-7).all() and found.max() <= 1
    assert (found[1] > found[0] - 1e-7).all()
    if not relapses:
        assert (found[1] == found[2]).all()


def test_a_patient_is_predicted_the_same_in_any_company(validation):
    study = validation.study
    rows = np.flatnonzero(study.cohort.time > 2)
    alive = study.histories.alive_at(rows, np.full(len(rows), 2.0))

    def predicted(histories):
        return ThreeRisks(study.model.structure, histories, 2.0)(study.model.parameters, np.array([5.0]))

    together = predicted(alive)
    for row in range(0, len(rows), 40):
        alone = predicted(alive.alive_at(np.array([row]), np.array([2.0])))
        assert alone[:, 0] == pytest.approx(together[:, row], abs=1e-8)

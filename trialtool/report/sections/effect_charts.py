"""The pictures of the treatment effect."""

from collections.abc import Sequence

import numpy as np

from trialtool.imputation.impute import Imputation
from trialtool.imputation.tipping import TippingPoint
from trialtool.report.content import NEUTRAL, Chart, Guide, Series
from trialtool.report.sections.phrases import METHOD_COLOURS, METHOD_NAMES, YEARS_AXIS, against, arm_colour
from trialtool.results import Analysis
from trialtool.support.arrays import Floats
from trialtool.survival.kaplan_meier import numbers_at_risk

_ALIVE = "Proportion alive"


def _ticks(span: float) -> Floats:
    steps = np.outer(10.0 ** np.arange(-3, 4), [1, 2, 5]).ravel()
    step = steps[steps.searchsorted(span / 7.5)]
    ticks: Floats = np.round(np.arange(int(span / step) + 1) * step, 6)
    return ticks


def observed_chart(result: Analysis) -> Chart:
    cohort, series, at_risk = result.cohort, [], []
    ticks = _ticks(cohort.time.max())
    for arm, name in enumerate(cohort.arms):
        curve, colour = result.followed_curve(arm), arm_colour(arm)
        series.append(Series(name, curve.time, curve.survival, "step", colour, False, *curve.band))
        at_risk.append(
            Series(name, ticks, numbers_at_risk(cohort.time[cohort.arm == arm], ticks), colour=colour)
        )
    note = "Kaplan-Meier curves with pointwise 95% bands, and the numbers at risk."
    return Chart(
        "Observed survival",
        YEARS_AXIS,
        _ALIVE,
        tuple(series),
        y_range=(0, 1),
        at_risk=tuple(at_risk),
        note=note,
    )


def imputed_chart(result: Analysis, imputation: Imputation) -> Chart:
    series = []
    for arm, (name, curve) in enumerate(zip(result.cohort.arms, imputation.curves, strict=True)):
        observed, colour = result.followed_curve(arm), arm_colour(arm)
        series.append(
            Series(f"{name}, imputed", curve.time, curve.survival, "line", colour, False, *curve.band)
        )
        series.append(
            Series(f"{name}, observed", observed.time, observed.survival, "step", colour, dashed=True)
        )
    title = f"Survival with {METHOD_NAMES[imputation.method].lower()} imputation"
    note = f"Pooled over {imputation.m:,} completed data sets, to {imputation.horizon:.2f} years; pointwise 95% bands."
    return Chart(title, YEARS_AXIS, _ALIVE, tuple(series), y_range=(0, 1), note=note)


def deaths_chart(result: Analysis, imputation: Imputation) -> Chart:
    arms, name = result.cohort.arms, METHOD_NAMES[imputation.method].lower()
    x = np.arange(len(arms), dtype=float)
    series = (
        Series("Observed", x, imputation.observed_deaths, "bars", NEUTRAL),
        Series(f"Imputed ({name})", x, imputation.imputed_deaths, "bars", METHOD_COLOURS[imputation.method]),
    )
    return Chart(
        "Observed and imputed deaths",
        "Arm",
        f"Deaths up to {imputation.horizon:.2f} years",
        series,
        x_names=arms,
    )


def spread_chart(result: Analysis, comparison: int, imputations: Sequence[Imputation]) -> Chart:
    ratios = [np.exp(each.each_log_hr[:, comparison]) for each in imputations]
    ratios = [values[np.isfinite(values)] for values in ratios]
    edges = np.histogram_bin_edges(np.concatenate(ratios), 20)
    series = []
    for each, values in zip(imputations, ratios, strict=True):
        shares = 100 * np.histogram(values, edges)[0] / each.m
        x, y = np.append(edges[0], edges), np.concatenate([[0], shares, [0]])
        series.append(Series(METHOD_NAMES[each.method], x, y, "step", METHOD_COLOURS[each.method]))
    observed = result.observed[comparison].log_hr
    return Chart(
        f"Spread of the estimates, {against(result.cohort.arms, comparison)}",
        "Hazard ratio in one completed data set",
        "Per cent of data sets",
        tuple(series),
        guides=(Guide("x", float(np.exp(observed.value)), "Observed"),) if observed else (),
        note="This spread is the uncertainty of the imputation alone, not a confidence interval.",
    )


def tipping_chart(result: Analysis, comparison: int, tipping: TippingPoint) -> Chart:
    varied, factors = result.cohort.arms[tipping.varied], tipping.factors
    ratio, low, high = np.exp([(each.value, *each.interval) for each in tipping.log_hr]).T
    guides = [Guide("y", 1.0, "No effect")]
    note = f"The conclusion at the 5% level holds for every factor from {factors[0]:g} to {factors[-1]:g}."
    if tipping.factor:
        guides.append(Guide("x", tipping.factor, f"Tips at {tipping.factor:.2f}"))
        note = (
            f"The conclusion at the 5% level changes if living patients in {varied} have {tipping.factor:.2f} "
            "times the death hazard that the model gives them."
        )
    return Chart(
        f"Tipping point, {against(result.cohort.arms, comparison)}",
        f"Factor on the imputed death hazard in {varied}",
        "Hazard ratio, with 95% interval",
        (Series("", factors, ratio, "line", METHOD_COLOURS["parametric"], low=low, high=high),),
        guides=tuple(guides),
        note=note,
    )

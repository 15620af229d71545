"""The pictures of the treatment effect."""

from collections.abc import Sequence

import numpy as np

from trialtool.blinding.presentation import Presentation
from trialtool.imputation.result import Imputation
from trialtool.imputation.tipping import Tipping, TippingCurve
from trialtool.report.content import NEUTRAL, Chart, Guide, Series
from trialtool.report.sections.arm_colours import colours_of
from trialtool.report.sections.phrases import YEARS_AXIS, method_colour
from trialtool.report.times import duration, time_ticks
from trialtool.survival.kaplan_meier import numbers_at_risk
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast

ALIVE = "Proportion alive"


def observed_chart(
    shown: Presentation, observed: Observed, title: str = "Observed survival", axis: str = ALIVE
) -> Chart:
    time, series, at_risk, censored = observed.endpoint.time, [], [], []
    cohort, ticks = shown.result.cohort, time_ticks(time.max())
    for code, (arm, colour) in enumerate(colours_of(shown).items()):
        curve = observed.followed_curve(arm)
        series.append(Series(arm, curve.time, curve.survival, "step", colour, False, *curve.band))
        at_risk.append(Series(arm, ticks, numbers_at_risk(time[cohort.arm == code], ticks), colour=colour))
        left = np.unique(time[(cohort.arm == code) & ~observed.endpoint.event])
        heights = curve.survival[np.searchsorted(curve.time, left, side="right") - 1]
        censored.append(Series(arm, left, heights, "points", colour))
    note = "Kaplan-Meier curves with pointwise 95% bands, and the numbers at risk."
    return Chart(
        title,
        YEARS_AXIS,
        axis,
        tuple(series),
        y_range=(0, 1),
        at_risk=tuple(at_risk),
        note=note,
        censored=tuple(censored),
    )


def imputed_chart(shown: Presentation, imputation: Imputation) -> Chart:
    assert imputation.curves is not None
    series = []
    for arm, colour in colours_of(shown).items():
        imputed, seen = imputation.curves[arm], shown.result.observed.followed_curve(arm)
        series.append(
            Series(f"{arm}, imputed", imputed.time, imputed.survival, "line", colour, False, *imputed.band)
        )
        series.append(Series(f"{arm}, observed", seen.time, seen.survival, "step", colour, dashed=True))
    title = f"Survival with {imputation.title.lower()} imputation"
    note = f"Pooled over {imputation.m:,} completed data sets, to {duration(imputation.horizon)}; pointwise 95% bands."
    # The twin curves lie close together, so the axis stops where they do.
    lowest = min((each.y if each.low is None else each.low).min() for each in series)
    return Chart(title, YEARS_AXIS, ALIVE, tuple(series), y_range=(np.floor(10 * lowest) / 10, 1), note=note)


def deaths_chart(imputation: Imputation) -> Chart:
    arms = tuple(imputation.observed_deaths)
    x = np.arange(len(arms), dtype=float)
    observed = np.array([imputation.observed_deaths[arm] for arm in arms], float)
    imputed = np.array([imputation.imputed_deaths[arm] for arm in arms])
    series = (
        Series("Observed", x, observed, "bars", NEUTRAL),
        Series(f"Imputed ({imputation.title.lower()})", x, imputed, "bars", method_colour(imputation.method)),
    )
    axis = f"Deaths up to {duration(imputation.horizon)}"
    return Chart("Observed and imputed deaths", "Arm", axis, series, x_names=arms)


def spread_chart(observed: Observed, contrast: Contrast, imputations: Sequence[Imputation]) -> Chart:
    ratios = [np.exp(each.each_log_hr[contrast].values) for each in imputations]
    ratios = [values[np.isfinite(values)] for values in ratios]
    edges = np.histogram_bin_edges(np.concatenate(ratios), 20)
    series = []
    for each, values in zip(imputations, ratios, strict=True):
        shares = 100 * np.histogram(values, edges)[0] / each.m
        x, y = np.append(edges[0], edges), np.concatenate([[0], shares, [0]])
        series.append(Series(each.title, x, y, "step", method_colour(each.method)))
    log_hr = observed.log_hr[contrast]
    return Chart(
        f"Spread of the estimates, {contrast}",
        "Hazard ratio in one completed data set",
        "Per cent of data sets",
        tuple(series),
        guides=(Guide("x", float(np.exp(log_hr.value)), "Observed"),) if log_hr else (),
        note="This spread is the uncertainty of the imputation alone, not a confidence interval.",
    )


def tipping_charts(contrast: Contrast, tipping: Tipping) -> list[Chart]:
    curves = {contrast.reference: tipping.varying_reference, contrast.arm: tipping.varying_arm}
    return [_tipping_chart(contrast, varied, curve) for varied, curve in curves.items() if curve]


def _tipping_chart(contrast: Contrast, varied: str, curve: TippingCurve) -> Chart:
    ratio, low, high = np.exp([(each.value, *each.interval) for each in curve.log_hr]).T
    guides = [Guide("y", 1.0, "No effect")]
    tried = f"from {curve.factors[0]:g} to {curve.factors[-1]:g}"
    note = f"Neither 95% limit of the imputed ratio crosses 1 for any factor {tried}."
    if factor := curve.factor:
        guides.append(Guide("x", factor, f"Tips at {factor:.2f}"))
        note = (
            f"A 95% limit of the imputed ratio reaches 1 if living patients in {varied} have {factor:.2f} "
            "times the death hazard that the model gives them."
        )
    return Chart(
        f"Tipping point, {contrast}, varying {varied}",
        f"Factor on the imputed death hazard in {varied}",
        "Hazard ratio, with 95% interval",
        (Series("", curve.factors, ratio, "line", method_colour("parametric"), low=low, high=high),),
        guides=tuple(guides),
        note=f"{note} The observed analysis and its test are not affected.",
    )

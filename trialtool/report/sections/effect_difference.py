"""Why the observed and imputed hazard ratios differ in this trial, in a sentence and two pictures."""

import math
from dataclasses import dataclass

import numpy as np

from trialtool.analysis import comparer_for
from trialtool.imputation.result import Imputation
from trialtool.registry import FRAILTY
from trialtool.report.content import NEUTRAL, Chart, Forest, Series
from trialtool.report.sections.phrases import forest_row, method_colour, percent
from trialtool.report.times import duration
from trialtool.results import Analysis
from trialtool.summaries.still_to_come import EarlyAndLate, Living, early_and_late, living_by_arm
from trialtool.survival.estimates import Estimate, ratio
from trialtool.trial.arms import ByArm, Contrast

# Anything smaller favours neither arm.
_LEAST_MOVE, _LEAST_CHANGE = 0.03, 0.1  # in log ratios


@dataclass(frozen=True, eq=False)
class Difference:
    contrast: Contrast
    imputation: Imputation
    observed: Estimate
    imputed: Estimate
    living: ByArm[Living]
    periods: EarlyAndLate
    effect_is_fixed: bool  # imputed from a model in which the effect cannot drift


def differences_of(result: Analysis) -> list[Difference]:
    """For the first method that gives a hazard ratio, in each contrast that has both and has living patients."""
    imputation = result.main_imputation
    if imputation is None:
        return []
    cohort, found = result.cohort, []
    comparer, living = comparer_for(cohort, result.plan), living_by_arm(cohort, imputation.horizon)
    is_fixed = result.model_kind == FRAILTY and imputation.declared.rests_on_model
    for contrast in result.contrasts:
        observed, imputed = result.observed.log_hr[contrast], imputation.log_hr[contrast]
        if observed and imputed and living[contrast.arm].patients and living[contrast.reference].patients:
            periods = early_and_late(cohort, comparer, contrast)
            found.append(Difference(contrast, imputation, observed, imputed, living, periods, is_fixed))
    return found


def difference_sentence(difference: Difference) -> str:
    contrast, periods = difference.contrast, difference.periods
    own, other = difference.living[contrast.arm], difference.living[contrast.reference]
    observed, imputed = difference.observed.value, difference.imputed.value
    toward = _favoured(contrast, imputed - observed, _LEAST_MOVE)
    sentences = [f"With the deaths still to come, {_move(contrast, observed, imputed)}."]
    if toward and abs(imputed - observed) < 2 * (difference.imputed.monte_carlo_error or 0):
        sentences.append(
            "That move is within the imputation's Monte Carlo error. Raise 'imputation.m' to tell."
        )
        toward = None
    signs = []
    if own.relapsed or other.relapsed:
        shares = (
            f"Of those still alive, {percent(own.share_relapsed, 0)} in {contrast.arm} and "
            f"{percent(other.share_relapsed, 0)} in {contrast.reference} have relapsed"
        )
        if own.relapsed and other.relapsed:
            # They die soonest, so they pull the hazard ratio toward their own ratio.
            relative = own.share_relapsed / other.share_relapsed
            signs.append(_favoured(contrast, math.log(relative) - observed, _LEAST_CHANGE))
            pull = (
                f"pulls the hazard ratio toward {signs[-1]}" if signs[-1] else "is close to the hazard ratio"
            )
            shares += f": a ratio of {relative:.2f}, which {pull}"
        else:
            signs.append(contrast.reference if own.relapsed else contrast.arm)
        sentences.append(f"{shares}.")
    if periods.early and periods.late and ratio(periods.early) and ratio(periods.late):
        drift = _favoured(contrast, periods.late.value - periods.early.value, _LEAST_CHANGE)
        trend = f"a trend toward {drift}" if drift else "so it is steady"
        sentences.append(
            f"The observed hazard ratio is {math.exp(periods.early.value):.2f} up to {duration(periods.split, 1)} "
            f"from entry and {math.exp(periods.late.value):.2f} after, {trend}."
        )
        if drift:
            sentences.append("Each period has only half the deaths, so that may be chance.")
        if drift and difference.effect_is_fixed:
            sentences.append("The imputation takes the effect to be constant, and does not follow the trend.")
        else:
            signs.append(drift)
    if toward and toward not in signs:
        caution = "Nothing here explains the expected move, so it rests on the imputation's assumptions."
        if abs(imputed) < abs(observed) and difference.imputation.declared.rests_on_model:
            caution += " Imputing from the model tends to shrink an effect toward none."
        sentences.append(caution)
    return " ".join(sentences)


def _move(contrast: Contrast, observed: float, imputed: float) -> str:
    """An arm whose lead only shrinks must not be called favoured."""
    before, after = f"{math.exp(observed):.2f}", f"{math.exp(imputed):.2f}"
    toward = _favoured(contrast, imputed - observed, _LEAST_MOVE)
    if before == after:
        return f"the hazard ratio is expected to stay at {after}"
    if toward is None:
        return f"the hazard ratio is expected to change little, from {before} to {after}"
    if toward == _favoured(contrast, imputed, 0):
        return f"the hazard ratio is expected to move in favour of {toward}, from {before} to {after}"
    leader = _favoured(contrast, observed, 0)
    return f"the advantage of {leader} is expected to shrink, from a hazard ratio of {before} to {after}"


def _favoured(contrast: Contrast, excess_in_arm: float, least: float) -> str | None:
    if abs(excess_in_arm) < least:
        return None
    return contrast.reference if excess_in_arm > 0 else contrast.arm


def periods_forest(difference: Difference) -> Forest:
    periods, imputation = difference.periods, difference.imputation
    rows = (
        forest_row(f"Observed, up to {duration(periods.split, 1)}", periods.early, NEUTRAL),
        forest_row(f"Observed, after {duration(periods.split, 1)}", periods.late, NEUTRAL),
        forest_row("Observed, in all", difference.observed, 0),
        forest_row(
            f"Imputed, to {duration(imputation.horizon, 1)}",
            difference.imputed,
            method_colour(imputation.method),
        ),
    )
    return Forest(
        f"The observed and imputed hazard ratios, {difference.contrast}",
        "Hazard ratio, with 95% interval (log scale)",
        rows,
    )


def living_chart(living: ByArm[Living]) -> Chart:
    shares = np.array([100 * each.share_relapsed for each in living.values()])
    series = (Series("", np.arange(len(living), dtype=float), shares, "bars", NEUTRAL),)
    counts = "; ".join(f"{arm}: {each.relapsed:,} of {each.patients:,}" for arm, each in living.items())
    return Chart(
        "Living patients who relapsed",
        "Arm",
        "Per cent of living patients",
        series,
        x_names=tuple(living),
        note=(
            f"{counts}. These are the living who have not yet been followed to the horizon. The observed ratio takes "
            "no account of their relapses."
        ),
        is_detail=True,
    )

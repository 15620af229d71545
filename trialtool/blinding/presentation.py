"""An analysis with letters for its arms, in the order of the letters.

With two arms the first letter becomes the reference, whichever is the control, so that the order of rows, the
colours and the direction of a ratio say nothing. Monitoring alone keeps its sign, since its boundaries need it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from trialtool.blinding.codes import ArmCodes
from trialtool.imputation.impute import Imputation
from trialtool.imputation.tipping import TippingPoint
from trialtool.models.frailty.model import JointModel
from trialtool.replay import Look, Replay
from trialtool.results import Analysis, Observed
from trialtool.survival.estimates import Estimate
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import arm_terms

Item = TypeVar("Item")
_SHORTEST_REDACTED = 3  # an arm called "1" or "B" would match ordinary text


@dataclass(frozen=True)
class _Order:
    """`arms` gives each new position's old one. With more than two arms the control stays first."""

    arms: tuple[int, ...]

    @staticmethod
    def of(cohort: Cohort, codes: ArmCodes) -> "_Order":
        by_letter = sorted(range(len(cohort.arms)), key=lambda arm: codes.label(cohort.arms[arm]))
        return _Order(tuple(by_letter if len(by_letter) == 2 else sorted(by_letter, key=bool)))

    @property
    def sign(self) -> int:
        return -1 if self.arms[0] else 1

    @property
    def comparisons(self) -> list[int]:
        return [max(arm - 1, 0) for arm in self.arms[1:]]

    def by_arm(self, items: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(items[arm] for arm in self.arms) if items else ()

    def by_comparison(self, items: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(items[index] for index in self.comparisons) if items else ()

    def signed(self, estimate: Estimate) -> Estimate:
        return replace(estimate, value=self.sign * estimate.value)

    def contrasts(self, estimates: Sequence[Estimate | None]) -> tuple[Estimate | None, ...]:
        return tuple(estimate and self.signed(estimate) for estimate in self.by_comparison(estimates))


def coded_cohort(cohort: Cohort, codes: ArmCodes) -> Cohort:
    if len(cohort.arms) < 2:
        return cohort
    order = _Order.of(cohort, codes)
    labels = order.by_arm([codes.label(arm) for arm in cohort.arms])
    return replace(cohort, arms=labels, arm=np.argsort(order.arms)[cohort.arm])


def redacted(text: str, codes: ArmCodes) -> str:
    """A title or file name without the arms' names. A letter in their place would give the key away."""
    for name in sorted(codes.codes, key=len, reverse=True):
        if len(name) >= _SHORTEST_REDACTED:
            spelling = r"[\W_]*".join(map(re.escape, name.split()))
            text = re.sub(rf"(?<![^\W_]){spelling}(?![^\W_])", "[arm]", text, flags=re.IGNORECASE)
    return text


def coded(result: Analysis, codes: ArmCodes) -> Analysis:
    if len(result.cohort.arms) < 2:
        return result
    order, cohort = _Order.of(result.cohort, codes), coded_cohort(result.cohort, codes)
    arms, checks, monitoring = list(order.arms), result.checks, result.monitoring
    # These settings name an arm, or say which one a chart is about.
    telling = [
        "control",
        "arms",
        "data",
        "imputation.tipping_point",
        *["monitoring.looks"] * bool(monitoring),
    ]
    return replace(
        result,
        trial_name=redacted(result.trial_name, codes),
        file_notes=tuple(redacted(note, codes) for note in result.file_notes),
        notes=tuple(redacted(note, codes) for note in result.notes),
        plan=result.plan.changed(dict.fromkeys(telling)),
        cohort=cohort,
        curves=order.by_arm(result.curves),
        rmst=order.by_arm(result.rmst),
        observed=tuple(_observed(each, order) for each in order.by_comparison(result.observed)),
        model=result.model and _model(result.model, cohort, order),
        checks=checks
        and replace(
            checks,
            observed=checks.observed[:, arms],
            expected=checks.expected[:, arms],
            variance=checks.variance[:, arms],
            fitted_survival=checks.fitted_survival[arms],
        ),
        imputations=tuple(_imputation(each, order) for each in result.imputations),
        tipping=tuple(each and _tipping(each, order) for each in order.by_comparison(result.tipping)),
        monitoring=monitoring and replace(monitoring, progress=order.by_comparison(monitoring.progress)),
    )


def coded_replay(replay: Replay, codes: ArmCodes) -> Replay:
    looks = []
    for look in replay.looks:
        order = _Order.of(look.result.cohort, codes)
        later = {
            method: tuple(
                replace(each, log_hr=each.log_hr and order.signed(each.log_hr))
                for each in order.by_comparison(comparisons)
            )
            for method, comparisons in look.later.items()
        }
        looks.append(Look(coded(look.result, codes), later))
    return replace(replay, looks=tuple(looks))


def _observed(observed: Observed, order: _Order) -> Observed:
    return Observed(
        log_hr=observed.log_hr and order.signed(observed.log_hr),
        logrank=replace(observed.logrank, excess=order.sign * observed.logrank.excess),
        rmst_difference=order.signed(observed.rmst_difference),
        trend=observed.trend and order.signed(observed.trend),
    )


def _imputation(imputation: Imputation, order: _Order) -> Imputation:
    return replace(
        imputation,
        log_hr=order.contrasts(imputation.log_hr),
        rmst_difference=order.contrasts(imputation.rmst_difference),
        rmst=order.by_arm(imputation.rmst),
        observed_deaths=imputation.observed_deaths[list(order.arms)],
        imputed_deaths=imputation.imputed_deaths[list(order.arms)],
        curves=order.by_arm(imputation.curves),
        each_log_hr=order.sign * imputation.each_log_hr[:, order.comparisons],
    )


def _tipping(tipping: TippingPoint, order: _Order) -> TippingPoint:
    return replace(
        tipping, varied=order.arms.index(tipping.varied), log_hr=tuple(map(order.signed, tipping.log_hr))
    )


def _model(model: JointModel, cohort: Cohort, order: _Order) -> JointModel:
    """Every column is centred, so a change of reference moves only the arms' own coefficients."""
    structure, count = model.structure, len(order.comparisons)
    starts = [structure.effects(part).start for part in (structure.relapse_part, structure.death_part)]
    if structure.relapse_effects > 1:
        starts.append(structure.death_part.stop - count)
    source, sign = np.arange(structure.size), np.ones(structure.size)
    for start in starts:
        source[start : start + count] = start + np.array(order.comparisons)
        sign[start : start + count] = order.sign
    return replace(
        model,
        structure=replace(structure, terms=arm_terms(cohort) + structure.terms[count:]),
        parameters=sign * model.parameters[source],
        covariance=np.outer(sign, sign) * model.covariance[np.ix_(source, source)],
        degrees_of_freedom=model.degrees_of_freedom[source],
    )


def giveaways(result: Analysis) -> tuple[str, ...]:
    """What in a coded report still shows which letter is which arm."""
    sizes, warnings = np.bincount(result.cohort.arm), []
    if len(sizes) > 2:
        warnings.append(
            f"Every arm is compared with {result.cohort.arms[0]}, which shows that it is the control."
        )
    if np.ptp(sizes) > min(2.5 * np.sqrt(sizes.max() + sizes.min()), 0.3 * sizes.max()):
        warnings.append(
            "The arms differ in size, so anyone who knows the allocation ratio can break the code."
        )
    if len(sizes) == 2 and result.monitoring:
        warnings.append(
            "The monitoring results are signed: z above 0 favours the experimental arm. Read beside the results "
            "by letter, they give the code away."
        )
    return tuple(warnings)

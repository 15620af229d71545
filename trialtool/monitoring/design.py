"""The charter's rules for one comparison and endpoint, with its alpha worked out."""

import math
from dataclasses import dataclass

from scipy.special import ndtr, ndtri

from trialtool.monitoring.boundaries import Spending
from trialtool.settings.monitoring import BoundarySettings, FutilityEffect, MonitoringSettings
from trialtool.trial.endpoints import PFS, SURVIVAL


@dataclass(frozen=True)
class SpendingDesign:
    efficacy: Spending  # at the endpoint's own share of alpha
    futility: Spending | None
    harm: Spending | None
    two_sided: bool
    drift: float | None  # under the design effect
    whole: Spending | None = None  # `efficacy` at all of the alpha, where two endpoints share it
    arm_share: float | None = None  # of the two arms' patients; a result from release 0.1.0 lacks it
    margin: float | None = None
    no_efficacy_looks: tuple[int, ...] = ()
    futility_power: float | None = None
    futility_effect: FutilityEffect = "trend"
    futility_hazard_ratios: tuple[float, ...] = ()
    futility_looks: tuple[int, ...] = ()

    @property
    def waits_for_alpha(self) -> bool:
        """It is tested only once the other endpoint has crossed."""
        return self.efficacy.level == 0

    def judges_futility(self, number: int) -> bool:
        return not self.futility_looks or number in self.futility_looks

    def futility_hazard_ratio(self, number: int) -> float | None:
        """The ratios go to the looks that judge futility, in order, and the last carries on."""
        if not self.futility_hazard_ratios or not self.judges_futility(number):
            return None
        earlier = sum(self.judges_futility(each) for each in range(1, number))
        return self.futility_hazard_ratios[min(earlier, len(self.futility_hazard_ratios) - 1)]

    def drift_at(self, hazard_ratio: float) -> float:
        assert self.arm_share is not None
        return drift_of(hazard_ratio / (self.margin or 1), self.arm_share)

    def hazard_ratio_at(self, drift: float, margin: float | None) -> float:
        """The inverse of `drift_of`. The margin is the look's, which an amendment may have changed since."""
        assert self.arm_share is not None
        log_ratio = -drift / math.sqrt(self.arm_share * (1 - self.arm_share))
        return (margin or 1) * math.exp(min(log_ratio, 50))


def drift_of(hazard_ratio: float, share: float) -> float:
    """The mean of z for each root event (Schoenfeld 1981), with `share` of the two arms' patients in one of them."""
    return -math.log(hazard_ratio) * math.sqrt(share * (1 - share))


def monitored_endpoints(settings: MonitoringSettings) -> dict[str, BoundarySettings]:
    """PFS comes first, where it is monitored."""
    if settings.pfs:
        return {PFS: settings.pfs, SURVIVAL: settings}
    return {SURVIVAL: settings}


def design_of(
    settings: MonitoringSettings, endpoint: str, comparisons: int, arm_share: float
) -> SpendingDesign:
    rules = monitored_endpoints(settings)[endpoint]
    alpha = own_alpha = settings.total_alpha / settings.sides
    if settings.multiplicity == "bonferroni":
        alpha = own_alpha = alpha / comparisons
    if settings.pfs:
        own_alpha = alpha * (settings.pfs.share if endpoint == PFS else 1 - settings.pfs.share)
    fixed = rules.fixed_z or tuple(float(-ndtri(p / settings.sides)) for p in rules.fixed_p)

    drift = futility = harm = None
    if rules.design_effect:
        drift = drift_of(rules.design_effect / (rules.noninferiority_margin or 1), arm_share)
    if rules.futility_spending and drift:
        implied = float(ndtr(-ndtri(own_alpha or alpha) - drift * math.sqrt(rules.target)))
        futility = Spending(rules.futility_spending, rules.beta or implied, rules.futility_parameter)
    if rules.harm_alpha:
        harm = Spending(rules.harm_spending, rules.harm_alpha, rules.harm_parameter)
    return SpendingDesign(
        efficacy=Spending(rules.spending, own_alpha, rules.spending_parameter, fixed),
        futility=futility,
        harm=harm,
        two_sided=settings.sides == 2,
        drift=drift,
        whole=Spending(rules.spending, alpha, rules.spending_parameter, fixed) if settings.pfs else None,
        arm_share=arm_share,
        margin=rules.noninferiority_margin,
        no_efficacy_looks=rules.no_efficacy_looks,
        futility_power=rules.futility_power,
        futility_effect=rules.futility_effect,
        futility_hazard_ratios=rules.futility_hazard_ratios,
        futility_looks=rules.futility_looks,
    )

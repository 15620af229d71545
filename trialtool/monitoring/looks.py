"""One comparison's looks, past, present and planned, each with its boundaries."""

import math
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from scipy.special import ndtr, ndtri

from trialtool.monitoring.boundaries import (
    UNREACHABLE,
    Spending,
    drift_of,
    efficacy_boundaries,
    futility_boundaries,
)
from trialtool.settings.monitoring import MonitoringSettings, RecordedComparison
from trialtool.support.errors import InputError

Status = Literal["earlier", "recorded", "current", "planned"]
Verdict = Literal["efficacy", "harm", "futility", "continue", "not significant"]


@dataclass(frozen=True)
class Look:
    status: Status
    deaths: int
    final: bool = False
    cutoff: date | None = None
    z: float | None = None
    log_hr: float | None = None
    se: float | None = None
    efficacy_boundary: float | None = None
    futility_boundary: float | None = None
    harm_boundary: float | None = None
    information_fraction: float = 0.0
    alpha_spent: float = 0.0  # on one side, up to and with this look

    def reversed(self) -> "Look":
        """The boundaries belong to the design, and stay."""
        return replace(
            self, z=None if self.z is None else -self.z, log_hr=None if self.log_hr is None else -self.log_hr
        )

    @property
    def can_stop(self) -> bool:
        return self.efficacy_boundary is not None and self.efficacy_boundary < UNREACHABLE

    @property
    def nominal_p(self) -> float | None:
        """The one-sided p-value at the efficacy boundary."""
        return None if self.efficacy_boundary is None else float(ndtr(-self.efficacy_boundary))

    @property
    def repeated_interval(self) -> tuple[float, float] | None:
        """For the hazard ratio; it holds at all looks at once (Jennison and Turnbull 1989)."""
        if self.log_hr is None or self.se is None or self.efficacy_boundary is None:
            return None
        margin = self.efficacy_boundary * self.se
        if not self.can_stop or margin > 7:  # a thousandfold each way says nothing
            return None
        return math.exp(self.log_hr - margin), math.exp(self.log_hr + margin)

    @property
    def verdict(self) -> Verdict | None:
        if self.z is None or self.efficacy_boundary is None:
            return None
        if self.can_stop and self.z >= self.efficacy_boundary:
            return "efficacy"
        if self.harm_boundary is not None and self.z <= self.harm_boundary:
            return "harm"
        if self.final:
            return "not significant"
        if self.futility_boundary is not None and self.z <= self.futility_boundary:
            return "futility"
        return "continue"


@dataclass(frozen=True)
class SpendingDesign:
    """One comparison's error spending."""

    efficacy: Spending
    futility: Spending | None
    harm: Spending | None
    two_sided: bool
    drift: float | None  # under the design effect


def design_of(settings: MonitoringSettings, comparisons: int, share: float) -> SpendingDesign:
    alpha = settings.total_alpha / settings.sides
    if settings.multiplicity == "bonferroni":
        alpha /= comparisons
    drift = drift_of(settings.design_hazard_ratio, share) if settings.design_hazard_ratio else None
    futility = harm = None
    if settings.futility_spending and drift:
        implied = float(ndtr(-ndtri(alpha) - drift * math.sqrt(settings.target_deaths)))
        futility = Spending(settings.futility_spending, settings.beta or implied, settings.futility_parameter)
    if settings.harm_alpha:
        harm = Spending(settings.harm_spending, settings.harm_alpha, settings.harm_parameter)
    efficacy = Spending(settings.spending, alpha, settings.spending_parameter)
    return SpendingDesign(efficacy, futility, harm, settings.sides == 2, drift)


def recorded(cutoff: date | None, entry: RecordedComparison) -> Look:
    return Look("recorded", cutoff=cutoff, **entry.model_dump(exclude={"arm"}))


def schedule(settings: MonitoringSettings, past: list[Look], now: Look) -> tuple[list[Look], int | None]:
    """All looks in order, and the position of the one that stands for `now` (None before the first death).

    A look with no more deaths than the one before has no new information, and so is that same look.
    """
    by_deaths = {count: Look("earlier", count) for count in settings.earlier_looks}
    by_deaths |= {look.deaths: look for look in reversed(past)}
    same_day = next((look for look in past if look.cutoff and look.cutoff == now.cutoff), None)
    now = same_day or now
    if max(by_deaths, default=0) > now.deaths:
        raise InputError(
            f"An earlier look had {max(by_deaths)} deaths, but there are only {now.deaths} at this cut-off. "
            "Check the cut-off, the arms, 'monitoring.earlier_looks' and the recorded looks."
        )
    if now.deaths and by_deaths.get(now.deaths, now).status != "recorded":
        by_deaths[now.deaths] = now
    position = len(by_deaths) - 1 if now.deaths else None
    if not any(look.final for look in by_deaths.values()):
        for count in (*settings.later_looks, settings.target_deaths):
            if count > now.deaths:
                by_deaths[count] = Look("planned", count, final=count == settings.target_deaths)
    return [by_deaths[count] for count in sorted(by_deaths)], position


def with_boundaries(looks: list[Look], design: SpendingDesign, target: int) -> tuple[Look, ...]:
    deaths = [look.deaths for look in looks]
    fractions = [1.0 if look.final else look.deaths / target for look in looks]
    frozen = [look.efficacy_boundary for look in looks]
    last = next((index for index, look in enumerate(looks) if look.final), len(looks))
    frozen[last + 1 :] = [bound or UNREACHABLE for bound in frozen[last + 1 :]]  # the final look spent it all
    upper, spent = efficacy_boundaries(deaths, fractions, design.efficacy, design.two_sided, frozen)
    futility = [look.futility_boundary for look in looks]
    harm = [look.harm_boundary for look in looks]
    if design.futility and design.drift:
        futility = [*futility_boundaries(deaths, fractions, design.futility, design.drift, upper, futility)]
    if design.two_sided:
        harm = [-bound for bound in upper]
    elif design.harm:
        mirrored = [None if bound is None else -bound for bound in harm]
        harm = [-bound for bound in efficacy_boundaries(deaths, fractions, design.harm, frozen=mirrored)[0]]

    bounded = []
    for index, look in enumerate(looks):
        if look.efficacy_boundary is None:  # a recorded look gains no boundary that it did not have
            look = replace(
                look,
                efficacy_boundary=upper[index],
                futility_boundary=futility[index],
                harm_boundary=harm[index],
            )
        bounded.append(replace(look, information_fraction=look.deaths / target, alpha_spent=spent[index]))
    return tuple(bounded)

"""Where one comparison stands on one endpoint: its looks, its verdict, its chance of success and its forecast."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.monitoring.design import SpendingDesign
from trialtool.monitoring.forecast import QUANTILES, Forecast
from trialtool.monitoring.looks import Look, information_at
from trialtool.monitoring.power import LooksAhead, conditional_power, predictive_power
from trialtool.monitoring.rules import with_alpha_passed
from trialtool.monitoring.stagewise import stagewise

_WORKING_FIELDS = ("occasion", "own_spent", "whole_spent", "presumed_cox_log_hr", "allocation")


@dataclass(frozen=True)
class ConditionalPower:
    design: float | None
    trend: float
    null: float  # no effect or, with a margin, an effect at the margin
    averaged: float  # over the uncertainty about the trend: a predictive probability from the events alone


@dataclass(frozen=True)
class AfterStopping:
    """By the stage-wise ordering."""

    p: float  # one-sided
    hazard_ratio: float  # median-unbiased
    lower: float
    upper: float
    level: float  # of the interval


@dataclass(frozen=True, eq=False)
class Progress:
    """One arm, as the experimental one, against another. In a blinded run it is of all patients, with no looks."""

    deaths: int  # the endpoint's events
    target: int
    design: SpendingDesign | None = None
    looks: tuple[Look, ...] = ()
    position: int | None = None  # of the present look
    revised: bool = False  # this look is recorded, and the data have changed since
    forecast: Forecast | None = None
    other_looks: tuple[Look, ...] = ()  # at the endpoint that shares its alpha
    retest: Look | None = None  # an earlier look, tested again when alpha was passed to it
    next_events: int | None = None  # at the next interim look that is planned
    next_forecast: Forecast | None = None
    power_counts_interims: bool = False  # in a result from release 0.1.0 it counts the final look alone

    def sharing_alpha_with(self, other_looks: tuple[Look, ...]) -> "Progress":
        looks, retest = with_alpha_passed(self.looks, other_looks)
        return replace(self, looks=looks, retest=retest, other_looks=other_looks)

    def reversed(self) -> "Progress":
        """The same data under the same design, had the other arm been the experimental one."""
        turned = replace(
            self,
            looks=tuple(look.reversed() for look in self.looks),
            forecast=self.forecast.reversed() if self.forecast else None,
        )
        if not self.other_looks:
            return turned
        return turned.sharing_alpha_with(tuple(look.reversed() for look in self.other_looks))

    @property
    def now(self) -> Look | None:
        return None if self.position is None else self.looks[self.position]

    @property
    def is_augmented(self) -> bool:
        return self.now is not None and self.now.is_augmented

    @property
    def tests(self) -> list[Look]:
        """The looks made up to the final one, with a look that was tested again as it then stood."""
        made = [look for look in self.looks if look.status != "planned" and not look.after_final]
        return [self.retest if self.retest and look.deaths == self.retest.deaths else look for look in made]

    @property
    def deciding(self) -> Look | None:
        """The look whose verdict stands: the first that crossed for efficacy, or else the latest test."""
        tests = self.tests
        return next((look for look in tests if look.verdict == "efficacy"), tests[-1] if tests else None)

    @property
    def is_disputed(self) -> bool:
        """Whether a contact lag's readings disagree. It asks with each arm as experimental, so as to tell no code."""
        if self.now is None or self.now.presumed is None:
            return False
        return any(look.verdict == "withheld" for each in (self, self.reversed()) for look in each.looks)

    @property
    def has_succeeded(self) -> bool:
        return any(look.verdict == "efficacy" for look in self.tests)

    def number_of(self, look: Look) -> int:
        return [each.deaths for each in self.looks].index(look.deaths) + 1

    @property
    def holds_passed_alpha(self) -> bool:
        return self.retest is not None or any(look.alpha_passed for look in self.looks)

    @property
    def alpha(self) -> float:
        """The one-sided alpha that it holds now."""
        assert self.design is not None
        if self.design.whole and self.holds_passed_alpha:
            return self.design.whole.level
        return self.design.efficacy.level

    def overspent(self, factor: float) -> tuple[float, float] | None:
        """The alpha that all the looks spend and the alpha that they have, if they spend over `factor` times that."""
        if self.design is None:
            return None
        last = self.looks[-1]
        levels = [(last.alpha_spent, self.design.efficacy.level)]
        if self.design.whole:
            levels = [
                (last.own_spent, self.design.efficacy.level),
                (last.whole_spent, self.design.whole.level),
            ]
        return next(((spent, level) for spent, level in levels if spent > factor * level + 1e-9), None)

    @property
    def looks_for_power(self) -> tuple[Look, ...]:
        """An endpoint with no alpha yet is taken to get it."""
        if self.alpha == 0:
            return tuple(look.holding(True) for look in self.looks)
        return self.looks

    @property
    def is_over(self) -> bool:
        return self.deaths >= self.target or any(
            look.final and look.status != "planned" for look in self.looks
        )

    @property
    def conditional_power(self) -> ConditionalPower | None:
        now, design = self.now, self.design
        if now is None or now.z is None or design is None or self.is_over or now.deaths >= self.target:
            return None
        if self.is_disputed:
            return None
        amounts = information_at(self.looks)
        information = amounts[self.number_of(now) - 1]
        later = slice(self.number_of(now) if self.power_counts_interims else -1, None)
        boundaries = tuple(look.efficacy_boundary or UNREACHABLE for look in self.looks_for_power[later])
        ahead = LooksAhead(tuple(amounts[later]), boundaries, design.two_sided)
        return ConditionalPower(
            design=conditional_power(now.z, information, ahead, design.drift) if design.drift else None,
            trend=conditional_power(now.z, information, ahead, now.z / math.sqrt(information)),
            null=conditional_power(now.z, information, ahead, 0.0),
            averaged=predictive_power(now.z, information, amounts[-1], boundaries[-1]),
        )

    @property
    def after_stopping(self) -> AfterStopping | None:
        """At the look that crossed for efficacy, or at the final one. Non-binding boundaries are ignored."""
        last, design = self.deciding, self.design
        if last is None or last.z is None or design is None or design.arm_share is None:
            return None
        spending = design.whole if design.whole and last.alpha_passed else design.efficacy
        has_stopped = (
            last.final or last.verdict == "efficacy" or (design.two_sided and last.verdict == "harm")
        )
        if not has_stopped or last.verdict == "withheld" or spending.level == 0:
            return None
        looks = self.looks[: self.number_of(last)]
        earlier = [look.holding(last.alpha_passed) if design.whole else look for look in looks[:-1]]
        upper = tuple(look.efficacy_boundary or UNREACHABLE for look in earlier)
        lower = tuple(-bound if design.two_sided else -math.inf for bound in upper)
        drift = stagewise(tuple(information_at(looks)), upper, lower, last.z, spending.level)
        ratios = [
            design.hazard_ratio_at(each, last.margin) for each in (drift.median, drift.upper, drift.lower)
        ]
        return AfterStopping(drift.p, ratios[0], ratios[1], ratios[2], 1 - 2 * spending.level)

    def hazard_ratio_at(self, boundary: float | None, look: Look) -> float | None:
        """The estimate that would about meet a boundary at this look, by Schoenfeld's approximation."""
        if (
            boundary is None
            or abs(boundary) >= UNREACHABLE
            or self.design is None
            or not self.design.arm_share
        ):
            return None
        information = information_at(self.looks)[self.number_of(look) - 1]
        margin = self.design.margin if look.z is None else look.margin
        return self.design.hazard_ratio_at(boundary / math.sqrt(information), margin)

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = {"deaths": self.deaths, "information_fraction": self.deaths / self.target}
        if self.design:
            power, deciding, stopped = self.conditional_power, self.deciding, self.after_stopping
            values |= self._look_dict(self.now or Look("current", 0)) | {
                "verdict": deciding.verdict if deciding else None,
                "deciding_look": self.number_of(deciding) if deciding else None,
                "alpha": self.alpha,
                "looks": [self._look_dict(look) for look in self.looks],
                "retest": self._look_dict(self.retest) if self.retest else None,
                "after_stopping": asdict(stopped) if stopped else None,
                "conditional_power": asdict(power) if power else None,
                "predictive_probability": self.forecast.success if self.forecast else None,
                "final_hazard_ratio": _by_quantile(self.forecast.final_hazard_ratio if self.forecast else ()),
            }
        next_look = {"events": self.next_events, "date": _dates(self.next_forecast)}
        return values | {
            "events": values["deaths"],
            "target_events": self.target,
            "target_deaths": self.target,
            "target_date": _dates(self.forecast),
            "next_look": next_look if self.next_events else None,
        }

    def _look_dict(self, look: Look) -> dict[str, Any]:
        interval = look.repeated_interval
        bounds = {
            "efficacy": look.efficacy_boundary,
            "efficacy_with_all_alpha": look.whole_boundary,
            "futility": look.futility_boundary,
            "harm": look.harm_boundary,
        }
        return {key: value for key, value in asdict(look).items() if key not in _WORKING_FIELDS} | {
            "events": look.deaths,
            "cutoff": look.cutoff.isoformat() if look.cutoff else None,
            "verdict": look.verdict,
            "nominal_p": look.nominal_p,
            "efficacy_hazard_ratio": self.hazard_ratio_at(look.efficacy_boundary, look),
            "boundaries": {
                kind: {"z": z, "hazard_ratio": self.hazard_ratio_at(z, look)}
                for kind, z in bounds.items()
                if z is not None and abs(z) < UNREACHABLE
            },
            "repeated_interval": list(interval) if interval else None,
        }


def _dates(forecast: Forecast | None) -> dict[str, object] | None:
    return _by_quantile([day.isoformat() if day else None for day in forecast.dates]) if forecast else None


def _by_quantile(values: Sequence[object]) -> dict[str, object] | None:
    return {f"{level:.0%}": value for level, value in zip(QUANTILES, values, strict=True)} if values else None

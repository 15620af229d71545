"""One comparison's looks at one endpoint: past, present and planned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from scipy.special import ndtr

from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.settings.monitoring import BoundarySettings
from trialtool.support.errors import InputError

Status = Literal["earlier", "recorded", "current", "planned"]
Verdict = Literal["efficacy", "harm", "futility", "continue", "not significant", "withheld"]
NEAR = 0.1  # a look within this fraction of a planned look's events is that look


@dataclass(frozen=True)
class Look:
    status: Status
    deaths: int  # the endpoint's events
    final: bool = False
    cutoff: date | None = None
    z: float | None = None
    log_hr: float | None = None
    se: float | None = None
    efficacy_boundary: float | None = None  # the one in force
    futility_boundary: float | None = None
    harm_boundary: float | None = None
    information_fraction: float = 0.0  # of the target's events, by which alpha is spent
    alpha_spent: float = 0.0  # on one side, up to and with this look
    information: float | None = None  # in units of events, for the looks' correlation; None: their number
    margin: float | None = None  # z is (log margin - log_hr) / se
    futility_hazard_ratio: float | None = None  # it decides, and `futility_boundary` is about equal to it
    after_final: bool = False  # so it is no formal test
    occasion: int | None = None  # counts the analyses made, and so pairs the two endpoints' looks
    # Where two endpoints share alpha: the boundary and alpha spent at this one's share, and at all of it.
    own_boundary: float | None = None
    own_spent: float = 0.0
    whole_boundary: float | None = None
    whole_spent: float = 0.0
    alpha_passed: bool = False
    # Under a contact lag, the second reading: with the living presumed alive at the cut-off.
    presumed_z: float | None = None
    presumed_log_hr: float | None = None
    presumed_se: float | None = None
    # For the harm margin: Cox's estimate where `log_hr` is the augmented one, and the larger arm to the smaller.
    cox_log_hr: float | None = None
    presumed_cox_log_hr: float | None = None
    allocation: float | None = None

    @property
    def cox_estimates(self) -> list[float]:
        """Of the log hazard ratio: the one as recorded, then any second reading's."""
        both = (self.log_hr, self.presumed_log_hr)
        if self.is_augmented:
            both = (self.cox_log_hr, self.presumed_cox_log_hr)
        return [] if both[0] is None else [each for each in both if each is not None]

    @property
    def presumed(self) -> "Look | None":
        if self.presumed_z is None:
            return None
        return replace(
            self, z=self.presumed_z, log_hr=self.presumed_log_hr, se=self.presumed_se, presumed_z=None
        )

    def with_second_reading(self, presumed: "Look") -> "Look":
        return replace(
            self,
            presumed_z=presumed.z,
            presumed_log_hr=presumed.log_hr,
            presumed_se=presumed.se,
            presumed_cox_log_hr=presumed.cox_log_hr,
        )

    @property
    def lower_z(self) -> float | None:
        """Of the two readings. Alpha is passed on only where both cross."""
        return self.z if self.z is None or self.presumed_z is None else min(self.z, self.presumed_z)

    def reversed(self) -> "Look":
        """The boundaries belong to the design, and stay."""
        turned = replace(
            self,
            z=_negated(self.z),
            log_hr=_negated(self.log_hr),
            cox_log_hr=_negated(self.cox_log_hr),
            presumed_cox_log_hr=_negated(self.presumed_cox_log_hr),
        )
        if self.presumed:
            other = self.presumed.reversed()
            turned = replace(turned, presumed_z=other.z, presumed_log_hr=other.log_hr)
        return turned.against(self.margin)

    @property
    def is_augmented(self) -> bool:
        """Only that test has information of its own."""
        return self.information is not None

    def against(self, margin: float | None) -> "Look":
        """With Wald's test of that hazard ratio in place of the test of no effect."""
        if margin is None:
            return self
        if self.log_hr is None or self.se is None:
            return replace(self, margin=margin, z=None)
        return replace(self, margin=margin, z=(math.log(margin) - self.log_hr) / self.se)

    def holding(self, whole_alpha: bool) -> "Look":
        """With the boundary of all the alpha in force, or that of the endpoint's own share."""
        if whole_alpha:
            return replace(
                self, efficacy_boundary=self.whole_boundary, alpha_spent=self.whole_spent, alpha_passed=True
            )
        return replace(
            self, efficacy_boundary=self.own_boundary, alpha_spent=self.own_spent, alpha_passed=False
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
        half_width = self.efficacy_boundary * self.se
        if not self.can_stop or half_width > 7:  # a thousandfold each way says nothing
            return None
        return math.exp(self.log_hr - half_width), math.exp(self.log_hr + half_width)

    @property
    def verdict(self) -> Verdict | None:
        if self.presumed and self.presumed.verdict != replace(self, presumed_z=None).verdict:
            return "withheld"
        if self.z is None or self.efficacy_boundary is None or self.after_final:
            return None
        if self.can_stop and self.z >= self.efficacy_boundary:
            return "efficacy"
        if self.harm_boundary is not None and self.z <= self.harm_boundary:
            return "harm"
        if self.final:
            return "not significant"
        if self.futility_hazard_ratio is not None and self.log_hr is not None:
            is_futile = self.log_hr >= math.log(self.futility_hazard_ratio)
        else:
            is_futile = self.futility_boundary is not None and self.z <= self.futility_boundary
        return "futility" if is_futile else "continue"


def _negated(value: float | None) -> float | None:
    return None if value is None else -value


def information_at(looks: Sequence[Look]) -> list[float]:
    """Each look's own. One that has none adds a unit for each event since the look before."""
    amounts, amount, events = [], 0.0, 0
    for look in looks:
        if look.information is None:
            amount += look.deaths - events
        else:  # an estimate can fall from one look to the next, which no correlation allows
            amount = look.information if look.information > amount else 1.001 * amount
        amounts.append(amount)
        events = look.deaths
    return amounts


def looks_to_come(planned: Sequence[int], made: Sequence[int]) -> list[int]:
    """Of the `planned` counts of events. Each look `made` stands for the nearest, if that is near."""
    if not planned:
        return []
    nearest = {count: min(planned, key=lambda each: abs(each - count)) for count in made}
    held = {each for count, each in nearest.items() if abs(each - count) <= NEAR * each}
    return [each for each in planned if each > max(made, default=0) and each not in held]


def schedule(rules: BoundarySettings, past: Sequence[Look], now: Look) -> tuple[list[Look], int | None]:
    """All looks in order, and the position of the one that stands for `now` (None before the first event).

    A look with no more events than the one before has no new information, and so is that same look.
    """
    by_events = {count: Look("earlier", count) for count in rules.earlier_looks}
    by_events |= {look.deaths: look for look in reversed(past)}
    same_day = next((look for look in past if look.cutoff and look.cutoff == now.cutoff), None)
    now = same_day or now
    most = max(by_events, default=0)
    if most > now.deaths and any(look.final for look in past):  # a review can take events away
        now = by_events[most]
    if most > now.deaths:
        raise InputError(
            f"An earlier look had {most} {rules.target_key.removeprefix('target_')}, but there are only "
            f"{now.deaths} at this cut-off. Check the cut-off, the arms, '{rules.table}.earlier_looks' and the "
            "recorded looks."
        )
    if now.deaths and by_events.get(now.deaths, now).status != "recorded":
        by_events[now.deaths] = now
    position = len(by_events) - 1 if now.deaths else None
    if not any(look.final for look in by_events.values()):
        for count in (*looks_to_come(rules.later_looks, list(by_events)), rules.target):
            if count > now.deaths:
                by_events[count] = Look("planned", count, count == rules.target, margin=now.margin)
    return [by_events[count] for count in sorted(by_events)], position

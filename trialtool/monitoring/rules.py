"""A design's rules, applied to a list of looks. Their events and information decide the boundaries, and no z does."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trialtool.monitoring.boundaries import UNREACHABLE, Spending, efficacy_boundaries, futility_boundaries
from trialtool.monitoring.design import SpendingDesign
from trialtool.monitoring.looks import Look, information_at
from trialtool.monitoring.passing import holds_whole_alpha
from trialtool.monitoring.power import LooksAhead, z_with_power

Bounds = Sequence[float | None]


def with_boundaries(looks: Sequence[Look], design: SpendingDesign, target: int) -> tuple[Look, ...]:
    """At the endpoint's own share of alpha. A recorded look keeps its boundaries, and gains none."""
    rules = _Rules(looks, design, target)
    if design.whole:
        own, own_spent = rules.efficacy(
            design.efficacy, [each.own_boundary or each.efficacy_boundary for each in looks]
        )
        whole, whole_spent = rules.efficacy(
            design.whole, [each.whole_boundary or each.efficacy_boundary for each in looks]
        )
    else:
        own, own_spent = rules.efficacy(design.efficacy, [look.efficacy_boundary for look in looks])
        whole, whole_spent = own, own_spent
    # Futility and harm rest on the alpha at which the endpoint is first tested.
    first_tested = whole if design.waits_for_alpha else own
    futility, harm = rules.futility(first_tested), rules.harm(first_tested)

    bounded = []
    for index, look in enumerate(looks):
        if look.efficacy_boundary is None:
            look = replace(look, efficacy_boundary=own[index], harm_boundary=harm[index])
            if index <= rules.last:
                ratio = None if look.final else design.futility_hazard_ratio(index + 1)
                look = replace(look, futility_boundary=futility[index], futility_hazard_ratio=ratio)
        look = replace(
            look,
            information_fraction=look.deaths / target,
            alpha_spent=own_spent[index],
            after_final=index > rules.last,
        )
        if design.whole:
            look = replace(
                look,
                own_boundary=own[index],
                own_spent=own_spent[index],
                whole_boundary=whole[index],
                whole_spent=whole_spent[index],
            )
        bounded.append(look)
    return tuple(bounded)


def with_alpha_passed(looks: Sequence[Look], other: Sequence[Look]) -> tuple[tuple[Look, ...], Look | None]:
    """`looks` with the boundaries in force, given the `other` endpoint's, and any look that is tested again.

    That is the endpoint's latest, where alpha arrives at an analysis that has no new test of it.
    """
    occasions = sorted({look.occasion for look in (*looks, *other) if look.occasion is not None})
    latest = [[_latest_test(each, occasion) for occasion in occasions] for each in (looks, other)]
    z = np.array([[look.lower_z if look else None for look in each] for each in latest], float)
    own = np.array([[look.own_boundary if look else None for look in each] for each in latest], float)
    holds = holds_whole_alpha(z, own)[0]
    if not holds.any():
        return tuple(look.holding(False) for look in looks), None
    first = int(holds.argmax())
    arrival, tested = occasions[first], latest[0][first]
    in_force = tuple(
        look.holding(look.status == "planned" or (look.occasion is not None and look.occasion >= arrival))
        for look in looks
    )
    return in_force, tested.holding(True) if tested and tested.occasion != arrival else None


def _latest_test(looks: Sequence[Look], occasion: int) -> Look | None:
    made = [
        look
        for look in looks
        if look.occasion is not None and look.occasion <= occasion and not look.after_final
    ]
    return made[-1] if made else None


class _Rules:
    """Alpha and beta are spent by events. The looks' correlation comes from their information."""

    def __init__(self, looks: Sequence[Look], design: SpendingDesign, target: int) -> None:
        self.looks, self.design = looks, design
        self.information = information_at(looks)
        self.fractions = [1.0 if look.final else look.deaths / target for look in looks]
        self.last = next((index for index, look in enumerate(looks) if look.final), len(looks) - 1)

    def efficacy(self, spending: Spending, recorded: Bounds) -> tuple[list[float], list[float]]:
        def stated(index: int) -> float | None:
            final = self.looks[index].final
            if index > self.last or (index + 1 in self.design.no_efficacy_looks and not final):
                return UNREACHABLE
            return spending.stated_boundary(index + 1, final)

        frozen = [bound or stated(index) for index, bound in enumerate(recorded)]
        return efficacy_boundaries(self.information, self.fractions, spending, self.design.two_sided, frozen)

    def harm(self, efficacy: Sequence[float]) -> Bounds:
        recorded = [look.harm_boundary for look in self.looks]
        if self.design.two_sided:
            return [-bound for bound in efficacy]
        if self.design.harm is None:
            return recorded
        mirrored = [None if bound is None else -bound for bound in recorded]
        bounds, _ = efficacy_boundaries(self.information, self.fractions, self.design.harm, frozen=mirrored)
        return [-bound for bound in bounds]

    def futility(self, efficacy: Sequence[float]) -> Bounds:
        design, recorded = self.design, [look.futility_boundary for look in self.looks]
        judged = [look.final or design.judges_futility(number) for number, look in enumerate(self.looks, 1)]
        if design.futility and design.drift:
            frozen = [
                bound if is_judged else -UNREACHABLE
                for bound, is_judged in zip(recorded, judged, strict=True)
            ]
            bounds = futility_boundaries(
                self.information, self.fractions, design.futility, design.drift, efficacy, frozen
            )
            return [bound if is_judged else None for bound, is_judged in zip(bounds, judged, strict=True)]
        return [
            self._futility_at(index, efficacy)
            if bound is None and judged[index] and index < self.last
            else bound
            for index, bound in enumerate(recorded)
        ]

    def _futility_at(self, index: int, efficacy: Sequence[float]) -> float | None:
        design, information = self.design, self.information[index]
        if ratio := design.futility_hazard_ratio(index + 1):
            return design.drift_at(ratio) * math.sqrt(information)
        if design.futility_power is None:
            return None
        later = slice(index + 1, self.last + 1)
        ahead = LooksAhead(tuple(self.information[later]), tuple(efficacy[later]), design.two_sided)
        drift = design.drift if design.futility_effect == "design" else None
        return min(z_with_power(design.futility_power, information, ahead, drift), efficacy[index])

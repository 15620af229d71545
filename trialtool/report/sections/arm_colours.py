"""Each arm's colour. A named arm keeps the one that it had at the recorded looks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from trialtool.blinding.presentation import Presentation, ShownSafety
from trialtool.monitoring.history import History
from trialtool.plan import Plan
from trialtool.report.content import NEUTRAL
from trialtool.settings.record import recorded_arms
from trialtool.support.errors import InputError

ArmColours = Mapping[str, int]  # in the order of the arms


def arm_colours(arms: Sequence[str], plan: Plan, coded: bool) -> ArmColours:
    """Coded arms take theirs in order, since a place in the record could tell which arm a letter is."""
    places = list(range(len(arms)))
    if not coded and plan.monitoring and (looks := plan.monitoring.looks):
        with suppress(InputError):  # the looks are against another control, or the arms are pooled
            key = History(looks, arms, None).key
            ever = list(dict.fromkeys(map(key, [*recorded_arms(looks), *arms])))
            places = [ever.index(key(arm)) for arm in arms]
    return {arm: place % NEUTRAL for arm, place in zip(arms, places, strict=True)}


def colours_of(shown: Presentation | ShownSafety) -> ArmColours:
    held = shown.result if isinstance(shown, Presentation) else shown
    return arm_colours(held.cohort.arms, held.plan, shown.coded)

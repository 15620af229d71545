"""Ruling out harm on survival against a margin (Fleming, Hampson et al. 2024; R's monitOS).

It rests on deaths alone, on purpose: a benefit in relapses must not pass for reassurance about survival.
"""

import math
from dataclasses import dataclass
from typing import Any

from scipy.special import ndtr, ndtri

from trialtool.monitoring.looks import Look
from trialtool.monitoring.progress import Progress
from trialtool.settings.harm_margin import HarmMarginSettings


@dataclass(frozen=True)
class MarginLook:
    look: Look
    threshold: float  # a hazard ratio below it reassures
    false_positive: float  # the chance of that, were the true ratio the margin
    chance_if_plausible: float  # and were it the plausible one

    @property
    def log_hr(self) -> float | None:
        return next(iter(self.look.cox_estimates), None)

    @property
    def excluded(self) -> bool | None:
        """None with no estimate, or where a contact lag's two readings disagree."""
        below = {each < math.log(self.threshold) for each in self.look.cox_estimates}
        return below.pop() if len(below) == 1 else None


@dataclass(frozen=True)
class HarmMargin:
    looks: tuple[MarginLook, ...]  # up to the final one
    now: MarginLook | None  # the latest that has been made
    predictive_probability: float | None  # of ruling the margin out at the final look

    @property
    def is_disputed(self) -> bool:
        return self.now is not None and self.now.log_hr is not None and self.now.excluded is None

    def to_dict(self) -> dict[str, Any]:
        def values(each: MarginLook | None) -> dict[str, Any]:
            return {key: getattr(each, key, None) for key in ("threshold", "false_positive", "excluded")}

        return values(self.now) | {
            "predictive_probability": self.predictive_probability,
            "looks": [
                {"deaths": each.look.deaths, "log_hr": each.log_hr, "power": each.chance_if_plausible}
                | values(each)
                for each in self.looks
            ],
        }


def harm_margin(progress: Progress, settings: HarmMarginSettings) -> HarmMargin:
    """With d deaths and allocation k:1 the information is I = d k / (1 + k)^2, and with final information I_K:

    interim threshold   log(plausible) + z(power) / sqrt(I)
    final threshold     log(margin) - z(1 - alpha) / sqrt(I_K)
    predictive          Phi((final threshold - log hazard ratio) / sqrt(1/I - 1/I_K))
    """
    assert progress.design is not None and progress.design.arm_share is not None
    share_today = progress.design.arm_share
    log_margin, log_plausible = math.log(settings.margin), math.log(settings.plausible)

    def se(look: Look) -> float:
        allocation = settings.allocation or look.allocation  # so a recorded look keeps its threshold
        share = 1 / (1 + allocation) if allocation else share_today
        return 1 / math.sqrt(look.deaths * share * (1 - share))

    def assessed(look: Look) -> MarginLook:
        if look.final:
            threshold = log_margin - ndtri(1 - settings.alpha) * se(look)
        else:
            threshold = log_plausible + ndtri(settings.power) * se(look)
        chances = (float(ndtr((threshold - truth) / se(look))) for truth in (log_margin, log_plausible))
        return MarginLook(look, math.exp(threshold), *chances)

    looks = tuple(assessed(look) for look in progress.looks if not look.after_final)
    made = [each for each in looks if each.look.status != "planned"]
    now, final = made[-1] if made else None, looks[-1]
    if now is None or now is final or now.excluded is None:
        return HarmMargin(looks, now, None)
    spread = se(now.look) * math.sqrt(1 - now.look.deaths / final.look.deaths)
    # Under a contact lag, the less reassuring of the two readings.
    log_hr = max(now.look.cox_estimates)
    return HarmMargin(looks, now, float(ndtr((math.log(final.threshold) - log_hr) / spread)))

"""What a look takes from the data. Nothing else in the rules reads a test or an estimate."""

from dataclasses import dataclass

from trialtool.survival.estimates import Estimate
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast


@dataclass(frozen=True)
class Statistic:
    events: int  # by which alpha is spent
    z: float  # against no effect
    log_hr: Estimate | None  # for the repeated interval, a margin, and futility by the hazard ratio
    information: float | None = None  # the events that would tell a log-rank test as much; None: `events`


def statistic_of(observed: Observed, contrast: Contrast) -> Statistic:
    test = observed.test[contrast]
    return Statistic(test.events, test.z, observed.log_hr[contrast])

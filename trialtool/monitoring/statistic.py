"""What a look takes from the data. Nothing else in the rules reads a test or an estimate."""

from dataclasses import dataclass

from trialtool.support.errors import InputError
from trialtool.survival.estimates import Estimate
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast


@dataclass(frozen=True)
class Statistic:
    events: int  # by which alpha is spent
    z: float  # against no effect
    log_hr: Estimate | None  # for the repeated interval, a margin, and futility by the hazard ratio
    information: float | None = None  # the events that would tell a log-rank test as much; None: `events`
    cox_log_hr: float | None = None  # where `log_hr` is not Cox's


def statistic_of(observed: Observed, contrast: Contrast) -> Statistic:
    test, augmentation = observed.test[contrast], observed.augmentation
    if augmentation is None or not augmentation.is_formal or not test.events:
        return Statistic(test.events, test.z, observed.log_hr[contrast])
    augmented = augmentation.tests[contrast]
    if augmented is None:
        raise InputError(f"The augmented test cannot be the formal one at this look. {augmentation.problem}")
    cox = observed.log_hr[contrast]
    return Statistic(
        augmented.events,
        augmented.z,
        augmented.log_hr,
        augmented.effective_events,
        cox.value if cox else None,
    )

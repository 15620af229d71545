"""What may have changed since the look before this one, and is in no recorded design."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date

from trialtool.monitoring.history import History, is_worked_out
from trialtool.monitoring.interim import Monitoring
from trialtool.settings.record import RecordedComparison, RecordedLook, RecordedTest
from trialtool.support.errors import InputError
from trialtool.survival.observed import Observed
from trialtool.trial.cut import Cohort

# Survival in today's data under today's plan, at another cut-off and with another survival sweep.
ObservedAt = Callable[[date, date | None], Observed]


def beside_previous_look(
    monitoring: Monitoring,
    record: Sequence[RecordedLook],
    cohort: Cohort,
    is_swept: bool,
    observed_at: ObservedAt,
) -> Monitoring:
    if len(cohort.arms) == 1:
        return monitoring
    history = History(record, cohort.arms, cohort.cutoff)
    previous = history.previous
    if previous is None:
        return monitoring
    if is_swept != (previous.survival_sweep is not None):
        monitoring = replace(monitoring, sweep_change="begun" if is_swept else "ended")
    tests = history.recorded_tests(previous, cohort.arms[1:])
    if previous.designs or not tests:
        return monitoring
    return replace(monitoring, previous_differs=not _gives_look_again(previous, tests, observed_at))


def _gives_look_again(
    look: RecordedLook, tests: Mapping[str, RecordedComparison], observed_at: ObservedAt
) -> bool:
    if look.true_cutoff is None:
        return False
    try:
        again = observed_at(look.true_cutoff, look.survival_sweep)
    except InputError:
        return False
    given = {
        contrast.arm: (test.z, estimate.value if (estimate := again.log_hr[contrast]) else None)
        for contrast, test in again.test.items()
    }
    return all(arm in given and _gives_again(entry, *given[arm]) for arm, entry in tests.items())


def _gives_again(entry: RecordedTest, z: float, log_hr: float | None) -> bool:
    """Whether these are the recorded numbers, but for the rounding of any that were typed."""
    pairs = [(entry.log_hr, log_hr)] if entry.margin else [(entry.log_hr, log_hr), (entry.z, z)]
    return all(
        now is not None and abs(then - now) < (1e-6 if is_worked_out(then) else 0.01)
        for then, now in pairs
        if then is not None
    )

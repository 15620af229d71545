"""What a forecast assumes about the accrual and dropout still to come."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trialtool.settings.monitoring import MonitoringSettings
from trialtool.support.arrays import Bools, Floats
from trialtool.support.errors import ModelError
from trialtool.trial.cut import Cohort

_RECENT_YEARS = 0.25
_DELAYS_TRIED = 13
_SAME_DAY = 1e-9  # years


@dataclass(frozen=True)
class Rate:
    """Events a year. One estimated from a count is drawn from its gamma posterior; a given one is fixed."""

    value: float
    count: int | None = None

    def draw(self, random: np.random.Generator, size: int) -> Floats:
        factor = random.gamma(self.count, 1 / self.count, size) if self.count else np.ones(size)
        return self.value * factor[:, None]

    def draw_waits(self, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Years until the event, for each future and patient."""
        if not self.value:
            return np.full(shape, np.inf)
        return random.standard_exponential(shape) / self.draw(random, shape[0])


@dataclass(frozen=True)
class ForecastAssumptions:
    to_enrol: int  # in the arms analysed
    accrual: Rate
    dropout: Rate
    lost: int  # alive when last seen, more than `lost_after` years before the data end
    lost_after: float
    may_be_recruiting: bool  # only in stored results: the forecast was made though accrual seemed open
    data_age: float = 0.0  # years from the last entry, contact or death to the cut-off
    longest_silence: float = math.inf  # years before the cut-off; nobody last seen earlier is followed again
    reporting_delay: float | None = None  # years before the cut-off; earlier deaths are known without a visit
    recorded_lost: int = 0  # whom the data call lost; they are not among `lost`

    def still_followed(self, silence: Floats, ended: Bools) -> Bools:
        return ~ended & (silence <= self.longest_silence + _SAME_DAY)

    def presuming_alive(self, cohort: Cohort, since_entry: Floats) -> Cohort:
        """Follow-up carried on to where a death would have been reported. Relapses stay known to the last visit."""
        if self.reporting_delay is None:
            return cohort
        followed = self.still_followed(since_entry - cohort.time, cohort.ended)
        alive_until = np.where(followed, since_entry - self.reporting_delay, 0.0)
        return replace(cohort, time=np.maximum(cohort.time, alive_until))

    def draw_entries(self, random: np.random.Generator, futures: int) -> Floats:
        """A Poisson process, in random order, from where the data end."""
        gaps = random.standard_exponential((futures, self.to_enrol))
        entries: Floats = gaps.cumsum(axis=1) / self.accrual.draw(random, futures) - self.data_age
        return random.permuted(entries, axis=1)


def assumptions_of(
    cohort: Cohort, since_entry: Floats, randomised: int, settings: MonitoringSettings
) -> ForecastAssumptions:
    """`randomised` counts the arms left out too, which take their share of the patients to come."""
    share = len(cohort) / randomised
    to_enrol = round(max((settings.target_patients or 0) - randomised, 0) * share)
    # A cut-off later than the data neither loses the patients nor stops the accrual.
    silence = since_entry - cohort.time
    data_age = float(silence.min())
    in_trial, living_silence = since_entry - data_age, np.sort(silence[~cohort.ended])[::-1]
    window = min(1.0, float(in_trial.max()))
    recent = int((in_trial <= window).sum())
    accrual = Rate(settings.accrual_rate * share) if settings.accrual_rate else Rate(recent / window, recent)
    if settings.target_patients is None and in_trial.min() <= _RECENT_YEARS:
        raise ModelError(
            "Patients entered in the last three months, so it depends on how many more will. Set the planned number "
            f"of patients ('monitoring.target_patients'): {randomised:,} if recruitment has closed."
        )
    if to_enrol and not accrual.value:
        raise ModelError(
            "Nobody entered in the last year, yet the planned number of patients has not been reached. Set "
            "'monitoring.accrual_rate', or remove 'monitoring.target_patients' if accrual is over."
        )

    # A dropout shows only once `lost_after` has passed, so only the follow-up before that counts.
    long_silent = ~cohort.died & (silence > data_age + settings.lost_after)
    shown, lost = int(long_silent.sum()), int((long_silent & ~cohort.ended).sum())
    exposure = float(np.clip(in_trial - settings.lost_after, 0, cohort.time).sum())
    estimated = Rate(shown / exposure if exposure else 0.0, shown)
    # A loss that the data record shows at once.
    recorded = int((cohort.ended & ~cohort.died).sum())
    if (at_least := (lost + recorded) / float(cohort.time.sum())) > estimated.value and recorded:
        estimated = Rate(at_least, lost + recorded)
    # The follow-up since then hides dropouts at the same rate. They are taken to be those unseen for longest.
    gone = max(lost, shown + round(estimated.value * (cohort.time.sum() - exposure)) - recorded)
    assumptions = ForecastAssumptions(
        to_enrol=to_enrol,
        accrual=accrual,
        dropout=estimated if settings.dropout_rate is None else Rate(settings.dropout_rate),
        lost=lost,
        recorded_lost=recorded,
        lost_after=settings.lost_after,
        may_be_recruiting=False,
        data_age=data_age,
        longest_silence=float(living_silence[gone]) if gone < len(living_silence) else data_age,
    )
    return replace(assumptions, reporting_delay=_reporting_delay(assumptions, since_entry, silence, cohort))


def _reporting_delay(
    assumptions: ForecastAssumptions, since_entry: Floats, silence: Floats, cohort: Cohort
) -> float | None:
    """None if deaths are learnt of only at visits. They then thin out toward the cut-off as the contacts do.

    The delay is that under which the recent dates of death are likeliest at a level hazard, if it earns its
    parameter by Akaike's criterion. Times run backwards from the cut-off.
    """
    window = 2 * assumptions.longest_silence - assumptions.data_age
    deaths = silence[cohort.died & (silence < window)] + _SAME_DAY
    if assumptions.longest_silence < assumptions.data_age + _SAME_DAY or not len(deaths):
        return None
    followed = assumptions.still_followed(silence, cohort.ended)
    yet_to_enter = np.sort(since_entry).searchsorted(deaths)

    def loglik(delay: float) -> float:
        until = np.where(followed, np.minimum(silence, delay), silence)
        exposure = (np.minimum(since_entry, window) - until).clip(0).sum()
        return float(np.log((np.sort(until).searchsorted(deaths) - yet_to_enter) / exposure).sum())

    delays = np.linspace(assumptions.longest_silence, assumptions.data_age, _DELAYS_TRIED).tolist()
    best: float = max(delays, key=loglik)
    return best if loglik(best) > loglik(delays[0]) + 1 else None

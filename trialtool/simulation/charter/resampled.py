"""An earlier trial's patients, drawn with replacement, and given a stated effect by changing their clock."""

from dataclasses import dataclass

import numpy as np

from trialtool.simulation.charter.design import CharterDesign
from trialtool.simulation.charter.patients import Courses
from trialtool.simulation.charter.typed import scaled_beyond
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.errors import InputError
from trialtool.survival.kaplan_meier import kaplan_meier
from trialtool.trial.cut import Cohort

FEWEST_DEATHS = 20
_FAR = 1e6  # years


@dataclass(frozen=True, eq=False)
class ResampledArm:
    courses: Courses  # of every patient who can be drawn

    def draw(self, count: int, random: np.random.Generator) -> Courses:
        rows, own = random.integers(len(self.courses.end), size=count), self.courses
        assert own.relapse_end is not None
        return Courses(
            own.profile[rows], own.end[rows], own.died[rows], own.relapse[rows], own.relapse_end[rows]
        )


def resampled_arms(cohort: Cohort, rows: Ints, design: CharterDesign) -> tuple[ResampledArm, ResampledArm]:
    """Control is these patients as they were. Nobody is followed past the longest of their follow-up."""
    time, died, relapse = cohort.time[rows], cohort.died[rows], cohort.first_relapse[rows]
    if died.sum() < FEWEST_DEATHS:
        raise InputError(
            f"Resampling needs at least {FEWEST_DEATHS} deaths on control. Use a later cut-off, or type in a design."
        )
    relapse_end = np.where(cohort.relapse_end < cohort.time, cohort.relapse_end, np.inf)[rows]
    death_clock = relapse_clock = _Clock(time, died, design.death_hr, design.delay)
    if "relapse_hr" in design.model_fields_set:
        if not np.isfinite(relapse).any():
            raise InputError("The patients on control have no relapses. Remove 'relapse_hr'.")
        at_risk_until = np.minimum(relapse, cohort.relapse_end[rows])
        relapse_clock = _Clock(at_risk_until, np.isfinite(relapse), design.relapse_hr, design.delay)
    end, longest = death_clock(time), time.max()
    treated = Courses(
        rows,
        np.minimum(end, longest),
        died & (end <= longest + 1e-9),
        relapse_clock(relapse),
        relapse_clock(relapse_end),
    )
    return ResampledArm(Courses(rows, time, died, relapse, relapse_end)), ResampledArm(treated)


class _Clock:
    """Takes a time t to the t' with ratio * H(t') = H(t), past the delay, which multiplies the hazard by `ratio`.

    H is -log of Kaplan-Meier's curve, joined by straight lines, and carried on at its average slope.
    """

    def __init__(self, time: Floats, event: Bools, ratio: float, delay: float) -> None:
        curve = kaplan_meier(time, event)
        kept = curve.survival > 0
        times, cumulative = curve.time[kept], -np.log(curve.survival[kept])
        slope = cumulative[-1] / times[-1] if len(times) > 1 else 1.0
        self._times = np.append(times, _FAR)
        self._cumulative = np.append(cumulative, cumulative[-1] + slope * (_FAR - times[-1]))
        self._ratio, self._at_delay = ratio, float(np.interp(delay, self._times, self._cumulative))

    def __call__(self, times: Floats) -> Floats:
        reached = scaled_beyond(
            np.interp(times, self._times, self._cumulative), self._at_delay, 1 / self._ratio
        )
        return np.where(np.isfinite(times), np.interp(reached, self._cumulative, self._times), np.inf)

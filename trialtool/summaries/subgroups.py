"""An endpoint's observed hazard ratio within subgroups, and the test of interaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from trialtool.support.arrays import Bools
from trialtool.survival.comparison import Comparer
from trialtool.survival.estimates import Estimate, estimate_dict
from trialtool.trial.arms import ByArm, Contrast
from trialtool.trial.endpoints import Endpoint
from trialtool.trial.trial import Covariate

Splits = dict[str, dict[str, Bools]]  # for each column, the patients at each level
_MOST_UNPLANNED, _MOST_UNPLANNED_LEVELS = 8, 5


@dataclass(frozen=True, eq=False)
class Subgroup:
    log_hr: Estimate | None  # stratified as the main comparison is, and unadjusted
    patients: ByArm[int]
    events: ByArm[int]

    def to_dict(self) -> dict[str, Any]:
        return estimate_dict(self.log_hr, "log_hr") | {
            "patients": dict(self.patients),
            "events": dict(self.events),
        }


def unplanned_factors(columns: Mapping[str, Covariate]) -> dict[str, Covariate]:
    """For a plan that names none: the first few that have few levels."""
    few = [
        (name, column)
        for name, column in columns.items()
        if len(column.levels or ()) <= _MOST_UNPLANNED_LEVELS
    ]
    return dict(few[:_MOST_UNPLANNED])


def split(column: Covariate) -> dict[str, Bools]:
    """The levels that have patients. A measurement is split at its median, and a blank is in no level."""
    values = column.values
    if column.levels is not None:
        levels = {level: values == code for code, level in enumerate(column.levels)}
    else:
        median = float(np.nanmedian(values))
        levels = {f"up to {median:g}": values <= median, f"over {median:g}": values > median}
    return {level: rows for level, rows in levels.items() if rows.any()}


def subgroup(comparer: Comparer, endpoint: Endpoint, contrast: Contrast, rows: Bools) -> Subgroup:
    comparer, endpoint = replace(comparer, adjustment=None).take(rows), endpoint.take(rows)
    members = {arm: comparer.members(arm) for arm in (contrast.arm, contrast.reference)}
    events = ByArm({arm: int(endpoint.event[member].sum()) for arm, member in members.items()})
    return Subgroup(
        log_hr=comparer.pair(contrast).log_hr(endpoint) if all(events.values()) else None,
        patients=ByArm({arm: int(member.sum()) for arm, member in members.items()}),
        events=events,
    )


def by_subgroup(
    comparer: Comparer, endpoint: Endpoint, contrast: Contrast, splits: Splits
) -> dict[str, dict[str, Subgroup]]:
    return {
        name: {level: subgroup(comparer, endpoint, contrast, rows) for level, rows in levels.items()}
        for name, levels in splits.items()
    }


def interaction_p(levels: Sequence[Subgroup]) -> float | None:
    """Wald's test among the k levels with an estimate: sum of w (b - mean b)^2, on k - 1 degrees of freedom."""
    estimates = [level.log_hr for level in levels if level.log_hr]
    if len(estimates) < 2:
        return None
    values, weights = np.array([(each.value, each.se**-2) for each in estimates]).T
    return float(chdtrc(len(values) - 1, weights @ (values - np.average(values, weights=weights)) ** 2))

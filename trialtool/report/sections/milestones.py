"""An endpoint's medians and milestone rates, in tables and in a sentence."""

from collections.abc import Sequence

import numpy as np

from trialtool.report.content import Cell, Column, Table
from trialtool.report.times import round_duration, time_number, unit_name
from trialtool.results import Analysis
from trialtool.survival.kaplan_meier import numbers_at_risk
from trialtool.survival.milestones import Bounded
from trialtool.survival.observed import Observed

NOT_REACHED = "not reached"


def medians_sentence(observed: Observed, what: str) -> str:
    medians = {arm: observed.median(arm) for arm in observed.curves}
    if all(each.estimate is None for each in medians.values()):
        return f"Median {what} is {NOT_REACHED}{' in any arm' if len(medians) > 1 else ''}."
    if len(medians) == 1:
        return f"Median {what} is {_median_phrase(*medians.values())}."
    return f"Median {what}: {'; '.join(f'{arm}, {_median_phrase(each)}' for arm, each in medians.items())}."


def _median_phrase(median: Bounded) -> str:
    if median.estimate is None:
        return NOT_REACHED
    lower, upper = (
        NOT_REACHED if each is None else time_number(each) for each in (median.lower, median.upper)
    )
    return f"{time_number(median.estimate)} {unit_name()} (95% CI {lower} to {upper})"


def milestone_tables(result: Analysis, observed: Observed, what: str, events: str) -> list[Table]:
    tables = [_medians(result, observed, what, events)]
    if times := observed.milestone_times(result.plan.milestones):
        tables.append(_rates(result, observed, what, times))
    return tables


def _medians(result: Analysis, observed: Observed, what: str, events: str) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for code, arm in enumerate(result.cohort.arms):
        member, median = result.cohort.arm == code, observed.median(arm)
        times = (
            NOT_REACHED if each is None else each for each in (median.estimate, median.lower, median.upper)
        )
        rows.append((arm, int(member.sum()), int(observed.endpoint.event[member].sum()), *times))
    columns = [Column("Arm"), Column("Patients", "count"), Column(events, "count")]
    columns += [Column(title, "0.00", in_years=True) for title in ("Median", "Lower 95%", "Upper 95%")]
    note = "Kaplan-Meier, with Brookmeyer and Crowley's limits on the log-log scale."
    return Table(f"Median {what}, in {unit_name()}", tuple(columns), tuple(rows), note)


def _rates(result: Analysis, observed: Observed, what: str, times: Sequence[float]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for time in times:
        for code, arm in enumerate(result.cohort.arms):
            rate = observed.rate_at(arm, time)
            [at_risk] = numbers_at_risk(observed.endpoint.time[result.cohort.arm == code], np.array([time]))
            estimate = "past follow-up" if rate.estimate is None else rate.estimate
            rows.append((round_duration(time), arm, int(at_risk), estimate, rate.lower, rate.upper))
    columns = [Column("At"), Column("Arm"), Column("At risk", "count")]
    columns += [Column(title, "percent") for title in ("Rate", "Lower 95%", "Upper 95%")]
    note = "Kaplan-Meier, with log-log limits. A rate with few at risk is unstable."
    return Table(f"Rates of {what}", tuple(columns), tuple(rows), note, is_detail=True)

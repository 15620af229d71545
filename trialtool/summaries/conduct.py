"""How the trial is being run: accrual, the flow of patients, exposure, and how current the data are."""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import numpy as np

from trialtool.summaries.groups import groups_of
from trialtool.support.arrays import Bools
from trialtool.support.stored import plain_json
from trialtool.trial.cut import POOLED_ARM, Cohort
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.labels import BLANK, Labels
from trialtool.trial.safety import NO_REASON, means_completed, means_death, means_lost
from trialtool.trial.safety_cut import News, SafetyCohort
from trialtool.trial.trial import DAYS_A_YEAR

OTHER_REASON = "Other"
RECENT_DAYS = 90
EXPOSURE_MONTHS = (1, 3, 6, 12, 24)


@dataclass(frozen=True)
class PatientFlow:
    """Of some randomised patients. Each is dead, completed, lost, withdrawn or in follow-up, in that order."""

    randomised: int
    treated: int | None
    given_another_arm: int
    on_treatment: int | None
    stop_reasons: dict[str, int]  # commonest first, as the others are
    in_follow_up: int
    dead: int
    completed: int
    lost: int
    withdrawal_reasons: dict[str, int]
    leave_reasons: dict[str, int]  # of all who left, even if they have died since


@dataclass(frozen=True)
class Site:
    name: str
    patients: int
    first_entry: date | None
    last_entry: date | None


@dataclass(frozen=True)
class Exposure:
    """In months, but for the total. None with no patients."""

    patients: int
    patient_years: float
    mean: float | None
    median: float | None
    shortest: float | None
    longest: float | None
    at_least: tuple[int, ...]  # patients, for each of EXPOSURE_MONTHS


@dataclass(frozen=True)
class Currency:
    """Days from the last contact to the cut-off, of the patients in follow-up."""

    patients: int
    median: float | None
    ninetieth_centile: float | None
    recent_share: float | None


@dataclass(frozen=True)
class NewsCounts:
    """Since the last look. None where the data cannot tell."""

    patients: int | None
    deaths: int | None
    late_deaths: int | None
    serious_events: int | None
    late_serious_events: int | None


def in_follow_up(cohort: Cohort, safety: SafetyCohort) -> Bools:
    if safety.leave_reason is None:
        return ~cohort.ended
    return np.asarray(~cohort.died & (safety.leave_reason.codes == BLANK))


def patient_flow(cohort: Cohort, safety: SafetyCohort, members: Bools) -> PatientFlow:
    treated = members if safety.exposed is None else members & safety.exposed
    as_randomised = np.zeros(len(cohort), bool)
    for code, arm in enumerate(cohort.arms):
        as_randomised |= safety.received[arm] & (cohort.arm == code)
    stop_reasons = _reasons(safety.stop_reason, members)
    left = _reasons(safety.leave_reason, members & ~cohort.died)
    completed = sum(count for reason, count in left.items() if means_completed(reason))
    lost = sum(count for reason, count in left.items() if means_lost(reason))
    if safety.leave_reason is None:
        lost = int((members & cohort.ended & ~cohort.died).sum())
    return PatientFlow(
        randomised=int(members.sum()),
        treated=None if safety.exposed is None else int(treated.sum()),
        given_another_arm=int((treated & ~as_randomised).sum()),
        on_treatment=int(treated.sum()) - sum(stop_reasons.values()) if safety.stop_reason else None,
        stop_reasons=stop_reasons,
        in_follow_up=int((members & in_follow_up(cohort, safety)).sum()),
        dead=int((members & cohort.died).sum()),
        completed=completed,
        lost=lost,
        withdrawal_reasons={
            reason: count
            for reason, count in left.items()
            if not (means_completed(reason) or means_lost(reason))
        },
        leave_reasons=_reasons(safety.leave_reason, members),
    )


def _reasons(labels: Labels | None, members: Bools) -> dict[str, int]:
    if labels is None:
        return {}
    other = next((name for name in labels.names if name.casefold() == OTHER_REASON.casefold()), OTHER_REASON)
    counts = Counter(labels.texts(withheld=other)[members & (labels.codes != BLANK)])
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0].casefold())))


def has_reasons(reasons: dict[str, int]) -> bool:
    """As against only knowing who has stopped."""
    return any(reason != NO_REASON and not means_death(reason) for reason in reasons)


def sites(cohort: Cohort, centre: str) -> list[Site]:
    """Largest first."""
    column = cohort.covariates[centre]
    values, site, sizes = np.unique(column.values, return_inverse=True, return_counts=True)
    found = []
    for value, rows in zip(values, np.split(np.argsort(site), sizes.cumsum()[:-1]), strict=True):
        name = "Not given"
        if not np.isnan(value):
            name = column.levels[int(value)] if column.levels else f"{value:.12g}"
        if cohort.entry is None:
            found.append(Site(name, len(rows), None, None))
        else:
            found.append(
                Site(name, len(rows), cohort.entry[rows].min().item(), cohort.entry[rows].max().item())
            )
    return sorted(found, key=lambda each: -each.patients)


def planned_by(cohort: Cohort, patients: int, end: date) -> float | None:
    """The patients due by the cut-off, at a steady rate from the first entry to `end`."""
    if cohort.entry is None or cohort.cutoff is None:
        return None
    start: date = cohort.entry.min().item()
    if end <= start:
        return None
    return patients * min((cohort.cutoff - start) / (end - start), 1.0)


def exposure(safety: SafetyCohort, members: Bools) -> Exposure:
    assert safety.exposure is not None
    months = 12 * safety.exposure[members]
    at_least = tuple(int((months >= least).sum()) for least in EXPOSURE_MONTHS)
    if not len(months):
        return Exposure(0, 0.0, None, None, None, None, at_least)
    mean, median, shortest, longest = (float(each(months)) for each in (np.mean, np.median, np.min, np.max))
    return Exposure(len(months), float(months.sum() / 12), mean, median, shortest, longest, at_least)


def currency(cohort: Cohort, safety: SafetyCohort, members: Bools) -> Currency:
    followed = members & in_follow_up(cohort, safety)
    days = np.round((years_to_cutoff(cohort) - cohort.time)[followed] * DAYS_A_YEAR)
    if not len(days):
        return Currency(0, None, None, None)
    median, ninetieth = np.quantile(days, [0.5, 0.9]).tolist()
    return Currency(len(days), median, ninetieth, float(np.mean(days <= RECENT_DAYS)))


def treated_groups(cohort: Cohort, safety: SafetyCohort) -> dict[str, Bools]:
    """By the treatment received, then all who received one."""
    groups = {arm: safety.received[arm] for arm in cohort.arms}
    return groups | {POOLED_ARM: np.logical_or.reduce(list(groups.values()))}


def news_counts(safety: SafetyCohort, news: News, members: Bools) -> NewsCounts:
    events = safety.events

    def patients(chosen: Bools | None) -> int | None:
        return None if chosen is None else int((chosen & members).sum())

    def serious(chosen: Bools | None) -> int | None:
        if chosen is None or events is None or events.serious is None:
            return None
        return int(members[events.patient[chosen]].sum())

    return NewsCounts(
        patients=patients(news.patients),
        deaths=patients(news.deaths),
        late_deaths=patients(news.late_deaths),
        serious_events=serious(news.serious),
        late_serious_events=serious(news.late_serious),
    )


def conduct_dict(cohort: Cohort, safety: SafetyCohort) -> dict[str, Any]:
    """For the JSON: each arm, and all patients."""
    treated, found = treated_groups(cohort, safety), {}
    for group, members in groups_of(cohort).items():
        values = asdict(patient_flow(cohort, safety, members))
        values |= {"exposure": None, "currency": None, "new": None}
        if safety.exposure is not None:
            exposed = exposure(safety, treated[group])
            at_least = dict(zip(map(str, EXPOSURE_MONTHS), exposed.at_least, strict=True))
            values["exposure"] = asdict(exposed) | {"at_least": at_least}
        if cohort.entry is not None:
            values["currency"] = asdict(currency(cohort, safety, members))
        if news := safety.news:
            values["new"] = {"since": news.since.isoformat()} | asdict(news_counts(safety, news, members))
        found[group] = values
    if safety.centre:
        found[POOLED_ARM]["sites"] = plain_json([asdict(site) for site in sites(cohort, safety.centre)])
    return found

"""The board's first question at one look: is a boundary crossed?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

from trialtool.monitoring.assumptions import ForecastAssumptions
from trialtool.monitoring.contact_lag import ContactLag
from trialtool.monitoring.design import SpendingDesign, design_of, monitored_endpoints
from trialtool.monitoring.history import History, ListedAmendment, listed_amendments
from trialtool.monitoring.looks import Look, looks_to_come, schedule
from trialtool.monitoring.progress import Progress
from trialtool.monitoring.rules import with_boundaries
from trialtool.monitoring.statistic import Statistic, statistic_of
from trialtool.settings.data_choices import DataChoices
from trialtool.settings.monitoring import BoundarySettings, MonitoringSettings
from trialtool.settings.record import RecordedDesign
from trialtool.support.errors import InputError
from trialtool.survival.observed import Observed
from trialtool.trial.arms import ByContrast, Contrast, contrasts_of
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import PFS, SURVIVAL

_MOST_OVERSPENT = 1.2  # rounding, and looks held off their schedule, explain no more


@dataclass(frozen=True)
class DroppedArm:
    """An arm that has recorded looks, and is no longer analysed."""

    name: str
    looks: dict[str, tuple[Look, ...]]  # by endpoint

    def to_dict(self) -> dict[str, Any]:
        def values(look: Look) -> dict[str, Any]:
            cutoff = look.cutoff.isoformat() if look.cutoff else None
            return {
                "cutoff": cutoff,
                "events": look.deaths,
                "log_hr": look.log_hr,
                "z": look.z,
                "verdict": look.verdict,
            }

        return {
            "name": self.name,
            "looks": {key: list(map(values, each)) for key, each in self.looks.items()},
        }


@dataclass(frozen=True, eq=False)
class Monitoring:
    settings: MonitoringSettings  # less the recorded looks, which name the control arm
    by_contrast: ByContrast[Progress]  # survival
    pooled: Progress | None  # in a blinded run, which has no contrast
    comparisons: int  # that the design counts
    arms_left_out: bool
    assumptions: ForecastAssumptions | None = None
    forecast_problem: str | None = None
    pfs_by_contrast: ByContrast[Progress] | None = None
    pfs_pooled: Progress | None = None
    amendments: tuple[ListedAmendment, ...] = ()
    dropped: tuple[DroppedArm, ...] = ()
    off_schedule: bool = False  # the cut-off is before a recorded look, and is not one itself
    boundaries_disagree: bool = False  # a boundary that was typed in is not the one that the plan gives
    sweep_change: Literal["begun", "ended"] | None = None  # since the look before
    # The look before holds no design, and today's data and plan do not give it.
    previous_differs: bool = False
    data: DataChoices | None = None  # for the record of this look

    @property
    def progress(self) -> Mapping[Contrast | None, Progress]:
        """Of survival: for each contrast or, under None, for all patients together."""
        return {None: self.pooled} if self.pooled else dict(self.by_contrast.items())

    @property
    def endpoints(self) -> dict[str, Mapping[Contrast | None, Progress]]:
        """The same for each endpoint that is monitored, with PFS first."""
        if self.pfs_pooled:
            return {PFS: {None: self.pfs_pooled}, SURVIVAL: self.progress}
        if self.pfs_by_contrast:
            return {PFS: dict(self.pfs_by_contrast.items()), SURVIVAL: self.progress}
        return {SURVIVAL: self.progress}

    def contrasts_for(self, endpoint: str) -> ByContrast[Progress]:
        return self.pfs_by_contrast if endpoint == PFS and self.pfs_by_contrast else self.by_contrast

    def with_progress(
        self, arms: Sequence[str], found: Mapping[tuple[str, Contrast | None], Progress]
    ) -> "Monitoring":
        """`found` is by endpoint and contrast."""
        if len(arms) == 1:
            return replace(self, pooled=found[SURVIVAL, None], pfs_pooled=found.get((PFS, None)))

        def by_contrast(endpoint: str) -> ByContrast[Progress]:
            return ByContrast.each(arms, lambda contrast: found[endpoint, contrast])

        pfs = by_contrast(PFS) if self.settings.pfs else None
        return replace(self, by_contrast=by_contrast(SURVIVAL), pfs_by_contrast=pfs)


def monitor(
    cohort: Cohort,
    endpoints: Mapping[str, Observed],
    settings: MonitoringSettings,
    design: RecordedDesign,
    data: DataChoices | None,
    arms_in_data: Sequence[str],
    randomised: int,
    lag: ContactLag | None = None,
) -> Monitoring:
    """The boundaries, with no forecast. `randomised` counts the patients of every arm at the cut-off."""
    if settings.pfs and PFS not in endpoints:
        raise InputError(
            "The plan monitors progression-free survival, but the data hold no relapses by this cut-off. "
            "Check the relapses' columns and the cut-off, or remove [monitoring.pfs]."
        )
    arms, arms_left_out = cohort.arms, randomised > len(cohort)
    monitoring = Monitoring(
        settings.changed({"looks": None}), ByContrast(arms[0], {}), None, 0, arms_left_out
    )
    if len(arms) == 1:
        return monitoring.with_progress(arms, _pooled(endpoints, settings))

    history = History(settings.looks, arms, cohort.cutoff)
    history.check_arms(arms_in_data)
    history.check_dates({each.arm: endpoints[SURVIVAL].test[each].events for each in contrasts_of(arms)})
    history.check_design(design, data)
    if arms_left_out and not history.settles_alpha:
        _require_comparisons(settings, len(arms) - 1)
    ever_compared = len(arms) - 1 + len(history.dropped)
    comparisons = max(settings.comparisons or 0, ever_compared)
    comparisons_then = max(settings.comparisons or 0, ever_compared - len(history.new_arms))

    found: dict[tuple[str, Contrast | None], Progress] = {}
    occasion, boundaries_agree = len(history.past), True
    for contrast in contrasts_of(arms):
        in_arm, in_control = (int((cohort.arm == code).sum()) for code in (arms.index(contrast.arm), 0))
        arm_share = in_arm / (in_arm + in_control)
        for key, rules in monitored_endpoints(settings).items():
            today = todays_look(statistic_of(endpoints[key], contrast), rules, cohort.cutoff, occasion)
            today = replace(today, allocation=max(in_arm, in_control) / min(in_arm, in_control))
            if lag and key == SURVIVAL:
                presumed = todays_look(statistic_of(lag.presumed, contrast), rules, cohort.cutoff, occasion)
                today = today.with_second_reading(presumed)
            past = history.looks(contrast.arm, key)
            progress = progress_of(rules, design_of(settings, key, comparisons, arm_share), past, today)
            history.check_final(rules, progress.now)
            if past:
                design_then = design_of(settings, key, comparisons_then, arm_share)
                boundaries_agree &= history.boundaries_agree(progress.looks, design_then, rules.target)
            _refuse_overspending(rules, progress)
            found[key, contrast] = progress
        if settings.pfs:
            survival, pfs = found[SURVIVAL, contrast], found[PFS, contrast]
            found[SURVIVAL, contrast] = survival.sharing_alpha_with(pfs.looks)
            found[PFS, contrast] = pfs.sharing_alpha_with(survival.looks)
    return replace(
        monitoring.with_progress(arms, found),
        comparisons=comparisons,
        amendments=listed_amendments(settings.looks),
        dropped=tuple(
            DroppedArm(arm, {key: tuple(history.looks(arm, key)) for key in monitored_endpoints(settings)})
            for arm in history.dropped
        ),
        off_schedule=bool(history.later) and not history.is_rerun,
        boundaries_disagree=not boundaries_agree,
        data=data,
    )


def progress_of(
    rules: BoundarySettings, design: SpendingDesign, past: Sequence[Look], today: Look
) -> Progress:
    """At the endpoint's own share of alpha. With no events `today` it is the design, as planned."""
    scheduled, position = schedule(rules, past, today)
    looks = with_boundaries(scheduled, design, rules.target)
    planned = [look.deaths for look in looks if look.status == "planned" and not look.final]
    return Progress(
        deaths=today.deaths,
        target=rules.target,
        design=design,
        looks=looks,
        position=position,
        revised=position is not None and _differ(looks[position], today),
        next_events=next((count for count in planned if count > today.deaths), None),
        power_counts_interims=True,
    )


def _pooled(
    endpoints: Mapping[str, Observed], settings: MonitoringSettings
) -> dict[tuple[str, Contrast | None], Progress]:
    """Every count of events is scaled to all the arms as the target of deaths is."""
    scale = (settings.open_target_deaths or settings.target_deaths) / settings.target_deaths
    found: dict[tuple[str, Contrast | None], Progress] = {}
    for key, rules in monitored_endpoints(settings).items():
        events = int(endpoints[key].endpoint.event.sum())
        to_come = looks_to_come([round(scale * count) for count in rules.later_looks], [events])
        found[key, None] = Progress(
            events, round(scale * rules.target), next_events=min(to_come, default=None)
        )
    return found


def _require_comparisons(settings: MonitoringSettings, analysed: int) -> None:
    if settings.comparisons is None and settings.multiplicity == "bonferroni":
        raise InputError(
            "The plan leaves out an arm that is in the data. Does that arm take a share of alpha? Set "
            "'monitoring.comparisons' to the number of comparisons among which the charter shares it: "
            f"{analysed} if the arms left out take none, and more if they do."
        )


def _refuse_overspending(rules: BoundarySettings, progress: Progress) -> None:
    """Stated boundaries do not shrink when alpha is shared, and may have been written for another alpha."""
    now = progress.now
    is_new_test = now is not None and now.status == "current" and not now.after_final
    if not is_new_test or rules.spending not in ("fixed", "haybittle-peto"):
        return
    if excess := progress.overspent(_MOST_OVERSPENT):
        raise InputError(
            f"The boundaries of [{rules.table}] spend a one-sided alpha of {excess[0]:.4g}, but have only "
            f"{excess[1]:.4g}, after any sharing between arms and endpoints. Give the boundaries for that alpha or, "
            "if the charter does spend more, raise 'monitoring.alpha' to say so."
        )


def todays_look(statistic: Statistic, rules: BoundarySettings, cutoff: date | None, occasion: int) -> Look:
    final = rules.final or statistic.events >= rules.target
    look = Look(
        "current",
        statistic.events,
        final,
        cutoff,
        statistic.z,
        information=statistic.information,
        occasion=occasion,
        cox_log_hr=statistic.cox_log_hr,
    )
    if statistic.log_hr:
        look = replace(look, log_hr=statistic.log_hr.value, se=statistic.log_hr.se)
    return look.against(rules.noninferiority_margin)


def _differ(look: Look, today: Look) -> bool:
    if look.z is None or today.z is None:
        return False
    return look.deaths != today.deaths or abs(look.z - today.z) > 1e-6

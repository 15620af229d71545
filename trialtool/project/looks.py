"""Recording a look, so that it stays as the board saw it, and amending the record, so that every change shows."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from trialtool.plan import Plan
from trialtool.settings.base import Settings
from trialtool.settings.record import (
    Amendment,
    RecordedLook,
    RecordedTest,
    changes_since,
    data_in_force,
    design_in_force,
    keeps_to,
    recorded_arms,
    standing,
)
from trialtool.support.errors import InputError
from trialtool.support.names import level_key

if TYPE_CHECKING:
    from trialtool.monitoring.interim import Monitoring
    from trialtool.monitoring.looks import Look
    from trialtool.results import Analysis
    from trialtool.trial.trial import Trial

Looks = tuple[RecordedLook, ...]


class LookFile(Settings):
    """The recorded looks, where there is no project file to keep them."""

    looks: Looks = ()


def all_looks(plan: Plan, looks: Sequence[RecordedLook]) -> Looks:
    """The plan's own looks and these. Of two copies of one look, the more amended stands."""
    together: dict[object, RecordedLook] = {}
    for look in (*(plan.monitoring.looks if plan.monitoring else ()), *looks):
        identity = look.number, look.cutoff, look.control, look.comparisons
        if identity not in together or len(look.amendments) > len(together[identity].amendments):
            together[identity] = look
    return tuple(together.values())


def with_looks(plan: Plan, looks: Sequence[RecordedLook]) -> Plan:
    """The plan with these looks beside any of its own."""
    if plan.monitoring is None or not looks:
        return plan
    return plan.changed({"monitoring.looks": [look.to_dict() for look in all_looks(plan, looks)]})


def record_look(looks: Sequence[RecordedLook], result: "Analysis") -> Looks:
    """The looks, with this analysis as the last. Recording the same result twice changes nothing."""
    cohort, monitoring = result.cohort, result.monitoring
    if monitoring is None or len(cohort.arms) < 2:
        raise InputError(
            "Only a comparison of arms can be recorded as a look. Give the plan a 'control', and "
            "'target_deaths' under [monitoring]."
        )
    _refuse_disputed(monitoring)
    entries = []
    for contrast, survival in monitoring.by_contrast.items():
        pfs = monitoring.pfs_by_contrast[contrast].now if monitoring.pfs_by_contrast else None
        if any(look and look.status == "current" for look in (survival.now, pfs)):
            entry: dict[str, Any] = {"arm": contrast.arm, "deaths": 0}
            if survival.now:
                entry |= {"deaths": survival.now.deaths} | _test_of(survival.now)
            if pfs:
                entry["pfs"] = {"events": pfs.deaths} | _test_of(pfs)
            entries.append(entry)
    progress = [each for endpoint in monitoring.endpoints.values() for each in endpoint.values()]
    if not any(each.now for each in progress):
        raise InputError("There are no deaths yet, so there is no look to record.")
    if not entries and any(each.revised for each in progress):
        raise InputError(
            "A look with this cut-off, or this number of deaths, is recorded already and stays as it was. "
            "Record the next look at a later cut-off."
        )
    if not entries:
        return tuple(looks)
    record = all_looks(result.plan, looks)
    look = RecordedLook.from_dict(
        {
            "cutoff": cohort.cutoff,
            "control": cohort.arms[0],
            "comparisons": entries,
            "number": len(record) + 1,
            "design": result.plan.design,
            "survival_sweep": result.plan.sweep_date,
            "data": monitoring.data,
        }
    )
    _check_it_follows(look, record)
    return (*looks, look)


def amend_design(
    looks: Sequence[RecordedLook], plan: Plan, reason: str, trial: "Trial | None" = None
) -> Looks:
    """The plan's design holds from now on. The looks made so far keep their boundaries.

    So do the choices by which `trial` was read or, without it, those that the plan gives under [data].
    """
    data = trial.choices if trial else None
    if data is None and plan.data and (recorded := data_in_force(looks)):
        data = recorded.with_keys(plan.data.to_dict())
    if design_in_force(looks) is not None and not changes_since(looks, plan.design, data):
        raise InputError("The plan has the design that is recorded, so there is nothing to amend.")
    return _amended(looks, len(looks) - 1, reason, design=plan.design, data=data)


def withdraw_look(looks: Sequence[RecordedLook], reason: str) -> Looks:
    """The last look no longer counts. It stays in the record."""
    return _amended(looks, _last_standing(looks), reason, withdrawn=True)


def redate_look(looks: Sequence[RecordedLook], cutoff: date | str, reason: str) -> Looks:
    """Correct the last look's date."""
    amended = _amended(looks, _last_standing(looks), reason, cutoff=cutoff)
    *earlier, last = standing(amended)
    _refuse_earlier_date(last, earlier)
    return amended


def rename_arm(looks: Sequence[RecordedLook], old: str, new: str, reason: str) -> Looks:
    """The looks recorded under the `old` name belong to the arm that the data now call `new`."""
    amended = _amended(looks, len(looks) - 1, reason, renamed=(old, new))
    known = set(map(level_key, recorded_arms(looks)))
    if level_key(old) not in known:
        raise InputError(f"No recorded look has an arm named '{old}'. Give the name that it had then.")
    if not new.strip() or level_key(new) in known:
        raise InputError(f"The new name cannot be '{new}'. Give one that the recorded looks do not have.")
    return amended


def _refuse_disputed(monitoring: "Monitoring") -> None:
    from trialtool.monitoring.harm_margin import harm_margin

    margin = monitoring.settings.harm_margin
    for progress in monitoring.by_contrast.values():
        on_harm = margin and any(
            harm_margin(each, margin).is_disputed for each in (progress, progress.reversed())
        )
        if progress.is_disputed or on_harm:
            raise InputError(
                "This look cannot be recorded: deaths seem to be heard of sooner than survival, and a verdict depends "
                "on how the living are counted. Set 'survival_sweep' to the date up to which every death is known, "
                'or to "none" if deaths are learnt of only at visits.'
            )


def _test_of(look: "Look") -> dict[str, Any]:
    return {key: getattr(look, key) for key in RecordedTest.model_fields}


def _check_it_follows(look: RecordedLook, record: Sequence[RecordedLook]) -> None:
    """The result may have been made without the record, or before its last entry."""
    for earlier in standing(record):
        shared_arms = set(look.arms[1:]) & set(earlier.arms[1:])
        same_day = look.cutoff is not None and look.cutoff == earlier.true_cutoff
        if shared_arms and (same_day or look.comparisons == earlier.comparisons):
            raise InputError("This look is recorded already, and stays as it was.")
    _refuse_earlier_date(look, standing(record))
    if not keeps_to(record, look.design or {}, look.data):
        raise InputError("This result was not made under the recorded design. Run it again with the looks.")


def _refuse_earlier_date(look: RecordedLook, others: Sequence[RecordedLook]) -> None:
    for other in others:
        if look.true_cutoff and other.true_cutoff and other.true_cutoff > look.true_cutoff:
            raise InputError(
                f"A look is recorded at {other.true_cutoff}, so the next cannot be earlier. Check the cut-off."
            )


def _last_standing(looks: Sequence[RecordedLook]) -> int:
    return max((index for index, look in enumerate(looks) if not look.withdrawn), default=-1)


def _amended(looks: Sequence[RecordedLook], index: int, reason: str, **change: object) -> Looks:
    if index < 0:
        raise InputError("No look is recorded, so there is nothing to amend.")
    if not reason.strip():
        raise InputError("An amendment needs a reason, which the closed report will show.")
    amendment = Amendment.from_dict({"made": date.today(), "reason": reason.strip(), **change})
    return (*looks[:index], looks[index].with_amendment(amendment), *looks[index + 1 :])

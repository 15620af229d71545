"""What in the safety data could tell an arm. It is decided once, on loading, as a column's class is."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import matches
from trialtool.trial.column_values import Evidence, Outcomes, Tie
from trialtool.trial.labels import BLANK, Labels
from trialtool.trial.safety import NO_REASON, Disposition, means_completed, means_death
from trialtool.trial.trial import Covariate, Trial

_CHANCE = 1e-3  # of an arm's having none of a label's patients
_STRAYS = 0.05  # of the patients that chance would give an arm, as a few who crossed over are
_DESIGN_WORDS = ".*(cross(ed|ing)?over|switch|openlabel).*"  # what the protocol offers to one arm alone


def with_telling_marked(trial: Trial, names_a_treatment: Callable[[str], bool]) -> Trial:
    """Marks each term, organ class, reason and cause that names a treatment, or that some arm never has."""
    groupings = _groupings(trial)

    def marked(labels: Labels, patient: Ints, are_reasons: bool = False) -> Labels:
        lopsided = _absent_from_an_arm(labels, patient, groupings)
        telling, one_sided = [], []
        for code, name in enumerate(labels.names):
            if names_a_treatment(name) or (lopsided[code] and matches(_DESIGN_WORDS, name)):
                telling.append(code)
            elif lopsided[code] and not (are_reasons and _is_a_state(name)):
                one_sided.append(code)
        return replace(labels, telling=tuple(telling), one_sided=tuple(one_sided))

    def by_patient(labels: Labels | None, are_reasons: bool) -> Labels | None:
        return marked(labels, np.arange(len(trial.ids)), are_reasons) if labels else None

    events, disposition = trial.adverse_events, trial.disposition
    if events is not None:
        organ_class = marked(events.organ_class, events.patient) if events.organ_class else None
        events = replace(events, term=marked(events.term, events.patient), organ_class=organ_class)
    if disposition:
        disposition = replace(
            disposition,
            stop_reason=by_patient(disposition.stop_reason, are_reasons=True),
            leave_reason=by_patient(disposition.leave_reason, are_reasons=True),
            death_cause=by_patient(disposition.death_cause, are_reasons=False),
        )
    return replace(trial, adverse_events=events, disposition=disposition)


def _is_a_state(reason: str) -> bool:
    """The flow of patients cannot be told without these."""
    return reason == NO_REASON or means_death(reason) or means_completed(reason)


def dosing_tells_arm(trial: Trial, disposition: Disposition) -> bool:
    """Whether being treated, the wait for the first dose, or the length of treatment gives a patient's arm."""
    if trial.arm is None:
        return False
    measures: list[Floats] = []
    if disposition.treated is not None:
        measures.append(np.where(disposition.treated, 1.0, np.nan))
    start = None if trial.entry is None else trial.entry_days
    for dates in (disposition.first_dose, disposition.last_dose):
        if dates is not None:
            measures.append(dates if start is None else dates - start)
            start = dates
    outcomes = Outcomes.of(trial)
    return any(Evidence(Covariate(values), outcomes).tie_to_arm() == Tie.TIGHT for values in measures)


def without_arms(trial: Trial) -> Trial:
    """The safety data that a blinded run may have: no treatment received, no cause, and nothing marked."""
    events, disposition = trial.adverse_events, trial.disposition
    if events is not None:
        events = replace(events, term=events.term.without_telling(), organ_class=_plain(events.organ_class))
    if disposition and disposition.dosing_tells_arm:
        # Tables of the treated would be one arm's, so everyone counts, from entry.
        disposition = Disposition(leave_reason=disposition.leave_reason, left=disposition.left)
        if events is not None:
            events = replace(events, emergent=None, related=None, stopped_treatment=None)
    if disposition:
        disposition = replace(
            disposition,
            received=None,
            death_cause=None,
            stop_reason=_plain(disposition.stop_reason),
            leave_reason=_plain(disposition.leave_reason),
        )
    return replace(trial, adverse_events=events, disposition=disposition)


def _plain(labels: Labels | None) -> Labels | None:
    return labels.without_telling() if labels else None


def _groupings(trial: Trial) -> list[Ints]:
    """Each patient's arm as randomised, and as treated. A draft of a trial may lack some, which are -1."""
    if trial.arm is None:
        return []
    randomised = np.nan_to_num(trial.arm.values, nan=-1).astype(np.int64)
    received = trial.disposition.received if trial.disposition else None
    if received is None:
        return [randomised]
    return [randomised, np.where(received.codes == BLANK, randomised, received.codes)]


def _absent_from_an_arm(labels: Labels, patient: Ints, groupings: Sequence[Ints]) -> Bools:
    """For each name: some arm has next to none of its n patients, and (1 - that arm's share)^n is tiny."""
    absent = np.zeros(len(labels.names), bool)
    if not groupings:
        return absent
    patients, filled = len(groupings[0]), labels.codes >= 0
    pairs = np.sort(labels.codes[filled] * patients + patient[filled])
    name, patient = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], patients)
    total = np.bincount(name, minlength=len(absent))
    for arm in groupings:
        for code in np.unique(arm[arm >= 0]):
            share = np.mean(arm == code)
            in_arm = np.bincount(name[arm[patient] == code], minlength=len(absent))
            absent |= (in_arm <= _STRAYS * share * total) & ((1 - share) ** total < _CHANCE) & (share < 1)
    return absent

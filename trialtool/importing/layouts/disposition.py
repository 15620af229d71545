"""What each patient was given, and why they stopped treatment or left the study."""

from dataclasses import replace

import numpy as np

from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.safety_columns import UnquotedColumns
from trialtool.importing.safety_vocabulary import DISPOSITION_ROLES, ONGOING, UNTREATED
from trialtool.importing.vocabulary import NOT_AN_ARM, meaning
from trialtool.support.arrays import Bools, Floats
from trialtool.support.names import level_key
from trialtool.trial.labels import BLANK, Labels
from trialtool.trial.safety import COMPLETED, NO_REASON, Disposition, means_completed, means_death, means_lost
from trialtool.trial.safety_blinding import dosing_tells_arm
from trialtool.trial.trial import Trial, last_days

_FEWEST_IN_AN_UNDOSED_ARM = 10


def read_disposition(everyone: Patients, trial: Trial, entry: Floats) -> Disposition | None:
    """`entry` is in days from 1970."""
    columns = UnquotedColumns(**vars(everyone.columns))
    named = {role: getattr(columns.mapping, role) for role in DISPOSITION_ROLES}
    names = {role: name for role, name in named.items() if columns.has_values(name)}
    if not names:
        return None
    reader = _DispositionReader(replace(everyone, columns=columns), columns, names, entry)
    first_dose, last_dose = reader.dates("first_dose"), reader.dates("last_dose")
    received, given_nothing = reader.received(trial)
    treated = reader.treated(first_dose, given_nothing)
    reader.check_doses(first_dose, last_dose, trial)
    disposition = Disposition(
        treated=treated,
        received=received,
        first_dose=first_dose,
        last_dose=last_dose,
        stop_reason=reader.reason("treatment_reason", "treatment_status", last_dose),
        leave_reason=reader.reason("study_reason", "study_status", None),
        left=reader.dates("study_end"),
        death_cause=reader.labels("death_cause"),
    )
    disposition = replace(disposition, dosing_tells_arm=dosing_tells_arm(trial, disposition))
    return _with_observed_arms(disposition, trial)


def _with_observed_arms(disposition: Disposition, trial: Trial) -> Disposition:
    """An arm in which nobody is treated is under observation. Its patients count from entry."""
    if trial.arm is None or disposition.treated is None or not disposition.treated.any():
        return disposition
    treated = disposition.treated.copy()
    for code in range(len(trial.arm.levels or ())):
        members = trial.arm.values == code
        as_randomised = members
        if disposition.received:
            as_randomised = members & np.isin(disposition.received.codes, (BLANK, code))
        if members.sum() >= _FEWEST_IN_AN_UNDOSED_ARM and not treated[as_randomised].any():
            treated |= members
    observed = bool((treated != disposition.treated).any())
    return replace(disposition, treated=treated, dosing_tells_arm=disposition.dosing_tells_arm or observed)


class _DispositionReader:
    """Gives one value a patient, or None for a role with no column."""

    def __init__(
        self, patients: Patients, columns: UnquotedColumns, names: dict[str, str], entry: Floats
    ) -> None:
        self.patients, self.columns, self.names, self.entry = patients, columns, names, entry

    def dates(self, role: str) -> Floats | None:
        if not (name := self.names.get(role)):
            return None
        return self.patients.single_value(name, self.columns.dates(name, self.entry[self.patients.owner]))[0]

    def labels(self, role: str) -> Labels | None:
        if not (name := self.names.get(role)):
            return None
        by_row = self.columns.labels(name, self.entry[self.patients.owner])
        codes = self.patients.single_value(name, np.where(by_row.codes < 0, np.nan, by_row.codes))[0]
        return Labels(np.nan_to_num(codes, nan=BLANK).astype(np.int64), by_row.names)

    def _flag(self, who: Bools, role: str, text: str, blocks: bool = True) -> None:
        name = self.names[role]
        rows = self.patients.row_with_least(self.columns.blank(name).astype(np.float64))
        self.columns.flag(rows[who], name, text, blocks)

    def _having(self, role: str, pattern: str) -> Bools:
        return self.patients.having(self.columns.matching(self.names[role], pattern))

    def received(self, trial: Trial) -> tuple[Labels | None, Bools | None]:
        """Each patient's position among the arms, and who is recorded as given nothing."""
        given = self.labels("treatment_received")
        if given is None:
            return None, None
        nothing = self._having("treatment_received", f"{UNTREATED}|{NOT_AN_ARM}") | (given.codes == BLANK)
        if trial.arm is None or trial.arm.levels is None:
            return None, nothing
        code = {level_key(arm): position for position, arm in enumerate(trial.arm.levels)}
        codes = np.array([*(code.get(level_key(name), BLANK) for name in given.names), BLANK])[given.codes]
        self._flag(
            (codes == BLANK) & ~nothing,
            "treatment_received",
            "This is not one of the arms. Spell it as the arm is, leave it blank for an untreated patient, or set "
            'treatment_received = "" under [data] to count everyone as randomised.',
        )
        return Labels(codes, trial.arm.levels), nothing & (codes == BLANK)

    def treated(self, first_dose: Floats | None, given_nothing: Bools | None) -> Bools | None:
        """By the flag, or else by having a first dose, or else by having received something."""
        if flag := self.labels("treated"):
            meanings = [meaning(name) for name in flag.names]
            unclear = flag.where([each not in ("yes", "no") for each in meanings])
            self._flag(unclear, "treated", "It is not known whether this means treated. Write Y or N.")
            return flag.where([each == "yes" for each in meanings])
        if first_dose is None:
            return None if given_nothing is None else ~given_nothing
        dosed = ~np.isnan(first_dose)
        if given_nothing is None or not dosed.any():
            return dosed
        text = "The first dose has no date, though a treatment was received. The patient counts from entry."
        self._flag(~dosed & ~given_nothing, "first_dose", text, blocks=False)
        return dosed | ~given_nothing

    def reason(self, role: str, status_role: str, last_dose: Floats | None) -> Labels | None:
        """Blank for a patient who goes on. A last dose means a stop, unless the status says otherwise."""
        reason, status = self.labels(role), self.labels(status_role)
        if reason is None and status is None and last_dose is None:
            return None
        reason = reason or Labels(np.full(len(self.entry), BLANK), ())
        stopped = np.zeros(len(self.entry), bool) if last_dose is None else ~np.isnan(last_dose)
        ongoing = self._having(role, ONGOING) if role in self.names else np.zeros(len(stopped), bool)
        if status:
            ongoing |= self._having(status_role, ONGOING) & (reason.codes == BLANK)
            stopped |= status.codes != BLANK
            for code, name in enumerate(status.names):
                if means_completed(name) or means_death(name) or means_lost(name):
                    reason = reason.filled(status.codes == code, COMPLETED if means_completed(name) else name)
        return reason.filled(stopped, NO_REASON).blanked(ongoing)

    def check_doses(self, first_dose: Floats | None, last_dose: Floats | None, trial: Trial) -> None:
        if first_dose is not None:
            self._flag(first_dose < self.entry, "first_dose", "The first dose is before entry.", blocks=False)
        if last_dose is None:
            return
        start = self.entry if first_dose is None else first_dose
        self._flag(last_dose < start, "last_dose", "The last dose is before the first. Correct one of them.")
        after_death = trial.died & (last_dose > last_days(self.entry, trial.follow_up))
        self._flag(after_death, "last_dose", "The last dose is after the patient's death.", blocks=False)

"""Columns with no role that say otherwise than those that were read."""

from dataclasses import replace

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.layouts.columns import disagrees
from trialtool.importing.layouts.covariates import is_bookkeeping
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.problems import Answer, Findings
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.importing.roles.units import DAYS_IN
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.importing.values.numbers import last_place
from trialtool.importing.vocabulary import ROLES, meaning, says_alive, says_dead
from trialtool.support.arrays import Bools
from trialtool.support.names import best_names, matches
from trialtool.support.words import counted
from trialtool.trial.column_names import names_baseline
from trialtool.trial.trial import Trial

_FEWEST = 10  # of the dead and of the living, for a likeness not to be chance
_FEW = 0.25
_REMEDY = "Correct one of them, or list this column under [data] in ignore."


def flag_contradictions(patients: Patients, trial: Trial) -> None:
    sheet, mapping = patients.columns.sheet, patients.columns.mapping
    used = columns_of(mapping.to_dict(), (*DESCRIPTIONS, "ignore"))
    relapsed = np.bincount(trial.relapse_patient, minlength=len(patients)) > 0
    # The user may take another endpoint for survival, or set aside the deaths of ADSL.
    is_survival = mapping.layout != "adam" or (
        mapping.death != "" and matches(vocabulary.DEATH_PARAMETER, mapping.death_parameter or "os")
    )
    for name in sheet.columns:
        is_layouts_own = is_bookkeeping(mapping, name) and not matches(vocabulary.PLAIN_TIME, name)
        if name in (*used, *sheet.unnamed) or is_layouts_own:
            continue
        if matches(f"{vocabulary.RELAPSE_FLAG}|{vocabulary.RELAPSE_COUNT}", name):
            _check_relapses(patients, name, relapsed)
        elif matches(vocabulary.SURVIVAL_TIME, name):
            _check_time(patients, name, trial)
        elif is_survival and not _check_words(patients, name, trial.died):
            check = _check_dates if sheet.columns[name].dated else _check_codes
            check(patients, name, trial.died, relapsed)


def _ignoring(patients: Patients, name: str) -> Answer:
    return {"ignore": [*(patients.columns.mapping.ignore or ()), name]}


def _flag(patients: Patients, name: str, rows: Bools, text: str) -> None:
    patients.columns.flag(rows, name, f"{text} {_REMEDY}", setting="ignore")


def _says_something(text: str) -> bool:
    return meaning(text) not in ("no", "none", "-", "notapplicable", "unknown") and not says_alive(text)


def _check_words(patients: Patients, name: str, died: Bools) -> bool:
    """A value such as "Died of disease", or a cause of death, for someone living. Returns whether there is one."""
    cells = patients.columns.sheet.columns[name]
    rows = cells.where(says_dead) if len(cells.texts) <= MAX_CODES else np.zeros(len(cells.codes), bool)
    if matches(vocabulary.DOUBTFUL["death"][0], name) and not matches(vocabulary.COMPOSITE, name):
        filled = ~cells.blank & cells.where(_says_something)
        marked = patients.having(filled)
        if (marked & ~died).sum() <= min((marked & died).sum(), (~died).sum() / 2):
            rows |= filled
    marked = patients.having(rows)
    if names_baseline(name) and (marked & ~died).sum() > _FEW * (marked & died).sum():
        return False  # a relative's death, say
    rows &= ~died[patients.owner]
    _flag(patients, name, rows, "This says that the patient died, but they were read as alive.")
    return bool(rows.any())


def _marks_a_few_more(name: str, marked: Bools, died: Bools, relapsed: Bools) -> bool:
    """All of the dead and a few others, who are not simply those who relapsed or left the trial."""
    fewer = min(died.sum(), (~died).sum())
    if fewer < _FEWEST or matches(vocabulary.LEFT_THE_TRIAL, name) or (marked == died | relapsed).all():
        return False
    return bool((marked >= died).all() and 0 < (marked & ~died).sum() <= _FEW * fewer)


def _check_dates(patients: Patients, name: str, died: Bools, relapsed: Bools) -> None:
    marked = patients.having(~patients.columns.blank(name))
    if _marks_a_few_more(name, marked, died, relapsed):
        patients.columns.findings.ask(
            f"Is '{name}' the date of death? All the dead have one, and so have "
            f"{counted((marked & ~died).sum(), 'other patient')}.",
            _ignoring(patients, name),
            {"death": name},
        )


def _check_codes(patients: Patients, name: str, died: Bools, relapsed: Bools) -> None:
    """Whatever it is called, a flag that marks the dead and a few more may be the true status."""
    cells, mapping = patients.columns.sheet.columns[name], patients.columns.mapping
    if not 1 <= len(cells.filled) <= 3 or mapping.status == "":
        return
    named = bool(best_names(ROLES["status"][:2], [name]))
    codes = {*map(meaning, cells.filled)}
    if not all(len(code) == 1 or code in ("yes", "no", "dead", "alive") for code in codes):
        return
    # The dead may have one code, or all but that of the living.
    for dead in [*({code} for code in sorted(codes)), *(codes - {code} for code in sorted(codes))]:
        values = [text for text in cells.filled if meaning(text) in dead]
        marked = patients.having(cells.where(values.__contains__))
        extra, lacking = (marked & ~died).sum(), (died & ~marked & patients.having(~cells.blank)).sum()
        if not extra + lacking and marked.any():
            return
        if named:
            alike = extra + lacking <= 0.3 * min(died.sum(), (~died).sum())
        else:
            alike = _marks_a_few_more(name, marked, died, relapsed)
        if values and alike:
            alive = [text for text in cells.filled if text not in values]
            patients.columns.findings.ask(
                f"Does '{name}' say who died? It agrees with the deaths that were read for all but "
                f"{counted(extra + lacking, 'patient')}.",
                _ignoring(patients, name),
                {"status": name, "dead": values, "alive": alive},
            )
            return


def _check_relapses(patients: Patients, name: str, relapsed: Bools) -> None:
    """An indicator or a count. One that mostly disagrees is of something else, such as the disease at entry."""
    cells, mapping = patients.columns.sheet.columns[name], patients.columns.mapping
    names = [name, *(mapping.relapses or ()), *(mapping.relapse_parameters or ())]
    if cells.dated or any(matches(vocabulary.COMPOSITE, each) for each in names):
        return
    rows = ~cells.blank & cells.where(_says_something)
    unexplained = rows & ~relapsed[patients.owner]
    if patients.having(unexplained).sum() <= min(
        (patients.having(rows) & relapsed).sum(), (~relapsed).sum() / 2
    ):
        _flag(patients, name, unexplained, "This says that the patient relapsed, but no relapse has a date.")


def _check_time(patients: Patients, name: str, trial: Trial) -> None:
    columns, cells = replace(patients.columns, findings=Findings()), patients.columns.sheet.columns[name]
    numbers, days = columns.numbers(name)[cells.codes], trial.follow_up[patients.owner]
    unit = vocabulary.named_unit(name)
    readings = [DAYS_IN[unit]] if unit else DAYS_IN.values()
    wrong = min(
        (disagrees(numbers, each, last_place(cells), days) for each in readings), key=np.count_nonzero
    )
    if wrong.any():
        patients.columns.findings.ask(
            f"Is survival given by '{name}'? It differs from the follow-up that was read for "
            f"{counted(patients.having(wrong).sum(), 'patient')}, the first on row {columns.sheet.rows[wrong][0]}.",
            _ignoring(patients, name),
            {"time": name, "last_contact": "", "death": ""},
        )

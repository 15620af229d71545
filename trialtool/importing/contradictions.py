"""Columns with no role that say otherwise than those that were read."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.layouts.columns import unlike_days
from trialtool.importing.layouts.covariates import is_bookkeeping
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.problems import Answer, Findings
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.importing.roles.rivals import differing
from trialtool.importing.roles.units import DAYS_IN
from trialtool.importing.values.indicators import MAX_CODES, MOST_STATES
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
    used = columns_of(mapping.to_dict(), (*DESCRIPTIONS.keys() - {"centre"}, "ignore"))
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
        elif matches(vocabulary.ABOUT_A_RELAPSE, name) and _check_kind(patients, name, relapsed):
            continue
        elif matches(vocabulary.SURVIVAL_TIME, name):
            _check_time(patients, name, trial)
        elif not is_survival or _check_words(patients, name, trial.died):
            continue
        elif sheet.columns[name].dated:
            _check_dates(patients, name, trial.died, relapsed)
        if is_survival and not sheet.columns[name].dated:
            _check_codes(patients, name, trial.died, relapsed)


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
    return bool(rows.any()) or _check_living(patients, name, died, marked)


def _check_living(patients: Patients, name: str, died: Bools, said_dead: Bools) -> bool:
    """A status in words that calls a few of the dead alive. One such as status_2y is of an earlier day."""
    if not said_dead.any() or any(map(str.isdigit, name)):
        return False
    cells = patients.columns.sheet.columns[name]
    rows = cells.where(says_alive) & (died & ~said_dead)[patients.owner]
    if patients.having(rows).sum() > _FEW * said_dead.sum():
        return False
    _flag(patients, name, rows, "This says that the patient is alive, but they were read as dead.")
    return bool(rows.any())


def _marks_a_few_more(labels: list[str], marked: Bools, died: Bools, relapsed: Bools) -> bool:
    """All of the dead and a few others, who are not simply those who relapsed or left the trial."""
    fewer = min(died.sum(), (~died).sum())
    left = any(matches(vocabulary.LEFT_THE_TRIAL, label) for label in labels)
    if fewer < _FEWEST or left or (marked == died | relapsed).all():
        return False
    return bool((marked >= died).all() and 0 < (marked & ~died).sum() <= _FEW * fewer)


def _check_dates(patients: Patients, name: str, died: Bools, relapsed: Bools) -> None:
    sheet, death = patients.columns.sheet, patients.columns.mapping.death
    if death and matches(vocabulary.ANOTHER_DEATH_DATE, name):
        rows = differing(sheet, sheet.columns[death], sheet.columns[name])
        _flag(patients, name, rows, f"This is not the date in '{death}'.")
    marked = patients.having(~patients.columns.blank(name))
    if _marks_a_few_more([name], marked, died, relapsed):
        patients.columns.findings.ask(
            f"Is '{name}' the date of death? All the dead have one, and so have "
            f"{counted((marked & ~died).sum(), 'other patient')}.",
            _ignoring(patients, name),
            {"death": name},
        )


def _check_codes(patients: Patients, name: str, died: Bools, relapsed: Bools) -> None:
    """Whatever it and its values are called, a column that marks the dead and a few more may be the true status."""
    cells, mapping = patients.columns.sheet.columns[name], patients.columns.mapping
    if not 1 <= len(cells.filled) <= MOST_STATES or mapping.status == "":
        return
    if name in columns_of(mapping.to_dict(), ("baseline",)):
        return
    named, recorded = bool(best_names(ROLES["status"][:2], [name])), patients.having(~cells.blank)
    having = {text: patients.having(cells.where(text.__eq__)) for text in sorted(cells.filled)}
    nearest: tuple[int, tuple[str, ...]] | None = None
    for size in range(1, max(len(having), 2)):
        for dead in combinations(having, size):
            marked = np.logical_or.reduce([having[text] for text in dead])
            extra, lacking = np.count_nonzero(marked & ~died), np.count_nonzero(died & ~marked & recorded)
            if not extra + lacking and marked.any():
                return
            if named:
                holds_the_dead = not lacking and died.sum() >= _FEWEST and (marked != died | relapsed).any()
                alike = extra + lacking <= 0.3 * min(died.sum(), (~died).sum()) or (
                    holds_the_dead and extra <= 0.75 * (~died & recorded).sum()
                )
            else:
                alike = not lacking and _marks_a_few_more([name, *dead], marked, died, relapsed)
            if alike and (nearest is None or extra + lacking < nearest[0]):
                nearest = int(extra + lacking), dead
    if nearest:
        count, dead = nearest
        patients.columns.findings.ask(
            f"Does '{name}' say who died? It agrees with the deaths that were read for all but "
            f"{counted(count, 'patient')}.",
            _ignoring(patients, name),
            {"status": name, "dead": list(dead), "alive": [text for text in having if text not in dead]},
            {"baseline": [*(mapping.baseline or ()), name]},
        )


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


def _check_kind(patients: Patients, name: str, relapsed: Bools) -> bool:
    """A column that only the relapsed have, and that calls an event something else. Returns whether it does."""
    cells = patients.columns.sheet.columns[name]
    if len(cells.texts) > MAX_CODES or (patients.having(~cells.blank) & ~relapsed).any():
        return False
    rows = cells.where(lambda text: matches(vocabulary.OTHER_EVENT, text))
    if matches(".*confirmed.*", name):
        rows |= cells.where(lambda text: meaning(text) == "no")
    _flag(patients, name, rows, "This says that the event may not be a relapse, but it was read as one.")
    return bool(rows.any())


def _check_time(patients: Patients, name: str, trial: Trial) -> None:
    columns, cells = replace(patients.columns, findings=Findings()), patients.columns.sheet.columns[name]
    numbers, days = columns.numbers(name)[cells.codes], trial.follow_up[patients.owner]
    unit = vocabulary.named_unit(name)
    wrong = unlike_days(numbers, DAYS_IN[unit] if unit else np.nan, last_place(cells), days)
    if wrong.any():
        patients.columns.findings.ask(
            f"Is survival given by '{name}'? It differs from the follow-up that was read for "
            f"{counted(patients.having(wrong).sum(), 'patient')}, the first on row {columns.sheet.rows[wrong][0]}.",
            _ignoring(patients, name),
            {"time": name, "last_contact": "", "death": ""},
        )

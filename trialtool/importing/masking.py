"""What blinded staff may see of a file: which names, which cells, and which patients in a list of problems."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Answer, Problem, Question
from trialtool.importing.roles.proposal import columns_of
from trialtool.importing.roles.suitability import arm_cells
from trialtool.importing.tables import TABLES, TableName
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.importing.vocabulary import NOT_AN_ARM
from trialtool.settings.data import DataMapping
from trialtool.support.arrays import Bools, Ints
from trialtool.support.names import level_key, matches
from trialtool.support.words import counted
from trialtool.trial.column_names import ArmWords, names_treatment
from trialtool.trial.column_values import singles_out_an_arm
from trialtool.trial.trial import ColumnClass

NOT_SHOWN = "(not shown)"
_QUOTED = re.compile(r"(?<!\w)'(.+?)'(?!\w)")
_ADTTE_SHOWN = "paramcd|cnsr|aval|adtm?|startdtm?"


@dataclass(frozen=True, eq=False)
class Mask:
    sheets: Sequence[Sheet]
    tables: Mapping[TableName, Sheet]
    mapping: DataMapping
    classes: Mapping[str, ColumnClass]  # of the patients' columns that have no other role
    dosing_columns: frozenset[str] = frozenset()  # in which any query would tell its patient's arm

    def sheet(self, table: TableName) -> Sheet:
        """The sheet that holds a table's columns: its own, or else the patients'."""
        return self.tables.get(table, self._patients)

    @property
    def _patients(self) -> Sheet:
        return self.tables["patients"]

    # Names

    @cached_property
    def _arms(self) -> list[str]:
        return arm_cells(self._patients, self.mapping.arm)

    @cached_property
    def arm_words(self) -> ArmWords:
        return ArmWords(self._arms)

    def column_label(self, sheet: Sheet, name: str) -> str:
        """The column's name, or its letter where the name may hold a drug's."""
        if self.arm_words.found_in(name) or self._is_revealing(sheet, name):
            return f"column {sheet.letters[name]}"
        return name

    def sheet_label(self, sheet: Sheet) -> str:
        if self.arm_words.found_in(sheet.name):
            return f"sheet {list(self.sheets).index(sheet) + 1}"
        return sheet.name

    def _is_revealing(self, sheet: Sheet, name: str) -> bool:
        if sheet is self._patients and name in self.classes:
            return self.classes[name] == "treatment-revealing"
        if name in (self.mapping.treatment_revealing or ()) and name != self.mapping.arm:
            return True
        if name == self.mapping.arm or not names_treatment(name, has_arm=True):
            return False
        return name not in self._role_columns(sheet)

    def text(self, message: str, kept: Iterable[str] = ()) -> str:
        """A message without the quoted names and values that tell of a treatment, but for those `kept`."""
        kept = set(kept)

        def masked(quotation: re.Match[str]) -> str:
            name = quotation[1]
            labels = [self.column_label(sheet, name) for sheet in self.sheets if name in sheet.columns]
            labels += [self.sheet_label(sheet) for sheet in self.sheets if sheet.name == name]
            labels.append(NOT_SHOWN if self.arm_words.found_in(name) else name)
            return quotation[0] if name in kept or labels[0] == name else labels[0]

        return _QUOTED.sub(masked, message)

    def question(self, question: Question) -> Question:
        """Choices that name a treatment are left out. What the rest must name is kept, so that one can be given."""
        choices = tuple(each for each in question.choices if not self._tells(each)) or question.choices[:1]
        needed = [name for each in (question.suggestion, *choices) for name in columns_of(each, tuple(each))]
        text = self.text(question.text, needed)
        if len(choices) == 1 < len(question.choices):  # or the one that is left would pass for the right one
            text += " There are other answers, which the import page offers while the arms are named."
        return replace(question, text=text, choices=choices)

    def _tells(self, answer: Answer) -> bool:
        names = columns_of(answer, tuple(key for key in answer if key != "arm"))
        revealing = (
            self._is_revealing(sheet, name)
            for sheet in self.sheets
            for name in names
            if name in sheet.columns
        )
        return any(revealing) or self.arm_words.found_among(columns_of(answer, tuple(answer)))

    # Patients

    @cached_property
    def _arm_by_id(self) -> "pd.Series[Any]":
        sheet, identifier, name = self._patients, self.mapping.id, self.mapping.arm
        if not identifier or not name or not {identifier, name} <= sheet.columns.keys():
            return pd.Series([], dtype=np.int64)
        ids, cells = sheet.columns[identifier], sheet.columns[name]
        arm = pd.factorize(np.array([level_key(text) for text in cells.texts], object))[0][cells.codes]
        no_arm = cells.missing | np.array([matches(NOT_AN_ARM, text) for text in cells.texts], bool)
        randomised = ~no_arm[cells.codes]
        patients, first = np.unique(ids.codes[randomised], return_index=True)
        return pd.Series(arm[randomised][first], pd.Index(ids.texts[patients].astype(object), dtype=object))

    def _positions(self, ids: Iterable[str]) -> Ints:
        """In `_arm_by_id`, with -1 for a patient whose arm is not known."""
        return np.asarray(self._arm_by_id.index.get_indexer(pd.Index(list(ids), dtype=object)), np.int64)

    def _singles_out_an_arm(self, positions: Ints) -> bool:
        chosen = np.zeros(len(self._arm_by_id), bool)
        chosen[positions[positions >= 0]] = True
        return singles_out_an_arm(chosen, self._arm_by_id.to_numpy(np.int64))

    # Cells

    def _role_columns(self, sheet: Sheet) -> set[str]:
        """Those of this sheet, without the arm."""
        keys, names = self.mapping.to_dict(), set()
        for table, table_keys in TABLES.items():
            if self.sheet(table) is sheet:
                names.update(columns_of(keys, table_keys.roles))
        if self.mapping.layout == "adam" and sheet is self.sheet("relapses"):
            names.update(name for name in sheet.columns if matches(_ADTTE_SHOWN, name))
        return (names & sheet.columns.keys()) - {self.mapping.arm}

    @cached_property
    def _patient_roles(self) -> set[str]:
        return self._role_columns(self._patients)

    def visible_columns(self, sheet: Sheet) -> set[str]:
        """Baseline columns, and those with a role, unless they too tell the arm."""
        names = self._role_columns(sheet)
        if sheet is self._patients:
            names -= self.classes.keys()
            names |= {name for name, column_class in self.classes.items() if column_class == "baseline"}
        names -= set(self.mapping.treatment_revealing or ())
        names = {name for name in names if not self.arm_words.found_among(sheet.columns[name].filled)}
        table = next((table for table, each in self.tables.items() if each is sheet), None)
        identifier = getattr(self.mapping, TABLES[table].identifier) if table else None
        if identifier not in sheet.columns:
            return names
        ids = sheet.columns[identifier]
        owner = self._positions(ids.texts)[ids.codes]
        if self._singles_out_an_arm(owner):  # a table of doses, taken for relapses
            return set()
        return {
            name
            for name in names
            if name in self.classes
            or not any(self._singles_out_an_arm(owner[rows]) for rows in _groups_of_rows(sheet, name))
        }

    @cached_property
    def _revealing_shapes(self) -> set[str]:
        names = [name for name in self.classes if self._is_revealing(self._patients, name)]
        return {_shape(text) for name in names for text in self._patients.columns[name].filled[:1000]}

    @cached_property
    def _usual_id_shape(self) -> str:
        ids = self._patients.columns.get(self.mapping.id or "")
        return mode(map(_shape, ids.filled[:100])) if ids and len(ids.filled) else ""

    def _may_tell_arm(self, value: str) -> bool:
        """Whether a faulty cell could have slipped from the arm's column, or from a dose's or a kit's."""
        if not value:
            return False
        is_arm = level_key(value) in map(level_key, self._arms)
        return is_arm or self.arm_words.found_in(value) or _shape(value) in self._revealing_shapes

    def _slipped_rows(self, problems: Iterable[Problem]) -> set[tuple[str, int | None]]:
        """The sheet and number of each row that may hold its arm or dose in another column."""
        rows: set[tuple[str, int | None]] = set()
        rows.update((sheet.name, row) for sheet in self.tables.values() for row, _ in sheet.ragged)
        for problem in problems:
            arm_is_wrong = problem.column == self.mapping.arm
            in_role = problem.column not in self.classes
            if arm_is_wrong or (in_role and self._may_tell_arm(problem.value)):
                rows.add((problem.sheet, problem.row))
        return rows

    def hidden_rows(self, sheet: Sheet, problems: Sequence[Problem]) -> set[int | None]:
        """The rows whose cells may have slipped. Not those that are only counted: hiding would mark them."""
        listed = self._listed(problems)
        return {row for name, row in self._slipped_rows(listed) if name == sheet.name}

    # Problems

    def problems(self, problems: Sequence[Problem]) -> tuple[Problem, ...]:
        """The same problems, for blinded staff. No error is lost, but it may be counted and not listed."""
        sheets, slipped = {sheet.name: sheet for sheet in self.sheets}, self._slipped_rows(problems)
        return tuple(
            self._masked(problem, sheets[problem.sheet], (problem.sheet, problem.row) in slipped)
            for problem in self._listed(problems)
        )

    def _listed(self, problems: Sequence[Problem]) -> list[Problem]:
        """With a count in place of each group of problems whose patients would tell an arm."""
        problems = [problem for problem in problems if not self._is_private(problem)]
        alike: dict[tuple[str, str, str], list[Problem]] = {}
        for problem in problems:
            if problem.patient:
                alike.setdefault(problem.group, []).append(problem)
        only_counted = {group for group, members in alike.items() if self._would_tell_arms(members)}
        listed = []
        for problem in problems:
            if not problem.patient or problem.group not in only_counted:
                listed.append(problem)
            elif problem is alike[problem.group][0]:
                listed.append(_counted(alike[problem.group]))
        return listed

    def _class_of(self, problem: Problem) -> ColumnClass | None:
        return self.classes.get(problem.column) if problem.sheet == self._patients.name else None

    def _is_in_unused_dates(self, problem: Problem) -> bool:
        cells = self._patients.columns.get(problem.column) if problem.sheet == self._patients.name else None
        return cells is not None and cells.dated and problem.column not in self._patient_roles

    def _is_private(self, problem: Problem) -> bool:
        """A withheld column is in no analysis, so its oddities need no query."""
        withheld = self._class_of(problem) in ("post-entry", "treatment-revealing")
        return problem.by_arm or (withheld and not problem.blocks)

    def _would_tell_arms(self, alike: Sequence[Problem]) -> bool:
        first = alike[0]
        if first.column == self.mapping.arm and not first.blocks:  # the patients of a very small arm
            return True
        if first.column in self.dosing_columns:
            return True
        contradicts = first.setting == "ignore" and first.sheet == self._patients.name
        if contradicts or self._is_in_unused_dates(first):  # one arm alone may fill it, as with a crossover
            sheet, name = self._patients, first.column
            ids = sheet.columns[self.mapping.id or ""].take(~sheet.columns[name].blank).texts
            if self._is_revealing(sheet, name) or self._singles_out_an_arm(self._positions(ids)):
                return True
        return self._singles_out_an_arm(self._positions(problem.patient for problem in alike))

    def _masked(self, problem: Problem, sheet: Sheet, slipped: bool) -> Problem:
        is_known = self._class_of(problem) in (None, "baseline") and not self._is_in_unused_dates(problem)
        quotable = is_known and not slipped and not self._may_tell_arm(problem.value)
        id_tells = self.arm_words.found_in(problem.patient)
        if slipped and _shape(problem.patient) != self._usual_id_shape:
            id_tells = self._may_tell_arm(problem.patient)
        return replace(
            problem,
            message=self.text(problem.message),
            sheet=self.sheet_label(sheet),
            column=self.column_label(sheet, problem.column) if problem.column in sheet.columns else "",
            patient="" if id_tells else problem.patient,
            value=problem.value if quotable else "",
        )


def _groups_of_rows(sheet: Sheet, name: str) -> list[Bools]:
    """The filled cells, and each value of a column of codes."""
    cells = sheet.columns[name]
    codes = range(len(cells.texts)) if len(cells.texts) <= MAX_CODES and not cells.dated else ()
    return [~cells.blank, *(cells.codes == code for code in codes)]


def _shape(text: str) -> str:
    """What K-1042 and K-2210 have in common."""
    return re.sub(r"\d[\d.,]*", "9", level_key(text))


def _counted(alike: Sequence[Problem]) -> Problem:
    """One problem in place of many."""
    first = alike[0]
    message = re.sub(r" \((\d{4}-|day )[^)]*\)| on row \d+", "", first.message)  # the first patient's details
    message += (
        f" This holds for {counted(len(alike), 'row')}, not listed here since the list could tell their arms. "
        "The import page lists them while the arms are named."
    )
    setting = first.setting if first.setting == "ignore" else ""  # the other remedies need a cell
    return Problem(message, first.blocks, first.sheet, column=first.column, setting=setting)

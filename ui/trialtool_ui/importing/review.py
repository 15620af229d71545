"""Everything that the import page shows for one mapping, worked out off the window's thread."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from trialtool.importing.problems import Problem, Question
from trialtool.jobs import Job
from trialtool.project.contents import EarlierData
from trialtool.report.content import Section
from trialtool.settings.data import DataMapping
from trialtool.trial.columns import with_confirmed
from trialtool.trial.trial import DAYS_A_YEAR, Trial

if TYPE_CHECKING:
    from trialtool.importing.files.reading import Transfer
    from trialtool.importing.files.sheets import Sheet
    from trialtool.importing.loading import Inspection


@dataclass(frozen=True, eq=False)
class ShownSheet:
    """What the page may show of a sheet. Problems name it and its columns by these labels."""

    sheet: "Sheet"
    label: str
    column_labels: Mapping[str, str]
    visible_columns: set[str]
    hidden_rows: set[int | None]


@dataclass(frozen=True, eq=False)
class Review:
    """Unless the arms are named, all but `transfer` and `found` is fit for blinded staff."""

    transfer: "Transfer"
    found: "Inspection"
    sheets: dict[str, ShownSheet]  # by the sheet's own name
    menus: dict[str, dict[str, str]]
    questions: tuple[Question, ...]
    problems: tuple[Problem, ...]
    queries: tuple[Problem, ...]  # always for blinded staff
    notes: tuple[str, ...]
    span: str
    changes: Section | None

    @property
    def patients(self) -> ShownSheet:
        return self.sheets[self.found.sheet("patients").name]


def review(
    transfer: "Transfer", mapping: DataMapping, earlier: EarlierData | None, named: bool, job: Job
) -> Review:
    from trialtool.importing.loading import inspect
    from trialtool.importing.roles.menus import menus
    from trialtool.report.sections.changes import changes_section

    found = inspect(transfer, mapping, job)
    trial, span, changes = found.draft, "", None
    if trial and not found.errors and not found.questions:
        span = _span(trial)
        if earlier:
            changes = changes_section(with_confirmed(earlier.trial, found.mapping), trial, earlier.cutoff)
    return Review(
        transfer=transfer,
        found=found,
        sheets={sheet.name: _shown(found, sheet, named) for sheet in found.mask.sheets},
        menus=menus(found, named),
        questions=found.unblinded_questions if named else found.questions,
        problems=found.unblinded_problems if named else found.problems,
        queries=found.problems,
        notes=(*(trial.notes if trial else ()), *found.unused(named)),
        span=span,
        changes=changes,
    )


def _span(trial: Trial) -> str:
    longest = f"The longest follow-up is {np.max(trial.follow_up) / DAYS_A_YEAR:.1f} years."
    if trial.first_date is None:
        return longest
    return f"The first entry is on {trial.first_date} and the latest date is {trial.last_date}. {longest}"


def _shown(found: "Inspection", sheet: "Sheet", named: bool) -> ShownSheet:
    if named:
        return ShownSheet(
            sheet, sheet.name, {name: name for name in sheet.columns}, set(sheet.columns), set()
        )
    mask = found.mask
    return ShownSheet(
        sheet,
        mask.sheet_label(sheet),
        {name: mask.column_label(sheet, name) for name in sheet.columns},
        mask.visible_columns(sheet),
        mask.hidden_rows(sheet, found.unblinded_problems),
    )

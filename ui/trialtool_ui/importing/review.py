"""Everything that the import page shows for one mapping, worked out off the window's thread."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from trialtool.jobs import Job
from trialtool.project.archive import EarlierData
from trialtool.report.content import Section
from trialtool.settings.data import DataMapping
from trialtool.trial.trial import DAYS_A_YEAR

if TYPE_CHECKING:
    from trialtool.importing.files.reading import Transfer
    from trialtool.importing.loading import Inspection


@dataclass(frozen=True, eq=False)
class Review:
    transfer: "Transfer"
    found: "Inspection"
    menus: dict[str, dict[str, str]]
    revealing: dict[str, set[str]]  # by sheet
    span: str
    changes: Section | None


def review(transfer: "Transfer", mapping: DataMapping, earlier: EarlierData | None, job: Job) -> Review:
    from trialtool.importing.loading import inspect
    from trialtool.importing.roles.menus import menus, revealing
    from trialtool.report.sections.changes import changes_section

    found = inspect(transfer, mapping, job)
    trial, span, changes = found.draft, "", None
    if trial and not found.errors:
        span = f"The longest follow-up is {np.max(trial.follow_up) / DAYS_A_YEAR:.1f} years."
        if trial.first_date:
            span = (
                f"The first entry is on {trial.first_date} and the latest date is {trial.last_date}. {span}"
            )
        if earlier:
            changes = changes_section(earlier.trial, trial, earlier.cutoff)
    secret = {sheet.name: revealing(found, sheet) for sheet in transfer.sheets}
    return Review(transfer, found, menus(found), secret, span, changes)

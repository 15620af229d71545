"""A column with no role, beside the trial that was read without it."""

from dataclasses import dataclass

from trialtool.importing.layouts.patients import Patients
from trialtool.importing.problems import Answer
from trialtool.importing.values.cells import Cells
from trialtool.settings.data import DataMapping
from trialtool.support.arrays import Bools, Floats
from trialtool.trial.trial import Trial

FEW = 0.25  # of those with an event or of those without, whichever are fewer
FEWEST = 10  # patients, for a pattern among them to count


@dataclass(frozen=True, eq=False)
class Unused:
    name: str
    patients: Patients
    trial: Trial
    relapsed: Bools  # for each patient
    order: Floats  # for each row: it rises through a patient's follow-up

    @property
    def cells(self) -> Cells:
        return self.patients.columns.sheet.columns[self.name]

    @property
    def mapping(self) -> DataMapping:
        return self.patients.columns.mapping

    def flag(self, rows: Bools, text: str) -> bool:
        """Returns whether there is any such row."""
        remedy = "Correct one of them, or list this column under [data] in ignore."
        self.patients.columns.flag(rows, self.name, f"{text} {remedy}", setting="ignore")
        return bool(rows.any())

    def ask(self, text: str, *answers: Answer) -> None:
        self.patients.columns.findings.ask(
            text, {"ignore": [*(self.mapping.ignore or ()), self.name]}, *answers
        )

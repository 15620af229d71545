"""The blank workbook whose layout needs no mapping."""

from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from trialtool.support.excel import workbook_bytes
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import writing

_SHEETS = {
    "Patients": (
        "id",
        "arm",
        "entry_date",
        "last_contact_date",
        "death_date",
        *("treatment_received", "first_dose_date", "last_dose_date", "treatment_stop_reason"),
        *("study_exit_date", "study_exit_reason", "cause_of_death"),
    ),
    "Relapses": ("id", "date"),
    "Adverse events": (
        *("id", "preferred_term", "organ_class", "onset_date", "end_date"),
        *("grade", "serious", "related", "fatal", "stopped_treatment"),
    ),
}
_GUIDE = (
    "Patients: one row for each randomised patient.",
    "id: any text. 001 and 1 are two patients.",
    "arm: the randomised arm. Delete this column for a blinded analysis.",
    "entry_date: the day of randomisation.",
    "last_contact_date: the last day on which the patient was known to be alive.",
    "death_date: leave it blank for a patient who is alive.",
    "The next seven columns are for the safety and conduct reports. Leave any of them empty.",
    "treatment_received: spelt as an arm is; blank if untreated. Delete it too for a blinded analysis.",
    "last_dose_date and treatment_stop_reason: blank while treatment goes on. A reason may be Completed.",
    "study_exit_date and study_exit_reason: for a patient who withdrew, was lost, or completed the study.",
    "Add a column to the right for each baseline covariate, such as age or stage. Blanks are allowed.",
    "Relapses: one row for each relapse, with the patient's id. Leave the sheet empty if there are none.",
    "Adverse events: one row for each event. Leave the sheet empty if they are not reported.",
    "grade: 1 to 5, or mild, moderate or severe. serious, related, fatal and stopped_treatment: yes or no.",
    "Type dates in full, as 2026-03-11. An adverse event's date may lack its day, typed as UN-MAR-2026.",
)


def write_template(path: str | Path, force: bool = False) -> None:
    book = Workbook()
    book.remove(book.worksheets[0])
    for title, columns in _SHEETS.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "B2"
        for position, name in enumerate(columns, 1):
            column = sheet.column_dimensions[get_column_letter(position)]
            column.width = 22
            column.number_format = "yyyy-mm-dd" if name.endswith("date") else "@"
            cell = sheet.cell(1, position, name)
            cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="DDEBF7")
    guide = book.create_sheet("Instructions")
    guide.column_dimensions["A"].width = 100
    for line in _GUIDE:
        guide.append([line])
    with writing(path, OutputKind.TEMPLATE, force=force) as stream:
        stream.write(workbook_bytes(book))

from dataclasses import replace

from trialtool import Plan, analyse
from trialtool.project import Project
from trialtool.project.classes import classified_project, classified_result

# As release 0.1.0 worded them.
NOTES = (
    "Durations count the day of entry as day 1.",
    "These columns hold dates or have no name, and were not used: 'Quaxmab start'.",
    "These sheets were not read: 'Quaxmab dosing'.",
)


def test_format_1_notes_lose_the_names_of_unused_columns_and_sheets(trial):
    old, plan = (
        replace(trial, notes=NOTES),
        Plan.from_dict({"control": "Control", "imputation": {"methods": []}}),
    )
    expected = (NOTES[0], "Some columns were not used.", "Some sheets were not read.")
    assert classified_project(Project(old, plan)).trial.notes == expected
    assert classified_result(analyse(old, plan), old).file_notes == expected

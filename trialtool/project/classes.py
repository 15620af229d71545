"""Column classes for a project from format 1, which had none."""

from dataclasses import replace
from typing import TYPE_CHECKING

from trialtool.project.contents import Project
from trialtool.support.names import typed_key
from trialtool.trial.columns import classified
from trialtool.trial.trial import Trial

if TYPE_CHECKING:
    from trialtool.results import Analysis

_NAMING_NOTES = {
    "These columns hold dates or have no name, and were not used": "Some columns were not used.",
    "These sheets were not read": "Some sheets were not read.",
}


def classified_project(project: Project) -> Project:
    """Its trial and earlier transfer, as they would be if they were loaded today."""
    mapping, earlier = project.plan.data, project.earlier

    def as_today(trial: Trial) -> Trial:
        return replace(classified(trial, mapping), notes=_without_names(trial.notes))

    if earlier:
        earlier = replace(earlier, trial=as_today(earlier.trial))
    return replace(project, trial=as_today(project.trial), earlier=earlier)


def classified_result(result: "Analysis", trial: Trial) -> "Analysis":
    """Its cohort with the classes of the trial that it was cut from, and without the withheld columns.

    One that the result itself rests on stays, since the report's subgroups need the same strata. Its class keeps
    it out of every table.
    """
    cohort = result.cohort
    used = set(map(typed_key, result.plan.analysed_columns))
    covariates, withheld = {}, {}
    for name, column in cohort.covariates.items():
        if name in trial.covariates:
            column = replace(column, column_class=trial.covariates[name].column_class)
        if column.withheld:
            withheld[name] = column.column_class
        if not column.withheld or typed_key(name) in used:
            covariates[name] = column
    cohort = replace(cohort, covariates=covariates, withheld=withheld)
    return replace(result, cohort=cohort, file_notes=_without_names(result.file_notes))


def _without_names(notes: tuple[str, ...]) -> tuple[str, ...]:
    """These notes reach the open report, and the name of an unused column or sheet can hold a drug's."""
    return tuple(_NAMING_NOTES.get(note.partition(":")[0], note) for note in notes)

"""Which model a plan gets."""

from trialtool.models.histories import Histories
from trialtool.registry import FRAILTY, ILLNESS_DEATH
from trialtool.settings.model import ModelSettings
from trialtool.support.words import counted
from trialtool.trial.cut import Cohort


def model_kind(settings: ModelSettings, cohort: Cohort) -> str:
    """The plan's own choice; else frailty where relapses recur, since only then do the data identify a frailty."""
    return settings.chosen_kind or (FRAILTY if Histories.of(cohort, ()).relapses_recur else ILLNESS_DEATH)


def unused_relapse_notes(cohort: Cohort) -> tuple[str, ...]:
    """For a model of first relapses."""
    patients = int((cohort.relapse_counts > 1).sum())
    if not patients:
        return ()
    return (
        f"The model uses first relapses only, and so leaves out the later ones of {counted(patients, 'patient')}.",
    )

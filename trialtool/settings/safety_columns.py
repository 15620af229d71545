"""The keys of the plan's [data] table that describe treatment, disposition and adverse events."""

from trialtool.settings.base import Settings


class SafetyColumns(Settings):
    treatment_received: str | None = None
    treated: str | None = None  # a flag, such as SAFFL
    first_dose: str | None = None
    last_dose: str | None = None
    treatment_status: str | None = None  # ongoing, completed or discontinued
    treatment_reason: str | None = None
    study_status: str | None = None
    study_reason: str | None = None
    study_end: str | None = None
    death_cause: str | None = None

    ae_sheet: str | None = None
    ae_id: str | None = None
    ae_term: str | None = None
    ae_organ_class: str | None = None
    ae_onset: str | None = None
    ae_end: str | None = None
    ae_grade: str | None = None
    ae_serious: str | None = None
    ae_related: str | None = None
    ae_fatal: str | None = None  # a flag, or the outcome
    ae_stopped: str | None = None  # a flag, or the action taken
    ae_emergent: str | None = None

    # The values that mean yes, where a column's words do not say.
    ae_serious_values: tuple[str, ...] | None = None
    ae_related_values: tuple[str, ...] | None = None
    ae_fatal_values: tuple[str, ...] | None = None
    ae_stopped_values: tuple[str, ...] | None = None
    ae_emergent_values: tuple[str, ...] | None = None

    drug_names: tuple[str, ...] | None = None  # words that tell a treatment, besides those of the arms' names

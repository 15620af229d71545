"""Adds disposition and adverse events to a trial, and marks whatever in them could tell an arm."""

import re
from dataclasses import replace

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.layouts.adverse_events import read_events
from trialtool.importing.layouts.disposition import read_disposition
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.roles.proposal import columns_of
from trialtool.importing.roles.suitability import arm_cells, column_like
from trialtool.importing.safety_vocabulary import BODY_WORD, DISPOSITION_ROLES, EVENT_ROLES, UNTREATED
from trialtool.importing.vocabulary import NOT_AN_ARM
from trialtool.settings.data import DataMapping
from trialtool.support.arrays import Floats
from trialtool.support.names import level_key, matches
from trialtool.trial.column_names import ArmWords
from trialtool.trial.safety_blinding import with_telling_marked, without_arms
from trialtool.trial.trial import Trial

_DOSING_ROLES = ("treated", "first_dose", "last_dose", "treatment_status", "treatment_reason")


def with_safety(
    trial: Trial, patients: Patients, events: Sheet | None, entry: Floats, oddities: bool
) -> Trial:
    """`entry` is in days from 1970. The trial's columns have no classes yet."""
    trial = replace(trial, disposition=read_disposition(patients, trial, entry))
    if events is not None:
        trial = replace(trial, adverse_events=read_events(patients, events, trial, entry, oddities))
    if trial.disposition is None and trial.adverse_events is None:
        return _with_roles_withheld(trial, patients, events)
    arm_words = ArmWords([_without_body_words(arm) for arm in trial.arms or _treatments(patients, events)])
    drugs = [level_key(name) for name in patients.columns.mapping.drug_names or () if name.strip()]

    def names_a_treatment(text: str) -> bool:
        return arm_words.found_in(text) or any(drug in level_key(text) for drug in drugs)

    trial = _with_roles_withheld(with_telling_marked(trial, names_a_treatment), patients, events)
    return trial if trial.arm else without_arms(trial)


def _without_body_words(arm: str) -> str:
    return " ".join(re.sub(rf"\b({BODY_WORD})\b", "", arm, flags=re.IGNORECASE).split())


def _treatments(patients: Patients, events: Sheet | None) -> list[str]:
    """Their names, wherever a file that is read without its arms still has them."""
    sheet, mapping = patients.columns.sheet, patients.columns.mapping
    names = arm_cells(sheet, mapping.arm)
    if mapping.treatment_received:
        names += arm_cells(sheet, mapping.treatment_received)
    if events is not None and (name := column_like(events, "trt[ap]")):
        names += arm_cells(events, name)
    return [name for name in dict.fromkeys(names) if not matches(f"{NOT_AN_ARM}|{UNTREATED}", name)]


def _with_roles_withheld(trial: Trial, patients: Patients, events: Sheet | None) -> Trial:
    """A column with one of these roles is in use, and is no baseline covariate whatever its name."""
    columns, covariates = patients.columns, dict(trial.covariates)
    roles = tuple(DISPOSITION_ROLES)
    if events is not None and events.name == columns.sheet.name:
        roles += tuple(EVENT_ROLES)
    names = columns_of(columns.mapping.to_dict(), roles)
    for name in covariates.keys() & names:
        if not len(columns.sheet.columns[name].filled):
            del covariates[name]
        else:
            covariates[name] = replace(covariates[name], column_class="post-entry")
    return replace(trial, covariates=covariates)


def dates_with_a_role(mapping: DataMapping) -> list[str]:
    return columns_of(mapping.to_dict(), ("first_dose", "last_dose", "study_end", "ae_onset", "ae_end"))


def dosing_columns(mapping: DataMapping, trial: Trial | None) -> frozenset[str]:
    """Those in which even one query would tell its patient's arm."""
    if trial is None or trial.disposition is None or not trial.disposition.dosing_tells_arm:
        return frozenset()
    return frozenset(columns_of(mapping.to_dict(), _DOSING_ROLES))

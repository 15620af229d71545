"""A column's class: the one rule for what may be used as a covariate, and what may be shown."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from trialtool.settings.data import DataMapping
from trialtool.support.names import typed_key
from trialtool.trial.column_names import ArmWords, names_baseline, names_later_news, names_treatment
from trialtool.trial.column_values import Evidence, Outcomes, Tie
from trialtool.trial.trial import ColumnClass, Covariate, Trial

CLASS_MEANINGS: dict[ColumnClass, str] = {
    "baseline": "known at entry, and shown by default",
    "unconfirmed": "used and shown only where the plan names it",
    "post-entry": "recorded after entry, so never used or shown",
    "treatment-revealing": "may tell the arm, so never used or shown",
}
# The key of the [data] table that lists each class.
CLASS_KEYS: dict[ColumnClass, str] = {
    "baseline": "baseline",
    "post-entry": "post_entry",
    "treatment-revealing": "treatment_revealing",
}


def classified(trial: Trial, mapping: DataMapping | None = None) -> Trial:
    """The trial with a class for each column: the mapping's, or else what its name and values show."""
    classes = listed_classes(trial.covariates, mapping)
    outcomes, arm_words = Outcomes.of(trial), ArmWords(trial.arms)
    for name, column in trial.covariates.items():
        if name not in classes:
            classes[name] = _class_of(name, column, trial, Evidence(column, outcomes), arm_words)
    return _with_classes(trial, classes)


def with_confirmed(trial: Trial, mapping: DataMapping | None) -> Trial:
    """A classified trial, with the classes that the mapping lists in place of its own."""
    return _with_classes(trial, listed_classes(trial.covariates, mapping))


def with_classes_kept(mapping: DataMapping, trial: Trial) -> DataMapping:
    """The mapping with the trial's withheld columns listed, so that they stay withheld in the next transfer.

    A guess of baseline is not kept: it is made afresh, so that it cannot outlast evidence against it.
    """
    listed, changes = listed_classes(trial.covariates, mapping), dict[str, list[str]]()
    # By key, since two columns may differ only in case, and one name cannot be in two lists.
    found = {typed_key(name): name for name, column in trial.covariates.items() if column.withheld}
    for name in found.values():
        if name not in listed:
            key = CLASS_KEYS[trial.covariates[name].column_class]
            changes.setdefault(key, list(getattr(mapping, key) or ())).append(name)
    return mapping.changed(changes) if changes else mapping


def with_class(mapping: DataMapping, name: str, column_class: ColumnClass | None) -> DataMapping:
    """The mapping with the user's word on one column. None leaves the column to the rule."""
    changes = {}
    for each, key in CLASS_KEYS.items():
        names = [other for other in getattr(mapping, key) or () if typed_key(other) != typed_key(name)]
        if each == column_class:
            names.append(name)
        changes[key] = names or None
    return mapping.changed(changes)


def listed_classes(names: Iterable[str], mapping: DataMapping | None) -> dict[str, ColumnClass]:
    """The class of each of `names` that the mapping lists. A listed column that has gone is passed over."""
    listed = {
        typed_key(typed): column_class
        for column_class, key in CLASS_KEYS.items()
        for typed in getattr(mapping, key, None) or ()
    }
    return {name: listed[typed_key(name)] for name in names if typed_key(name) in listed}


def _with_classes(trial: Trial, classes: Mapping[str, ColumnClass]) -> Trial:
    changed = {
        name: replace(trial.covariates[name], column_class=column_class)
        for name, column_class in classes.items()
        if trial.covariates[name].column_class != column_class
    }
    return replace(trial, covariates={**trial.covariates, **changed}) if changed else trial


def _class_of(
    name: str, column: Covariate, trial: Trial, evidence: Evidence, arm_words: ArmWords
) -> ColumnClass:
    tie, texts = evidence.tie_to_arm(), (name, *(column.levels or ()))
    named_for_treatment = names_treatment(name, trial.arm is not None)
    # The loader marks a column that the file's layout shows to be later, such as a REDCap follow-up field.
    marked_later = column.column_class == "post-entry"

    # The centre gives the arm in a cluster trial, and is still known at entry.
    if name == trial.centre and not named_for_treatment:
        return "unconfirmed" if tie or arm_words.found_among(texts) else "baseline"
    if tie == Tie.TIGHT:
        return "treatment-revealing"
    if names_baseline(name) and not marked_later:
        if evidence.follows_outcome():
            return "post-entry"
        # Prior use of a trial's drug is a real baseline factor, so doubt hides a column but does not bar it.
        return "unconfirmed" if tie or named_for_treatment or arm_words.found_among(texts) else "baseline"
    if named_for_treatment or arm_words.word_among(texts):
        return "treatment-revealing"
    # Before a loose tie: to say that a response follows the arm would tell blinded staff that the drug works.
    if marked_later or names_later_news(name) or evidence.follows_outcome():
        return "post-entry"
    return "treatment-revealing" if tie else "unconfirmed"

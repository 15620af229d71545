"""A column's class: the one rule for what may be used as a covariate, and what may be shown.

baseline             known or confirmed to be from before entry: used, and shown by default
unconfirmed          nothing speaks for or against it: used and shown only where the plan names it
post-entry           recorded after entry: neither used nor shown
treatment-revealing  may tell a patient's arm: neither used nor shown
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from trialtool.settings.data import DataMapping
from trialtool.support.names import level_key, typed_key
from trialtool.trial.column_names import arm_words, names_baseline, names_later_news, names_treatment
from trialtool.trial.column_values import Evidence, Outcomes, Tie
from trialtool.trial.trial import ColumnClass, Covariate, Trial

# The key of the [data] table that lists each class.
CLASS_KEYS: dict[ColumnClass, str] = {
    "baseline": "baseline",
    "post-entry": "post_entry",
    "treatment-revealing": "treatment_revealing",
}


def classified(trial: Trial, mapping: DataMapping | None = None) -> Trial:
    """The trial with a class for each column: the mapping's, or else what its name and values show."""
    classes = listed_classes(trial.covariates, mapping)
    outcomes, arm_word = Outcomes.of(trial), arm_words(trial.arms)
    for name, column in trial.covariates.items():
        if name not in classes:
            classes[name] = _class_of(name, column, trial, Evidence(column, outcomes), arm_word)
    return _with_classes(trial, classes)


def with_confirmed(trial: Trial, mapping: DataMapping | None) -> Trial:
    """A classified trial, with the classes that the mapping lists in place of its own."""
    return _with_classes(trial, listed_classes(trial.covariates, mapping))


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
    name: str, column: Covariate, trial: Trial, evidence: Evidence, arm_word: re.Pattern[str]
) -> ColumnClass:
    tie = evidence.tie_to_arm()
    text = "\n".join([name, *(column.levels or ())]).casefold()
    speaks_of_treatment = names_treatment(name, trial.arm is not None) or bool(arm_word.search(text))
    # The loader marks a column that the file's layout shows to be later, such as a REDCap follow-up field.
    marked_later = column.column_class == "post-entry"

    if name == trial.centre:  # which gives the arm in a cluster trial, and is still known at entry
        return "unconfirmed" if tie or arm_word.search(text) else "baseline"
    if tie == Tie.TIGHT:
        return "treatment-revealing"
    if names_baseline(name) and not marked_later:
        if evidence.follows_outcome():
            return "post-entry"
        # Prior use of a trial's drug is a real baseline factor, so doubt hides a column but does not bar it.
        return "unconfirmed" if tie or speaks_of_treatment or _holds_an_arm(column, trial) else "baseline"
    if speaks_of_treatment:
        return "treatment-revealing"
    # Before a loose tie: to say that a response follows the arm would tell blinded staff that the drug works.
    if marked_later or names_later_news(name) or evidence.follows_outcome():
        return "post-entry"
    return "treatment-revealing" if tie else "unconfirmed"


def _holds_an_arm(column: Covariate, trial: Trial) -> bool:
    """As a row that has slipped sideways leaves it. Stages and grades are also called A, 1 or III."""
    arms = {level_key(arm) for arm in trial.arms if len(arm) > 3}
    return any(level_key(level) in arms for level in (column.levels or ())[:1000])

"""The statistician's own words, and the columns' labels, for a reader who must not see the arms' names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from trialtool.blinding.codes import without_names
from trialtool.plan import Plan
from trialtool.settings.record import recorded_arms
from trialtool.trial.column_names import ArmWords
from trialtool.trial.trial import Covariate


def arms_ever(plan: Plan, arms: Iterable[str]) -> list[str]:
    """With those that only the recorded looks still name."""
    return [*arms, *recorded_arms(plan.monitoring.looks if plan.monitoring else ())]


def without_arm_words(text: str, arms: Iterable[str]) -> str:
    """Without the arms' names, nor a word that tells one from another, as a drug's does."""
    arms = list(arms)
    telling = ArmWords(arms)
    return re.sub(
        r"[^\W_]+",
        lambda word: "[arm]" if telling.word_among([word[0]]) else word[0],
        without_names(text, arms),
    )


def redacted_words(plan: Plan, arms: Iterable[str]) -> dict[str, Any]:
    """Changes to the plan. A letter in place of a name would give the key away."""
    arms = arms_ever(plan, arms)

    def redact(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: redact(each) for key, each in value.items()}
        return without_names(value, arms)

    given = plan.report.to_dict()
    keys = "title", "author", "labels", "open", "closed"
    return {f"report.{key}": redact(given[key]) for key in keys if key in given}


def redacted_labels(covariates: Mapping[str, Covariate], arms: Iterable[str]) -> dict[str, Covariate]:
    arms = list(arms)
    return {
        name: replace(column, label=without_names(column.label, arms)) if column.label else column
        for name, column in covariates.items()
    }

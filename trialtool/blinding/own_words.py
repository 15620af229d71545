"""The statistician's own words, and the columns' labels, for a reader who must not see the arms' names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from trialtool.blinding.codes import without_names, without_whole_names
from trialtool.plan import Plan
from trialtool.settings.record import recorded_arms
from trialtool.trial.trial import Covariate


def arms_ever(plan: Plan, arms: Iterable[str]) -> list[str]:
    """With those that only the recorded looks still name."""
    return [*arms, *recorded_arms(plan.monitoring.looks if plan.monitoring else ())]


def shown_title(plan: Plan, data_name: str, arms: Iterable[str]) -> str:
    """The plan's title or else the data's, which may be a file's name."""
    arms = arms_ever(plan, arms)
    if plan.report.title:
        return without_whole_names(plan.report.title, arms)
    return without_names(data_name, arms)


def redacted_words(plan: Plan, arms: Iterable[str]) -> dict[str, Any]:
    """Changes to the plan. A letter in place of a name would give the key away."""
    arms = arms_ever(plan, arms)

    def redact(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: redact(each) for key, each in value.items()}
        return without_names(value, arms)

    given = plan.report.to_dict()
    keys = "author", "labels", "open", "closed"
    changes = {f"report.{key}": redact(given[key]) for key in keys if key in given}
    if plan.report.title:
        changes["report.title"] = without_whole_names(plan.report.title, arms)
    return changes


def redacted_labels(covariates: Mapping[str, Covariate], arms: Iterable[str]) -> dict[str, Covariate]:
    arms = list(arms)
    return {
        name: replace(column, label=without_names(column.label, arms)) if column.label else column
        for name, column in covariates.items()
    }

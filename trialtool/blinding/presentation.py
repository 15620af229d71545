"""The one place where the arms get their order, labels and direction. Sections see only what comes out of it.

With two coded arms the first letter becomes the reference, whichever is the control. The presented analysis is
then the one that would have been made with that arm as control, and nothing in it says whether it is.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

from trialtool.blinding.codes import ArmCodes, redacted, without_names
from trialtool.blinding.own_words import arms_ever, redacted_labels, redacted_words, shown_title
from trialtool.blinding.safety import without_telling_names
from trialtool.imputation.tipping import Tipping
from trialtool.models.summary import ModelSummary
from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.looks import Look
from trialtool.monitoring.progress import Progress
from trialtool.plan import Plan
from trialtool.replay import Replay
from trialtool.results import Analysis
from trialtool.support.names import typed_key
from trialtool.trial.arms import ByArm, ByContrast, Contrast, contrasts_of
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import SURVIVAL
from trialtool.trial.factors import is_withheld
from trialtool.trial.safety_cut import SafetyCohort
from trialtool.trial.standard_labels import standard_label
from trialtool.trial.trial import Covariate

Shown = TypeVar("Shown")


@dataclass(frozen=True, eq=False)
class Reading:
    """A contrast's monitoring, with one of its arms taken as the experimental one."""

    experimental: str
    progress: Progress
    sign: int  # turns its log hazard ratios to the direction in which the contrast is shown

    def z_sign(self, look: Look) -> int:
        """The same for a look's z and boundaries. A z against a margin is each reading's own, and is not turned."""
        return 1 if look.margin else self.sign


@dataclass(frozen=True, eq=False)
class ShownSafety:
    """All that the sections on safety and conduct see. They need no fitted model."""

    cohort: Cohort
    safety: SafetyCohort
    plan: Plan
    coded: bool


@dataclass(frozen=True, eq=False)
class Presentation:
    result: Analysis  # without the fitted model, which is bound to the real control
    model: ModelSummary | None
    coded: bool
    replay: Replay | None = None  # the same trial at earlier cut-offs, where a report has made one

    @property
    def roles_hidden(self) -> bool:
        """Whether the reader must not learn which arm is the control. With more arms, the contrasts show it."""
        return self.coded and len(self.result.contrasts) == 1

    @property
    def safety(self) -> ShownSafety:
        """A result that was stored without safety data has everyone as randomised."""
        cohort = self.result.cohort
        everyone = ByArm.of(cohort.arms, (cohort.arm == code for code in range(len(cohort.arms))))
        return ShownSafety(cohort, self.result.safety or SafetyCohort(everyone), self.result.plan, self.coded)

    def readings(self, contrast: Contrast, endpoint: str = SURVIVAL) -> tuple[Reading, ...]:
        """The true one or, where the roles are hidden, both, in the order of the letters."""
        assert self.result.monitoring is not None
        progress = self.result.monitoring.contrasts_for(endpoint)
        own = Reading(contrast.arm, progress[contrast], 1)
        if not self.roles_hidden:
            return (own,)
        return Reading(contrast.reference, progress[contrast.reversed()], -1), own


def present(result: Analysis, codes: ArmCodes | None = None, replay: Replay | None = None) -> Presentation:
    """With `codes` the arms are letters. A blinded run has no arms to code."""
    cohort, plan = result.cohort, result.plan
    codes = codes if result.contrasts else None
    model = result.model.summarise(plan.with_preset().model) if result.model else None
    shown = replace(
        result,
        trial_name=plan.report.title or result.trial_name,
        plan=_without_withheld(plan, cohort),
        cohort=replace(cohort, withheld={}, covariates=_labelled(cohort, plan.report.labels)),
        model=None,
        tipping=_tipping_to_show(result, both_sides=codes is not None and len(result.contrasts) == 1),
    )
    if codes is None:
        return Presentation(shown, model, coded=False, replay=replay)
    coded = with_letters(Presentation(_without_names(shown, codes), model, coded=True), cohort.arms, codes)
    return replace(coded, replay=present_replay(replay, codes)) if replay else coded


def present_safety(cohort: Cohort, safety: SafetyCohort, plan: Plan, codes: ArmCodes | None) -> ShownSafety:
    """What `present` gives these, with no analysis."""
    if codes is None or len(cohort.arms) == 1:
        return ShownSafety(cohort, safety, plan, coded=False)
    plan = plan.changed(dict.fromkeys(["control", "arms", "data"]))
    return with_letters(ShownSafety(cohort, without_telling_names(safety), plan, True), cohort.arms, codes)


def present_replay(replay: Replay, codes: ArmCodes) -> Replay:
    looks = (
        replace(
            look,
            result=present(look.result, codes).result,
            later=with_letters(look.later, look.result.cohort.arms, codes),
        )
        for look in replay.looks
    )
    return replace(replay, looks=tuple(looks))


def with_letters(value: Shown, arms: Sequence[str], codes: ArmCodes) -> Shown:
    """Every cohort, `ByArm` and `ByContrast` within `value`, relabelled and in the order of the letters."""
    order = sorted(arms, key=codes.label)
    if len(arms) > 2:  # the control stays the reference
        order = [arms[0], *(arm for arm in order if arm != arms[0])]
    return cast(Shown, _relabelled(value, {arm: codes.label(arm) for arm in order}))


def _relabelled(value: Any, labels: Mapping[str, str]) -> Any:
    arms, letters = list(labels), tuple(labels.values())
    if isinstance(value, ByArm):
        return ByArm.of(letters, (_relabelled(value[arm], labels) for arm in arms))
    if isinstance(value, ByContrast):
        return ByContrast.of(
            letters, (_relabelled(value[contrast], labels) for contrast in contrasts_of(arms))
        )
    if isinstance(value, Cohort):
        position = np.array([arms.index(arm) for arm in value.arms])
        return replace(value, arms=letters, arm=position[value.arm])
    if isinstance(value, dict):
        return {key: _relabelled(each, labels) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_relabelled(each, labels) for each in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {
            field.name: _relabelled(getattr(value, field.name), labels) for field in dataclasses.fields(value)
        }
        return replace(value, **fields)
    return value


def _without_names(result: Analysis, codes: ArmCodes) -> Analysis:
    """The user's own words without the arms' names, and the plan without the settings that give an arm's role."""
    plan = result.plan
    changes: dict[str, str | None] = dict.fromkeys(["control", "arms", "data", "imputation.tipping_point"])
    if plan.monitoring:
        # Beside the arms' sizes, the allocation would tell which is the control.
        changes |= dict.fromkeys(["monitoring.looks", "monitoring.allocation"])
    return replace(
        result,
        trial_name=shown_title(plan, result.trial_name, codes.codes),
        sources=tuple(replace(each, path=redacted(each.name, codes)) for each in result.sources),
        roles=tuple((role, redacted(column, codes)) for role, column in result.roles),
        file_notes=tuple(redacted(note, codes) for note in result.file_notes),
        notes=tuple(redacted(note, codes) for note in result.notes),
        safety=without_telling_names(result.safety) if result.safety else None,
        plan=plan.changed(changes | redacted_words(plan, codes.codes)),
        cohort=replace(result.cohort, covariates=redacted_labels(result.cohort.covariates, codes.codes)),
        monitoring=_record_without_names(result.monitoring, plan, codes) if result.monitoring else None,
    )


def _record_without_names(monitoring: Monitoring, plan: Plan, codes: ArmCodes) -> Monitoring:
    """An amendment's reason may use any name that an arm has had."""
    arms = arms_ever(plan, codes.codes)
    dropped = (
        replace(arm, name=codes.label(arm.name) if codes.letter(arm.name) else "An arm with no letter")
        for arm in monitoring.dropped
    )
    return replace(
        monitoring,
        amendments=tuple(
            replace(each, change=without_names(each.change, arms), reason=without_names(each.reason, arms))
            for each in monitoring.amendments
        ),
        dropped=tuple(sorted(dropped, key=lambda arm: arm.name)),
        data=None,
    )


def _labelled(cohort: Cohort, labels: Mapping[str, str]) -> dict[str, Covariate]:
    """The plan's label for a column takes the place of the data's."""
    given = {typed_key(name): label for name, label in labels.items()}
    return {
        name: replace(column, label=given.get(typed_key(name), column.label or standard_label(name)))
        for name, column in cohort.covariates.items()
    }


def _without_withheld(plan: Plan, cohort: Cohort) -> Plan:
    """Even the name of a column that is not baseline can hold a drug's."""
    lists = {
        "report.baseline": plan.report.baseline,
        "report.subgroups": plan.report.subgroups,
        "categorical": plan.categorical,
    }
    return plan.changed(
        {
            key: [name for name in names if not is_withheld(cohort, name)]
            for key, names in lists.items()
            if names
        }
    )


def _tipping_to_show(result: Analysis, both_sides: bool) -> ByContrast[Tipping] | None:
    """The side that the plan varies or, where the roles are hidden, both sides or neither."""
    tipping = result.tipping
    if tipping is None:
        return None

    def shown(contrast: Contrast) -> Tipping:
        each = tipping[contrast]
        if both_sides:
            return each if each.varying_arm and each.varying_reference else Tipping(None, None)
        if result.plan.imputation.tipping_point == "control":
            return Tipping(None, each.varying_reference)
        return Tipping(each.varying_arm, None)

    return ByContrast.each(result.cohort.arms, shown)

"""The recorded looks, checked against today's data and plan. Nothing in them is passed over in silence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from trialtool.monitoring.design import SpendingDesign
from trialtool.monitoring.looks import NEAR, Look
from trialtool.monitoring.rules import with_boundaries
from trialtool.settings.data_choices import DataChoices
from trialtool.settings.monitoring import BoundarySettings
from trialtool.settings.record import (
    Amendment,
    RecordedComparison,
    RecordedDesign,
    RecordedLook,
    RecordedTest,
    changes_since,
    design_in_force,
    keeps_to,
    standing,
)
from trialtool.support.errors import InputError
from trialtool.support.names import level_key
from trialtool.trial.endpoints import PFS

_BY_AMENDMENT = "with an amendment (Amend on the Monitoring page, or --amend REASON{})"
_IF_RENAMED = f"If the arm has a new name, record that {_BY_AMENDMENT.format(' --rename OLD NEW')}."


@dataclass(frozen=True)
class ListedAmendment:
    made: date
    look: date | None  # the cut-off of the look that it follows or concerns
    change: str  # it may name a column, and so an arm
    reason: str  # the user's words

    def to_dict(self) -> dict[str, str | None]:
        look = self.look.isoformat() if self.look else None
        return {"made": self.made.isoformat(), "look": look, "change": self.change, "reason": self.reason}


class History:
    """The looks that count at one cut-off. An arm is known by the key of its latest name."""

    def __init__(self, record: Sequence[RecordedLook], arms: Sequence[str], cutoff: date | None) -> None:
        """`arms` are those analysed, with the control first."""
        self.record, self.cutoff = record, cutoff
        self._renamings = [each.renamed for look in record for each in look.amendments if each.renamed]
        looks = standing(record)
        if all(look.true_cutoff for look in looks):
            looks.sort(key=lambda look: look.true_cutoff or date.min)
        if any(self.key(look.control) != self.key(arms[0]) for look in looks):
            raise InputError(
                "The recorded looks were made against another control arm. Check 'control', and that the looks "
                f"belong to this trial. {_IF_RENAMED}"
            )
        self.later = [look for look in looks if cutoff and look.true_cutoff and look.true_cutoff > cutoff]
        self.past = [look for look in looks if look not in self.later]
        names = {self.key(entry.arm): entry.arm for look in self.past for entry in look.comparisons}
        analysed = set(map(self.key, arms[1:]))
        self.dropped = [self._latest_name(name) for key, name in names.items() if key not in analysed]
        self.new_arms = analysed - set(names)

    def _latest_name(self, arm: str) -> str:
        for old, new in self._renamings:
            if level_key(old) == level_key(arm):
                arm = new
        return arm

    def key(self, arm: str) -> str:
        return level_key(self._latest_name(arm))

    def _entry(self, look: RecordedLook, arm: str) -> RecordedComparison | None:
        return next((entry for entry in look.comparisons if self.key(entry.arm) == self.key(arm)), None)

    @property
    def is_rerun(self) -> bool:
        return self.cutoff is not None and any(look.true_cutoff == self.cutoff for look in self.past)

    @property
    def previous(self) -> RecordedLook | None:
        """The look before this one, whether or not this one is recorded yet."""
        before = [look for look in self.past if self.cutoff is None or look.true_cutoff != self.cutoff]
        return before[-1] if before else None

    def recorded_tests(self, look: RecordedLook, arms: Sequence[str]) -> dict[str, RecordedComparison]:
        """Of those `arms` for which the look has a z or an estimate."""
        entries = {arm: self._entry(look, arm) for arm in arms}
        return {
            arm: entry for arm, entry in entries.items() if entry and (entry.z, entry.log_hr) != (None, None)
        }

    @property
    def settles_alpha(self) -> bool:
        """Whether a look has shown what alpha a comparison gets."""
        return any(
            entry.efficacy_boundary for look in (*self.past, *self.later) for entry in look.comparisons
        )

    def looks(self, arm: str, endpoint: str) -> list[Look]:
        found = []
        for occasion, look in enumerate(self.past):
            entry = self._entry(look, arm)
            if entry and endpoint != PFS and entry.deaths:
                found.append(_recorded(entry, entry.deaths, look.true_cutoff, occasion))
            elif entry and endpoint == PFS and entry.pfs:
                found.append(_recorded(entry.pfs, entry.pfs.events, look.true_cutoff, occasion))
        return found

    def check_arms(self, in_data: Sequence[str]) -> None:
        """An arm that has gone from the data, beside one with no looks, is likely the same arm."""
        if self.new_arms and set(map(self.key, self.dropped)) - set(map(self.key, in_data)):
            raise InputError(
                "A recorded look has an arm that these data do not. Check that the looks belong to this trial. "
                + _IF_RENAMED
            )

    def check_dates(self, deaths: Mapping[str, int]) -> None:
        """A look with fewer deaths than there are now cannot have come later."""
        if self.is_rerun:
            return
        for look in self.later:
            counts = [(entry.deaths, now) for arm, now in deaths.items() if (entry := self._entry(look, arm))]
            if any(then < now for then, now in counts):
                raise InputError(
                    f"A look is recorded at {look.true_cutoff}, after this cut-off of {self.cutoff}, yet it had "
                    "fewer deaths than there are now. One of the dates is wrong. Check the cut-off, or correct "
                    f"the look's date {_BY_AMENDMENT.format(' --redate YYYY-MM-DD')}."
                )

    def check_design(self, design: RecordedDesign, data: DataChoices | None) -> None:
        """A past look may be run again under the design that it had."""
        if design_in_force(self.record) is None and "test.formal" in design and self._tested_by_log_rank:
            raise InputError(
                "The recorded looks were made with the log-rank test, so it stays the formal one. Remove "
                f"'test.formal', or record the change and its reason {_BY_AMENDMENT.format('')}."
            )
        if keeps_to(self.record, design, data):
            return
        as_made = (
            look.changed({"amendments": None})
            for look in self.past
            if look.design and look.true_cutoff == self.cutoff
        )
        if self.is_rerun and any(keeps_to([look], design, data) for look in as_made):
            return
        changes = "; ".join(changes_since(self.record, design, data))
        raise InputError(
            f"The design has changed since the last recorded look: {changes}. "
            f"Put it back, or record the change and its reason {_BY_AMENDMENT.format('')}."
        )

    def check_final(self, rules: BoundarySettings, now: Look | None) -> None:
        """To declare a look final well short of the target is to lower the target."""
        in_force = design_in_force(self.record)
        entries = (entry for look in self.past for entry in look.comparisons)
        if in_force is None and any(is_worked_out(entry.efficacy_boundary) for entry in entries):
            in_force = {}  # release 0.1.0 recorded them
        if in_force is None or now is None or now.status != "current" or now.after_final:
            return
        if now.final and now.deaths < (1 - NEAR) * rules.target and not in_force.get(f"{rules.table}.final"):
            raise InputError(
                f"'{rules.table}.final' would end the trial at {now.deaths / rules.target:.0%} of its target, which "
                f"changes the design. Unset it, or record the change and its reason {_BY_AMENDMENT.format('')}."
            )

    @property
    def _tested_by_log_rank(self) -> bool:
        """An augmented look keeps its own information."""
        return any(entry.information is None for look in self.past for entry in look.comparisons)

    def boundaries_agree(self, looks: Sequence[Look], design: SpendingDesign, target: int) -> bool:
        """Where no design is recorded, today's must at least give the last recorded look its boundaries.

        Raises `InputError` if the program worked those out. Ones typed in may come from another, and round.
        """
        frozen = [
            index for index, look in enumerate(looks) if look.status == "recorded" and look.efficacy_boundary
        ]
        if design_in_force(self.record) is not None or not frozen:
            return True
        then = looks[frozen[-1]]
        thawed = replace(then, efficacy_boundary=None, futility_boundary=None, harm_boundary=None)
        now = with_boundaries([*looks[: frozen[-1]], thawed], design, target)[-1]
        assert then.efficacy_boundary is not None and now.efficacy_boundary is not None
        gap = abs(then.efficacy_boundary - now.efficacy_boundary)
        if not is_worked_out(then.efficacy_boundary):
            return gap < 0.01
        # Beta spending moves with the arms' sizes, so its boundary can only be looked for.
        has_futility = any((design.futility, design.futility_power, design.futility_hazard_ratios))
        same_futility = (then.futility_boundary is not None) == has_futility
        same_harm = abs((then.harm_boundary or 0) - (now.harm_boundary or 0)) < 1e-3
        if gap < 1e-3 and same_futility and same_harm and design.margin == then.margin:
            return True
        raise InputError(
            "The design has changed since the last recorded look, which this plan would have given other "
            f"boundaries. Put it back, or record the change and its reason {_BY_AMENDMENT.format('')}."
        )


def is_worked_out(number: float | None) -> bool:
    """By the program: a number that was typed in is round."""
    return number is not None and round(number, 8) != number


def listed_amendments(record: Sequence[RecordedLook]) -> tuple[ListedAmendment, ...]:
    listed = []
    for index, look in enumerate(record):
        so_far = look.changed({"amendments": None})
        for amendment in look.amendments:
            change = _described(amendment, [*record[:index], so_far])
            listed.append(ListedAmendment(amendment.made, look.true_cutoff, change, amendment.reason))
            so_far = so_far.with_amendment(amendment)
    return tuple(sorted(listed, key=lambda each: each.made))


def _described(amendment: Amendment, before: Sequence[RecordedLook]) -> str:
    if amendment.withdrawn:
        return "The look was withdrawn, and is taken to have spent no alpha."
    if amendment.cutoff:
        return f"The look's date was corrected from {before[-1].true_cutoff or 'none'} to {amendment.cutoff}."
    if amendment.design is None:
        return "An arm was renamed."
    if design_in_force(before) is None:
        return "The design was changed, from one that was not recorded."
    return f"The design was changed: {'; '.join(changes_since(before, amendment.design, amendment.data))}."


def _recorded(test: RecordedTest, events: int, cutoff: date | None, occasion: int) -> Look:
    values = test.model_dump(include=set(RecordedTest.model_fields))
    return Look("recorded", events, cutoff=cutoff, occasion=occasion, **values).against(test.margin)

"""The record of a trial's looks: what the board saw, under which design, and each amendment since."""

from collections.abc import Sequence
from datetime import date

from pydantic import Field, PositiveFloat, PositiveInt

from trialtool.settings.base import CalendarDate, Settings
from trialtool.settings.data_choices import DataChoices

# The settings that decide a verdict, by dotted key. One that is left out has its default.
DesignValue = bool | int | float | str | tuple[int | float | str, ...]
RecordedDesign = dict[str, DesignValue]


class RecordedTest(Settings):
    """One endpoint's test, as the board saw it. A boundary left out is worked out from the plan."""

    final: bool = False
    z: float | None = None
    efficacy_boundary: PositiveFloat | None = None
    futility_boundary: float | None = None
    harm_boundary: float | None = None
    log_hr: float | None = None
    se: PositiveFloat | None = None
    information: PositiveFloat | None = None  # in events; default: their number
    margin: PositiveFloat | None = None  # the hazard ratio that z tests against; default: 1
    futility_hazard_ratio: PositiveFloat | None = None
    # Where two endpoints share alpha: the efficacy boundary at this one's share, and at all of it.
    own_boundary: PositiveFloat | None = None
    whole_boundary: PositiveFloat | None = None
    cox_log_hr: float | None = None  # where `log_hr` is the augmented estimate
    allocation: PositiveFloat | None = None  # the larger arm to the smaller


class RecordedPfs(RecordedTest):
    events: PositiveInt


class RecordedComparison(RecordedTest):
    """One arm against control. Its own test is of survival."""

    arm: str
    deaths: int = Field(ge=0)  # none only where PFS is tested
    pfs: RecordedPfs | None = None


class Amendment(Settings):
    """One change, made after the look that holds it."""

    made: date
    reason: str = Field(min_length=1)
    design: RecordedDesign | None = None  # from now on
    withdrawn: bool = False  # this look
    cutoff: CalendarDate | None = None  # this look's true date
    renamed: tuple[str, str] | None = None  # an arm's old name, and its new one
    data: DataChoices | None = None  # from now on, beside `design`


class RecordedLook(Settings):
    """Frozen: later data and later settings change none of it. It holds unblinded results."""

    cutoff: CalendarDate | None = None
    control: str
    comparisons: tuple[RecordedComparison, ...] = Field(min_length=1)
    number: PositiveInt | None = None  # in the record, counting withdrawn looks
    design: RecordedDesign | None = None  # none in a look written by hand, or by release 0.1.0
    amendments: tuple[Amendment, ...] = ()
    survival_sweep: date | None = None
    data: DataChoices | None = None  # none in a look with no `design`, or of a trial read from no file

    @property
    def withdrawn(self) -> bool:
        return any(amendment.withdrawn for amendment in self.amendments)

    @property
    def true_cutoff(self) -> date | None:
        corrections = [amendment.cutoff for amendment in self.amendments if amendment.cutoff]
        return corrections[-1] if corrections else self.cutoff

    @property
    def designs(self) -> list[RecordedDesign]:
        """Its own, then each that an amendment brought."""
        designs = [self.design, *(amendment.design for amendment in self.amendments)]
        return [design for design in designs if design is not None]

    @property
    def arms(self) -> tuple[str, ...]:
        return self.control, *(entry.arm for entry in self.comparisons)

    def with_amendment(self, amendment: Amendment) -> "RecordedLook":
        return self.changed({"amendments": [each.to_dict() for each in (*self.amendments, amendment)]})


def standing(looks: Sequence[RecordedLook]) -> list[RecordedLook]:
    """Those that have not been withdrawn."""
    return [look for look in looks if not look.withdrawn]


def recorded_arms(looks: Sequence[RecordedLook]) -> list[str]:
    """Every name that an arm has had in the record."""
    renamed = [each.renamed[1] for look in looks for each in look.amendments if each.renamed]
    return list(dict.fromkeys([*(arm for look in looks for arm in look.arms), *renamed]))


def design_in_force(looks: Sequence[RecordedLook]) -> RecordedDesign | None:
    """The latest. To withdraw a look does not free the design."""
    designs = [design for look in looks for design in look.designs]
    return designs[-1] if designs else None


def data_in_force(looks: Sequence[RecordedLook]) -> DataChoices | None:
    choices = [
        data for look in looks for data in (look.data, *(each.data for each in look.amendments)) if data
    ]
    return choices[-1] if choices else None


def _same_rules(one: RecordedDesign, other: RecordedDesign) -> bool:
    """Whether they differ in nothing but `final`, which is set for one look alone."""
    return all(key.endswith(".final") or one.get(key) == other.get(key) for key in one | other)


def _design_changes(before: RecordedDesign, after: RecordedDesign) -> list[str]:
    return [
        f"{key} from {_written(before.get(key))} to {_written(after.get(key))}"
        for key in before | after
        if before.get(key) != after.get(key)
    ]


def _data_changes(before: DataChoices | None, after: DataChoices | None, design: RecordedDesign) -> list[str]:
    """Those that bear on a test of this design."""
    if before is None or after is None:
        return []
    columns = (design.get(key) for key in ("strata", "adjust", "test.covariates"))
    covariates = [str(name) for names in columns if isinstance(names, tuple) for name in names]
    uses_relapses = "monitoring.pfs.target_events" in design or bool(design.get("test.relapses"))

    def written(choices: DataChoices, key: str) -> str:
        names = choices.chosen.get(key, ("none",))
        return _written(names if len(names) > 1 else names[0])

    return [
        f"data.{key} from {written(before, key)} to {written(after, key)}"
        for key in before.changes_to(after, covariates, uses_relapses)
    ]


def changes_since(
    looks: Sequence[RecordedLook], design: RecordedDesign, data: DataChoices | None
) -> list[str]:
    """What an amendment to this design and these data would record. Nothing where the looks hold no design."""
    in_force = design_in_force(looks)
    if in_force is None:
        return []
    return _design_changes(in_force, design) + _data_changes(data_in_force(looks), data, design)


def keeps_to(looks: Sequence[RecordedLook], design: RecordedDesign, data: DataChoices | None) -> bool:
    """Whether an analysis with this design and these data needs no amendment."""
    in_force = design_in_force(looks)
    if in_force is None:
        return True
    return _same_rules(in_force, design) and not _data_changes(data_in_force(looks), data, design)


def _written(value: DesignValue | None) -> str:
    if value is None:
        return "its default"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)

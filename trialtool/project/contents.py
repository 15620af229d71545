"""What a project holds."""

from dataclasses import dataclass, field, fields, replace
from datetime import date
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Literal, Self

from trialtool.blinding.codes import ArmCodes
from trialtool.plan import Plan
from trialtool.settings.data import DataMapping
from trialtool.settings.record import RecordedLook, standing
from trialtool.support.files import FileVersion
from trialtool.trial.trial import Trial

if TYPE_CHECKING:
    from trialtool.project.kept import KeptCharter, KeptPrognosis, KeptReplay, KeptSimulation
    from trialtool.results import Analysis

# The fields of `Project` that are stored apart from the rest, and what the user calls them.
ANALYSES = {"result": "analysis by arm", "blinded_result": "blinded analysis"}
STUDIES = {
    "prognosis": "prognosis",
    "pooled_prognosis": "pooled prognosis",
    "replay": "replay",
    "simulation": "simulation study",
    "charter": "simulation of the charter",
}
RESULTS = ANALYSES | STUDIES

ArmsShown = Literal["named", "coded", "hidden"]


@dataclass(frozen=True, eq=False)
class EarlierData:
    """What a new transfer is compared with."""

    trial: Trial
    cutoff: date | None
    looks: int  # how many had been recorded when these data were replaced


@dataclass(frozen=True, eq=False)
class Essentials:
    """The fields of `Project` that no run can make again. They are stored together."""

    trial: Trial
    plan: Plan
    looks: tuple[RecordedLook, ...]
    codes: ArmCodes
    arms: ArmsShown
    earlier: EarlierData | None


@dataclass(frozen=True, eq=False)
class Project:
    trial: Trial
    plan: Plan
    result: "Analysis | None" = None  # with the plan that gave it, which may be older than `plan`
    blinded_result: "Analysis | None" = None
    looks: tuple[RecordedLook, ...] = ()
    codes: ArmCodes = field(default_factory=ArmCodes)
    arms: ArmsShown = "named"  # how the window shows them
    earlier: EarlierData | None = None
    warnings: tuple[str, ...] = ()  # from opening it, and not stored. They name no arm or column
    # What each file held when this work last opened or saved it. Not stored; shared with the copies made of this.
    versions: dict[Path, FileVersion] = field(default_factory=dict, compare=False, repr=False)
    prognosis: "KeptPrognosis | None" = None
    pooled_prognosis: "KeptPrognosis | None" = None  # whose model never saw the arms
    replay: "KeptReplay | None" = None
    simulation: "KeptSimulation | None" = None
    charter: "KeptCharter | None" = None

    def essentials(self) -> Essentials:
        return Essentials(**{each.name: getattr(self, each.name) for each in fields(Essentials)})

    def source_paths(self) -> list[Path]:
        """The data files of both transfers: where they were read, and beside the project, in case both moved."""
        trials = [self.trial, self.earlier.trial] if self.earlier else [self.trial]
        paths = [source.path for trial in trials for source in trial.sources if source.path]
        beside = [own.with_name(PureWindowsPath(path).name) for own in self.versions for path in paths]
        return [*map(Path, paths), *beside]

    def baseline(self) -> EarlierData:
        """The data of the last recorded look or, with none recorded, the present data."""
        looks = standing(self.looks)
        if looks and self.earlier and self.earlier.looks == len(looks):
            return self.earlier
        cutoff = looks[-1].true_cutoff if looks else self.plan.cutoff
        return EarlierData(self.trial, cutoff or self.trial.last_date, len(looks))

    def with_transfer(self, trial: Trial, mapping: DataMapping) -> Self:
        """New data. The looks, codes and options stay; the old data's results go, with what dated their meeting."""
        from trialtool.trial.safety_changes import with_earlier  # the window starts without pandas

        earlier = self.baseline()
        last_meeting = dict.fromkeys(["cutoff", "report.meeting", "report.look"])
        plan = self.plan.changed({"data": mapping.to_dict(), **last_meeting})
        return replace(
            self,
            trial=with_earlier(trial, earlier.trial, earlier.cutoff),
            plan=plan,
            result=None,
            blinded_result=None,
            prognosis=None,
            pooled_prognosis=None,
            replay=None,
            simulation=None if self.simulation and self.simulation.form.draws_on_trial else self.simulation,
            charter=None if self.charter and self.charter.form.draws_on_trial else self.charter,
            earlier=earlier,
            warnings=(),
        )

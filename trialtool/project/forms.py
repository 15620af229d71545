"""What a replay or a simulation is asked for, besides the plan. The window imports this at its start."""

from pydantic import Field, PositiveFloat, PositiveInt

from trialtool.settings.base import CalendarDate, Settings
from trialtool.simulation.batches import MOST_TRIALS
from trialtool.simulation.charter.design import USUAL_TRIALS, CharterDesign
from trialtool.simulation.scenarios import Scenario, scenario

# A simulation's `source` is a scenario's name, or one of these two, which draw on the trial.
FITTED, RESAMPLED = "fitted", "resampled"
FIRST_SCENARIO = "cancer benefit"


class StudyForm(Settings):
    @property
    def draws_on_trial(self) -> bool:
        """If so, its result shows the trial's treatment effect."""
        return True


class ReplayForm(StudyForm):
    cutoffs: tuple[CalendarDate, ...] = ()


class TrialsForm(StudyForm):
    source: str = FIRST_SCENARIO
    null: bool = False

    @property
    def draws_on_trial(self) -> bool:
        return self.source in (FITTED, RESAMPLED)


class FittedDesign(Settings):
    """What is left out comes from the trial."""

    patients: PositiveInt | None = None
    allocation: PositiveFloat | None = None
    interim: PositiveFloat | None = None
    final: PositiveFloat | None = None
    dropout: float | None = None
    unrecorded: float | None = None


class SimulationForm(TrialsForm):
    trials: int = 500
    design: Scenario = Field(default_factory=lambda: scenario(FIRST_SCENARIO))
    fitted: FittedDesign = Field(default_factory=FittedDesign)


class CharterForm(TrialsForm):
    trials: int = Field(default=USUAL_TRIALS, ge=2, le=MOST_TRIALS)
    design: CharterDesign = Field(default_factory=lambda: CharterDesign.from_dict({}))  # only what is set

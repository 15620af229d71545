"""A fitted model as the Model page shows it, whatever its kind. Only a `ByContrast` may speak of an arm."""

from dataclasses import dataclass

from trialtool.support.arrays import Floats
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByContrast


@dataclass(frozen=True, eq=False)
class BaselineHazard:
    title: str
    unit: str
    clock: str  # what its time counts from
    note: str
    time: Floats
    rate: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Coefficient:
    """A log ratio. For the arms' own, `label` is put before the name of each contrast."""

    part: str
    label: str
    estimate: Estimate | ByContrast[Estimate]
    column: str | None = None  # a covariate's, with whose name the label begins


@dataclass(frozen=True)
class Parameter:
    name: str
    estimate: tuple[float, float, float] | None  # with its 95% limits; None: not estimable
    meaning: str


@dataclass(frozen=True, eq=False)
class ModelSummary:
    finding: str  # one or two plain sentences
    form: str  # how it was fitted
    hazards: tuple[BaselineHazard, ...] = ()
    coefficients: tuple[Coefficient, ...] = ()
    coefficients_note: str = ""
    parameters_title: str = ""
    parameters: tuple[Parameter, ...] = ()

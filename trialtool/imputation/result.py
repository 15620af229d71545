"""One method's pooled results."""

from dataclasses import dataclass

from trialtool.imputation.method import Method, ParameterSource
from trialtool.imputation.pooling import PooledCurve
from trialtool.registry import METHODS
from trialtool.support.arrays import Floats
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByArm, ByContrast, Contrast

BIASED = "as published, biased"  # the label of a hazard ratio from a method that is not valid for it


@dataclass(frozen=True, eq=False)
class EachSet:
    """The log hazard ratio in each completed data set."""

    values: Floats

    def reversed(self) -> "EachSet":
        return EachSet(-self.values)


@dataclass(frozen=True, eq=False)
class Imputation:
    method: str
    horizon: float
    rmst_time: float
    m: int
    parameters: ParameterSource
    bootstraps: int  # 0 where Rubin's variance is used throughout
    log_hr: ByContrast[Estimate | None]
    each_log_hr: ByContrast[EachSet]
    rmst_difference: ByContrast[Estimate | None]
    rmst: ByArm[Estimate | None]
    observed_deaths: ByArm[int]  # up to the horizon
    imputed_deaths: ByArm[float]  # averaged over the data sets
    curves: ByArm[PooledCurve] | None  # None where the method is not valid for survival
    took_shortcut: bool = False

    @property
    def title(self) -> str:
        return METHODS[self.method].title

    @property
    def declared(self) -> type[Method]:
        return METHODS[self.method].load()

    @property
    def gives_hazard_ratio(self) -> bool:
        return gives_hazard_ratio(self.method)

    def deaths_in(self, contrast: Contrast) -> float:
        """Observed and imputed, in its two arms."""
        return sum(
            self.observed_deaths[arm] + self.imputed_deaths[arm] for arm in (contrast.reference, contrast.arm)
        )


def gives_hazard_ratio(method: str) -> bool:
    return "log_hr" in METHODS[method].load().estimands

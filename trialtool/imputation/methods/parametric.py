"""Imputation by a draw from each patient's predictive distribution."""

import numpy as np

from trialtool.imputation.method import Filler, Method
from trialtool.models.frailty.fit import JointFit
from trialtool.support.arrays import Bools, Floats, Ints


class Parametric(Method):
    def __init__(self, fit: JointFit, horizon: float, hazard_factor: Floats | None = None) -> None:
        """`hazard_factor` multiplies each patient's death hazard after their last contact."""
        super().__init__(fit, horizon)
        self._factor = np.ones(len(self.censored)) if hazard_factor is None else hazard_factor[self.censored]

    def prepare(self, parameters: Floats, sample: Ints) -> Filler:
        prediction = self.predictor(parameters)

        def fill(who: Ints, random: np.random.Generator) -> tuple[Floats, Bools]:
            return prediction.take(who).draw_deaths(random, self._factor[who]), np.ones(len(who), bool)

        return fill

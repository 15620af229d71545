"""Imputation by each patient's restricted mean survival time. It suits the RMST at the horizon, and nothing else."""

from trialtool.imputation.method import Filler, Method
from trialtool.support.arrays import Floats, Ints


class Mean(Method):
    def prepare(self, parameters: Floats, sample: Ints) -> Filler:
        means = self.predictor(parameters).restricted_mean(self.horizon)
        return lambda who, _: (means[who], means[who] < self.horizon - 1e-9)

"""An example of an imputation method."""

import numpy as np

from trialtool.imputation.method import Method


class WorstCase(Method):
    @classmethod
    def describe(cls, settings, published):
        return "a death at their last contact"

    def prepare(self, draw, sample):
        time = self.fit.histories.time[self.censored]
        return lambda who, random: (time[who], np.ones(len(who), bool))

"""An example of an endpoint."""

import numpy as np

from trialtool.trial.endpoints import Endpoint


def relapse_free_survival(cohort):
    first = cohort.first_relapse
    return Endpoint("relapse or death", np.minimum(first, cohort.time), np.isfinite(first) | cohort.died)

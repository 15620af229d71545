"""An example of an endpoint."""

import numpy as np

from trialtool.trial.endpoints import Endpoint


def second_relapse_or_death(cohort):
    later = cohort.relapse_time > cohort.first_relapse[cohort.relapse_patient]
    time = cohort.time.copy()
    np.minimum.at(time, cohort.relapse_patient[later], cohort.relapse_time[later])
    return Endpoint("second relapse or death", time, (cohort.relapse_counts > 1) | cohort.died)

"""The value that each estimate aims at: what the analysis would show with everyone followed to its horizon."""

import numpy as np

from trialtool.analysis import comparer_for
from trialtool.jobs import Job
from trialtool.simulation.generator import CONTRAST, CONTROL, TREATED
from trialtool.simulation.study import Study
from trialtool.support.arrays import Floats
from trialtool.support.streams import generator
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import DEATH, Endpoint
from trialtool.trial.trial import Covariate

_PATIENTS = 200_000  # each lives one life in either arm, with the same luck


class Truth:
    def __init__(self, study: Study) -> None:
        population, ratio = study.population, study.population.design.allocation
        lives = [population.lives(np.full(_PATIENTS, arm), generator(0)) for arm in (0, 1)]
        self._deaths = [np.sort(each.death) for _, each in lives]
        self.is_null = bool(np.allclose(self._deaths[0], self._deaths[1], rtol=1e-6))

        sizes = [round(_PATIENTS * share / max(ratio, 1)) for share in (1, ratio)]
        time = np.concatenate([each.death[:size] for (_, each), size in zip(lives, sizes, strict=True)])
        order = np.argsort(time)
        profile = np.concatenate([lives[0][0][:size] for size in sizes])[order]
        self._time, everyone, nobody = time[order], np.ones(len(time), bool), np.zeros(0, np.int64)
        cohort = Cohort(
            cutoff=None,
            arms=(CONTROL, TREATED),
            ids=np.empty(len(time), object),
            arm=np.repeat([0, 1], sizes)[order],
            entry=None,
            time=self._time,
            died=everyone,
            relapse_end=self._time,
            relapse_patient=nobody,
            relapse_time=nobody.astype(float),
            relapsed_on_death_day=~everyone,
            covariates={
                name: Covariate(each.values[profile], each.levels)
                for name, each in population.covariates.items()
            },
        )
        self._pair = comparer_for(cohort, study.plan).pair(CONTRAST)

    def log_hr(self, horizons: Floats, job: Job) -> Floats:
        if self.is_null:
            return np.zeros(len(horizons))
        grid, values = np.unique(np.quantile(horizons, [0, 0.5, 1])), []
        for horizon in grid:
            job.check()
            estimate = self._pair.log_hr(Endpoint(DEATH, self._time, self._time <= horizon))
            values.append(estimate.value if estimate else np.nan)
        return np.interp(horizons, grid, values)

    def rmst_difference(self, times: Floats) -> Floats:
        if self.is_null:
            return np.zeros(len(times))
        means = []
        for deaths in self._deaths:
            dead = deaths.searchsorted(times)
            means.append((np.append(0, deaths.cumsum())[dead] + times * (len(deaths) - dead)) / len(deaths))
        difference: Floats = means[1] - means[0]
        return difference

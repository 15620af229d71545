"""How often the test of proportional hazards flags a simulated trial whose adjusted hazards are proportional.

python benchmarks/proportional_hazards.py [TRIALS]
"""

import sys

import numpy as np

from trialtool.survival.comparison import Comparer
from trialtool.survival.observed import observe
from trialtool.trial.arms import Contrast
from trialtool.trial.endpoints import Endpoint

PATIENTS, HAZARD_RATIO, COVARIATE_LOG_RATIO = 600, 0.5, 1.5


def is_flagged(seed: int) -> bool:
    random = np.random.default_rng(seed)
    arm, covariate = np.arange(PATIENTS) % 2, random.standard_normal(PATIENTS)
    death = random.exponential(2 / (HAZARD_RATIO**arm * np.exp(COVARIATE_LOG_RATIO * covariate)))
    watched = random.uniform(2, 5, PATIENTS)
    comparer = Comparer(("Control", "Treated"), arm, adjustment=covariate[None])
    observed = observe(comparer, Endpoint("death", np.minimum(death, watched), death < watched), 1.0)
    return observed.changes_with_time(Contrast("Treated", "Control"))


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    print(f"Flagged at the 5% level: {np.mean([is_flagged(seed) for seed in range(trials)]):.1%} of {trials}")

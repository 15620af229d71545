"""How often the check for a contact lag catches a biased trial, and how often it troubles a sound one.

python benchmarks/contact_lag.py [TRIALS]
"""

import sys
from datetime import date

import numpy as np

from trialtool.monitoring.contact_lag import lagging_silence
from trialtool.survival.comparison import Comparer
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort, cut
from trialtool.trial.endpoints import overall_survival
from trialtool.trial.trial import Covariate, Trial

CUTOFF, ACCRUAL_DAYS, MEDIAN_DAYS, BOUNDARY = date(2023, 1, 1), 1095, 730, 1.96
CONTRAST = Contrast("Treated", "Control")
# Months between visits on control and on treatment; days until a death is known (None: at the next visit).
SCENARIOS = {
    "Visits 12 and 3, deaths at once": {"visits": (12, 3), "delay": 0},
    "Visits 12 and 3, deaths in 30 days": {"visits": (12, 3), "delay": 30},
    "Visits 12 and 3, deaths at once, 150 patients": {"visits": (12, 3), "delay": 0, "patients": 150},
    "Visits 6 and 3, deaths at once": {"visits": (6, 3), "delay": 0},
    "Visits 3 and 1, deaths at once": {"visits": (3, 1), "delay": 0},
    "Sound: visits 6 and 6, deaths at once": {"visits": (6, 6), "delay": 0},
    "Sound: visits 12 and 3, deaths at visits": {"visits": (12, 3), "delay": None},
    "Sound: as above, hazard ratio 0.7": {"visits": (12, 3), "delay": None, "ratio": 0.7},
    "Sound: visits 3 and 3, dropout 20% and 5% a year": {
        "visits": (3, 3),
        "delay": 0,
        "dropout": (0.2, 0.05),
    },
}


def simulated(
    seed: int,
    visits: tuple[int, int],
    delay: int | None,
    patients: int = 600,
    ratio: float = 1.0,
    dropout: tuple[float, float] = (1e-9, 1e-9),
) -> Trial:
    random = np.random.default_rng(seed)
    arm = np.arange(patients) % 2
    watched = random.integers(1, ACCRUAL_DAYS, patients)
    death = np.ceil(random.exponential(MEDIAN_DAYS / np.log(2) / ratio**arm))
    leaves = random.exponential(365.25 / np.array(dropout)[arm])
    gap = 30 * np.array(visits)[arm]
    last_visit = np.minimum(watched - 1, leaves) // gap * gap + 1
    died = death <= (last_visit if delay is None else np.minimum(watched - delay, leaves))
    last_seen_alive = np.minimum(last_visit, (death - 1) // gap * gap + 1)
    return Trial(
        name="Simulated",
        ids=np.arange(patients).astype(str).astype(object),
        arm=Covariate(arm.astype(float), ("Control", "Treated")),
        entry=np.datetime64(CUTOFF) - (watched - 1),
        follow_up=np.where(died, death, last_seen_alive),
        died=died,
        relapse_patient=np.array([], np.int64),
        relapse_day=np.array([]),
    )


def crosses_boundary(cohort: Cohort) -> bool:
    return Comparer(cohort.arms, cohort.arm).pair(CONTRAST).formal_test(overall_survival(cohort)).z > BOUNDARY


def outcome(trial: Trial) -> tuple[bool, bool, bool, bool]:
    """Whether it crosses as recorded, is flagged, has its verdict withheld, and is still said to cross."""
    cohort = cut(trial, CUTOFF, "Control")
    crosses, flagged = crosses_boundary(cohort), lagging_silence(cohort) is not None
    withheld = flagged and crosses != crosses_boundary(cut(trial, CUTOFF, "Control", sweep=CUTOFF))
    return crosses, flagged, withheld, crosses and not withheld


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print("| Trial | Crosses as recorded | Flagged | Verdict withheld | Still said to cross |")
    for name, scenario in SCENARIOS.items():
        shares = np.mean([outcome(simulated(seed, **scenario)) for seed in range(trials)], axis=0)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")

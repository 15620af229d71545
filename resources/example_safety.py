"""Simulated treatment, disposition and adverse events for the example trial's patients."""

import numpy as np
import pandas as pd

COURSE_DAYS = 365
# Each term's chance on standard care and on the new treatment, and the mean of its grade above 1.
TERMS = {
    "Gastrointestinal disorders": {
        "Nausea": (0.20, 0.24, 0.5),
        "Diarrhoea": (0.10, 0.25, 0.8),
        "Vomiting": (0.07, 0.08, 0.6),
        "Colitis": (0.006, 0.04, 2.0),
    },
    "General disorders": {"Fatigue": (0.22, 0.26, 0.5), "Pyrexia": (0.05, 0.06, 0.6)},
    "Blood and lymphatic disorders": {
        "Neutropenia": (0.15, 0.09, 1.4),
        "Anaemia": (0.09, 0.08, 0.8),
        "Febrile neutropenia": (0.03, 0.015, 2.4),
    },
    "Skin disorders": {"Rash": (0.05, 0.17, 0.5), "Pruritus": (0.03, 0.07, 0.2)},
    "Nervous system disorders": {"Peripheral neuropathy": (0.12, 0.07, 0.6), "Headache": (0.06, 0.06, 0.2)},
    "Infections": {"Pneumonia": (0.025, 0.03, 2.0), "Sepsis": (0.01, 0.01, 2.8)},
    "Vascular disorders": {"Hypertension": (0.03, 0.05, 1.0), "Pulmonary embolism": (0.012, 0.015, 2.4)},
}


def simulated_safety(patients: pd.DataFrame, relapses: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The patients with their further columns, and the adverse events. It has a random stream of its own."""
    random, patients = np.random.default_rng(2022), patients.sort_values("id", ignore_index=True)
    count, entry = len(patients), patients["entry_date"]

    def on(days: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return entry.to_numpy()[rows] + pd.to_timedelta(days, "D").to_numpy()

    followed = (patients["last_contact_date"] - entry).dt.days.to_numpy()
    relapse = (patients["id"].map(relapses.groupby("id")["date"].min()) - entry).dt.days.to_numpy(float)
    died = patients["death_date"].notna().to_numpy()
    gone = ~died & (
        patients["last_contact_date"] < patients["last_contact_date"].max() - pd.Timedelta(30, "D")
    )
    first = random.integers(0, 8, count)
    treated = (random.random(count) > 0.015) & (first <= np.fmin(followed, relapse))
    new = (patients["arm"] == "New treatment").to_numpy() ^ (random.random(count) < 0.005)

    ends = {
        "Completed": first + COURSE_DAYS - 1.0,
        "Relapse": np.nan_to_num(relapse, nan=np.inf),
        "Adverse event": first + 14 + random.exponential(np.where(new, 2400, 5200)) // 1,
        "Patient's choice": first + random.exponential(7000, count) // 1,
        "Death": np.where(died, followed, np.inf),
        "Left the study": np.where(gone, followed, np.inf),
    }
    days = np.array(list(ends.values()))
    last, reason = days.min(axis=0), np.array(list(ends))[days.argmin(axis=0)]
    stopped, last = treated & (last <= followed), np.minimum(last, followed)
    relapsed = ~np.isnan(relapse)
    other_cause = random.choice(["Cardiovascular", "Infection", "Second cancer", "Unknown"], count)
    never = np.datetime64("NaT")
    patients = patients.assign(
        treatment_received=np.where(treated, np.where(new, "New treatment", "Standard care"), None),
        first_dose_date=np.where(treated, on(first), never),
        last_dose_date=np.where(stopped, on(last), never),
        treatment_stop_reason=np.where(stopped, reason, None),
        study_exit_date=np.where(gone, on(followed), never),
        study_exit_reason=np.where(
            gone, random.choice(["Withdrew consent", "Lost to follow-up"], count), None
        ),
        cause_of_death=np.where(
            died, np.where(relapsed & (random.random(count) < 0.9), "Cancer", other_cause), None
        ),
    )

    tables = []
    until = np.minimum(last + 30, followed)
    for organ_class, terms in TERMS.items():
        for term, (standard, experimental, severity) in terms.items():
            mean = np.where(new, experimental, standard) * np.sqrt(np.maximum(until - first, 0) / COURSE_DAYS)
            who = np.repeat(np.arange(count), random.poisson(mean * treated))
            onset = first[who] + random.random(len(who)) ** 2 * (until - first)[who] // 1
            grade = 1 + random.binomial(3, severity / 3, len(who))
            tables.append(
                pd.DataFrame(
                    {
                        "who": who,
                        "preferred_term": term,
                        "organ_class": organ_class,
                        "onset": onset,
                        "grade": grade,
                    }
                )
            )
    events = pd.concat(tables, ignore_index=True)
    # A stop for toxicity has its event, and so has a death from infection on treatment.
    toxic = np.flatnonzero(stopped & (reason == "Adverse event"))
    septic = np.flatnonzero(stopped & (reason == "Death") & (patients["cause_of_death"] == "Infection"))
    causes = events[events["grade"] >= 3].sample(len(toxic), replace=True, random_state=random)
    causes = causes.assign(who=toxic, onset=last[toxic] - 3, stopped=True)
    deaths = pd.DataFrame({"who": septic, "onset": np.maximum(last[septic] - 4, first[septic]), "grade": 5})
    events = pd.concat([events, causes, deaths.assign(preferred_term="Sepsis", organ_class="Infections")])

    who, onset, grade = (events[name].to_numpy() for name in ("who", "onset", "grade"))
    end = np.where(grade == 5, followed[who], onset + random.geometric(1 / 14, len(who)))

    def yes_or_no(holds: np.ndarray) -> np.ndarray:
        return np.where(holds, "Yes", "No")

    stopping = events["stopped"].notna().to_numpy()
    return patients, pd.DataFrame({
        "id": patients["id"].to_numpy()[who],
        "preferred_term": events["preferred_term"].to_numpy(),
        "organ_class": events["organ_class"].to_numpy(),
        "onset_date": on(onset, who),
        "end_date": np.where(end <= followed[who], on(end, who), never),
        "grade": grade,
        "serious": yes_or_no(random.random(len(who)) < np.array([0, 0, 0.02, 0.3, 0.8, 1])[grade]),
        "related": yes_or_no(stopping | (random.random(len(who)) < 0.6)),
        "fatal": yes_or_no(grade == 5),
        "stopped_treatment": yes_or_no(stopping),
    }).sort_values(["id", "onset_date"])  # fmt: skip

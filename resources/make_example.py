"""Write the simulated example trial: an adjuvant cancer trial whose treatment prevents relapses."""

from dataclasses import replace

import numpy as np
import pandas as pd

from example_safety import simulated_safety
from trialtool.simulation.generator import Population
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_TRIAL

PROFILES = 20_000
random = np.random.default_rng(2021)
age = random.normal(61, 9, PROFILES).clip(30, 85).round()
stage = random.choice(3, PROFILES, p=[0.3, 0.45, 0.25])
covariates = {
    "age": Covariate(age),
    "sex": Covariate(random.integers(2, size=PROFILES), ("Female", "Male")),
    "stage": Covariate(stage, ("II", "IIIA", "IIIB")),
    "centre": Covariate(
        random.choice(12, PROFILES, p=random.dirichlet([4] * 12)), tuple(f"Site {n:02}" for n in range(1, 13))
    ),
}
design = scenario(
    "cancer benefit", patients=900, final=6.9, dropout=0.01, theta=0.6, relapse_effect=6, death_scale=19
)
disease = replace(
    Population.of(design).disease,
    relapse_risk=np.array([[1.15], [0.72]]) * np.array([0.6, 1, 1.7])[stage],
    death_risk=np.array([[1.0], [0.95]]) * np.array([0.8, 1, 1.3])[stage] * 1.03 ** (age - 61),
)
population = Population(design, disease, covariates, entry_times=4.5 * random.beta(1.3, 1, PROFILES))
trial = population.trial(random)

ids = np.char.add("SIM-", np.char.zfill((trial.entry.argsort().argsort() + 1).astype(str), 3))
last = trial.entry + (trial.follow_up.astype(int) - 1)
patients = pd.DataFrame({
    "id": ids,
    "arm": np.array(["Standard care", "New treatment"])[trial.arm.values.astype(int)],
    "entry_date": trial.entry,
    "last_contact_date": last,
    "death_date": np.where(trial.died, last, np.datetime64("NaT")),
})  # fmt: skip
for name, column in trial.covariates.items():
    patients[name] = np.array(column.levels)[column.values] if column.levels else column.values
owner = trial.relapse_patient
relapses = pd.DataFrame({"id": ids[owner], "date": trial.entry[owner] + (trial.relapse_day.astype(int) - 1)})
patients, events = simulated_safety(patients, relapses)
sheets = {"Patients": patients, "Relapses": relapses.drop_duplicates(), "Adverse events": events}

with pd.ExcelWriter(EXAMPLE_TRIAL) as writer:
    for name, table in sheets.items():
        table.sort_values(list(table.columns[:2])).to_excel(
            writer, sheet_name=name, index=False, freeze_panes=(1, 1)
        )
        for cells in writer.sheets[name].columns:
            writer.sheets[name].column_dimensions[cells[0].column_letter].width = 22
            for cell in cells:
                cell.number_format = "yyyy-mm-dd" if cell.is_date else "General"

"""Running the self-check, and its report."""

import csv
import math
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from trialtool.jobs import Job
from trialtool.report.content import Column, Section, Table
from trialtool.report.render.text import section_text
from trialtool.selfcheck import models, monitoring, observed
from trialtool.selfcheck.trial import ReferenceTrial
from trialtool.support.errors import Cancelled
from trialtool.support.installation import versions
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import writing

EXPECTED = Path(__file__).with_name("expected.csv")
ANALYSES = {  # by their names in that file
    "Reading and cut-off": observed.counts,
    "Observed survival": observed.survival,
    "Progression-free survival": observed.progression_free_survival,
    "Medians and milestones": observed.medians_and_milestones,
    "Augmented test": observed.augmented_test,
    "Safety, treated arm": observed.safety,
    "Benefit and harm": observed.benefit_and_harm,
    "Writing a PDF": observed.printed_in_pdf,
    "Joint model, Weibull": models.weibull_frailty,
    "Joint model, penalised splines and priors": models.spline_frailty,
    "Prediction": models.predictions,
    "Risk from today": models.risks_from_today,
    "Imputation": models.imputation,
    "Illness-death model": models.illness_death,
    "Default analysis, first relapses": models.default_on_first_relapses,
    "Imputation with normal draws": models.imputation_with_normal_draws,
    "Imputation with refits": models.imputation_with_refits,
    "Rubin's rules": models.pooling,
    "O'Brien-Fleming spending": monitoring.boundaries,
    "Forecast": monitoring.forecast,
    "Other boundaries": monitoring.other_boundaries,
    "Alpha shared with PFS": monitoring.shared_alpha,
    "After stopping": monitoring.after_stopping,
    "Harm margin": monitoring.harm_margin,
    "Simulation of a charter": monitoring.simulated_charter,
}
_COLUMNS = tuple(map(Column, ("Quantity", "Expected", "Found", "Tolerance", "Result")))


@dataclass(frozen=True)
class Check:
    analysis: str
    quantity: str
    source: str
    expected: float
    tolerance: float
    found: float | None

    @property
    def passed(self) -> bool:
        return self.found is not None and abs(self.found - self.expected) <= self.tolerance


@dataclass(frozen=True)
class Qualification:
    when: datetime
    versions: dict[str, str]
    checks: tuple[Check, ...]
    errors: tuple[str, ...]  # of the analyses that did not finish

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def file_name(self) -> str:
        return f"trialtool-qualification-{self.when:%Y-%m-%d-%H%M%S}.txt"

    def to_dict(self) -> dict[str, Any]:
        checks = [asdict(check) | {"passed": check.passed} for check in self.checks]
        return asdict(self) | {"when": self.when.isoformat(), "passed": self.passed, "checks": checks}

    def section(self) -> Section:
        total, wrong = len(self.checks), sum(not check.passed for check in self.checks)
        verdict = (
            f"PASS: all {total} values agree with their references."
            if self.passed
            else f"FAIL: {wrong} of {total} values are wrong. Do not use this installation. Install trialtool "
            "again, and report the fault if it remains."
        )
        tables = [
            Table(analysis, _COLUMNS, tuple(map(_row, checks)), f"Reference: {source}.")
            for (analysis, source), checks in groupby(
                self.checks, lambda check: (check.analysis, check.source)
            )
        ]
        return Section(
            "Qualification report",
            f"{verdict} Checked on {self.when:%Y-%m-%d at %H:%M:%S %z}.",
            (
                *tables,
                Table("Installation", (Column("Part"), Column("Version")), tuple(self.versions.items())),
            ),
            warnings=self.errors,
            notes=("The data are simulated. A tolerance is the largest absolute difference allowed.",),
        )

    def write(self, path: str | Path, force: bool = False) -> None:
        with writing(path, OutputKind.SELFCHECK_REPORT, force=force) as stream:
            stream.write(section_text(self.section()).encode())


def _row(check: Check) -> tuple[str, ...]:
    found = "none" if check.found is None else f"{check.found:.10g}"
    result = "pass" if check.passed else "FAIL"
    return check.quantity, f"{check.expected:.10g}", found, f"{check.tolerance:g}", result


def self_check(job: Job | None = None) -> Qualification:
    """An analysis that raises an error fails its checks, and the others still run."""
    found: dict[tuple[str, str], float] = {}
    errors, reference = [], ReferenceTrial(job or Job())
    for name, compute in ANALYSES.items():
        try:
            values = compute(reference)
            found |= {(name, key): float(value) for key, value in values.items() if math.isfinite(value)}
        except Cancelled:
            raise
        except Exception as error:
            errors.append(f"{name} did not finish: {error!r}")
    checks = tuple(
        Check(analysis, quantity, source, float(expected), float(tolerance), found.get((analysis, quantity)))
        for analysis, quantity, expected, tolerance, source in csv.reader(
            EXPECTED.read_text().splitlines()[1:]
        )
    )
    return Qualification(datetime.now().astimezone(), versions(), checks, tuple(errors))

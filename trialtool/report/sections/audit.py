"""What it takes to make a report again: the inputs, the plan, the seed and the versions."""

import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from trialtool.blinding.presentation import Presentation
from trialtool.report.content import Cell, Column, Section, Table
from trialtool.report.sections.data import reading_notes
from trialtool.settings.base import flattened
from trialtool.settings.record import RecordedLook, RecordedTest
from trialtool.trial.arms import Contrast

_LIBRARIES = ("trialtool", "numpy", "scipy", "numba", "pandas", "gsdesign", "openpyxl", "typst")
_WORDING = ("report.open", "report.closed", "report.labels")  # which changes no number


def audit_section(shown: Presentation) -> Section:
    result = shown.result
    pair = Column(""), Column("")
    run = (
        ("Written", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"),
        ("Seed", str(result.plan.seed)),
        ("Python", f"{platform.python_version()} on {platform.system()}"),
        *((name, version(name)) for name in _LIBRARIES),
    )
    files = tuple((source.name or "A table in memory", source.sha256) for source in result.sources)
    plan = result.plan.changed(dict.fromkeys(_WORDING))
    looks = plan.monitoring.looks if plan.monitoring else ()
    if looks:
        plan = plan.changed({"monitoring.looks": None})
    settings = tuple((key, _as_toml(value)) for key, value in flattened(plan.to_dict()))
    note = "A setting that is not listed has its default."
    if result.plan.control is None:
        note += (
            " Those that name or could tell an arm, the column mapping and the recorded looks are left out."
        )
    tables = [Table("Inputs", (Column("File"), Column("SHA-256")), files)]
    if result.roles:
        tables.append(Table("How the data were read", (Column("Role"), Column("Read from")), result.roles))
    if notes := reading_notes(shown):
        tables.append(Table("Notes on the data", (Column("Note"),), tuple((each,) for each in notes)))
    tables.append(Table("Plan", pair, settings, note))
    if looks:
        tables.append(_recorded_looks(looks))
    tables.append(Table("Run", pair, run))
    return Section("Audit", "The same inputs, plan and versions give the same numbers.", tuple(tables))


def _recorded_looks(looks: Sequence[RecordedLook]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for number, look in enumerate(looks, 1):
        name = f"{look.number or number}{' (withdrawn)' if look.withdrawn else ''}"
        for each in look.comparisons:
            contrast = str(Contrast(each.arm, look.control))
            rows.append((name, look.true_cutoff, contrast, *_test_cells(each, each.deaths)))
            if pfs := each.pfs:
                rows.append((name, look.true_cutoff, f"{contrast}, PFS", *_test_cells(pfs, pfs.events)))
    columns = (
        Column("Look"),
        Column("Cut-off", "date"),
        Column("Comparison"),
        Column("Events", "count"),
        *(Column(title, "0.000") for title in ("z", "Efficacy boundary", "Log HR", "SE")),
    )
    note = (
        "Events are deaths, but for progression-free survival (PFS). The project, or the file of looks, holds the "
        "whole record, with the design and the reading of the data at each look."
    )
    return Table("Recorded looks", columns, tuple(rows), note)


def _test_cells(test: RecordedTest, events: int) -> tuple[Cell, ...]:
    return events, test.z, test.efficacy_boundary, test.log_hr, test.se


def _as_toml(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    if isinstance(value, str):
        return f'"{value}"'
    return str(value).lower()

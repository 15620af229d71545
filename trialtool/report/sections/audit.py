"""What it takes to make a report again: the inputs, the plan, the seed and the versions."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import redacted
from trialtool.report.content import Column, Section, Table
from trialtool.results import Analysis

_LIBRARIES = ("trialtool", "numpy", "scipy", "numba", "pandas", "gsdesign", "openpyxl")


def audit_section(result: Analysis, codes: ArmCodes | None = None) -> Section:
    """With `codes`, the result is a coded one, and the arms' names are kept out of file names and the plan."""
    codes = codes or ArmCodes()
    pair = Column(""), Column("")
    run = (
        ("Written", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"),
        ("Seed", str(result.plan.seed)),
        ("Python", f"{platform.python_version()} on {platform.system()}"),
        *((name, version(name)) for name in _LIBRARIES),
    )
    files = tuple(
        (redacted(Path(source.path).name, codes) or "A table in memory", source.sha256)
        for source in result.sources
    )
    settings = tuple((key, _without_names(value, codes)) for key, value in _flattened(result.plan.to_dict()))
    note = "A setting that is not listed has its default."
    if result.plan.control is None:
        note += " Those that name an arm, the column mapping and the recorded looks are left out."
    tables = (
        Table("Inputs", (Column("File"), Column("SHA-256")), files),
        Table("Plan", pair, settings, note),
        Table("Run", pair, run),
    )
    return Section("Audit", "The same inputs, plan and versions give the same numbers.", tables)


def _flattened(values: dict[str, object], prefix: str = "") -> list[tuple[str, object]]:
    rows = []
    for key, value in values.items():
        if isinstance(value, dict):
            rows += _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, tuple) and value and isinstance(value[0], dict):
            rows += [
                row
                for number, each in enumerate(value, 1)
                for row in _flattened(each, f"{prefix}{key}.{number}.")
            ]
        else:
            rows.append((prefix + key, value))
    return rows


def _without_names(value: object, codes: ArmCodes) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(_without_names(each, codes) for each in value)}]"
    if isinstance(value, str):
        return f'"{redacted(value, codes)}"'
    return str(value).lower()

"""The kinds of file that trialtool writes, and how each is known again from its content, whichever release wrote it.

A new kind is a line of `OutputKind`, and a sign to know it by. A new format of a kind is a line of `_READERS`. A
report has its kind's `stamp` in its metadata, whether it is a workbook or a PDF.
"""

import json
import tomllib
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from xml.etree import ElementTree

import tomli_w

CLOSED = "Closed, confidential"
OPEN = "Open"
PLOT_STAMP = "Drawn by trialtool"
COMPLETED_HEADER = b"method,imputation,id,arm,years,died,imputed\n"
MODEL_STAMP = "trialtool prognostic model"

_LARGEST_JSON = 100 * 10**6  # bytes
_LARGEST_PART = 10**6  # of a TOML file, or of a part of a workbook that is looked at


class OutputKind(Enum):
    """What the user calls it and, for a report, what its pages are marked. The names are stored in reports."""

    CLOSED_REPORT = "a closed report", CLOSED
    OPEN_REPORT = "an open report", OPEN
    REPLAY_REPORT = "a closed report of a replay", CLOSED
    PROGNOSIS_REPORT = "a closed report of prognosis", CLOSED
    FITTED_SIMULATION_REPORT = "a closed report of a simulation study", CLOSED
    SIMULATION_REPORT = "a report of a simulated scenario", "Simulated data"
    QUERIES = "a list of queries", "Confidential, no arms shown"
    TEMPLATE = "a blank template", ""
    EXAMPLE = "the example", ""
    COMPLETED = "a file of completed data sets", ""
    KEY = "a key to arm codes", ""
    LOOKS = "a file of recorded looks", ""
    PLAN = "a plan", ""
    DESIGN = "a simulation's design", ""
    MODEL = "a saved model", ""
    PROJECT = "a project", ""
    PLOT = "a plot", ""
    SELFCHECK_REPORT = "a self-check's report", ""
    ANALYSE_JSON = "the JSON of an analysis", ""
    CHECK_JSON = "the JSON of a data check", ""
    PREDICT_JSON = "the JSON of predictions", ""
    VALIDATE_JSON = "the JSON of a validation", ""
    SIMULATE_JSON = "the JSON of a simulation study", ""
    REPLAY_JSON = "the JSON of a replay", ""
    SELFCHECK_JSON = "the JSON of a self-check", ""

    def __init__(self, description: str, marking: str) -> None:
        self.description, self.marking = description, marking

    @property
    def stamp(self) -> str:
        return f"trialtool {self.name}"


@dataclass(frozen=True)
class Recognised:
    kind: OutputKind | None = None  # None for a file that trialtool did not write
    edited: bool = False  # another program has saved it since


def recognise(path: Path) -> Recognised:
    """Raises OSError if the file cannot be read."""
    with path.open("rb") as stream:
        head = stream.read(4096)
    reader = next((reader for start, reader in _READERS.items() if head.startswith(start)), _toml)
    try:
        return reader(path, head)
    except (
        *(ValueError, LookupError, TypeError, RuntimeError, EOFError),
        *(zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    ):  # it only began like one of ours
        return Recognised()


# Release 0.1.0 stamped no workbook. Its title ends in the marking, and its first sheet tells closed ones apart.
_CLOSED_BY_FIRST_SHEET = {
    "Replay": OutputKind.REPLAY_REPORT,
    "Simulation": OutputKind.FITTED_SIMULATION_REPORT,
    **dict.fromkeys(
        ("Prediction error", "Predictions", "One patient", "Risk from today"), OutputKind.PROGNOSIS_REPORT
    ),
}


def _archive(path: Path, head: bytes) -> Recognised:
    with zipfile.ZipFile(path) as archive:
        if "project.json" in archive.namelist():
            return Recognised(OutputKind.PROJECT)
        core = _part(archive, "docProps/core.xml")
        sheets = [sheet.attrib["name"] for sheet in _part(archive, "xl/workbook.xml").iterfind(".//{*}sheet")]
        edited = core.find("{*}lastModifiedBy") is not None
        stamped = [kind for kind in OutputKind if kind.stamp == core.findtext("{*}keywords")]
        if stamped:
            return Recognised(stamped[0], edited)
        if core.findtext("{*}creator") == "trialtool":
            return Recognised(_unstamped_kind(core.findtext("{*}title", ""), sheets[0]), edited)
        if not edited and _is_blank_template(archive, sheets):
            return Recognised(OutputKind.TEMPLATE)
    return Recognised()


def _part(archive: zipfile.ZipFile, member: str) -> ElementTree.Element:
    with archive.open(member) as stream:
        return ElementTree.fromstring(stream.read(_LARGEST_PART))


def _unstamped_kind(title: str, first_sheet: str) -> OutputKind | None:
    if title.endswith(f"({CLOSED.lower()})"):
        return _CLOSED_BY_FIRST_SHEET.get(first_sheet, OutputKind.CLOSED_REPORT)
    others = OutputKind.OPEN_REPORT, OutputKind.SIMULATION_REPORT, OutputKind.QUERIES
    return next((kind for kind in others if title.endswith(f"({kind.marking.lower()})")), None)


def _is_blank_template(archive: zipfile.ZipFile, sheets: list[str]) -> bool:
    """With one row under a heading, it is a trial's data."""
    return {"Patients", "Relapses", "Instructions"} <= set(sheets) and all(
        len(_part(archive, f"xl/worksheets/sheet{number}.xml").findall(".//{*}row")) <= 1
        for number, name in enumerate(sheets, 1)
        if name != "Instructions"
    )


# Keys that every release writes.
_JSON_KEYS = {
    OutputKind.ANALYSE_JSON: {"cutoff", "seed", "preset", "horizon", "model", "comparisons"},
    OutputKind.CHECK_JSON: {"data", "questions", "problems"},
    OutputKind.VALIDATE_JSON: {"at", "window", "prediction_error", "concordance"},
    OutputKind.SIMULATE_JSON: {"trials", "null", "design", "plan", "analyses"},
    OutputKind.REPLAY_JSON: {"until", "looks"},
    OutputKind.SELFCHECK_JSON: {"when", "versions", "checks", "passed"},
}


def _json(path: Path, head: bytes) -> Recognised:
    if path.stat().st_size > _LARGEST_JSON:
        return Recognised()
    content = json.loads(path.read_bytes())
    if isinstance(content, list):
        is_ours = all(
            {"id", "exact", "population"} <= set(row) or {"id", "risk", "extrapolated"} <= set(row)
            for row in content
        )
        return Recognised(OutputKind.PREDICT_JSON if is_ours else None)
    if content.get("kind") == MODEL_STAMP:
        return Recognised(OutputKind.MODEL)
    return Recognised(next((kind for kind, keys in _JSON_KEYS.items() if keys <= set(content)), None))


def _toml(path: Path, head: bytes) -> Recognised:
    if path.stat().st_size > _LARGEST_PART:
        return Recognised()
    text = path.read_text(encoding="utf-8-sig")
    values = tomllib.loads(text)
    if set(values) == {"codes"}:
        return Recognised(OutputKind.KEY)
    if "looks" in values:
        return Recognised(OutputKind.LOOKS)
    if tomli_w.dumps(values) != text:  # typed by hand: its comments and layout would be lost
        return Recognised()
    if values.keys() & {"control", "cutoff", "seed", "data", "model", "imputation", "monitoring"}:
        return Recognised(OutputKind.PLAN)
    if values.keys() & {"patients", "theta", "relapse_hr", "death_hr"}:
        return Recognised(OutputKind.DESIGN)
    return Recognised()


def _pdf(path: Path, head: bytes) -> Recognised:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, PyPdfError

    try:
        reader = PdfReader(path)
        about = reader.metadata
    except (PyPdfError, DependencyError):  # damaged, or protected by a password
        return Recognised()
    if about is None:
        return Recognised()
    # A reader that saves notes appends to the file, or else writes it anew under its own name.
    edited = path.read_bytes().count(b"startxref") > 1 or about.producer is not None
    return Recognised(next((kind for kind in OutputKind if kind.stamp == about.keywords), None), edited)


def _plot(path: Path, head: bytes) -> Recognised:
    return Recognised(OutputKind.PLOT if PLOT_STAMP.encode() in head else None)


# By a file's first bytes. Anything else is tried as TOML.
_READERS: dict[bytes, Callable[[Path, bytes], Recognised]] = {
    b"PK": _archive,
    b"%PDF": _pdf,
    b"{": _json,
    b"[\n": _json,
    b"[]": _json,
    b"\x89PNG": _plot,
    b"<?xml": _plot,
    COMPLETED_HEADER: lambda path, head: Recognised(OutputKind.COMPLETED),
    b"Qualification report\n====": lambda path, head: Recognised(OutputKind.SELFCHECK_REPORT),
}

"""The plan for a meeting about the simulated example, whose files the fixtures `packs` and `pdfs` hold."""

from trialtool import Plan
from trialtool.blinding.codes import ArmCodes
from trialtool.report.catalogue import SECTIONS
from trialtool_resources import EXAMPLE_PLAN

ARMS = "Standard care", "New treatment"
CODES = ArmCodes(codes=dict(zip(ARMS, "AB", strict=True)))
QUICK = {"imputation.m": 5, "monitoring.forecast_draws": 100}
WORDS = {
    "title": "Pack",
    "sections": [key for key in SECTIONS if key not in ("listings", "all_events")],  # long, and slow to read
    "author": "The trial's statistician",
    "meeting": "2025-08-14",
    "labels": {"age": "Age before new treatment", "stage": "Tumour stage"},
    "closed": {
        "synopsis": "Closedword: New treatment is ahead.",
        "comments": {"effect": "Closedword on the effect.", "baseline": "Closedword on balance."},
        "recommendations": {"2024-06-30": "Closedword, continue.", "2026-01-01": "Not yet said."},
    },
    "open": {"synopsis": "Openword: STANDARD CARE is given.", "comments": {"baseline": "Openword on age."}},
}
PLAN = Plan.read(EXAMPLE_PLAN).changed(QUICK | {"report": WORDS})


def file_of(packs, report, suffix):
    folder, name = ("coded", "open") if report == "open" else (report, "closed")
    return packs / folder / f"Pack 2025-06-30 {name} report.{suffix}"


def squeezed(text):
    return "".join(text.split())

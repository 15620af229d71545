"""The CDISC pilot against values from R, and a simulated ADaM trial against pandas."""

import json

import pandas as pd
import pytest
from openpyxl import load_workbook

from trialtool.cli import main

ARMS = ("Placebo", "Xanomeline High Dose", "Xanomeline Low Dose")


def analysed(folder, files, control, *options):
    (folder / "plan.toml").write_text(f'control = "{control}"\n[imputation]\nmethods = []')
    words = ["analyse", *files, "--plan", folder / "plan.toml", "--json", folder / "result.json", *options]
    assert main([str(word) for word in words]) == 0
    return json.loads((folder / "result.json").read_text())


@pytest.mark.parametrize("more", [(), ("adtte.xpt",)])
def test_the_cdisc_pilot_as_it_is(shared_data, tmp_path, more):
    files = [shared_data / name for name in ("adsl.xpt", *more)]
    options = "--adverse-events", shared_data / "adae.xpt", "--named", "--report", tmp_path / "closed.xlsx"
    result = analysed(tmp_path, files, "Placebo", *options)
    safety = result["safety"]

    def overview(key):
        return [safety["overview"][arm][key] for arm in ARMS]

    assert overview("treated") == [86, 84, 84]
    assert overview("exposure_years") == pytest.approx([35.099, 22.858, 22.773], abs=5e-4)
    assert (overview("any"), overview("events")) == ([65, 76, 77], [281, 433, 412])
    assert (overview("serious"), overview("severe"), overview("fatal")) == ([0, 2, 1], [5, 8, 16], [2, 0, 1])
    [skin] = [row for row in safety["organ_classes"] if row["organ_class"].startswith("SKIN")]
    assert list(skin["patients"].values()) == [20, 40, 39]
    [itch] = [row for row in safety["terms"] if row["term"] == "APPLICATION SITE PRURITUS"]
    grades = [[itch["worst_grade"][arm][grade] for grade in "123"] for arm in ARMS]
    assert grades == [[5, 1, 0], [10, 12, 0], [13, 8, 1]]
    assert list(itch["risk_difference"][ARMS[1]].values()) == pytest.approx(
        [0.192137, 0.084215, 0.304823], abs=1e-6
    )
    flows = [result["conduct"][arm] for arm in ARMS]
    assert [flow["leave_reasons"]["Adverse Event"] for flow in flows] == [8, 40, 44]
    assert [flow["completed"] for flow in flows] == [58, 27, 25]

    book = load_workbook(tmp_path / "closed.xlsx")
    rows = [
        [cell for cell in row if cell is not None]
        for name in ("Safety", "Conduct")
        for row in book[name].values
    ]
    assert pytest.approx(next(r for r in rows if r[:1] == ["Any event"])) == [
        "Any event",
        65,
        65 / 86,
        76,
        76 / 84,
        77,
        77 / 84,
    ]
    assert ["Adverse Event", 8, 40, 44, 92] in rows and ["Completed", 58, 27, 25, 110] in rows
    assert ["APPLICATION SITE PRURITUS", ARMS[2], 13, 8, 1, 0] in rows


def test_the_oncology_trial_in_any_order_of_files(shared_data, tmp_path):
    folder = shared_data / "oncology"
    files = [folder / f"{name}.xpt" for name in ("adae", "adtte", "adsl")]
    overview = analysed(tmp_path, files, "Placebo + chemo", "--cutoff", "2024-03-01")["safety"]["overview"]
    adsl, adae = (pd.read_sas(folder / f"{name}.xpt", encoding="ascii") for name in ("adsl", "adae"))
    cutoff = (pd.Timestamp("2024-03-01") - pd.Timestamp("1960-01-01")).days
    for arm, treated in adsl[(adsl.SAFFL == "Y") & (cutoff >= adsl.TRTSDT)].groupby("TRT01A"):
        events = adae[adae.USUBJID.isin(treated.USUBJID) & (cutoff >= adae.ASTDT)]
        expected = [
            len(treated),
            events.USUBJID.nunique(),
            events[events.AESER == "Y"].USUBJID.nunique(),
            len(events),
        ]
        assert [overview[arm][key] for key in ("treated", "any", "serious", "events")] == expected

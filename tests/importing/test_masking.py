"""What blinded staff see of a file. The trial is simulated, with columns and slips planted in it."""

import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import trialtool
from trialtool.cli import main
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.report.sections.changes import changes_section
from trialtool.settings.data import DataMapping

SECRET = re.compile("quaxmab|zorbitol|placebo|kit-", re.IGNORECASE)


@pytest.fixture
def table():
    rng, number = np.random.default_rng(4), np.arange(120)
    active, died = number % 2 == 1, rng.random(120) < 0.5
    entry = np.datetime64("2020-01-01") + rng.integers(100, size=120)
    last = (entry + rng.integers(400, 600, 120)).astype(str)
    return pd.DataFrame(
        {
            "id": [f"P{each:03}" for each in number],
            "arm": np.where(active, "Quaxmab", "Zorbitol"),
            "entry_date": entry.astype(str),
            "last_contact_date": last,
            "death_date": np.where(died, last, ""),
            "relapse_1_date": np.where(rng.random(120) < 0.4, (entry + 90).astype(str), ""),
            "age": rng.integers(40, 80, 120).astype(str),
            "albumin": rng.integers(30, 50, 120).astype(str),
            "amount": np.where(active, (7000 + number).astype(str), "0"),
            "supply": [f"KIT-{each}" for each in 2 * (number % 7) + active],
            "Quaxmab held": np.where(number == 5, "yes", "no"),
            "cause": np.where(died, "cancer", ""),
            "infusion_date": np.where(active, (entry + 1).astype(str), ""),
            "quaxmab_stop_date": np.where(active, (entry + 50).astype(str), ""),
        }
    )


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """All that `trialtool check` prints and writes for a table, as one text."""
    monkeypatch.chdir(tmp_path)

    def check(table, *options, plan=""):
        table.to_csv("t.csv", index=False)
        Path("plan.toml").write_text(f"[data]\n{plan}")
        main(["check", "t.csv", "--plan", "plan.toml", "--queries", "q.xlsx", "--json", "q.json", *options])
        cells = [str(cell) for row in openpyxl.load_workbook("q.xlsx").active.values for cell in row]
        return "\n".join([*capsys.readouterr(), Path("q.json").read_text(), *cells])

    return check


def patients_in(text):
    return set(re.findall(r"P\d{3}", text))


def test_check_states_the_classes_without_a_drugs_name(table, check):
    seen = check(table)
    assert json.loads(Path("q.json").read_text())["classes"] == {
        "baseline": ["age"],
        "unconfirmed": ["albumin"],
        "post-entry": ["cause"],
        "treatment-revealing": ["column I", "column J", "column K"],
    }
    assert "never used or shown): column I, column J, column K" in seen
    assert "Columns not used: infusion_date, column N." in seen
    assert not SECRET.search(seen)


def test_only_baseline_cells_are_quoted_and_no_withheld_column_is_queried(table, check):
    table.loc[[0, 2], "amount"] = "placebo"
    table.loc[4, "amount"], table.loc[6, "cause"] = "#REF!", "#REF!"
    table.loc[7, "age"], table.loc[8, "albumin"] = "sixty", "awaited"
    seen = check(table)
    assert patients_in(seen) == {"P007", "P008"}
    assert "sixty" in seen and "awaited" not in seen and not SECRET.search(seen)


@pytest.mark.parametrize("arms", [("Zorbitol", "Quaxmab"), ("Control", "Drug"), ("X", "Y")])
@pytest.mark.parametrize("step", [-2, -1, 1, 2, 5])
def test_a_row_that_slipped_sideways_is_not_quoted(table, check, arms, step):
    table = table.replace(dict(zip(("Zorbitol", "Quaxmab"), arms, strict=True))).iloc[:, :10]
    table = table[["id", "amount", "arm", *table.columns.drop(["id", "amount", "arm"])]].copy()
    table.iloc[9] = np.roll(table.iloc[9].to_numpy(), step)
    seen = check(table)
    assert "row 11" in seen
    assert not re.search(rf"\b({arms[1]}|7009)\b|KIT-", seen)


@pytest.mark.parametrize("value", ["7009", "KIT-5", "placebo"])
def test_a_dose_or_kit_typed_in_a_date_column_is_not_quoted(table, check, value):
    table.loc[9, "last_contact_date"], table.loc[10, "last_contact_date"] = value, "31 June"
    seen = check(table)
    assert patients_in(seen) == {"P009", "P010"}
    assert "31 June" in seen and value not in seen


def test_problems_that_only_one_arm_has_are_counted(table, check):
    plan = 'last_contact = "infusion_date"\ndeath = ""\nstatus = "died"\nrelapses = []'
    seen = check(table.assign(died="0"), plan=plan)
    assert "The end of follow-up is missing" in seen and "60 rows" in seen
    assert not patients_in(seen)


def test_the_patients_of_a_very_small_arm_are_counted(table, check):
    table.loc[[3, 8], "arm"] = "Newmab"
    seen = check(table)
    assert "Is it misspelt? This holds for 2 rows" in seen and not patients_in(seen)
    listed = inspect(read([table])).unblinded_problems
    assert [problem.patient for problem in listed] == ["P003", "P008"]


def test_questions_quote_no_arm_and_no_dose(table, check):
    table = table.drop(columns=["death_date", "relapse_1_date"]).assign(
        status=["Dead", "Alive", "Moved"] * 40
    )
    table.loc[9, "status"] = "Quaxmab"
    table["amount"] = np.where(table["arm"] == "Quaxmab", "7,250", "0")
    seen = check(table)
    assert "decimal mark" in seen and "'Moved'" in seen and "'infusion_date', column L" in seen
    assert "7,250" not in seen and not SECRET.search(seen)


def test_changes_name_patients_only_through_baseline_columns(table, check):
    table["weight"] = table["age"]
    table.to_csv("old.csv", index=False)
    active = table["arm"] == "Quaxmab"
    table.loc[active & (table.index < 50), "weight"] += ".5"
    table.loc[active, "amount"] += "0"
    table.loc[1, "Quaxmab held"], table.loc[2, "albumin"], table.loc[4, "age"] = "yes", "99", "99"
    seen = check(table.drop(columns="supply"), "--since", "old.csv")
    assert patients_in(seen) == {"P004"}
    assert "26 unlisted changes" in seen and "supply" not in seen and not SECRET.search(seen)
    confirmed = check(table, "--since", "old.csv", plan='baseline = ["albumin"]')
    assert patients_in(confirmed) == {"P002", "P004"}


def test_a_corrected_slip_does_not_give_the_arm_away(table):
    slipped = table.copy()
    slipped.loc[9, "age"] = "Quaxmab"
    assert not SECRET.search(repr(changes_section(trialtool.load(slipped), trialtool.load(table))))


def test_notes_name_no_unused_column_or_sheet(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        table.to_excel(book, sheet_name="Quaxmab v Zorbitol", index=False, startrow=2)
        table[["id", "amount"]].to_excel(book, sheet_name="Othermab doses", index=False)
    notes = " ".join(trialtool.load(tmp_path / "t.xlsx").notes)
    assert "not used: 2." in notes and "not read: 1." in notes and "header of sheet 1" in notes
    assert not re.search("mab|infusion", notes)


def test_the_preview_hides_what_only_one_arm_has(table):
    doses = table.loc[table["arm"] == "Quaxmab", ["id", "infusion_date"]]
    found = inspect(read([table]), DataMapping(relapse_end="infusion_date"))
    assert found.mask.visible_columns(found.sheet("patients")) == {
        *("id", "entry_date", "last_contact_date", "death_date", "relapse_1_date", "age")
    }
    found = inspect(read([table.iloc[:, :5], doses]))
    assert found.mapping.relapses == ("infusion_date",)
    assert found.mask.visible_columns(found.sheet("relapses")) == set()


def test_a_listed_column_may_go_from_a_later_transfer(table):
    mapping = inspect(read([table])).mapping
    assert (mapping.baseline, mapping.post_entry) == (None, ("cause",))
    assert mapping.treatment_revealing == ("amount", "supply", "Quaxmab held")
    later = trialtool.load(table.drop(columns=["supply", "cause"]).assign(amount="1"), mapping=mapping)
    assert list(later.usable_covariates) == ["age", "albumin"]


def test_a_redcap_field_first_recorded_after_entry(load):
    trial = load(
        """record_id,redcap_event_name,arm,entry_date,last_contact_date,death_date,height,stage,ecog
        1,visit_a_arm_1,,,,,170,,
        1,visit_b_arm_1,A,2020-01-01,,,,II,
        1,visit_c_arm_1,,,2020-12-31,,,III,1
        2,visit_b_arm_1,B,2020-01-01,2020-02-01,2020-02-01,,II,"""
    )
    assert [each.column_class for each in trial.covariates.values()] == ["baseline", "baseline", "post-entry"]


def test_screen_failures_are_no_arm_and_are_listed(table, check):
    table.loc[[3, 8, 11], ["arm", "entry_date"]] = "Screen Failure", ""
    assert patients_in(check(table)) == {"P003", "P008", "P011"}

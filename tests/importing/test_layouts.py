"""One trial, in every layout and format, loads as the numbers that it was made from."""

import re
import tomllib
from datetime import date
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
import xlwt

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.importing.problems import DataError
from trialtool.importing.template import write_template
from trialtool.trial.cut import cut

LAYOUTS = {
    "wide": {},
    "status": {},
    "two_tables": {},
    "start_stop": {"unit": "days"},
    "durations": {},
    "event_columns": {"relapses": ["ascites_dt", "varices_dt", "worse_dt"]},
    "adam": {},
    "redcap": {},
}


def write_xls(tables, path):
    book, style = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    for number, table in enumerate(tables):
        sheet = book.add_sheet(f"Sheet{number}")
        for r, row in enumerate([list(table), *table.astype(object).to_numpy().tolist()]):
            for c, value in enumerate(row):
                if not pd.isna(value):
                    sheet.write(r, c, value, *([style] if isinstance(value, date) else []))
    book.save(path)


def write(tables, form, folder):
    if form == "frames":
        return tables
    if form == "xls":
        write_xls(tables, folder / "trial.xls")
        return [folder / "trial.xls"]
    if form == "xlsx":
        with pd.ExcelWriter(folder / "trial.xlsx") as book:
            for number, table in enumerate(tables):
                table.to_excel(book, sheet_name=f"Sheet{number}", index=False)
        return [folder / "trial.xlsx"]
    paths = [folder / f"table{number}.{form}" for number in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        if form in ("csv", "tsv"):
            table.to_csv(path, index=False, sep="," if form == "csv" else "\t")
        else:
            writer = {"xpt": pyreadstat.write_xport, "dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav}
            writer[form](table.rename(columns=lambda name: name.replace(" ", "_")), str(path))
    return paths


@pytest.mark.parametrize("form", ["frames", "csv", "tsv", "xlsx", "xls", "xpt", "dta", "sav"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_format(truth, tmp_path, layout, form):
    files = write(getattr(truth, layout)(), form, tmp_path)
    truth.check(trialtool.load(*files, mapping=LAYOUTS[layout]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_completed_mapping_survives_toml_and_reads_the_same(truth, layout):
    tables = getattr(truth, layout)()
    given = trialtool.Plan.from_dict({"data": LAYOUTS[layout]}).data
    plan = trialtool.Plan.from_dict({"data": inspect(read(tables), given).mapping.to_dict()})
    again = trialtool.Plan.from_dict(tomllib.loads(plan.to_toml()))
    truth.check(trialtool.load(*tables, mapping=again.data))


@pytest.mark.parametrize(("unit", "length"), [("days", 1), ("weeks", 7), ("years", 365.25)])
def test_units(truth, unit, length):
    truth.check(trialtool.load(*truth.durations(unit, length)))


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "encoding": "cp1252"},
        {"sep": "\t", "encoding": "utf-16", "date_format": "%m/%d/%y", "lineterminator": "\r\n"},
        {"encoding": "utf-8-sig", "quoting": 1, "date_format": "%d%b%Y"},
        {"lineterminator": "\r", "na_rep": "NA", "date_format": "%Y-%m-%d 23:30:00"},
        {"index": True, "date_format": "%d/%m/%Y %H:%M", "na_rep": "."},
        {"date_format": "%Y%m%d", "sep": "|"},
    ],
)
@pytest.mark.parametrize("title", ["", "Trial X, export of 3 May\n\n"])
def test_csv_as_people_save_it(truth, tmp_path, options, title):
    table = truth.wide()[0]
    table = table.assign(**{name: pd.to_datetime(table[name]) for name in table if "date" in name.lower()})
    options = {"index": False, "encoding": "utf-8", "lineterminator": "\n"} | options
    encoding, end = options.pop("encoding"), options["lineterminator"]
    lines = table.to_csv(**options).split(end)
    text = title.replace("\n", end) + end.join([*lines[:5], "", *lines[5:], options.get("sep", ",") * 3])
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    truth.check(trialtool.load(tmp_path / "t.csv"))


def test_the_template_needs_no_mapping(truth, tmp_path):
    path = tmp_path / "trial.xlsx"
    write_template(path)
    with pytest.raises(DataError, match="no patients"):
        trialtool.load(path)
    with pd.ExcelWriter(path, mode="a", if_sheet_exists="overlay") as book:
        for name, table in zip(("Patients", "Relapses"), truth.two_tables(), strict=True):
            header = [cell.value for cell in book.book[name][1]]
            table.reindex(columns=header + [c for c in table if c not in header]).to_excel(
                book, sheet_name=name, index=False
            )
    truth.check(trialtool.load(path))


def test_sas7bdat(truth):
    """The wide layout, written as Stata's .dta and converted by ReadStat's `readstat` command."""
    truth.check(trialtool.load(Path(__file__).with_name("simulated.sas7bdat")))


def test_value_labels_are_used(truth, tmp_path):
    table = truth.status()[0].rename(columns=lambda name: name.replace(" ", "_"))
    table["vital_status"] = table["vital_status"].map({"Dead": 1, "Alive": 2})
    labels = {"vital_status": {1: "Dead", 2: "Alive"}}
    pyreadstat.write_sav(table, str(tmp_path / "t.sav"), variable_value_labels=labels)
    truth.check(trialtool.load(tmp_path / "t.sav"))


# Counts from R, with read.csv and foreign::read.xport on the same files.
@pytest.mark.parametrize(
    ("files", "mapping", "counts"),
    [
        ("colon.csv", {}, (929, 452, 468)),
        ("readmission.csv", {}, (403, 109, 458)),
        ("readmission_patients.csv readmission_relapses.csv", {}, (403, 109, 458)),
        (
            "colorectal.csv",
            {"relapse_status": "new.lesions", "relapsed": 1, "dead": 1, "unit": "years"},
            (150, 121, 139),
        ),
        ("udca.csv", {"relapses": ["varices.dt", "ascites.dt"]}, (170, 16, 31)),
        ("adsl.xpt adtte.xpt", {"death_parameter": "TTDE"}, (254, 152, 0)),
        ("adtte.xpt", {"death_parameter": "TTDE"}, (254, 152, 0)),
        ("adsl.xpt", {"entry": "TRTSDT", "last_contact": "RFENDT", "relapses": []}, (254, 3, 0)),
    ],
)
def test_public_files(shared_data, files, mapping, counts):
    trial = trialtool.load(*(shared_data / name for name in files.split()), mapping=mapping)
    assert (len(trial.ids), trial.died.sum(), len(trial.relapse_day)) == counts
    assert trial.arm is not None


def test_readmission_is_one_trial_in_both_layouts(shared_data):
    intervals = cut(trialtool.load(shared_data / "readmission.csv"))
    tables = cut(
        trialtool.load(shared_data / "readmission_patients.csv", shared_data / "readmission_relapses.csv")
    )
    for name in ("ids", "time", "died", "relapse_patient", "relapse_time"):
        assert getattr(intervals, name).tolist() == getattr(tables, name).tolist()


@pytest.mark.parametrize("name", ["colorectal.csv", "udca.csv", "adtte.xpt"])
def test_the_toml_in_a_message_is_enough(shared_data, name):
    with pytest.raises(DataError) as caught:
        trialtool.load(shared_data / name)
    first_answers = re.findall(
        r"^ {6}.*(?:\n {6}.*)*(?=\n)", re.sub(r"\n  or  .*(\n {6}.*)*", "", str(caught.value)), re.M
    )
    table = tomllib.loads("\n".join(first_answers))
    assert trialtool.load(shared_data / name, mapping=table).died.any()


@pytest.mark.parametrize("layout", ["durations", "two_tables", "redcap"])
def test_a_wide_file_which_is_stored_packed(truth, tmp_path, layout):
    truth = type(truth)(1_100)
    tables = getattr(truth, layout)()
    extra = [f"x{letter}" for letter in range(30)]
    tables[0] = tables[0].assign(**dict.fromkeys(extra, 1))
    truth.check(trialtool.load(*write(tables, "csv", tmp_path), mapping={"ignore": extra}))

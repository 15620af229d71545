"""A file past a limit is refused, and early."""

import zipfile

import numpy as np
import openpyxl
import pytest

import trialtool
from trialtool.importing.files import formats
from trialtool.importing.files.reading import read
from trialtool.importing.files.sheets import build_sheet
from trialtool.importing.values.cells import Cells


def test_the_limit_on_patients(tmp_path):
    rows = [f"{n},A,9,1" for n in range(formats.MAX_PATIENTS + 1)]
    (path := tmp_path / "t.csv").write_text("\n".join(["id,arm,os_days,died", *rows]))
    with pytest.raises(trialtool.InputError, match="200,000 patients"):
        trialtool.load(path)
    path.write_text("\n".join(["id,arm,os_days,died", *rows[1:]]))
    assert len(trialtool.load(path).ids) == 200_000


def test_a_workbook_past_the_limit_is_refused_before_it_is_parsed(truth, tmp_path, monkeypatch):
    truth.patients().to_excel(tmp_path / "t.xlsx", index=False)
    monkeypatch.setattr(formats, "MAX_PATIENTS", 39)
    monkeypatch.delattr("trialtool.importing.files.workbooks._gather")
    with pytest.raises(trialtool.InputError, match="39 patients"):
        trialtool.load(tmp_path / "t.xlsx")


def test_the_limit_on_relapses(load):
    with pytest.raises(trialtool.InputError, match="2,000,000 relapses"):
        load("id,arm,os_days,died\n1,A,9,1", "id,day" + "\n1,2" * (formats.MAX_RELAPSES + 1))


def test_relapses_in_a_wide_workbook_are_counted_before_it_is_parsed(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["id", "arm", "os_days", "died", "relapse_1_days", "relapse_2_days"])
    for patient, second in enumerate([5, "NA", None]):
        book.active.append([patient, "A", 9, 1, 2, second])
    book.save(tmp_path / "t.xlsx")
    monkeypatch.setattr(formats, "MAX_RELAPSES", 4)
    assert len(trialtool.load(tmp_path / "t.xlsx").relapse_day) == 4
    monkeypatch.setattr(formats, "MAX_RELAPSES", 3)
    with pytest.raises(trialtool.InputError, match="more than 3 relapses"):
        read([tmp_path / "t.xlsx"])


def test_the_limit_on_size(tmp_path):
    with (tmp_path / "t.csv").open("wb") as stream:
        stream.truncate(formats.MAX_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.filelist[0].file_size = formats.MAX_BYTES + 1
    for name in ("t.csv", "t.xlsx"):
        with pytest.raises(trialtool.InputError, match="500 MB"):
            trialtool.load(tmp_path / name)


def test_a_long_tables_ids_are_not_recounted_after_every_chunk(monkeypatch):
    """That takes quadratic time."""
    counted = []
    monkeypatch.setattr(formats, "MAX_PATIENTS", 1)
    monkeypatch.setattr(formats, "check_patients", lambda name, count: counted.append(count))
    build_sheet("events", ["id"], 1, [[Cells.of(np.array(["a"], object))]] * 64)
    assert 0 < len(counted) <= 6

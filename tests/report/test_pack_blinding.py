"""No open or coded file tells an arm."""

import re
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from pypdf import PdfReader

from trialtool import Plan, analyse, load
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.cli import main
from trialtool.report.books import (
    closed_report,
    open_report,
    replay_to_report,
    write_closed,
    write_open,
    write_pack,
)
from trialtool.report.render.text import section_text
from trialtool_resources import EXAMPLE_TRIAL

from .meeting import ARMS, CODES, PLAN, file_of


def test_a_coded_report_s_replays_do_not_tell_the_control(example):
    def observed_rows(control):
        result = analyse(example[0], PLAN.changed({"control": control, "monitoring": None}))
        report = closed_report(result, CODES, replay=replay_to_report(example[0], result))
        [section] = [each for each in report.sections if each.title == "Later follow-up"]
        assert not re.search("|".join(ARMS), repr(section)) and "Arm A against" not in repr(section)
        return np.array([row[2:] for row in section.blocks[-1].rows if row[1] == "Observed data"])

    first, second = map(observed_rows, ARMS)
    assert first == pytest.approx(second) and len(first) == 3


def test_the_blinded_run_is_not_given_the_closed_words(example):
    _, plan = blinded(example[0], PLAN)
    assert "Closedword" not in plan.to_toml() and "Openword: [arm] is given." in plan.to_toml()
    assert "[arm]" in " ".join(open_report(example[0], PLAN).advice)


def strings_in(path):
    """Its metadata, bookmarks, tags and every other object, unpacked."""
    reader = PdfReader(path)
    objects = [reader.get_object(number) for number in reader.xref[0]]
    return " ".join(repr(each) + repr(getattr(each, "get_data", str)()) for each in objects)


def test_no_arm_is_named_in_a_coded_or_open_pdf_or_its_metadata(packs, pdfs, example, tmp_path):
    names = re.compile(r"standard\W*care|new\W*treatment", re.IGNORECASE)
    assert names.search(pdfs["named"].text)
    for report in ("coded", "open"):
        assert not names.search(pdfs[report].text + strings_in(file_of(packs, report, "pdf")))
    assert "Arm A" in pdfs["coded"].text and "Arm A" not in pdfs["open"].text
    titled = replace(example[1], plan=PLAN.changed({"report.title": "New treatment in cancer"}))
    write_closed(tmp_path / "named.pdf", example[0], titled, None)
    assert names.search(strings_in(tmp_path / "named.pdf"))
    write_pack(tmp_path, example[0], titled, CODES)
    assert not names.search(strings_in(tmp_path / "arm in cancer 2025-06-30 closed report.pdf"))


@pytest.mark.parametrize("outputs", [["--pack", "."], ["--open-report", "open.pdf"]], ids=["pack", "blind"])
def test_an_arm_s_name_in_a_file_s_name_reaches_no_open_or_coded_report(
    outputs, tmp_path, monkeypatch, capsys, constant_hazards, read_pdf
):
    data = tmp_path / "XanomabVsPlacebo2025.xlsx"
    table = constant_hazards({"Placebo + chemo": 0.3, "Xanomab 200 mg + chemo": 0.3}, 200).rename(
        columns={"id": "Xanomab id"}
    )
    table.to_excel(data, sheet_name="Xanomab trial", index=False)
    (tmp_path / "plan.toml").write_text(
        'control = "Placebo + chemo"\ndata.id = "Xanomab id"\nimputation.methods = []'
    )
    monkeypatch.chdir(tmp_path)
    assert main(["analyse", data.name, "--plan", "plan.toml", *outputs]) == 0
    written = [path for path in tmp_path.iterdir() if path.suffix != ".toml" and path != data]
    assert len(written) == (4 if "--pack" in outputs else 1)
    for path in written:
        if path.suffix == ".pdf":
            text = read_pdf(path).text + strings_in(path)
        else:
            with ZipFile(path) as book:
                text = " ".join(book.read(name).decode() for name in book.namelist())
        assert "[arm]Vs[arm]2025.xlsx" in text
        assert not re.search("xanomab|placebo", path.name + text, re.IGNORECASE)
    assert not re.search("xanomab|placebo", capsys.readouterr().out, re.IGNORECASE)


def test_a_blinded_run_loses_the_title_s_arm_and_still_protects_its_data(example):
    trial, plan = blinded(example[0], PLAN.changed({"report.title": "New treatment in cancer"}))
    assert plan.report.title == "[arm] in cancer"
    assert [each.path for each in trial.sources] == [str(Path(EXAMPLE_TRIAL).resolve())]


def test_a_typed_title_keeps_its_drug_and_the_other_words_lose_it(constant_hazards):
    trial = load(constant_hazards({"Chemo": 0.3, "Xanomab 200 mg + chemo": 0.3}, 200))
    words = {"synopsis": "More rash on xanomab."}
    report = {"title": "Xanomab in lung cancer", "open": words, "closed": words, "sections": []}
    plan = Plan.from_dict({"control": "Chemo", "imputation": {"methods": []}, "report": report})
    for each in (
        open_report(trial, plan),
        closed_report(analyse(trial, plan), ArmCodes().covering(trial.arms)),
    ):
        assert each.heading.trial == "Xanomab in lung cancer"
        assert each.body[0].synopsis == "More rash on [arm]." and "name an arm" in " ".join(each.advice)


def test_only_a_forecast_by_arm_speaks_of_an_arm_s_effect(example):
    plan = PLAN.changed({"model.kind": "illness-death", "imputation.methods": []})
    closed, pooled = (
        " ".join(" ".join(map(section_text, report.sections)).split())
        for report in (closed_report(analyse(example[0], plan), None), open_report(example[0], plan))
    )
    assert "effect of an arm may drift" in closed
    assert "illness-death" in pooled and "drift" not in pooled


def test_neither_report_of_a_coded_pack_gives_the_allocation(example):
    trial, result = example
    plan = PLAN.changed({"monitoring.allocation": 2})
    named, coded = (closed_report(replace(result, plan=plan), codes) for codes in (None, CODES))
    assert "allocation" in section_text(named.sections[-1])
    for report in (coded, open_report(trial, plan)):
        assert "allocation" not in section_text(report.sections[-1])


def drawings(path):
    """Every stroke and letter of the pages before the Audit, which has the time."""
    pages = PdfReader(path).pages
    audit = max(
        number
        for number, page in enumerate(pages)
        if re.search(r"Appendix \w\.\s*Audit", page.extract_text())
    )
    return [page.get_contents().get_data() for page in pages[:audit]]


def test_shuffling_the_arms_changes_no_stroke_of_the_open_pdf(example, tmp_path):
    trial = example[0]
    shuffled = replace(trial.arm, values=np.random.default_rng(1).permutation(trial.arm.values))
    write_open(tmp_path / "a.pdf", trial, PLAN)
    write_open(tmp_path / "b.pdf", replace(trial, arm=shuffled), PLAN)
    assert (
        drawings(tmp_path / "a.pdf") == drawings(tmp_path / "b.pdf") and len(drawings(tmp_path / "a.pdf")) > 3
    )


def test_exchanging_the_control_changes_no_stroke_of_a_coded_pdf(example, tmp_path):
    """Of the observed data. What is simulated differs by noise, which tests/blinding bounds."""
    sections = ["data", "baseline", "subgroups", "pfs", "audit"]
    plan = PLAN.changed({"imputation.methods": [], "monitoring": None, "report.sections": sections})
    for control in ARMS:
        result = analyse(example[0], plan.changed({"control": control}))
        write_closed(tmp_path / f"{control}.pdf", example[0], result, CODES)
    first, second = (drawings(tmp_path / f"{control}.pdf") for control in ARMS)
    assert first == second and len(first) > 3

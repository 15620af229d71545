"""Whose words reach a board's pages: the statistician's own, and none that are meant for the statistician."""

import re
from dataclasses import replace

import numpy as np
import pyreadstat
import pytest
from openpyxl import load_workbook

from trialtool import InputError, Plan, analyse, load
from trialtool.blinding.presentation import present
from trialtool.project import Project, open_project, save_project
from trialtool.report.books import (
    closed_report,
)
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.text import section_text
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByContrast

from .meeting import ARMS, PLAN, file_of


def test_each_report_has_its_own_words_and_not_the_other_s(packs, pdfs):
    for report, own, other in (("named", "Closedword", "Openword"), ("open", "Openword", "Closedword")):
        book = load_workbook(file_of(packs, report, "xlsx"))
        for text in (pdfs[report].text, str([list(sheet.values) for sheet in book])):
            assert text.count(own) == (2 if report == "open" else 4)
            assert other not in text and "Not yet said" not in text
    named = pdfs["named"]
    assert re.search(r"Baseline .{,200}Closedword on balance", " ".join(named.pages[1:]))
    assert "Data to 2024-06-30 Closedword, continue." in named.text
    assert (
        "Look 1 Data cut-off 2025-06-30 Meeting 2025-08-14 Prepared by The trial's statistician"
        in named.pages[0]
    )
    assert "Closedword: [arm] is ahead." in pdfs["coded"].text


def test_the_words_are_kept_in_a_project(example, tmp_path):
    save_project(Project(example[0], PLAN, example[1]), tmp_path / "a.trialtool")
    assert open_project(tmp_path / "a.trialtool").plan.report == PLAN.report
    with pytest.raises(InputError, match="cut-off or number"):
        PLAN.changed({"report.open.recommendations": {"June": "Continue"}})


def test_no_setting_column_code_or_parsing_note_is_on_a_board_s_page(tmp_path, constant_hazards):
    table = constant_hazards({"A": 0.3, "B": 0.3}, 300).iloc[:, :7].copy()
    table["BMIBL"], table["STRAT1"] = np.random.default_rng(1).normal(25, 3, 300), np.resize(list("aab"), 300)
    labels = {"BMIBL": "Body mass index", "STRAT1": "Risk group"}
    pyreadstat.write_dta(table, tmp_path / "trial.dta", column_labels=labels)
    values = {"control": "A", "strata": ["strat1"], "adjust": ["BMIBL"], "model": {"covariates": ["BMIBL"]}}
    trial = load(tmp_path / "trial.dta")
    result = analyse(trial, Plan.from_dict(values | {"imputation": {"m": 3}}))
    *sections, audit = map(section_text, closed_report(result, None).sections)
    text = " ".join(" ".join(sections).split())
    assert not re.search("BMIBL|STRAT1", text, re.IGNORECASE)
    assert "stratified by Risk group" in text and "Body mass index, for each unit" in text
    assert trial.notes and all(note not in text and note in audit for note in trial.notes)


def test_what_to_set_is_said_to_the_statistician_alone(example):
    early = analyse(example[0], PLAN.changed({"cutoff": "2023-06-30"}))
    assert "'monitoring.target_patients'" in early.monitoring.forecast_problem
    text = " ".join(" ".join(map(section_text, closed_report(early, None).sections[:-1])).split())
    assert "how many more will" in text and "target_patients" not in text


def test_no_setting_reaches_a_lead_or_the_summary_s_answers(example):
    """So few imputations that their noise could explain the move, and a problem with a remedy."""
    [imputation] = example[1].imputations
    noisy = ByContrast(ARMS[0], {ARMS[1]: Estimate(-0.6, 0.2, monte_carlo_error=0.2)})
    problem = "The model is withheld. Try another 'model.kind'."
    result = replace(example[1], imputations=(replace(imputation, log_hr=noisy),), problem=problem)
    for key, setting in (("later", "imputation.m"), ("summary", "model.kind")):
        assert setting in section_text(SECTIONS[key].build(present(result)))
    text = " ".join(" ".join(map(section_text, closed_report(result, None).body)).split())
    assert "within the imputation's Monte Carlo error." in text and "The model is withheld." in text
    assert "imputation.m" not in text and "model.kind" not in text

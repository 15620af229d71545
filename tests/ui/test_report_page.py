import io
from dataclasses import replace

import pytest
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from trialtool.report.render.pdf import typescript
from trialtool_resources import EXAMPLE_TRIAL
from trialtool_ui.words_dialog import WordsDialog


def write(user, opener, place, text):
    user.click(opener)
    [dialog] = [each for each in user.window.findChildren(WordsDialog) if each.isVisible()]
    dialog.places.setCurrentItem(*dialog.places.findItems(place, Qt.MatchFlag.MatchExactly))
    user.qtbot.keyClicks(dialog.editor, text)
    user.click(dialog.keep)
    user.settle()


def previewed(page):
    return " ".join(
        each.extract_text() for each in PdfReader(io.BytesIO(typescript(page.preview.report).pdf())).pages
    )


def test_words_and_sections_reach_the_preview_and_the_pack(user, example, tmp_path, monkeypatch):
    user.run()
    user.choose("Report", "report.arms", "Named")
    page = user.look("Report")
    before = page.pages.pages
    write(user, page.closed_words, "Comment on Baseline", "Closedword <b>")
    write(user, page.open_words, "Synopsis", "Openword")
    write(user, page.labels, "age", "Age at entry")
    [item] = user.field("Report", "report.sections").findItems("Subgroups", Qt.MatchFlag.MatchExactly)
    item.setCheckState(Qt.CheckState.Unchecked)
    user.settle()
    assert not example.workspace.state.stale and page.pages.pages != before and page.pages.isVisible()
    text = previewed(page)
    assert "Closedword <b>" in text and "Age at entry" in text and "Openword" not in text
    assert "Subgroups" not in [section.title for section in page.preview.report.sections]

    (folder := tmp_path / "pack").mkdir()
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    user.click(page.pack)
    user.settle()
    closed_pdf, closed, open_pdf, opened = sorted(folder.iterdir())
    assert (closed.suffix, opened.suffix) == (".xlsx", ".xlsx")
    assert len(PdfReader(closed_pdf).pages) == len(page.pages.pages)
    page.which.setCurrentText("Open report")
    user.settle()
    assert len(PdfReader(open_pdf).pages) == len(page.pages.pages)
    assert "Openword" in previewed(page) and "Closedword" not in previewed(page)


@pytest.mark.parametrize("report", ["Closed report", "Open report"])
def test_the_preview_follows_an_option_that_needs_no_new_analysis(user, example, report):
    example.workspace.change({"report.sections": ["conduct"]})
    user.run()
    page = user.look("Report")
    page.which.setCurrentText(report)
    user.settle()
    assert "1,234" not in previewed(page)
    example.workspace.change({"conduct.planned_patients": 1234})
    user.settle()
    assert "1,234" in previewed(page)


def test_with_the_arms_hidden_the_closed_words_are_out_of_reach(user, example):
    example.workspace.change({"report.closed.synopsis": "Closedword"})
    example.workspace.show_arms("hidden")
    user.run()
    page = user.look("Report")
    assert page.which.count() == 1 and not page.closed_words.isVisible() and not page.pack.isEnabled()
    assert "Closedword" not in previewed(page) + example.workspace.state.run.result.plan.to_toml()


def test_a_coded_pack_is_coded_though_the_screen_names_the_arms(user, example, tmp_path, monkeypatch):
    example.workspace.change({"report.arms": "coded", "report.sections": ["data"]})
    user.run()
    page = user.look("Report")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    user.click(page.pack)
    user.settle()
    [closed] = tmp_path.glob("*closed report.pdf")
    text = PdfReader(closed).pages[1].extract_text()
    assert "Arm A" in text and "Standard care" not in text


def test_a_coded_screen_previews_a_named_report_by_letter(user, example):
    example.workspace.change({"report.arms": "named", "report.sections": ["data"]})
    example.workspace.show_arms("coded")
    user.run()
    text = previewed(user.look("Report"))
    assert "Arm A" in text and "Standard care" not in text


def test_the_window_s_title_names_no_arm_unless_the_screen_does(user, example):
    workspace = example.workspace
    workspace.open(replace(workspace.state, trial=replace(workspace.state.trial, name="new_treatment_2025")))
    for arms, name in (("named", "new_treatment_2025"), ("coded", "[arm]_2025"), ("hidden", "[arm]_2025")):
        workspace.show_arms(arms)
        user.settle()
        assert example.windowTitle().startswith(name) and example.header.trial.text() == name


def test_the_title_names_the_trial_in_the_header_and_in_a_file_that_is_offered(user, example, monkeypatch):
    offered = []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *words: (offered.append(words[2]), ""))
    user.type("Report", "report.title", "ORBIT-2")
    user.click(user.look("Report").open_pdf)
    assert example.header.trial.text() == "ORBIT-2" and offered[0].endswith(
        "ORBIT-2 2025-06-30 open report.pdf"
    )


@pytest.mark.parametrize(("answer", "synopsis"), [("Keep them", "Old"), ("Remove them", None)])
def test_new_data_bring_a_question_about_the_old_words(user, example, boxes, open_from, answer, synopsis):
    example.workspace.change({"report.open": {"synopsis": "Old", "recommendations": {"1": "Continue"}}})
    open_from(EXAMPLE_TRIAL)
    example.projects.new_transfer()
    user.settle()
    boxes.answer = answer
    example.projects.importing.use.click()
    words = example.workspace.state.plan.report.open
    assert answer in boxes.buttons and (words.synopsis, words.recommendations) == (
        synopsis,
        {"1": "Continue"},
    )

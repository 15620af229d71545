"""The import page and projects, driven as a user would."""

from dataclasses import replace

import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox

from trialtool.project import open_project
from trialtool.settings.record import RecordedLook
from trialtool_resources import EXAMPLE_TRIAL
from trialtool_ui.options import covariates
from trialtool_ui.projects import projects as module

from .scanning import widget_text

BUTTON = QMessageBox.StandardButton
CODED = """subject,arm,rand_date,last_seen,status,relapse_1_date,relapse_2_date,age
1,Placebo,2020-01-01,2020-12-31,1,2020-02-01,2020-03-01,50
2,Wonderdrug,2020-01-01,2020-12-31,2,2020-02-01,,61
3,Wonderdrug,2020-01-01,2020-12-31,2,,,72
"""


class App:
    """Works the import page."""

    def __init__(self, user, folder, monkeypatch):
        self.user, self.qtbot, self.folder, self.patch = user, user.qtbot, folder, monkeypatch.setattr
        self.workspace, self.projects = user.window.workspace, user.window.projects

    def settle(self):
        self.user.settle()
        return self.projects.importing

    def file(self, text, name="trial.csv"):
        (self.folder / name).write_text(text)
        return self.folder / name

    def open(self, path):
        self.projects.open([path])
        return self.settle()

    def answer(self, button):
        self.patch(module, "ask_to_save", lambda parent: button)

    def pick(self, key, text):
        self.projects.importing.roles.fields[key].setCurrentText(text)
        self.settle()

    def tick(self, key, row):
        field = self.projects.importing.roles.fields[key]
        spot = field.visualItemRect(field.item(row)).center()
        self.qtbot.mouseClick(field.viewport(), Qt.MouseButton.LeftButton, pos=spot)
        self.settle()

    def reply(self, box, row):
        box.choice.setCurrentIndex(row)
        box.apply.click()
        self.settle()

    def imported(self):
        page = self.open(self.file(CODED))
        self.reply(page.question, 0)
        self.pick("control", "Placebo")
        page.use.click()


@pytest.fixture
def app(user, tmp_path, monkeypatch):
    app = App(user, tmp_path, monkeypatch)
    yield app
    app.answer(BUTTON.Discard)
    if app.projects.importing:
        app.projects.importing.reject()


def items(box):
    return [box.itemText(row) for row in range(box.count())]


def test_counts_follow_the_choices(app):
    page = app.open(app.file(CODED))
    assert page.question.choice.currentIndex() == -1 and not page.question.apply.isEnabled()
    assert page.roles.fields["dead"].value == []
    assert "mean death" in page.question.message.text() and not page.use.isEnabled()
    app.reply(page.question, 0)
    assert page.counts.text() == "3 patients: 2 deaths, 3 relapses"
    app.tick("dead", 1)
    app.tick("dead", 0)
    app.tick("relapses", 1)
    assert page.counts.text() == "3 patients: 1 death, 2 relapses"
    assert page.question.isHidden() and not page.use.isEnabled()
    app.pick("control", "Placebo")
    page.use.click()
    state = app.workspace.state
    assert (state.plan.control, state.plan.data.dead, state.plan.data.alive) == ("Placebo", ("1",), ("2",))
    assert (state.trial.died.tolist(), len(state.trial.relapse_day)) == ([True, False, False], 2)


def test_menus_offer_only_suitable_columns(app):
    fields = app.open(app.file(CODED)).roles.fields
    assert items(fields["entry"]) == ["None", "rand_date", "last_seen", "relapse_1_date", "relapse_2_date"]
    assert not {"rand_date", "subject"} & set(items(fields["arm"]))


def test_a_problem_leads_to_its_cell_and_a_correction_clears_it(app, save_as):
    rows = "".join(f"p{n},Placebo,2020-01-01,2020-12-31,1,,,50\n" for n in range(200))
    page = app.open(app.file(f"{CODED}{rows}9,Placebo,2020-01-01,2020-12-31,1,2021-05-05,,50"))
    app.reply(page.question, 0)
    app.pick("control", "Placebo")
    assert not page.use.isEnabled()
    spot = page.problems.visualRect(page.problems.model().index(0, 0)).center()
    app.qtbot.mouseClick(page.problems.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    cell = page.preview.currentIndex()
    assert cell.data() == "2021-05-05"
    assert page.preview.viewport().rect().intersects(page.preview.visualRect(cell))

    save_as(app.folder / "queries.xlsx")
    page.export.click()
    app.settle()
    assert any(
        "2021-05-05" in row for row in openpyxl.load_workbook(app.folder / "queries.xlsx").active.values
    )
    app.file(CODED)
    page.read()
    app.settle()
    assert page.use.isEnabled()


def test_a_second_file(app, open_from):
    page = app.open(app.file("id,os_days,died\n1,50,1\n2,70,0"))
    open_from(app.file("id,day\n1,5\n1,9", "more.csv"))
    page.add.click()
    app.settle()
    assert page.counts.text() == "2 patients: 1 death, 2 relapses" and page.use.isEnabled()


def test_an_unreadable_file_leaves_the_open_work(app):
    app.imported()
    trial = app.workspace.state.trial
    page = app.open(app.file("nonsense", "bad.xlsx"))
    assert "bad.xlsx" in page.failure.message.text() and not page.use.isEnabled()
    page.reject()
    assert app.workspace.state.trial is trial and app.projects.unsaved


@pytest.mark.parametrize(("arms", "seen"), [("named", True), ("coded", False), ("hidden", False)])
def test_arms_are_shown_only_when_named(app, arms, seen):
    app.workspace.show_arms(arms)
    planted = """id,arm,entry_date,last_contact_date,death_date,relapse_1_date,Wonderdrug given,dose,age
    1,Placebo,2020-01-01,2020-12-31,,2020-02-01,,placebo,50
    2,Wonderdrug,2020-01-01,2020-12-31,,,2020-07-07,1250,61
    3,,Wonderdrug,2020-01-01,2020-12-31,,,2020-07-07,1250
    4,Placebo,2020-01-01,2020-12-31,,,,0,72"""
    page = app.open(app.file(planted.replace("    ", "")))
    text = widget_text(page, hidden_too=True)
    assert [secret in text for secret in ("Wonderdrug", "lacebo", "2020-07-07", "1250")] == [seen] * 4
    assert "2020-02-01" in text and "The arm is missing" in text


CLASSED = """id,arm,os_days,died,age,albumin,dose
1,Placebo,50,1,60,41,0
2,Wonderdrug,70,0,61,38,20
"""


def test_a_columns_class_is_shown_changed_and_kept(app):
    page = app.open(app.file(CLASSED))

    def classes():
        return [page.classes.grid.model().index(row, 1).data() for row in range(3)]

    def choose(row, text):
        page.classes.grid.selectRow(row)
        page.classes.choice.setCurrentText(text)
        app.settle()

    assert classes() == ["Baseline", "Unconfirmed", "Treatment-revealing"]
    choose(0, "Post-entry")
    choose(1, "Baseline")
    choose(2, "Baseline")
    assert classes() == ["Post-entry", "Baseline", "Baseline"]
    choose(2, "Decide from the data")
    app.pick("control", "Placebo")
    page.use.click()
    mapping = app.workspace.state.plan.data
    assert (mapping.post_entry, mapping.baseline) == (("age",), ("albumin",))
    assert mapping.treatment_revealing == ("dose",)
    assert list(covariates(app.workspace.state)) == ["albumin"]


def test_with_arms_hidden_no_column_can_be_released(app):
    app.workspace.show_arms("hidden")
    classes = app.open(app.file(CLASSED)).classes
    classes.grid.selectRow(1)
    assert items(classes.choice) == ["Unconfirmed", "Post-entry", "Treatment-revealing"]
    classes.grid.selectRow(2)
    assert items(classes.choice) == ["Treatment-revealing"]


def test_work_is_not_lost_without_asking(app, save_as):
    assert app.projects.may_discard()
    app.imported()
    app.answer(BUTTON.Cancel)
    assert app.open(app.file(CODED)) is None
    app.answer(BUTTON.Save)
    save_as(app.folder / "absent" / "t.trialtool")
    assert not app.projects.may_discard() and "Cannot write" in app.user.window.problem.message.text()
    save_as(app.folder / "t.trialtool")
    assert app.projects.may_discard() and not app.projects.unsaved
    app.workspace.change({"seed": 7})
    assert app.projects.unsaved and app.projects.save()
    assert open_project(app.folder / "t.trialtool").plan.seed == 7


def test_a_project_reopens_with_its_result_and_stays_blinded(app, save_as):
    page = app.open(EXAMPLE_TRIAL)
    app.pick("control", items(page.roles.fields["control"])[0])
    page.use.click()
    app.workspace.change({"imputation.m": 2})
    app.workspace.analyse()
    app.settle()
    before = app.workspace.state
    app.workspace.show_arms("hidden")
    save_as(app.folder / "t.trialtool")
    assert app.projects.save()
    app.workspace.show_arms("named")
    app.imported()
    app.open(app.folder / "t.trialtool")
    assert app.workspace.state.arms == "hidden" and not app.projects.unsaved
    app.workspace.show_arms("named")
    assert app.workspace.state.result.to_dict() == before.result.to_dict()
    assert app.workspace.state.codes == before.codes


def test_a_new_transfer_keeps_the_mapping_and_looks_and_shows_the_changes(app, open_from):
    app.imported()
    look = RecordedLook.from_dict({"control": "Placebo", "comparisons": [{"arm": "Wonderdrug", "deaths": 2}]})
    app.workspace.change({"cutoff": "2020-06-30", "seed": 7})
    app.workspace.set_state(before := replace(app.workspace.state, looks=(look,)))
    open_from(app.file(CODED.replace("2020-03-01", "") + "4,Placebo,2020-09-01,2021-03-01,2,,,44", "new.csv"))
    app.projects.new_transfer()
    page = app.settle()
    assert page.changes.section.lead == "1 new patient, 1 new death and 0 new relapses."
    assert "whole files" in page.changes.section.blocks[0].note
    assert page.changes.section.blocks[1].rows == (("1", "Relapse removed", "2020-03-01", ""),)
    page.use.click()
    state = app.workspace.state
    assert (state.looks, state.codes, state.plan.seed, state.plan.cutoff) == ((look,), before.codes, 7, None)
    assert len(state.trial.ids) == 4 and app.projects.earlier.trial is before.trial and app.projects.unsaved


def test_a_problem_is_mended_beside_it(app):
    page = app.open(
        app.file(
            "id,entry_date,last_contact_date,death_date\n1,2020-01,2020-12-31,\n2,2020-01-01,2020-12-31,no"
        )
    )
    assert "incomplete" in page.detail.message.text()
    app.reply(page.detail, 0)
    assert items(page.detail.choice) == ["In this column, read 'no' as a blank"]
    app.reply(page.detail, 0)
    page.use.click()
    mapping = app.workspace.state.plan.data
    assert (mapping.partial_dates, mapping.missing) == ("first", ("death_date=no",))


def test_missing_codes_are_typed_and_columns_ignored(app):
    page = app.open(app.file("id,os_days,died,age,x\n1,50,1,NK,3\n2,70,0,61,4"))
    app.qtbot.keyClicks(page.roles.codes["missing"], "NK; -99")
    app.qtbot.keyClick(page.roles.codes["missing"], Qt.Key.Key_Tab)
    page.roles.codes["missing"].editingFinished.emit()
    app.settle()
    app.tick("ignore", 1)
    page.use.click()
    covariates = app.workspace.state.trial.covariates
    assert list(covariates) == ["age"] and covariates["age"].levels is None


def test_a_role_s_title_is_level_with_its_box(app):
    roles = app.open(app.file(CODED)).roles
    app.qtbot.wait(50)
    [title] = [each for each in roles.findChildren(QLabel) if each.text() == "Date of entry"]
    assert abs(title.geometry().center().y() - roles.fields["entry"].geometry().center().y()) <= 1

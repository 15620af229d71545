from dataclasses import replace
from datetime import date

from PySide6.QtWidgets import QLabel

from trialtool.blinding.codes import ArmCodes
from trialtool.report.render.text import section_text
from trialtool_ui.amendment_dialog import AmendmentDialog


def test_the_design_s_table_needs_no_data_and_is_kept_when_they_come(user, window):
    user.type("Monitoring", "monitoring.target_deaths", "400")
    user.type("Monitoring", "monitoring.later_looks", "120, 260")
    user.choose("Monitoring", "monitoring.spending", "Haybittle-Peto")
    assert "1.977" in section_text(user.look("Monitoring").view.section)  # rpact's final boundary
    window.opening.example(window.workspace.state.plan.changed({"monitoring": None, "seed": 2}))
    user.settle()
    assert window.workspace.state.plan.monitoring.later_looks == (120, 260)


def test_what_is_set_is_not_folded_away(user, example):
    fields = user.look("Monitoring").options.fields
    keys = [
        "monitoring.futility_power",
        "monitoring.pfs.futility_hazard_ratios",
        "monitoring.noninferiority_margin",
    ]
    example.workspace.change({"monitoring.futility_spending": None, "monitoring.pfs.target_events": 600})
    assert not fields[keys[1]].isVisible() and not fields[keys[2]].isVisible()
    example.workspace.change(dict(zip(keys, [0.2, [1.1], 1.3], strict=True)))
    assert all(
        fields[key].isVisible() for key in [*keys, "monitoring.later_looks", "monitoring.pfs.later_looks"]
    )


def test_a_crossed_boundary_shows_on_every_page_until_the_arms_are_hidden(user, example):
    example.workspace.change(
        {"monitoring.futility_spending": None, "monitoring.futility_hazard_ratios": [0.1]}
    )
    user.run()
    user.look("Data")
    assert example.alerts.isVisible() and "Futility boundary crossed" in example.alerts.message.text()
    assert user.look("Monitoring").view.alerts.isVisible() and not example.alerts.isVisible()
    user.look("Data")
    example.workspace.change({"seed": 2})
    assert example.alerts.isVisible() and not example.alerts.isEnabled()
    user.settle()
    assert example.alerts.isEnabled()
    example.workspace.show_arms("coded")
    assert not example.alerts.message.text()
    user.settle()
    assert "if Arm" in example.alerts.message.text()
    example.workspace.show_arms("hidden")
    user.settle()
    assert not example.alerts.isVisible()


def test_a_change_of_design_and_a_withdrawal_each_need_a_reason(user, example, record_look):
    workspace = example.workspace
    workspace.change({"cutoff": date(2024, 6, 30)})
    record_look()
    page = example.page
    workspace.change({"cutoff": date(2025, 6, 30), "monitoring.spending": "pocock"})
    user.run()
    assert "design has changed" in example.problem.message.text() and workspace.state.result is None
    for kind, reason in (("Change the design", "<b>Charter</b> 2"), ("Withdraw the last look", "A dry run")):
        user.click(page.amend)
        dialog = next(each for each in page.findChildren(AmendmentDialog) if each.isVisible())
        dialog.kind.setCurrentText(kind)
        dialog.accept()
        assert "needs a reason" in dialog.problem.message.text()
        dialog.reason.setText(reason)
        dialog.accept()
        user.settle()
        assert reason in section_text(page.view.section)
    assert len(workspace.state.result.monitoring.amendments) == 2 and workspace.state.looks[0].withdrawn


def test_the_dialog_names_no_arm_on_a_coded_screen(user, example, record_look):
    workspace = example.workspace
    record_look()
    page = example.page
    workspace.change({"strata": [f"{workspace.state.trial.arms[0]} dose"]})
    for arms, stratum in (("coded", "[arm]"), ("named", workspace.state.trial.arms[0].casefold())):
        workspace.show_arms(arms)
        dialog = AmendmentDialog(page, workspace.state, print)
        assert any(f"to [{stratum} dose]" in each.text() for each in dialog.findChildren(QLabel))
        dialog.reject()
    coded = replace(workspace.state, arms="coded", codes=ArmCodes(codes={"Zorbex 20 mg": "A", "Sham": "B"}))
    assert coded.shown_error(ValueError("from ITTFL to ZORBEXFL")) == "from ITTFL to [arm]"


def test_a_recorded_look_is_not_shown_as_planned_before_the_next_run(user, example, record_look):
    record_look()
    example.workspace.set_state(replace(example.workspace.state, by_arm=None))
    page = user.look("Monitoring")
    assert not page.view.isVisible() or "(planned)" not in section_text(page.view.section)
    assert page.design_only.isVisible()
    page.design_only.click()
    user.settle()
    assert "No data or recorded look is used" in " ".join(section_text(page.view.section).split())


def test_a_look_is_offered_for_recording_once(user, example, record_look, boxes):
    example.workspace.change({"cutoff": date(2024, 6, 30)})
    record_look()
    button = example.page.record
    assert "2024-06-30" in boxes.texts[0]
    assert (button.text(), button.isEnabled()) == ("This look is recorded", False)
    example.workspace.change({"cutoff": date(2025, 6, 30)})
    user.settle()
    assert button.isEnabled()

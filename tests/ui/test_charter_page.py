import openpyxl
import pytest

from trialtool.report.content import as_text

STEP, TAB = "Simulation", "Simulation of the charter"


def test_a_charter_needs_no_trial_and_is_exported_and_reproduced(user, window, save_as, tmp_path, reproduce):
    page = user.look(STEP, TAB)
    assert page.headline.text() == "Enter the target number of deaths"
    assert user.field(STEP, "design.relapse_effect").text() == "10"
    typed = {"monitoring.target_deaths": "100", "monitoring.later_looks": "50", "trials": "40", "seed": "9"}
    for key, text in (typed | {"design.patients": "250", "design.delay": "0.5"}).items():
        user.type(STEP, key, text)
    user.run()
    section = page.view.section
    assert window.workspace.state.plan.monitoring is None
    [size] = [block for block in section.blocks if block.title == "Expected at the stop"]
    assert (
        size.columns[3].title == "Patients" and as_text(size.rows[0][3], size.columns[3].format).isdecimal()
    )
    save_as(tmp_path / "charter.xlsx")
    user.click(page.export_button)
    user.settle()
    assert section.lead in [
        cell for row in openpyxl.load_workbook(tmp_path / "charter.xlsx").active.values for cell in row
    ]

    years = reproduce()["analyses"]["augmented"]["overall"]["years"]["value"]
    assert repr(years) in repr(section)
    user.type(STEP, "design.cured", "0.1")
    assert page.view.stale and not page.export_button.isEnabled()


@pytest.mark.parametrize("source", ["This trial's fitted model", "This trial's controls, resampled"])
@pytest.mark.parametrize("arms", ["hidden", "coded"])
def test_trials_from_a_real_one_need_the_arms_named(user, example, source, arms):
    page = user.look(STEP, TAB)
    user.choose(STEP, "source", source)
    user.type(STEP, "trials", "10")
    user.run()
    assert example.workspace.state.trial.name in repr(page.view.section)
    example.workspace.show_arms(arms)
    user.settle()
    assert page.view.section is None and not page.export_button.isEnabled()
    assert user.field(STEP, "source").findText(source) == -1

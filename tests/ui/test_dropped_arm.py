"""A trial of three arms, one of which the board has dropped."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from trialtool.report.render.text import section_text
from trialtool.trial.trial import Covariate
from trialtool_ui.state import State


@pytest.fixture
def dropped(user, example, record_look):
    state = example.workspace.state
    arm = Covariate((np.arange(900) % 3).astype(float), ("Control", "Low", "High"))
    plan = state.plan.changed({"control": "Control", "cutoff": "2024-06-30", "monitoring.target_deaths": 250})
    plan = plan.changed({"monitoring.target_patients": 900})
    example.workspace.open(
        State(replace(state.trial, arm=arm), plan.changed({"monitoring.later_looks": None}))
    )
    record_look()
    example.workspace.change({"cutoff": "2025-06-30", "arms": ["High"]})
    return example


def test_the_design_and_its_simulation_keep_the_share_of_alpha(user, dropped, reproduce):
    """Bonferroni halves 0.025, and two of three equal arms hold 600 of the 900 patients."""
    page = user.look("Monitoring")
    assert any("for one comparison" in each.text() for each in page.findChildren(QLabel) if each.isVisible())
    page.design_only.click()
    user.settle()
    assert "0.0125" in section_text(page.view.section)
    page = user.look("Simulation", "Simulation of the charter")
    assert page.options.fields["design.patients"].text() == "600"
    user.type("Simulation", "trials", "10")
    user.run()
    assert "alpha of 0.0125" in page.view.section.notes[0] and not page.view.stale
    assert reproduce()["comparisons"] == 2
    assert dropped.workspace.state.plan.monitoring.comparisons is None


def test_the_swimmer_plot_leaves_no_lane_for_the_dropped_arm(user, dropped):
    swimmer = user.look("Data").view.cards[0].body.swimmer
    assert [lane.position for lane in swimmer.lanes] == list(range(50))


def test_the_report_says_which_arm_has_gone_and_still_counts_its_patients_as_randomised(user, dropped):
    dropped.workspace.change({"report.sections": ["conduct"]})
    user.settle()
    summary, conduct, *_ = user.look("Report").preview.report.sections
    assert summary.lead.endswith(f"No longer analysed: {dropped.workspace.state.codes.label('Low')}.")
    assert conduct.lead.startswith("900 patients randomised, of 900 planned")
    assert "of the 600 in the arms compared" in conduct.lead
    assert "Accrual against the plan" not in [block.title for block in conduct.blocks]

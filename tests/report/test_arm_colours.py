"""An arm's colour from one meeting to the next, in a simulated trial of three arms."""

from dataclasses import replace

import numpy as np
import pytest

from trialtool import Plan, analyse, load
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import present, present_safety
from trialtool.project.looks import record_look, with_looks
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import Chart, DotPlot
from trialtool.report.sections.arm_colours import arm_colours, colours_of
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL


@pytest.fixture(scope="module")
def later():
    """Arm B is dropped after the first look. The arms' real names look like codes."""
    trial = load(EXAMPLE_TRIAL)
    arm = Covariate((np.arange(900) % 3).astype(float), ("Arm A", "Arm B", "Arm C"))
    trial = replace(trial, arm=arm, disposition=replace(trial.disposition, received=None))
    changes = {"control": "Arm A", "imputation.m": 4, "monitoring.forecast_draws": 100}
    plan = Plan.read(EXAMPLE_PLAN).changed(changes)
    looks = record_look((), analyse(trial, plan.changed({"cutoff": "2024-06-30"})))
    return analyse(trial, with_looks(plan.changed({"arms": ["Arm C"]}), looks))


def test_a_named_arm_keeps_its_colour_in_every_figure_once_another_is_dropped(later):
    shown, found = present(later), []
    for block in (block for entry in SECTIONS.values() for block in entry.build(shown).blocks):
        if isinstance(block, Chart):
            found += [each.colour for each in block.series + block.at_risk if each.label.startswith("Arm C")]
        elif isinstance(block, DotPlot):
            found.append(block.colours[block.arms.index("Arm C")])
    assert len(found) > 10 and set(found) == {2}


def test_a_renamed_arm_keeps_its_colour(later):
    [look] = later.plan.monitoring.looks
    renaming = {"made": "2025-01-01", "reason": "Respelt", "renamed": ["Arm C", "High"]}
    plan = with_looks(later.plan, (look.changed({"amendments": [renaming]}),))
    assert arm_colours(("Arm A", "High"), plan, coded=False) == {"Arm A": 0, "High": 2}


@pytest.mark.parametrize("letters", ["ABC", "CBA", "ACB"])
def test_coded_arms_take_their_colours_from_the_order_of_the_letters_alone(later, letters):
    codes = ArmCodes(codes=dict(zip(("Arm A", "Arm B", "Arm C"), letters, strict=True)))
    for shown in (present(later, codes), present_safety(later.cohort, later.safety, later.plan, codes)):
        assert [colour for _, colour in sorted(colours_of(shown).items())] == [0, 1]

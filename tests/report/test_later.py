"""Later follow-up: its replays, and why the observed and imputed ratios differ."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from trialtool import analyse
from trialtool.blinding.presentation import present
from trialtool.cli import main
from trialtool.report.books import (
    closed_report,
    replay_to_report,
)
from trialtool.report.catalogue import SECTIONS
from trialtool.report.sections.effect_difference import difference_sentence, differences_of
from trialtool.survival.estimates import Estimate
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_TRIAL

from .meeting import ARMS, PLAN


def test_the_replays_in_the_pdf_are_those_of_the_replay_command(packs, pdfs):
    [table] = [each for each in pdfs["named"].tables if each.caption.startswith("Each replay")]
    headings, *rows = table.texts
    cutoffs = sorted({row[0] for row in rows})
    words = ["replay", EXAMPLE_TRIAL, "--plan", packs / "plan.toml", "--json", packs / "replay.json"]
    assert main(list(map(str, [*words, "--cutoffs", *cutoffs]))) == 0
    wanted, closer, distances, widths = [], 0, [], []
    for look in json.loads((packs / "replay.json").read_text())["looks"]:
        [found] = look["comparisons"]
        pairs = (
            (found["observed"], found["later"]["observed"]),
            (found["imputed"]["parametric"], found["later"]["parametric"]),
        )
        wanted += [[look["cutoff"], *(f"{math.exp(each['log_hr']):.3f}" for each in pair)] for pair in pairs]
        observed, imputed = (abs(then["log_hr"] - later["log_hr"]) for then, later in pairs)
        closer += imputed < observed
        distances.append((imputed, observed))
        widths.append(found["imputed"]["parametric"]["se"] / found["observed"]["se"])
    columns = [headings.index(title) for title in ("Cut-off", "Hazardratio", "Laterhazardratio")]
    assert [[row[column] for column in columns] for row in rows] == wanted and len(cutoffs) == 3
    assert f"to the later hazard ratio at {closer} of 3 cut-offs" in pdfs["named"].text
    (imputed, observed), change = np.mean(distances, axis=0), np.mean(widths) - 1
    width = f"{change:.0%} wider" if change > 0 else f"{-change:.0%} narrower"
    assert f"ratio {imputed:.3f} against {observed:.3f}), with intervals {width}" in pdfs["named"].text


def test_later_follow_up_s_sentences_and_bars_are_the_json_s(packs, pdfs, example):
    [found] = json.loads((packs / "a.json").read_text())["comparisons"]
    later = found["still_to_come"]
    early, late = (math.exp(later[period]["log_hr"]) for period in ("early", "late"))
    shares = [later["living"][arm]["relapsed"] / later["living"][arm]["patients"] for arm in ARMS]
    for words in (
        f"is {early:.2f} up to {later['split']:.1f} years from entry and {late:.2f} after, a trend toward New",
        f"{shares[1]:.0%} in New treatment and {shares[0]:.0%} in Standard care have relapsed",
    ):
        assert words in pdfs["named"].text
    [bars] = [each for each in SECTIONS["later"].build(present(example[1])).blocks if each.is_detail]
    assert bars.x_names == ARMS and bars.series[0].y / 100 == pytest.approx(shares)


def test_a_trial_with_an_arm_that_opened_late_gets_its_report_with_no_replay(example):
    trial, plan = example[0], PLAN.changed({"monitoring": None, "report.sections": ["later"], "cutoff": None})
    late = (trial.entry > np.datetime64("2024-03-01")) & (np.arange(900) % 2 == 0)
    arm = Covariate(np.where(late, 2.0, trial.arm.values), (*trial.arm.levels, "Third"))
    trial = replace(trial, arm=arm, died=trial.died | (late & (np.arange(900) % 4 == 0)), disposition=None)
    result = analyse(trial, plan)
    replay = replay_to_report(trial, result)
    lead = closed_report(result, None, replay=replay).sections[1].lead
    assert replay is None and "Third against Standard care, with parametric" in lead and "replay" not in lead


@pytest.mark.parametrize(
    ("observed", "imputed", "words"),
    [
        (0.621, 0.619, "is expected to stay at 0.62"),
        (0.62, 0.63, "is expected to change little, from 0.62 to 0.63"),
        (0.7, 0.6, "in favour of New treatment, from 0.70 to 0.60"),
        (0.7, 0.8, "the advantage of New treatment is expected to shrink"),
        (1.4, 1.2, "the advantage of Standard care is expected to shrink"),
        (0.9, 1.1, "in favour of Standard care, from 0.90 to 1.10"),
    ],
)
def test_the_expected_move_favours_no_arm_that_stays_behind(example, observed, imputed, words):
    [found] = differences_of(example[1])
    before, after = (Estimate(math.log(each), 0.1) for each in (observed, imputed))
    assert words in difference_sentence(replace(found, observed=before, imputed=after))


def test_a_trend_that_the_imputation_cannot_follow_does_not_explain_its_move(example):
    """The example's ratio falls from 0.91 to 0.51, and its relapses are in line with the overall one."""
    [found] = differences_of(example[1])
    found = replace(found, imputed=Estimate(math.log(0.6), 0.1))
    assert "Nothing here explains" in difference_sentence(replace(found, effect_is_fixed=True))
    assert "Nothing here explains" not in difference_sentence(replace(found, effect_is_fixed=False))

"""The plan's unit of time and word for a relapse reach every section, and nothing of the user's."""

import re
from dataclasses import replace

import numpy as np
import pytest

from trialtool import Plan, analyse, load
from trialtool.blinding.presentation import present
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import Chart, Column, Section, Table
from trialtool.report.wording import _texts_in, _with_texts, worded
from trialtool.settings.report import ReportSettings
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL


@pytest.fixture(scope="module")
def result(trial, plan):
    monitoring = {"target_deaths": 150, "forecast_draws": 100, "pfs": {"target_events": 300}}
    return analyse(trial, plan.changed({"monitoring": monitoring}))


def report(result, **settings):
    shown = present(replace(result, plan=result.plan.changed({"report": settings})))
    return {key: entry.build(shown) for key, entry in SECTIONS.items() if entry.applies(result)}


def words(sections):
    found = []
    for key, section in sections.items():
        if key != "audit":
            _with_texts(section, lambda text: found.append(text) or text)
    return "\n".join(found)


def block(section, title):
    return next(each for each in section.blocks if each.title.startswith(title))


def test_in_months_no_section_gives_a_time_in_years(result):
    """A sentence that fails here needs `duration`, from report/times.py. Rates stay per year."""
    in_years = r"\d years|[,n] years\b|Years since|years \d"
    assert len(re.findall(in_years, words(report(result)))) > 20
    assert re.findall(f".*(?:{in_years}).*", words(report(result, time_unit="months"))) == []


def test_months_are_twelve_times_the_years_and_nothing_else_moves(result):
    years, months = report(result), report(result, time_unit="months")
    pfs = result.to_dict()["arms"][0]["pfs"]["median"]
    assert block(months["pfs"], "Median").rows[0][3] == pytest.approx(12 * pfs["estimate"])
    assert f"{12 * pfs['estimate']:.1f} months (95% CI {12 * pfs['lower']:.1f} to" in months["pfs"].lead
    before, after = (block(each["effect"], "Restricted").rows[0][1:] for each in (years, months))
    assert np.divide(after, before) == pytest.approx([12] * 7 + [1])
    before, after = (
        [row[1] for row in block(each["follow_up"], "Follow-up").rows] for each in (years, months)
    )
    assert np.divide(after, before) == pytest.approx([12, 12, 1])
    assert months["baseline"].blocks == years["baseline"].blocks

    chart = block(months["effect"], "Observed survival")
    assert isinstance(chart, Chart) and chart.x_label == "Months since entry"
    assert chart.series[0].x == pytest.approx(12 * block(years["effect"], "Observed survival").series[0].x)
    control = result.cohort.time[result.cohort.arm == 0]
    assert list(chart.at_risk[0].x) == [0, 12, 24, 36, 48]
    assert list(chart.at_risk[0].y) == [(control >= year).sum() for year in range(5)]


def test_the_trials_word_reaches_every_section(result):
    """A text that fails here is the program's own, but is stored in a result: list its field in wording.py."""
    roles = (("Time of relapse", "relapse"),)  # a column's name, which only the audit shows
    sections = report(replace(result, roles=roles), relapse_word="recurrence")
    assert block(sections["audit"], "How the data").rows == roles
    text = words(sections)
    assert re.findall(".*(?:relapse|progression).*", text, re.IGNORECASE) == []
    for phrase in ("Recurrence-free survival", "Patients with a recurrence", "for recurrence or death"):
        assert phrase in text


def test_users_text_is_never_rewritten(trial, plan):
    status = Covariate(np.arange(400) % 2.0, ("First relapse", "Relapsed"), "baseline")
    own = replace(
        trial,
        arm=replace(trial.arm, levels=("Control", "Treat at relapse")),
        covariates={"relapses before entry": status},
    )
    changes = {"model.covariates": ["relapses before entry"], "imputation.methods": []}
    result = analyse(own, plan.changed(changes))
    plain, changed = (words(report(result, relapse_word=word)) for word in (None, "progression"))
    for text in ("First relapse", "Relapsed", "Treat at relapse", "relapses before entry"):
        assert changed.count(text) == plain.count(text) > 0
    assert "Deaths after a progression" in changed
    assert "First relapse" in set(_texts_in(present(result)))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("A relapse, 2 relapses. Relapse follow-up", "An exacerbation, 2 flares. Exacerbation follow-up"),
        ("Patients who relapsed", "Patients with an exacerbation"),
        ("A patient's relapse and the trial's", "A patient's exacerbation and the trial's"),
        ("The column 'relapse' and model.relapses, relapse_end, relapses.csv", None),
        ('relapses = "first"', None),
        ("Give a relapse kit", None),
    ],
)
def test_grammar_and_names(ours, theirs):
    settings = ReportSettings(relapse_word="exacerbation", relapse_plural="flares")
    section = Section("", "", (Table("", (Column(""),), ((ours,),)),))
    assert worded(lambda: section, settings, ["relapse kit"]).blocks[0].rows == ((theirs or ours,),)


def test_the_safety_sections_follow_the_unit_and_the_word():
    plan = Plan.read(EXAMPLE_PLAN).changed({"monitoring": None, "imputation": {"methods": []}})
    sections = report(analyse(load(EXAMPLE_TRIAL), plan), time_unit="months", relapse_word="recurrence")
    text = words({key: sections[key] for key in ("safety", "conduct")})
    assert "Recurrence or death by" in text and "Median, months" in text
    assert re.findall(r".*(?:\d years?\b|[,n] years\b|Years since|relapse).*", text) == []

"""Each table of numbers in the PDF is the JSON's, cell by cell, but for the listings of patients and the Audit.

A new table of numbers fails until layouts.py has its layout. test_pack_cells.py sets the PDF beside the workbook, and
test_later.py the replays beside their own JSON.
"""

import json
import re
from dataclasses import replace
from datetime import date
from functools import cache
from inspect import signature

import numpy as np
import pytest

from trialtool import Plan, analyse, load
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present
from trialtool.project.looks import amend_design, record_look, with_looks
from trialtool.report.content import Column, Section, Table
from trialtool.report.document import report_of
from trialtool.report.render.pdf import typescript
from trialtool.support.output_kinds import OutputKind
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

from .layouts import ALL, LAYOUTS, NUMBER, ratio, shows
from .meeting import squeezed

NUMERIC_CELL = re.compile(rf"[<>]?{NUMBER}%?(\(.*\)|/.*)?|\d{{4}}-\d\d-\d\d")
PLAN = Plan.read(EXAMPLE_PLAN).changed(
    {"imputation.m": 4, "monitoring.forecast_draws": 100, "milestones": [1, 2, 3, 4, 5]}
)


# Simulated trials that have between them every kind of table.


@cache
def example():
    return load(EXAMPLE_TRIAL)


def after_a_look(trial, plan):
    earlier = analyse(trial, plan.changed({"cutoff": "2024-06-30", "imputation.methods": []}))
    return record_look((), earlier)


def two_endpoints():
    """Progression-free survival crosses at the second look, after an amendment."""
    rules = {
        "monitoring.pfs": {"target_events": 400, "share": 0.4},
        "monitoring.harm_margin": {"margin": 1.3, "plausible": 0.8},
        "monitoring.harm_alpha": 0.05,
        "monitoring.later_looks": [250],
    }
    plan = PLAN.changed(rules)
    amended = plan.changed({"monitoring.futility_spending": "obrien-fleming"})
    looks = amend_design(after_a_look(example(), plan), amended, "A new charter")
    return analyse(example(), with_looks(amended, looks))


def three_arms():
    """Of four: one was dropped after the first look."""
    trial = example()
    values = np.where(trial.arm.values == trial.arm.levels.index(PLAN.control), 0, 1 + np.arange(900) % 3)
    arm = Covariate(values.astype(float), (PLAN.control, "Low", "High", "Middle"))
    trial = replace(trial, arm=arm, disposition=replace(trial.disposition, received=None))
    plan = PLAN.changed(
        {"monitoring.target_deaths": 200, "imputation.methods": ["neighbours"], "model.kind": "illness-death"}
    )
    return analyse(trial, with_looks(plan.changed({"arms": ["Low", "High"]}), after_a_look(trial, plan)))


def contact_lag():
    """The living of one arm were last seen a year ago."""
    trial = example()
    to_cutoff = (np.datetime64(PLAN.cutoff) - trial.entry).astype(float)
    unseen = (trial.arm.values == 0) & ~(trial.died & (trial.follow_up <= to_cutoff))
    follow_up = np.where(unseen, np.minimum(trial.follow_up, np.maximum(to_cutoff - 365, 1)), trial.follow_up)
    kept = trial.relapse_day <= follow_up[trial.relapse_patient]
    trial = replace(
        trial,
        follow_up=follow_up,
        died=trial.died & ~unseen,
        relapse_patient=trial.relapse_patient[kept],
        relapse_day=trial.relapse_day[kept],
        relapse_follow_up=None,
    )
    return analyse(trial, PLAN.changed({"imputation.methods": [], "report.sections": ["effect"]}))


def pooled():
    return analyse(*blinded(example(), PLAN))


TRIALS = two_endpoints, three_arms, contact_lag, pooled


@pytest.fixture(scope="module")
def printed(tmp_path_factory, read_pdf):
    def typeset(report):
        results = tuple(each for each in report.appendices if each.title not in ("Listings", "Audit"))
        path = tmp_path_factory.mktemp("report") / "a.pdf"
        path.write_bytes(typescript(replace(report, appendices=results)).pdf())
        return read_pdf(path)

    @cache
    def of(trial, added=None):
        result = trial()
        kind = OutputKind.CLOSED_REPORT if result.contrasts else OutputKind.OPEN_REPORT
        report = report_of(present(result), kind)
        if added:
            report = replace(report, body=(Section("New", "", (added,)),), appendices=())
        return typeset(report), json.loads(json.dumps(result.to_dict(), allow_nan=False))

    return of


# The comparison.


def layouts_for(caption):
    matches = ((pattern, re.fullmatch(pattern, caption)) for pattern in LAYOUTS)
    return [(pattern, match.groups()) for pattern, match in matches if match][:1]


def whole_tables(pdf):
    """Captions and rows, with the parts of a table that is too wide for the page side by side."""
    found = []
    for each in pdf.tables:
        if found and not each.caption and [row[0] for row in each.texts] == [row[0] for row in found[-1][1]]:
            assert not each.texts[0][1].startswith(("Lower", "Upper"))
            caption, rows = found.pop()
            found.append((caption, [[*row, *more[1:]] for row, more in zip(rows, each.texts, strict=True)]))
        else:
            found.append((each.caption, each.texts))
    return found


def check(caption, rows, values, repeat=False):
    if not any(NUMERIC_CELL.fullmatch(cell) for row in rows for cell in row):
        return
    assert layouts_for(caption), f"Add '{caption}' to the JSON, and its layout to layouts.py."
    [(pattern, names)] = layouts_for(caption)
    if "repeat" in signature(LAYOUTS[pattern]).parameters:
        names += (repeat,)
    expected = LAYOUTS[pattern](values, *names)
    if rows[-1][0] == "" and len(rows[0]) == 2 < len(
        rows[1]
    ):  # a plot, with its keys above and its axes below
        rows = [["", rows[0][-1]], *([row[0], row[-1]] for row in rows[1:-1])]
    headings, *rows = rows
    assert headings == [squeezed(key if isinstance(key, str) else key[0]) for key in expected[0]], caption
    assert len(rows) == len(expected), caption
    for row, wanted in zip(rows, expected, strict=True):
        for text, (heading, value) in zip(row, wanted.items(), strict=True):
            assert shows(text, value), (caption, row[0], heading, text, value)


@pytest.mark.parametrize("trial", TRIALS)
def test_every_table_of_numbers_is_the_json_s(printed, trial):
    pdf, values = printed(trial)
    seen = set()
    for caption, rows in whole_tables(pdf):
        check(caption, rows, values, caption in seen)
        seen.add(caption)


def test_every_layout_is_met(printed):
    captions = [each.caption for trial in TRIALS for each in printed(trial)[0].tables]
    assert {pattern for caption in captions for pattern, _ in layouts_for(caption)} == set(LAYOUTS)


def test_a_new_table_or_a_number_out_of_place_fails(printed):
    pdf, values = printed(pooled, Table("Doses", (Column("Arm"), Column("Doses", "count")), ((ALL, 3),)))
    with pytest.raises(AssertionError, match="Add 'Doses' to the JSON"):
        check(*whole_tables(pdf)[0], values)
    pdf, values = printed(pooled)
    [found] = [each for each in pdf.tables if each.caption == "Patients and events"]
    with pytest.raises(AssertionError, match="'Deaths'"):
        check(
            found.caption, found.texts, values | {"deaths": values["relapses"], "relapses": values["deaths"]}
        )


def test_the_numbers_at_risk_and_the_consort_diagram_are_the_json_s(printed):
    """They are drawn, and no tables, so their place is their order."""
    pdf, values = printed(three_arms)
    wanted = [
        " ".join(
            f"{arm['name']} {arm['patients']} "
            + " ".join(str(each["at_risk"]) for each in curve(arm)["milestones"])
            for arm in values["arms"]
        )
        for curve in (lambda arm: arm, lambda arm: arm["pfs"])
    ]
    assert re.findall("At risk (?!Rate)(.*?) Kaplan-Meier", pdf.text) == wanted
    flows = [values["conduct"][arm["name"]] for arm in values["arms"]]
    diagram = re.search("CONSORT diagram (.*?) As randomised", pdf.text)[1]
    lines = {
        "Treated": lambda flow: flow["treated"],
        "Not treated": lambda flow: flow["randomised"] - flow["treated"],
        "On treatment": lambda flow: flow["on_treatment"],
        "Off treatment": lambda flow: sum(flow["stop_reasons"].values()),
        "Adverse event": lambda flow: flow["stop_reasons"]["Adverse event"],
        "In follow-up": lambda flow: flow["in_follow_up"],
        "Withdrawn": lambda flow: sum(flow["withdrawal_reasons"].values()),
        "Lost to follow-up": lambda flow: flow["lost"],
        "Dead": lambda flow: flow["dead"],
    }
    for line, count in lines.items():
        assert re.findall(rf"{line}: (\d+)", diagram) == [str(count(flow)) for flow in flows], line


def test_page_1_s_sentences_have_the_json_s_numbers(printed):
    pdf, values = printed(two_endpoints)
    [each], answers = values["comparisons"], "".join(row[1] for row in pdf.tables[0].texts)
    monitoring, stopped = each["monitoring"], each["pfs"]["monitoring"]["after_stopping"]

    def phrase(estimate):
        return "{:.2f}, 95% CI {:.2f} to {:.2f}".format(*ratio(estimate))

    for words in (
        f"overall survival: at {monitoring['events']} of {monitoring['target_events']} deaths",
        f"(log-rank z = {monitoring['z']:.2f}; efficacy needs a z of {monitoring['efficacy_boundary']:.2f}",
        f"is expected in {date.fromisoformat(monitoring['target_date']['50%']):%B %Y}",
        f"the final analysis succeeds is {monitoring['predictive_probability']:.0%}",
        f"allowing for the looks, the hazard ratio is {stopped['hazard_ratio']:.2f}",
        f"it must be below {monitoring['harm_margin']['threshold']:.3f}",
        f"for death is {phrase(each['observed'])} ({values['deaths']} deaths",
        f"for relapse or death is {phrase(each['pfs']['observed'])} ({each['pfs']['events']} events",
        f"years: hazard ratio {phrase(each['imputed']['parametric'])}",
    ):
        assert squeezed(words) in answers

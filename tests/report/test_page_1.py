"""What a board reads first."""

import json
import re
from dataclasses import replace
from datetime import datetime

import numpy as np

from trialtool import analyse
from trialtool.report.books import (
    closed_report,
    write_closed,
)
from trialtool.report.render.text import section_text

from .meeting import ARMS, PLAN, squeezed


def test_page_1_says_whether_to_stop_what_harms_and_when_it_ends(packs, pdfs):
    [comparison] = json.loads((packs / "a.json").read_text())["comparisons"]
    monitoring, page = comparison["monitoring"], pdfs["named"].pages[1]
    answers, question = {}, ""
    for asked, answer in pdfs["named"].tables[0].texts:
        question = asked or question
        answers[question] = answers.get(question, "") + answer

    def says(question, words):
        return squeezed(words) in answers[squeezed(question)]

    bold = "".join(each["text"] for each in pdfs["named"].pdf.pages[1].chars if "Bold" in each["fontname"])
    assert squeezed("crossed? No. Is there a safety concern? Possibly. When will") in squeezed(bold)
    assert monitoring["verdict"] == "continue" and says("Is a boundary crossed?", "no boundary is crossed")
    assert says(
        "Is there a safety concern?",
        "that stop treatment are commoner on New treatment than on Standard care",
    )
    assert says(
        "When will the trial end?", f"in {datetime.fromisoformat(monitoring['target_date']['50%']):%B %Y}"
    )
    chances = re.findall(r"\d+%", answers[squeezed("Is it worth going on?")])
    assert chances == [f"{monitoring['predictive_probability']:.0%}"]
    assert "Page 1" in page and "Imputation estimates a later result" in page  # the last answer


def test_a_crossing_and_an_excess_of_deaths_lead_page_1(example, tmp_path, read_pdf):
    """With the better arm as control, the other does harm."""
    plan = PLAN.changed({"control": ARMS[1], "monitoring.harm_alpha": 0.2, "imputation.methods": []})
    plan = plan.changed({"report.closed.synopsis": "A long synopsis. " * 500})
    write_closed(tmp_path / "a.pdf", example[0], analyse(example[0], plan), None)
    page = read_pdf(tmp_path / "a.pdf").pages[1]
    assert "Summary Harm boundary crossed: Standard care against New treatment." in page
    assert (
        "death rate is higher on Standard care" in page and "If the trial goes on, the final analysis" in page
    )


def test_no_safety_concern_is_raised_where_the_arms_are_dealt_at_random(example):
    trial = example[0]
    halves = replace(trial.arm, values=np.arange(len(trial.ids)) % 2.0)
    disposition = replace(trial.disposition, received=None)
    result = analyse(
        replace(trial, arm=halves, disposition=disposition), PLAN.changed({"imputation.methods": []})
    )
    text = section_text(closed_report(result, None).sections[0])
    assert "No clear signal." in text and "finds no clear difference" in text and "Possibly" not in text

import pandas as pd
import pytest
from PySide6.QtCore import Qt

from trialtool_resources import EXAMPLE_TRIAL


@pytest.fixture(scope="module")
def events():
    """All of the example's are treatment-emergent."""
    table = pd.read_excel(EXAMPLE_TRIAL, "Adverse events")
    return table[table.onset_date <= "2025-06-30"]


def test_filter_sort_and_click_a_term(example, user, qtbot, events):
    page = user.look("Safety", "Terms")
    assert page.view.section.lead.startswith(f"{len(events):,} treatment-emergent events")
    page.serious.setChecked(True)
    page.grade.setCurrentText("4 or worse")
    qtbot.keyClicks(page.text, "NEUTRO")
    qtbot.waitUntil(lambda: len(page.view.section.blocks[0].rows) == 2)
    user.settle()
    table = page.view.cards[0].body
    table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    assert [row[0] for row in table.cells.rows] == ["Neutropenia", "Febrile neutropenia"]
    qtbot.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(table.cells.index(1, 0)).center()
    )
    user.settle()
    chosen = events.query("preferred_term == 'Febrile neutropenia' and serious == 'Yes' and grade >= 4")
    assert [row[0] for row in page.view.section.blocks[1].rows] == sorted(chosen.id)
    assert table.cells.rows[0][0] == "Neutropenia"  # the sort is kept
    example.workspace.show_arms("hidden")
    assert page.view.section is None


def test_every_tab_draws_and_its_pictures_save(example, user, save_as, tmp_path):
    titles = []
    for title in ("Adverse events", "Listings", "Conduct"):
        page = user.look("Safety", title)
        titles += [card.block.title.partition(":")[0] for card in page.view.cards]
        if title != "Listings":
            save_as(tmp_path / f"{title}.svg")
            user.click(page.view.cards[0].buttons[1])
    assert {
        "Benefit and harm",
        "Common events",
        "Deaths",
        "CONSORT diagram",
        "Accrual against the plan",
    } <= set(titles)
    assert "Serious event" in (tmp_path / "Adverse events.svg").read_text()
    assert "Randomised: 900" in (tmp_path / "Conduct.svg").read_text()


def test_the_threshold_decides_the_main_table(example, user):
    def rows():
        return len(
            next(
                each
                for each in user.look("Safety", "Adverse events").view.section.blocks
                if "by organ" in each.title
            ).rows
        )

    usual = rows()
    user.type("Safety", "safety.threshold", "0")
    assert rows() == 1 + 7 + 17 > usual

"""Median follow-up is by reverse Kaplan-Meier, on a case worked on paper. A + marks a living patient's last contact.

Arm      Years            Still followed after each +       Median follow-up  Median survival
Placebo  1 2 3 5+ 7+ 9+   2/3, 1/3, 0                       7                 3
Drug     1.5+ 2.5 3.5 4   5/6, 5/12, 0                      6                 4
         6+ 8+
Both                      10/11, then 4/5, 3/5, 2/5 of it   7                 4
"""

import pandas as pd
import pytest

YEARS = {
    "Placebo": ([1, 2, 3], [5, 7, 9]),
    "Drug": ([2.5, 3.5, 4], [1.5, 6, 8]),
}  # of the deaths, and of the living patients' last contacts


def test_median_follow_up_is_not_median_survival_or_the_median_time(closed_report):
    patients = [
        (arm, years, died)
        for arm, (deaths, contacts) in YEARS.items()
        for died, times in ((True, deaths), (False, contacts))
        for years in times
    ]
    table = pd.DataFrame(patients, columns=["arm", "os_years", "died"]).reset_index(names="id")
    report = closed_report(table, {"control": "Placebo"})
    assert pytest.approx(["Median follow-up, years", 7, 6, 7]) in report.rows("Follow-up")
    for sheet in ("Summary", "Follow-up"):
        assert "Median follow-up is 7.00 years" in str(report.rows(sheet))

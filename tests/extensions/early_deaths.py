"""An example of a report section. It is given the arms already named, coded or pooled."""

from trialtool.report.content import Column, Section, Table
from trialtool.summaries.groups import groups_of


def early_deaths_section(shown):
    cohort = shown.result.cohort
    early = cohort.died & (cohort.time <= 1)
    rows = tuple((group, int(early[members].sum())) for group, members in groups_of(cohort).items())
    table = Table("In the first year", (Column("Arm"), Column("Deaths", "count")), rows)
    return Section("Early deaths", f"{early.sum()} patients died in their first year.", (table,))

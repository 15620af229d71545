"""What the record holds besides this analysis's looks: the amendments, and the arms that were dropped."""

import math

from trialtool.monitoring.interim import Monitoring
from trialtool.report.content import Block, Column, Table
from trialtool.report.sections.monitoring_boundaries import crossed_cell
from trialtool.report.sections.monitoring_phrases import endpoint_name, events_word


def amendments_table(monitoring: Monitoring) -> list[Block]:
    columns = (
        Column("Change"),
        Column("Reason"),
        Column("Made on", "date"),
        Column("After the look of", "date"),
    )
    rows = tuple((each.change, each.reason, each.made, each.look) for each in monitoring.amendments)
    note = "The error rates hold only if no amendment was prompted by the results."
    return [Table("Amendments", columns, rows, note)] if rows else []


def dropped_tables(monitoring: Monitoring) -> list[Block]:
    tables: list[Block] = []
    for arm in monitoring.dropped:
        for endpoint, looks in arm.looks.items():
            columns = (
                Column("Cut-off", "date"),
                Column(events_word(endpoint).capitalize(), "count"),
                Column("Hazard ratio", "0.00"),
                Column("z", "0.000"),
                Column("Crossed"),
            )
            rows = tuple(
                (
                    look.cutoff,
                    look.deaths,
                    None if look.log_hr is None else math.exp(look.log_hr),
                    look.z,
                    crossed_cell(look),
                )
                for look in looks
            )
            title = f"Recorded looks at an arm no longer analysed: {arm.name}, {endpoint_name(endpoint)}"
            note = (
                "A ratio below 1, or a z above 0, favours that arm over the control. It still counts in the "
                "sharing of alpha."
            )
            if rows:
                tables.append(Table(title, columns, rows, note))
    return tables

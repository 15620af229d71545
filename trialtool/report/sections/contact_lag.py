"""A contact lag's warning and its two readings, and what a survival sweep changed."""

from trialtool.report.content import Block, Cell, Column, Table
from trialtool.report.sections.augmented import formal_estimate, is_formal, leading_log_hr
from trialtool.report.sections.phrases import ratio_cells, ratio_columns
from trialtool.report.times import duration
from trialtool.results import Analysis
from trialtool.survival.estimates import ratio_phrase


def lag_warnings(result: Analysis) -> tuple[str, ...]:
    lag = result.contact_lag
    if lag is None:
        return ()
    silences = " and ".join(f"{duration(years)} in {arm}" for arm, years in lag.silence.items())
    readings = " ".join(
        f"{contrast}: the hazard ratio for death is {ratio_phrase(leading_log_hr(result.observed, contrast))} with "
        f"the living censored at their last contact, and {ratio_phrase(leading_log_hr(lag.presumed, contrast))} with "
        "them taken to be alive at the cut-off."
        for contrast in result.contrasts
    )
    remedy = (
        "The other estimates and tests use the last contact. If every death up to some date is known, give "
        "that date as 'survival_sweep'."
    )
    if result.plan.survival_sweep == "none":
        remedy = (
            "The plan says that there was no survival sweep, so the tests and verdicts use the last contact."
        )
    return (
        "Deaths seem to be heard of sooner than survival, and the arms are not seen equally often: the median time "
        f"from a living patient's last contact to the cut-off is {silences}. That makes the arm seen less often look "
        f"worse. {readings} {remedy}",
    )


def lag_tables(result: Analysis) -> list[Block]:
    if result.contact_lag is None:
        return []
    readings = {
        "Censored at last contact": result.observed,
        "Alive at the cut-off": result.contact_lag.presumed,
    }
    rows: list[tuple[Cell, ...]] = []
    for contrast in result.contrasts:
        for name, each in readings.items():
            test = formal_estimate(each, contrast) or each.test[contrast]
            rows.append((str(contrast), name, *ratio_cells(leading_log_hr(each, contrast)), test.z, test.p))
    columns = Column("Comparison"), Column("The living are"), *ratio_columns("Hazard ratio")
    columns += (
        Column("Augmented z" if is_formal(result.observed) else "Log-rank z", "0.000"),
        Column("p", "p"),
    )
    note = (
        "The first is right if deaths are learnt of only at visits, and the second if every death up to the cut-off "
        "is known. Patients recorded as lost stay censored in both."
    )
    return [Table("Two readings of follow-up", columns, tuple(rows), note)]

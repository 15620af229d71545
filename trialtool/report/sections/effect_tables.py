"""The tables of the treatment effect."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trialtool.imputation.result import BIASED, Imputation
from trialtool.report.content import Cell, Column, Table
from trialtool.report.sections.augmented import is_formal
from trialtool.report.sections.phrases import ratio_cells, ratio_columns
from trialtool.report.times import unit_name
from trialtool.results import Analysis
from trialtool.survival.estimates import NOT_ESTIMABLE, Estimate
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast

_OBSERVED = "Observed data"
_RATIO_COLUMNS = (
    *ratio_columns("Hazard ratio"),
    Column("Wald p", "p"),
    Column("Log HR", "0.0000"),
    Column("SE", "0.0000"),
)


class RatioRow(NamedTuple):
    name: str
    contrast: Contrast
    log_hr: Estimate | None
    imputation: Imputation | None


def ratio_rows(result: Analysis) -> Iterator[RatioRow]:
    for contrast in result.contrasts:
        label = f"{_OBSERVED}, Cox (supportive)" if is_formal(result.observed) else _OBSERVED
        yield RatioRow(row_name(result, contrast, label), contrast, result.observed.log_hr[contrast], None)
        for each in result.imputations:
            if not each.gives_hazard_ratio and result.plan.preset != "published":
                continue
            label = _label(result, each) if each.gives_hazard_ratio else f"{each.title} imputation ({BIASED})"
            yield RatioRow(row_name(result, contrast, label), contrast, each.log_hr[contrast], each)


def versus(result: Analysis) -> str:
    first, *others = result.contrasts
    return f"each arm against {first.reference}" if others else str(first)


def hazard_ratios(result: Analysis) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for name, contrast, log_hr, imputation in ratio_rows(result):
        if imputation:
            details = _ratio_details(log_hr, with_p=result.plan.preset == "published")
            rows.append((name, *details, imputation.deaths_in(contrast), imputation.horizon))
        else:
            rows.append((name, *_ratio_details(log_hr), result.observed.test[contrast].events, None))
    note = _cox_note(result)
    if result.imputations:
        note += " An imputed ratio estimates what it would show with everyone followed to the horizon, and is no test."
    columns = (
        Column("Analysis"),
        *_RATIO_COLUMNS,
        Column("Deaths", "count"),
        Column("Horizon, years", "0.00"),
    )
    return Table(f"Hazard ratios, {versus(result)}", columns, tuple(rows), note)


def logrank(result: Analysis, observed: Observed) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for contrast, test in observed.test.items():
        trend = observed.trend[contrast]
        rows.append((str(contrast), test.chi2, test.p, trend.p if trend else None))
    columns = Column("Comparison"), Column("Chi-square", "0.0000"), Column("Log-rank p", "p")
    strata = _joined(", stratified by", result.cohort.labels(result.plan.strata))
    note = f"Observed data{strata}; two-sided, with no allowance for interim looks."
    return Table("Log-rank test", (*columns, Column("Proportional hazards p", "p")), tuple(rows), note)


def observed_ratios(result: Analysis, observed: Observed) -> Table:
    """For an endpoint that is not imputed."""
    rows = tuple(
        (str(contrast), *_ratio_details(observed.log_hr[contrast]), test.events)
        for contrast, test in observed.test.items()
    )
    columns = Column("Comparison"), *_RATIO_COLUMNS, Column("Events", "count")
    note = _cox_note(result) + (" It is not the formal test." if is_formal(observed) else "")
    return Table(f"Hazard ratios for {observed.endpoint.name}", columns, rows, note)


def _cox_note(result: Analysis) -> str:
    strata = _joined(", stratified by", result.cohort.labels(result.plan.strata))
    adjust = _joined(", adjusted for", result.cohort.labels(result.plan.adjust))
    return f"Cox model with Efron's ties{strata}{adjust}."


def rmst(result: Analysis, observed: Observed, imputations: Sequence[Imputation] = ()) -> Table:
    def row(contrast: Contrast, label: str, source: Observed | Imputation) -> tuple[Cell, ...]:
        means = source.rmst[contrast.arm], source.rmst[contrast.reference]
        gap = source.rmst_difference[contrast]
        is_test = source is observed or result.plan.preset == "published"
        numbers: tuple[Cell, ...] = NOT_ESTIMABLE, None, None, None, None
        if gap:
            numbers = gap.value, *gap.interval, gap.se, gap.p if is_test else None
        return (
            row_name(result, contrast, label),
            source.rmst_time,
            *(each.value if each else None for each in means),
            *numbers,
        )

    rows = []
    for contrast in result.contrasts:
        rows.append(row(contrast, _OBSERVED, observed))
        rows += [row(contrast, _label(result, each), each) for each in imputations]
    first, *others = result.contrasts
    titles = "Arm" if others else first.arm, first.reference, "Difference", "Lower 95%", "Upper 95%"
    columns = (
        Column("Analysis"),
        Column("Up to, years", "0.00"),
        *(Column(title, "0.000", in_years=True) for title in titles),
        Column("SE", "0.0000", in_years=True),
        Column("p", "p"),
    )
    return Table(f"Restricted mean survival time (RMST), in {unit_name()}", columns, tuple(rows))


def deaths(result: Analysis, imputations: Sequence[Imputation]) -> Table:
    rows = tuple(
        (
            _label(result, each),
            arm,
            each.horizon,
            seen,
            each.imputed_deaths[arm],
            seen + each.imputed_deaths[arm],
        )
        for each in imputations
        for arm, seen in each.observed_deaths.items()
    )
    columns = (
        Column("Method"),
        Column("Arm"),
        Column("Horizon, years", "0.00"),
        Column("Observed", "count"),
        Column("Imputed", "0.0"),
        Column("Total", "0.0"),
    )
    return Table(
        "Deaths up to the horizon", columns, rows, "Imputed deaths are averaged over the completed data sets."
    )


def pooling(result: Analysis) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for contrast in result.contrasts:
        for each in result.imputations:
            quantity, estimate, plain = "Log HR", each.log_hr[contrast], result.observed.log_hr[contrast]
            if not each.gives_hazard_ratio:
                quantity, estimate = "RMST difference", each.rmst_difference[contrast]
                plain = result.observed.rmst_difference[contrast]
            if estimate is None or not estimate.se:
                continue
            rows.append((
                row_name(result, contrast, _label(result, each)), quantity,
                f"Bootstrap ({each.bootstraps})" if each.bootstraps else "Rubin",
                1 if each.bootstraps and not each.declared.is_random else each.m,
                estimate.df if estimate.df < 1e6 else "infinite",
                estimate.missing_information, (estimate.monte_carlo_error or 0) / estimate.se,
                estimate.se / plain.se if plain and plain.se else None,
            ))  # fmt: skip
    columns = (
        Column("Method"),
        Column("Of"),
        Column("Variance"),
        Column("Data sets", "count"),
        Column("Degrees of freedom", "count"),
        Column("Missing information", "percent"),
        Column("Monte Carlo error, of SE", "percent"),
        Column("SE, of observed SE", "percent"),
    )
    return Table("Pooling", columns, tuple(rows))


def _label(result: Analysis, imputation: Imputation) -> str:
    name = f"{imputation.title} imputation"
    return f"{name} (as published)" if result.plan.preset == "published" else name


def row_name(result: Analysis, contrast: Contrast, label: str) -> str:
    return f"{contrast.arm}: {label}" if len(result.contrasts) > 1 else label


def _ratio_details(log_hr: Estimate | None, with_p: bool = True) -> tuple[Cell, ...]:
    details = (log_hr.p if with_p else None, log_hr.value, log_hr.se) if log_hr else (None, None, None)
    return *ratio_cells(log_hr), *details


def _joined(words: str, names: tuple[str, ...]) -> str:
    return f"{words} {', '.join(names)}" if names else ""

"""The treatment effect, on the observed data and with each imputation method."""

from collections.abc import Iterator

from trialtool.imputation.impute import Imputation
from trialtool.report.content import NEUTRAL, Block, Cell, Column, Forest, ForestRow, Section, Table
from trialtool.report.sections.effect_charts import (
    deaths_chart,
    imputed_chart,
    observed_chart,
    spread_chart,
    tipping_chart,
)
from trialtool.report.sections.model import fit_warnings
from trialtool.report.sections.phrases import (
    METHOD_NAMES,
    NOT_ESTIMABLE,
    against,
    p_value,
    ratio,
    ratio_cells,
    ratio_columns,
    ratio_phrase,
)
from trialtool.results import BIASED, Analysis
from trialtool.support.words import counted
from trialtool.survival.estimates import Estimate

TITLE = "Treatment effect"
_OBSERVED = "Observed data"


def effect_section(result: Analysis) -> Section:
    if not result.observed:
        lead = "All patients are shown as one group, so the arms are not compared."
        return Section(TITLE, lead, (observed_chart(result),))
    by_draws = [each for each in result.imputations if each.method != "mean"]
    blocks: list[Block] = [_forest(result), observed_chart(result)]
    blocks += [imputed_chart(result, each) for each in by_draws]
    blocks += [_hazard_ratios(result), _logrank(result), _rmst(result)]
    if by_draws:
        blocks.append(deaths_chart(result, by_draws[0]))
        blocks += [spread_chart(result, index, by_draws) for index in range(len(result.observed))]
        blocks.append(_deaths(result, by_draws))
    if result.imputations:
        blocks.append(_pooling(result))
    blocks += [tipping_chart(result, index, each) for index, each in enumerate(result.tipping) if each]
    return Section(TITLE, _lead(result), tuple(blocks), _warnings(result), _notes(result))


def _lead(result: Analysis) -> str:
    sentences = []
    supportive = next((each for each in result.imputations if each.method != "mean"), None)
    for index, observed in enumerate(result.observed):
        sentence = (
            f"{against(result.cohort.arms, index)}: hazard ratio {ratio_phrase(observed.log_hr)}, from "
            f"{counted(result.deaths_in(index), 'observed death')} (log-rank {p_value(observed.logrank.p)})."
        )
        if supportive:
            method = METHOD_NAMES[supportive.method].lower()
            sentence += f" With {method} imputation, as support: {ratio_phrase(supportive.log_hr[index])}."
        sentences.append(sentence)
    return "\n".join(sentences)


def _label(result: Analysis, imputation: Imputation, of_ratio: bool = False) -> str:
    name = f"{METHOD_NAMES[imputation.method]} imputation"
    if of_ratio and imputation.method == "mean":
        return f"{name} ({BIASED})"
    return name + " (as published)" * (result.plan.preset == "published")


def _row_name(result: Analysis, comparison: int, label: str) -> str:
    return f"{result.cohort.arms[comparison + 1]}: {label}" if len(result.observed) > 1 else label


def _versus(result: Analysis) -> str:
    arms = result.cohort.arms
    return against(arms, 0) if len(arms) == 2 else f"each arm against {arms[0]}"


def _log_hrs(result: Analysis) -> Iterator[tuple[str, Estimate | None, Imputation | None, int]]:
    for index, observed in enumerate(result.observed):
        yield _row_name(result, index, _OBSERVED), observed.log_hr, None, index
        for each in result.imputations:
            yield (
                _row_name(result, index, _label(result, each, of_ratio=True)),
                each.log_hr[index],
                each,
                index,
            )


def _forest(result: Analysis) -> Forest:
    rows = []
    for name, estimate, imputation, _ in _log_hrs(result):
        value, low, high = ratio(estimate) or (None, None, None)
        rows.append(ForestRow(name, value, low, high, NEUTRAL if imputation else 0))
    return Forest(
        f"Hazard ratio for death, {_versus(result)}",
        "Hazard ratio, with 95% interval (log scale)",
        tuple(rows),
    )


def _hazard_ratios(result: Analysis) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for name, estimate, imputation, index in _log_hrs(result):
        deaths = imputation.deaths_in(index) if imputation else result.deaths_in(index)
        details = (estimate.p, estimate.value, estimate.se) if estimate else (None, None, None)
        rows.append(
            (name, *ratio_cells(estimate), *details, deaths, imputation.horizon if imputation else None)
        )
    if result.model:
        for index, estimate in zip(
            range(len(result.observed)), result.model.death_terms.values(), strict=False
        ):
            name = _row_name(result, index, "Joint model (sensitivity)")
            rows.append((name, *ratio_cells(estimate), estimate.p, estimate.value, estimate.se, None, None))
    columns: tuple[Column, ...] = Column("Analysis"), *ratio_columns("Hazard ratio"), Column("Wald p", "p")
    columns += Column("Log HR", "0.0000"), Column("SE", "0.0000"), Column("Deaths", "count")
    note = "Cox model with Efron's ties" + _joined(", stratified by", result.plan.strata)
    note += _joined(", adjusted for", result.plan.adjust) + "."
    if result.imputations:
        note += " An imputed ratio is what it would show with everyone followed to the horizon."
    if result.model:
        note += (
            " The joint model's is conditional on frailty and relapse, so it omits what acts through them."
        )
    return Table(
        f"Hazard ratios, {_versus(result)}", (*columns, Column("Horizon, years", "0.00")), tuple(rows), note
    )


def _joined(words: str, names: tuple[str, ...]) -> str:
    return f"{words} {', '.join(names)}" if names else ""


def _logrank(result: Analysis) -> Table:
    rows = tuple(
        (
            against(result.cohort.arms, index),
            each.logrank.chi2,
            each.logrank.p,
            each.trend.p if each.trend else None,
        )
        for index, each in enumerate(result.observed)
    )
    columns = Column("Comparison"), Column("Chi-square", "0.0000"), Column("Log-rank p", "p")
    note = (
        f"Observed data{_joined(', stratified by', result.plan.strata)}; two-sided. This is the formal test."
    )
    return Table("Log-rank test", (*columns, Column("Proportional hazards p", "p")), rows, note)


def _rmst(result: Analysis) -> Table:
    def row(
        index: int, label: str, time: float, arms: tuple[Estimate | None, ...], gap: Estimate | None
    ) -> tuple[Cell, ...]:
        means = (each.value if each else None for each in (arms[index + 1], arms[0]))
        numbers = (
            (gap.value, *gap.interval, gap.se, gap.p) if gap else (NOT_ESTIMABLE, None, None, None, None)
        )
        return _row_name(result, index, label), time, *means, *numbers

    rows = []
    for index, observed in enumerate(result.observed):
        rows.append(row(index, _OBSERVED, result.rmst_time, result.rmst, observed.rmst_difference))
        for each in result.imputations:
            rows.append(
                row(index, _label(result, each), each.rmst_time, each.rmst, each.rmst_difference[index])
            )
    arms = result.cohort.arms
    columns: tuple[Column, ...] = (
        Column("Analysis"),
        Column("Up to, years", "0.00"),
        Column(arms[1] if len(arms) == 2 else "Arm", "0.000"),
    )
    columns += (
        Column(arms[0], "0.000"),
        *ratio_columns("Difference"),
        Column("SE", "0.0000"),
        Column("p", "p"),
    )
    return Table("Restricted mean survival time (RMST), in years", columns, tuple(rows))


def _deaths(result: Analysis, imputations: list[Imputation]) -> Table:
    rows = tuple(
        (_label(result, each), name, each.horizon, int(seen), float(imputed), float(seen + imputed))
        for each in imputations
        for name, seen, imputed in zip(
            result.cohort.arms, each.observed_deaths, each.imputed_deaths, strict=True
        )
    )
    columns: tuple[Column, ...] = (
        Column("Method"),
        Column("Arm"),
        Column("Horizon, years", "0.00"),
        Column("Observed", "count"),
    )
    columns += Column("Imputed", "0.0"), Column("Total", "0.0")
    return Table(
        "Deaths up to the horizon", columns, rows, "Imputed deaths are averaged over the completed data sets."
    )


def _pooling(result: Analysis) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for index, observed in enumerate(result.observed):
        for each in result.imputations:
            quantity, estimate, plain = "Log HR", each.log_hr[index], observed.log_hr
            if each.method == "mean":
                quantity, estimate, plain = (
                    "RMST difference",
                    each.rmst_difference[index],
                    observed.rmst_difference,
                )
            if estimate is None or not estimate.se:
                continue
            rows.append((
                _row_name(result, index, _label(result, each)), quantity,
                f"Bootstrap ({each.bootstraps})" if each.bootstraps else "Rubin",
                1 if each.method == "mean" and each.bootstraps else each.m,
                estimate.df if estimate.df < 1e6 else "infinite",
                estimate.missing_information, (estimate.monte_carlo_error or 0) / estimate.se,
                estimate.se / plain.se if plain and plain.se else None,
            ))  # fmt: skip
    columns: tuple[Column, ...] = (
        Column("Method"),
        Column("Of"),
        Column("Variance"),
        Column("Data sets", "count"),
    )
    columns += Column("Degrees of freedom", "count"), Column("Missing information", "percent")
    columns += Column("Monte Carlo error, of SE", "percent"), Column("SE, of observed SE", "percent")
    return Table("Pooling", columns, tuple(rows))


def _warnings(result: Analysis) -> tuple[str, ...]:
    warnings = [f"No deaths were imputed. {result.problem}"] if result.problem else []
    if result.plan.preset == "published" and result.imputations:
        warnings.append(
            "These are the methods as published, for comparison only: their nearest-neighbour test rejects too "
            "often, and their model can shrink a true effect. Do not base a recommendation on them."
        )
    for index, observed in enumerate(result.observed):
        name = against(result.cohort.arms, index)
        if observed.log_hr is None:
            warnings.append(
                f"{name}: the hazard ratio is {NOT_ESTIMABLE} with so few deaths. Use the log-rank test."
            )
        if observed.trend and observed.trend.p < 0.05:
            warnings.append(
                f"{name}: the hazard ratio {'rises' if observed.trend.value > 0 else 'falls'} with time "
                f"({p_value(observed.trend.p)}), so hazards may not be proportional. A single ratio then depends "
                "on the length of follow-up: read the curves and the RMST difference too."
            )
    return (*warnings, *(fit_warnings(result) if result.imputations else ()))


def _notes(result: Analysis) -> tuple[str, ...]:
    notes = []
    for name, estimate, imputation, index in _log_hrs(result):
        plain = result.observed[index].log_hr
        if imputation and imputation.method != "mean" and estimate and plain:
            change = estimate.se / plain.se - 1
            size = f"{abs(change):.0%} {'wider' if change > 0 else 'narrower'} than"
            notes.append(
                f"{name}: the interval is {size if abs(change) >= 0.005 else 'as wide as'} the observed data's."
            )
    if any(each.trend for each in result.observed) and all(
        not each.trend or each.trend.p >= 0.05 for each in result.observed
    ):
        notes.append("The observed data show no clear departure from proportional hazards.")
    if any(each.method == "mean" for each in result.imputations):
        notes.append(
            "The mean method turns every living patient into a death, which pulls its hazard ratio toward 1. "
            "Read its RMST difference only."
        )
    return tuple(notes)

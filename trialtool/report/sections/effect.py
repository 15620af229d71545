"""The treatment effect, on the observed data and with each imputation method."""

from trialtool.blinding.presentation import Presentation
from trialtool.registry import ENDPOINTS
from trialtool.report.content import NEUTRAL, Block, Forest, Section, as_details
from trialtool.report.sections import effect_tables as tables
from trialtool.report.sections.augmented import (
    augmented_sentence,
    augmented_tables,
    formal_estimate,
    is_formal,
    ratio_sentence,
)
from trialtool.report.sections.contact_lag import lag_tables, lag_warnings
from trialtool.report.sections.effect_charts import deaths_chart, observed_chart, spread_chart
from trialtool.report.sections.milestones import medians_sentence, milestone_tables
from trialtool.report.sections.model import fit_warnings
from trialtool.report.sections.phrases import forest_row, p_value, percent
from trialtool.report.times import duration
from trialtool.results import Analysis
from trialtool.survival.estimates import NOT_ESTIMABLE, ratio_phrase
from trialtool.survival.observed import Observed
from trialtool.trial.endpoints import PFS

_TITLE = "Treatment effect"


def effect_section(shown: Presentation) -> Section:
    result, cohort, observed = shown.result, shown.result.cohort, shown.result.observed
    milestones = milestone_tables(result, observed, "survival", "Deaths")
    if not result.contrasts:
        lead = "All patients are shown as one group, so the arms are not compared."
        return Section(_TITLE, lead, (observed_chart(shown, observed), *milestones))
    blocks: list[Block] = [*lag_tables(result), _forest(result), observed_chart(shown, observed)]
    plain = [tables.hazard_ratios(result), *as_details([tables.logrank(result, observed)])]
    augmented = augmented_tables(cohort, observed)
    blocks += augmented + plain if is_formal(observed) else plain + augmented
    blocks += milestones
    blocks += as_details([tables.rmst(result, observed, result.imputations), *_imputation_details(result)])
    for key, other in result.other_endpoints.items():
        if key != PFS:  # which has a section of its own
            axis = f"Proportion free of {other.endpoint.name}"
            blocks += [observed_chart(shown, other, ENDPOINTS[key].title, axis)]
            blocks += [tables.observed_ratios(result, other)]
    warnings = lag_warnings(result) + _warnings(result)
    return Section(_TITLE, _lead(result), tuple(blocks), warnings, _notes(result))


def _imputation_details(result: Analysis) -> list[Block]:
    blocks: list[Block] = []
    if with_ratios := [each for each in result.imputations if each.gives_hazard_ratio]:
        blocks.append(deaths_chart(with_ratios[0]))
        blocks += [spread_chart(result.observed, contrast, with_ratios) for contrast in result.contrasts]
        blocks.append(tables.deaths(result, with_ratios))
    if result.imputations:
        blocks.append(tables.pooling(result))
    return blocks


def _lead(result: Analysis) -> str:
    sentences = []
    supportive = result.main_imputation
    for contrast in result.contrasts:
        sentence = ratio_sentence(result.observed, contrast, "hazard ratio", "observed death")
        if supportive:
            method = supportive.title.lower()
            sentence += (
                f" Follow-up of everyone to {duration(supportive.horizon, 1)} is expected to show "
                f"{ratio_phrase(supportive.log_hr[contrast])} (by {method} imputation; an estimate, not a second test)."
            )
        sentences.append(sentence)
    sentences.append(medians_sentence(result.observed, "survival"))
    sentences += [augmented_sentence(result.cohort, result.observed, each) for each in result.contrasts]
    return "\n".join(filter(None, sentences))


def _forest(result: Analysis) -> Forest:
    rows = []
    for row in tables.ratio_rows(result):
        formal = formal_estimate(result.observed, row.contrast)
        if formal and not row.imputation:
            rows.append(
                forest_row(tables.row_name(result, row.contrast, "Augmented (formal)"), formal.log_hr, 0)
            )
        rows.append(forest_row(row.name, row.log_hr, NEUTRAL if row.imputation or formal else 0))
    return Forest(
        f"Hazard ratio for death, {tables.versus(result)}",
        "Hazard ratio, with 95% interval (log scale)",
        tuple(rows),
    )


def _warnings(result: Analysis) -> tuple[str, ...]:
    warnings = []
    if result.problem:
        warnings.append(result.problem if result.imputations else f"No deaths were imputed. {result.problem}")
    if result.plan.preset == "published" and result.imputations:
        warnings.append(
            "These are the methods as published, for comparison only: their nearest-neighbour test rejects too "
            "often, and their model can shrink a true effect. Do not base a recommendation on them."
        )
    warnings += ratio_warnings(result.observed, "deaths")
    if result.imputations:
        warnings += fit_warnings(result)
    return tuple(warnings)


def ratio_warnings(observed: Observed, events: str) -> tuple[str, ...]:
    warnings = []
    for contrast, trend in observed.trend.items():
        if observed.log_hr[contrast] is None:
            warnings.append(
                f"{contrast}: the hazard ratio is {NOT_ESTIMABLE} with so few {events}. Use the log-rank test."
            )
        if trend and observed.changes_with_time(contrast):
            warnings.append(
                f"{contrast}: the hazard ratio {'rises' if trend.value > 0 else 'falls'} with time "
                f"({p_value(trend.p)}), so hazards may not be proportional. A single ratio then depends "
                "on the length of follow-up: read the curves and the RMST difference too."
            )
    return tuple(warnings)


def _notes(result: Analysis) -> tuple[str, ...]:
    notes, observed = [], result.observed
    for row in tables.ratio_rows(result):
        plain = observed.log_hr[row.contrast]
        if row.imputation and row.imputation.gives_hazard_ratio and row.log_hr and plain:
            change = row.log_hr.se / plain.se - 1
            size = "as wide as"
            if abs(change) >= 0.005:
                size = f"{percent(abs(change), 0)} {'wider' if change > 0 else 'narrower'} than"
            notes.append(f"{row.name}: the interval is {size} the observed data's.")
    if any(observed.trend.values()) and not any(map(observed.changes_with_time, result.contrasts)):
        notes.append("The observed data show no clear departure from proportional hazards.")
    return *notes, *(each.declared.caution for each in result.imputations if each.declared.caution)

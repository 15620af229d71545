"""The monitoring design and the forecast's assumptions, in words that match the settings."""

from trialtool.monitoring.boundaries import Spending
from trialtool.monitoring.interim import Monitoring
from trialtool.registry import FRAILTY, MODELS
from trialtool.trial.trial import DAYS_A_YEAR


def design_text(monitoring: Monitoring) -> str:
    settings, first = monitoring.settings, next(iter(monitoring.progress.values()))
    design = first.design
    if design is None:
        target = f"{first.target:,}"
        if first.target != settings.target_deaths:
            target += f", for the plan's {settings.target_deaths:,} in each comparison"
        return f"The target counts deaths in all arms together: {target}. No arm is in the model."
    sentences = [
        "The formal test is the log-rank test of the observed data, and information counts observed deaths only; "
        "imputed results are supportive.",
        f"Efficacy boundaries follow Lan and DeMets, with {_spending(design.efficacy)} of a "
        f"{'two' if design.two_sided else 'one'}-sided alpha of {settings.total_alpha:g} over "
        f"{settings.target_deaths:,} deaths. The final look spends whatever is left.",
    ]
    if monitoring.comparisons > 1 and settings.multiplicity == "bonferroni":
        sentences.append(
            f"Alpha is shared equally among {monitoring.comparisons} comparisons (Bonferroni): "
            f"{design.efficacy.level:.4g} each, one-sided."
        )
    elif monitoring.comparisons > 1:
        sentences.append(
            f"Alpha is not shared: each of the {monitoring.comparisons} comparisons has all of it."
        )
    if monitoring.arms_left_out and monitoring.comparisons == len(monitoring.progress):
        sentences.append("Arms left out of this analysis take no share of alpha.")
    if settings.design_hazard_ratio:
        sentences.append(f"The design effect is a hazard ratio of {settings.design_hazard_ratio:g}.")
    if design.futility:
        sentences.append(
            f"The futility boundary has {_spending(design.futility)} of a beta of {design.futility.level:.3g} "
            "under the design effect. It is non-binding."
        )
    if design.harm:
        sentences.append(
            f"The non-binding harm boundary has {_spending(design.harm)} of a one-sided {design.harm.level:g} "
            "under no effect."
        )
    return " ".join(sentences)


def assumptions_text(monitoring: Monitoring, model_kind: str) -> str:
    assumptions = monitoring.assumptions
    if assumptions is None:
        return ""
    draws = max(progress.forecast.draws for progress in monitoring.progress.values() if progress.forecast)
    accrual = "No more patients enter."
    if assumptions.to_enrol:
        source = "as planned" if assumptions.accrual.count is None else "as in the last year"
        rate = assumptions.accrual.value
        accrual = f"Another {assumptions.to_enrol:,} patients enter, at {rate:,.0f} a year ({source})."
    source = "as planned" if assumptions.dropout.count is None else "as so far"
    dropout = f"Dropout is {100 * assumptions.dropout.value:.2g} for each 100 patient-years ({source})."
    if not assumptions.dropout.value:
        dropout = f"Nobody drops out ({source})."
    if assumptions.recorded_lost:
        dropout += f" Patients recorded as lost or withdrawn ({assumptions.recorded_lost:,}) add no death."
    if assumptions.lost:
        dropout += (
            f" Patients not seen for over {12 * assumptions.lost_after:g} months ({assumptions.lost:,}) count as lost, "
            "and their deaths are never observed. So do the dropouts estimated not to have shown yet, taken to be "
            "those unseen for longest."
        )
    if assumptions.reporting_delay is not None:
        dropout += (
            " Deaths appear to be reported between visits, so patients still followed are taken to be alive until "
            f"{DAYS_A_YEAR * assumptions.reporting_delay:.0f} days before the cut-off."
        )
    method = MODELS[model_kind].load().forecast_method
    if monitoring.by_contrast and model_kind == FRAILTY:
        method += " The arms' effects in the model last to the end."
    return (
        f"The forecast simulates the rest of the trial {draws:,} times, given each living patient's relapses. "
        f"{method} {accrual} {dropout}"
    )


def _spending(spending: Spending) -> str:
    return {
        "obrien-fleming": "O'Brien-Fleming spending",
        "pocock": "Pocock spending",
        "power": f"power-family spending (exponent {spending.parameter})",
        "hwang-shih-decani": f"Hwang-Shih-DeCani spending (gamma {spending.parameter})",
    }[spending.name]

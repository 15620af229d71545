"""The monitoring design and the forecast's assumptions, in words that match the settings."""

from trialtool.monitoring.boundaries import Spending
from trialtool.monitoring.interim import Monitoring
from trialtool.trial.trial import DAYS_A_YEAR


def design_text(monitoring: Monitoring) -> tuple[str, ...]:
    settings, design = monitoring.settings, monitoring.progress[0].design
    if design is None:
        target = monitoring.progress[0].target
        each = f", for the plan's {settings.target_deaths:,} in each comparison" * (
            target != settings.target_deaths
        )
        return (f"The target counts deaths in all arms together: {target:,}{each}. No arm is in the model.",)
    sentences = [
        "The formal test is the log-rank test of the observed data, and information counts observed deaths only; "
        "imputed results are supportive.",
        f"Efficacy boundaries follow Lan and DeMets, with {_spending(design.efficacy)} of a "
        f"{('one', 'two')[design.two_sided]}-sided alpha of {settings.total_alpha:g} over "
        f"{settings.target_deaths:,} deaths. The final look spends whatever is left.",
    ]
    if monitoring.comparisons > 1 and settings.multiplicity == "bonferroni":
        sentences.append(
            f"Alpha is shared equally among {monitoring.comparisons} comparisons with control (Bonferroni): "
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
    return (" ".join(sentences),)


def assumptions_text(monitoring: Monitoring) -> tuple[str, ...]:
    outlook = monitoring.outlook
    if outlook is None:
        return ()
    draws = max(progress.forecast.draws for progress in monitoring.progress if progress.forecast)
    accrual = "No more patients enter."
    if outlook.to_enrol:
        source = "as planned" if outlook.accrual.count is None else "as in the last year"
        accrual = (
            f"Another {outlook.to_enrol:,} patients enter, at {outlook.accrual.value:,.0f} a year ({source})."
        )
    source = "as planned" if outlook.dropout.count is None else "as so far"
    dropout = f"Dropout is {100 * outlook.dropout.value:.2g} for each 100 patient-years ({source})."
    if not outlook.dropout.value:
        dropout = f"Nobody drops out ({source})."
    if outlook.lost:
        dropout += (
            f" Patients not seen for over {12 * outlook.lost_after:g} months ({outlook.lost:,}) count as lost, "
            "and their deaths are never observed. So do the dropouts estimated not to have shown yet, taken to be "
            "those unseen for longest."
        )
    if outlook.reporting_delay is not None:
        dropout += (
            " Deaths appear to be reported between visits, so patients still followed are taken to be alive until "
            f"{DAYS_A_YEAR * outlook.reporting_delay:.0f} days before the cut-off."
        )
    effects = " The arms' effects in the model last to the end." * bool(monitoring.progress[0].design)
    return (
        f"The forecast simulates the rest of the trial {draws:,} times, given each living patient's relapses. It "
        "uses the joint model with Weibull baselines, refitted on bootstrap samples, and those Weibull curves carry "
        f"the hazards past the observed follow-up.{effects} {accrual} {dropout}",
    )


def _spending(spending: Spending) -> str:
    return {
        "obrien-fleming": "O'Brien-Fleming spending",
        "pocock": "Pocock spending",
        "power": f"power-family spending (exponent {spending.parameter})",
        "hwang-shih-decani": f"Hwang-Shih-DeCani spending (gamma {spending.parameter})",
    }[spending.name]

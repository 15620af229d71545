"""The monitoring design and the forecast's assumptions, in words that match the settings."""

from trialtool.monitoring.boundaries import Spending
from trialtool.monitoring.design import SpendingDesign, monitored_endpoints
from trialtool.monitoring.interim import Monitoring
from trialtool.registry import FRAILTY, ILLNESS_DEATH, MODELS
from trialtool.report.sections.monitoring_phrases import endpoint_name, events_word, subjects
from trialtool.settings.monitoring import BoundarySettings
from trialtool.support.words import counted
from trialtool.trial.trial import DAYS_A_YEAR


def design_text(monitoring: Monitoring) -> str:
    settings, first = monitoring.settings, next(iter(monitoring.progress.values()))
    if first.design is None:
        target = f"{first.target:,}"
        if first.target != settings.target_deaths:
            target += f", for the plan's {settings.target_deaths:,} in each comparison"
        scaled = ""
        if first.target != settings.target_deaths and (settings.pfs or settings.later_looks):
            scaled = " The other counts of events are scaled alike."
        return f"The target counts deaths in all arms together: {target}.{scaled} No arm is in the model."
    sentences = [
        "Only observed data are tested, and information counts observed events; imputed results are supportive.",
        f"Alpha is {settings.total_alpha:g}, {'two' if settings.sides == 2 else 'one'}-sided.",
        *_sharing_sentences(monitoring),
    ]
    for endpoint, rules in monitored_endpoints(settings).items():
        progress = next(iter(monitoring.endpoints[endpoint].values()))
        design = progress.design
        assert design is not None
        opening = f"For {endpoint_name(endpoint)}, the" if settings.pfs else "The"
        test, ratio = "the log-rank test", "Cox's"
        if progress.is_augmented:
            test, ratio = "the augmented log-rank test", "the augmented"
        if design.margin:
            test = f"of non-inferiority: Wald's test of {ratio} hazard ratio against a margin of {design.margin:g}"
        sentences.append(f"{opening} formal test is {test}.")
        if progress.is_augmented:
            sentences.append(
                "Alpha is spent by events, and the looks' correlation comes from the test's own precision."
            )
        sentences += _efficacy_sentences(rules, design, events_word(endpoint)) + _stopping_sentences(design)
    return " ".join(sentences)


def _sharing_sentences(monitoring: Monitoring) -> list[str]:
    settings, count, sentences = monitoring.settings, monitoring.comparisons, []
    if count > 1 and settings.multiplicity == "bonferroni":
        each = settings.total_alpha / settings.sides / count
        sentences.append(
            f"It is shared equally among {count} comparisons (Bonferroni): {each:.4g} each, one-sided."
        )
    elif count > 1:
        sentences.append(f"It is not shared: each of the {count} comparisons has all of it.")
    if monitoring.arms_left_out and count == len(monitoring.progress):
        sentences.append("Arms left out of this analysis take no share of alpha.")
    if settings.pfs:
        sentences.append(
            f"Progression-free survival starts with {100 * settings.pfs.share:.4g}% of a comparison's alpha, and "
            "overall survival with the rest. An endpoint that crosses passes its alpha to the other, whose "
            "boundaries are then worked out again over all its looks (Maurer and Bretz 2013)."
        )
    return sentences


def _efficacy_sentences(rules: BoundarySettings, design: SpendingDesign, events: str) -> list[str]:
    spending, target = design.efficacy, f"{rules.target:,} {events}"
    sentences = []
    if spending.name == "fixed":
        bounds = ", ".join(f"{bound:.3f}" for bound in spending.fixed)
        sentences.append(f"The efficacy boundaries are fixed at z = {bounds}, the last at {target}.")
    elif spending.name == "haybittle-peto":
        sentences.append(
            f"The efficacy boundary is Haybittle and Peto's, z = {spending.parameter:g} at each interim look. "
            f"The final look, at {target}, spends whatever is left."
        )
    else:
        sentences.append(
            f"Efficacy boundaries follow Lan and DeMets, with {_spending(spending)} over {target}. The final look "
            "spends whatever is left."
        )
    if design.no_efficacy_looks:
        sentences.append(f"There is no efficacy test at {_looks(design.no_efficacy_looks)}.")
    if rules.design_effect:
        sentences.append(f"The design effect is a hazard ratio of {rules.design_effect:g}.")
    return sentences


def _stopping_sentences(design: SpendingDesign) -> list[str]:
    rule, sentences = None, []
    if design.futility:
        rule = f"has {_spending(design.futility)} of a beta of {design.futility.level:.3g} under the design effect"
    elif design.futility_power:
        effect = "design effect" if design.futility_effect == "design" else "current trend"
        rule = f"is a conditional power of {100 * design.futility_power:g}% under the {effect}"
    elif design.futility_hazard_ratios:
        ratios = ", then ".join(f"{ratio:g}" for ratio in design.futility_hazard_ratios)
        rule = f"is a hazard ratio for the experimental arm of {ratios}"
    if rule:
        where = f", at {_looks(design.futility_looks)}" if design.futility_looks else ""
        sentences.append(f"The futility boundary {rule}{where}. It is non-binding.")
    if design.harm:
        sentences.append(
            f"The non-binding harm boundary has {_spending(design.harm)} of a one-sided {design.harm.level:g} "
            "under no effect."
        )
    return sentences


def _looks(numbers: tuple[int, ...]) -> str:
    return f"look{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"


def assumptions_text(monitoring: Monitoring, model_kind: str) -> str:
    assumptions = monitoring.assumptions
    if assumptions is None:
        return ""
    draws = max(each.progress.forecast.draws for each in subjects(monitoring) if each.progress.forecast)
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
        days = round(DAYS_A_YEAR * assumptions.reporting_delay)
        until = f"{counted(days, 'day')} before the cut-off" if days else "the cut-off"
        dropout += (
            " Deaths appear to be reported between visits, so patients still followed are taken to be alive until "
            f"{until}."
        )
    if monitoring.settings.pfs:
        dropout += " Patients who are no longer assessed add no relapse, and others stop at the rate so far."
    method = MODELS[model_kind].load().forecast_method
    if monitoring.by_contrast and model_kind == FRAILTY:
        method += " The arms' effects in the model last to the end."
    elif monitoring.by_contrast and model_kind == ILLNESS_DEATH:
        method += " Any effect of an arm may drift."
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

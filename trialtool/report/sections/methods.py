"""The methods, in words that match the settings used."""

from trialtool.imputation.impute import Imputation
from trialtool.report.content import Column, Section, Table
from trialtool.report.sections.monitoring_methods import assumptions_text, design_text
from trialtool.report.sections.phrases import METHOD_NAMES
from trialtool.results import Analysis


def methods_section(result: Analysis) -> Section:
    topics = {"Data": _data(result)}
    if result.observed:
        topics["Observed data"] = _observed(result)
    if result.observed or (result.monitoring and result.monitoring.outlook):
        topics["Joint model"] = _model(result)
    for each in result.imputations:
        topics[f"{METHOD_NAMES[each.method]} imputation"] = _imputation(result, each)
    if result.monitoring:
        topics["Monitoring"] = " ".join(design_text(result.monitoring))
        topics["Forecast"] = " ".join(assumptions_text(result.monitoring))
    topics["Not covered"] = "This report has no tables of adverse events."
    rows = tuple((topic, text) for topic, text in topics.items() if text)
    return Section("Methods", "How these results were made.", (Table("", (Column(""), Column("")), rows),))


def _data(result: Analysis) -> str:
    cutoff = result.cohort.cutoff
    text = "Time runs from entry, which is day 1, in years of 365.25 days."
    if cutoff:
        text += f" Only patients and events up to {cutoff} count; anyone known to be alive later is censored then."
    if not result.observed:
        return f"{text} All randomised patients are taken together: no result uses who is in which arm."
    return f"{text} Patients are analysed in the arm that the data give them."


def _observed(result: Analysis) -> str:
    plan = result.plan
    strata = f", stratified by {', '.join(plan.strata)}" if plan.strata else ", unstratified"
    adjusted = f" and adjustment for {', '.join(plan.adjust)}" if plan.adjust else ""
    return (
        f"Survival is compared by the log-rank test and by Cox's model with Efron's ties{adjusted}{strata}. The "
        f"restricted mean survival time is the area under the Kaplan-Meier curve up to {result.rmst_time:.2f} years. "
        "Intervals and p-values are two-sided, and only the repeated intervals allow for interim looks."
    )


def _model(result: Analysis) -> str:
    plan, model = result.plan.with_preset(), result.model
    if model is None and result.observed:
        return f"The model could not be fitted. {result.problem}"
    settings = plan.model
    terms = [*["the arm"] * bool(result.observed), *dict.fromkeys([*settings.covariates, *plan.strata])]
    if len(result.cohort.relapse_time):
        first = settings.relapses == "first" if settings.relapses else result.cohort.relapse_counts.max() == 1
        clock = " (in gap time)" * (settings.time_scale == "gap")
        frailty = "log-normal" if settings.frailty == "lognormal" else "gamma"
        effect = "does not itself change the death hazard"
        if settings.relapse_effect:
            by_arm = settings.relapse_effect_by_arm and bool(result.observed)
            effect = "may itself change the death hazard" + ", differently in each arm" * by_arm
        text = (
            f"{'First' if first else 'All'} relapses{clock} and death are modelled together, linked by a "
            f"{frailty} frailty, with {'weak' if settings.prior else 'no'} priors. A first relapse {effect}."
        )
    else:
        text = "Nobody has relapsed, so the model is of death alone."
    text += f" Its covariates are: {', '.join(terms)}." if terms else " It has no covariates."
    if not result.observed:
        return text
    if settings.baseline == "weibull":
        return f"{text} The baseline hazards are Weibull."
    smoothing = (
        "kappa {:g} and {:g}".format(*settings.kappa) if settings.kappa else "smoothing chosen from the data"
    )
    return f"{text} The baseline hazards are penalised cubic M-splines on {settings.knots} knots, with {smoothing}."


def _imputation(result: Analysis, imputation: Imputation) -> str:
    plan = result.plan.with_preset()
    published = plan.preset == "published"
    donors = "from all arms" if published else "in a bootstrap sample of their own arm"
    rule = {
        "parametric": "a time of death drawn from the model, given their covariates, relapses and survival so far",
        "mean": "their expected time of death under the model, which suits the restricted mean but biases the hazard "
        "ratio toward 1",
        "neighbours": f"a time drawn from the Kaplan-Meier curve of the {plan.imputation.neighbours} patients "
        f"nearest in predicted risk {donors}",
    }[imputation.method]
    text = f"Each living patient is followed to {imputation.horizon:.2f} years, with {rule}."
    if imputation.method == "mean" and imputation.bootstraps:
        return f"{text} The restricted mean's variance is from {imputation.bootstraps:,} bootstrap samples."
    if imputation.bootstraps:
        return (
            f"{text} The estimate is the mean of {imputation.m:,} completed data sets, and its variance is from "
            f"{imputation.bootstraps:,} bootstrap samples, each refitted and imputed."
        )
    parameters = "the model refitted to a bootstrap sample"
    if published:
        parameters = (
            "the fitted parameters"
            if imputation.method == "neighbours"
            else "a normal draw of the parameters"
        )
    return f"{text} Each of {imputation.m:,} completed data sets uses {parameters}; they are pooled by Rubin's rules."

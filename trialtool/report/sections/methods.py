"""The methods, in words that match the settings used."""

from trialtool.blinding.presentation import Presentation
from trialtool.imputation.result import Imputation
from trialtool.registry import MODELS
from trialtool.report.content import Column, Section, Table
from trialtool.report.sections.augmented import augmented_method
from trialtool.report.sections.monitoring_methods import assumptions_text, design_text
from trialtool.report.sections.pfs import pfs_definition
from trialtool.report.sections.safety import conventions
from trialtool.report.times import duration, unit_name
from trialtool.results import Analysis
from trialtool.trial.factors import usable_columns


def methods_section(shown: Presentation) -> Section:
    result, monitoring = shown.result, shown.result.monitoring
    topics = {"Data": _data(result)}
    if result.contrasts:
        topics["Observed data"] = _observed(result)
        if "pfs" in result.endpoints:
            topics["Progression-free survival"] = (
                f"{pfs_definition(result.cohort)} It is compared as survival is."
            )
        topics["Augmented test"] = augmented_method(result.cohort, result.observed)
        topics["Joint model"] = (
            _model(result) if shown.model else f"The model could not be fitted. {result.problem}"
        )
    elif monitoring and monitoring.assumptions:
        topics["Joint model"] = _model(result)
    for each in result.imputations:
        topics[f"{each.title} imputation"] = _imputation(result, each)
    if monitoring:
        topics["Monitoring"] = design_text(monitoring)
        topics["Forecast"] = assumptions_text(monitoring, result.forecast_kind)
    if shown.safety.safety.events is not None:
        topics["Adverse events"] = " ".join(conventions(shown.safety))
    rows = tuple((topic, text) for topic, text in topics.items() if text)
    return Section("Methods", "How these results were made.", (Table("", (Column(""), Column("")), rows),))


def _data(result: Analysis) -> str:
    cutoff = result.cohort.cutoff
    days = {"years": "365.25", "months": "30.4375"}[unit_name()]
    text = f"Time runs from entry, which is day 1, in {unit_name()} of {days} days."
    if cutoff:
        text += f" Only patients and events up to {cutoff} count; anyone known to be alive later is censored then."
    if not result.contrasts:
        return f"{text} All randomised patients are taken together: no result uses who is in which arm."
    return f"{text} Patients are analysed in the arm that the data give them."


def _observed(result: Analysis) -> str:
    plan = result.plan
    strata = (
        f", stratified by {', '.join(result.cohort.labels(plan.strata))}" if plan.strata else ", unstratified"
    )
    adjusted = f" and adjustment for {', '.join(result.cohort.labels(plan.adjust))}" if plan.adjust else ""
    return (
        f"Survival is compared by the log-rank test and by Cox's model with Efron's ties{adjusted}{strata}. The "
        f"restricted mean survival time is the area under the Kaplan-Meier curve up to "
        f"{duration(result.observed.rmst_time)}. Intervals and p-values are two-sided, unless they are called "
        "one-sided. Only the repeated intervals, and the estimates after stopping, allow for interim looks."
    )


def _model(result: Analysis) -> str:
    plan, cohort = result.plan.with_preset(), result.cohort
    model = MODELS[result.model_kind if result.contrasts else result.forecast_kind].load()
    terms = cohort.labels(usable_columns(cohort, (*plan.model.covariates, *plan.strata, *plan.adjust)))
    if result.contrasts:
        form, terms = model.describe(plan.model, cohort), ("the arm", *terms)
    else:  # a blinded report shows only the forecast
        form = model.describe(model.for_forecast(plan.model), cohort)
    return f"{form} Its covariates are: {', '.join(terms)}." if terms else f"{form} It has no covariates."


def _imputation(result: Analysis, imputation: Imputation) -> str:
    plan = result.plan.with_preset()
    rule = imputation.declared.describe(plan.imputation, plan.preset == "published")
    text = f"Each living patient is followed to {duration(imputation.horizon)}, with {rule}. {_pooling(imputation)}"
    if imputation.took_shortcut:
        text += f" Since the trial is large, {imputation.declared.shortcut}."
    return text


def _pooling(imputation: Imputation) -> str:
    if imputation.bootstraps and not imputation.declared.is_random:
        refitted = "refitted to first order" if imputation.parameters == "linear" else "refitted"
        return f"The variance is from {imputation.bootstraps:,} bootstrap samples, each {refitted}."
    if imputation.bootstraps:
        return (
            f"The estimate is the mean of {imputation.m:,} completed data sets, and its variance is from "
            f"{imputation.bootstraps:,} bootstrap samples, each imputed afresh."
        )
    parameters = {
        "refit": "the model refitted to a bootstrap sample",
        "linear": "the model refitted, to first order, to a bootstrap sample",
        "unfitted": "the fitted parameters and a bootstrap sample",
        "normal": "a normal draw of the parameters",
        "estimate": "the fitted parameters",
    }[imputation.parameters]
    return (
        f"Each of {imputation.m:,} completed data sets uses {parameters}; they are pooled by Rubin's rules."
    )

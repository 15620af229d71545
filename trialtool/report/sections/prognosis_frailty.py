"""Concordance, the shared frailty models, and the comparison of joint models."""

import numpy as np

from trialtool.prognosis.centres import Centres, Discrimination
from trialtool.prognosis.concordance import LEVELS, MEASURES, Concordance
from trialtool.prognosis.shared import SharedFrailty
from trialtool.prognosis.validation import Validation
from trialtool.report.content import (
    Block,
    Cell,
    Chart,
    Column,
    Forest,
    ForestRow,
    Guide,
    Section,
    Series,
    Table,
)
from trialtool.report.sections.phrases import ratio_cells, ratio_columns
from trialtool.report.sections.prognosis_phrases import in_trial_words, moment
from trialtool.support.words import counted
from trialtool.survival.estimates import NOT_ESTIMABLE

_MEASURES = dict(zip(MEASURES, ("Harrell", "Uno", "Gönen-Heller"), strict=True))
_LEVELS = dict(zip(LEVELS, ("Within centres", "Between centres", "Overall"), strict=True))
_MOST_NAMED = 40  # centres in a forest plot
_FEW_CENTRES = 10
_CLEAR_GAIN = 2  # in cross-validated log-likelihood


@in_trial_words
def concordance_section(validation: Validation) -> Section:
    discrimination, study = validation.discrimination, validation.study
    if discrimination is None:
        return Section(
            "Concordance",
            "The concordance could not be estimated.",
            warnings=(validation.problems["concordance"],),
        )
    blocks: list[Block] = [_concordance_table(discrimination)]
    warnings = []
    if discrimination.centres and discrimination.shared:
        if discrimination.shared.theta:
            blocks.insert(0, _frailty_plot(discrimination.centres, discrimination.shared))
        blocks += [
            _shared_frailty_table("Shared frailty model of death", discrimination.shared, validation),
            _centres_table(discrimination.centres, discrimination.shared),
        ]
    if discrimination.centres and len(discrimination.centres.names) < _FEW_CENTRES:
        warnings.append(
            f"With only {len(discrimination.centres.names)} centres to resample, the intervals are rough."
        )
    if study.saved:
        source = "the saved Cox model"
    elif discrimination.shared:
        source = "the shared frailty model"
    else:
        source = "a Cox model"
    resampled = "whole centres" if discrimination.centres else "patients"
    notes = [
        f"Patients are ranked at entry by {source}, without their relapses. Uno's measure counts deaths up to "
        f"{moment(discrimination.until)}. Intervals are from {study.plan.prognosis.bootstraps:,} bootstrap "
        f"samples of {resampled}, with the model held fixed.",
    ]
    if study.saved:
        notes.append(
            "Gönen and Heller's measure assumes that the model is right and looks at no outcome: it is no external "
            "check."
        )
    else:
        notes.append(
            "Gönen and Heller's measure assumes proportional hazards. Its interval adds the coefficients' own error."
        )
    if discrimination.conditional:
        notes.append(
            "Conditional values add each centre's frailty, which was estimated from these same deaths, so they "
            "run high with small centres. Marginal values are those to expect in a new centre."
        )
    if discrimination.centres is None and not study.saved:
        notes.append("Name the centre column to see the frailty of each centre, and concordance within them.")
    return Section(
        "Concordance", _concordance_lead(discrimination), tuple(blocks), tuple(warnings), tuple(notes)
    )


def _concordance_lead(discrimination: Discrimination) -> str:
    def uno(level: str) -> str:
        estimate = discrimination.marginal.estimate(level, "uno")
        return "{:.2f} (95% CI {:.2f} to {:.2f})".format(*estimate) if estimate else NOT_ESTIMABLE

    lead = "Ranked by what was known at entry, patients have a concordance (Uno's) of"
    if discrimination.centres is None:
        return f"{lead} {uno('overall')}, where 0.5 is chance."
    lead += f" {uno('within')} within centres, and {uno('between')} between them."
    if discrimination.shared is None:
        return lead
    centres = f"The {len(discrimination.centres.names):,} centres"
    if not discrimination.shared.theta:
        return f"{lead} {centres} differ no more than by chance."
    return f"{lead} {centres} have a frailty variance of {discrimination.shared.theta:.3f}."


def _concordance_table(discrimination: Discrimination) -> Table:
    def cells(concordance: Concordance, level: str, measure: str) -> tuple[Cell, ...]:
        return concordance.estimate(level, measure) or (NOT_ESTIMABLE, None, None)

    marginal, estimate_columns = discrimination.marginal, ratio_columns("Estimate")
    if discrimination.centres is None:
        overall = tuple((name, *cells(marginal, "overall", measure)) for measure, name in _MEASURES.items())
        return Table("Concordance", (Column("Measure"), *estimate_columns), overall)
    rows: list[tuple[Cell, ...]] = []
    for measure, name in _MEASURES.items():
        rows.append((name, _LEVELS["within"], "Either", *cells(marginal, "within", measure)))
        for level in ("between", "overall"):
            for kind, concordance in discrimination.by_kind.items():
                rows.append((name, _LEVELS[level], kind.capitalize(), *cells(concordance, level, measure)))
    columns = Column("Measure"), Column("Pairs"), Column("Prediction"), *estimate_columns
    note = "Within is the mean of the centres' own values. Overall weights within and between by their pairs."
    return Table("Concordance", columns, tuple(rows), note)


def _frailty_plot(centres: Centres, shared: SharedFrailty) -> Chart | Forest:
    title, axis = "Frailty by centre", "Hazard of death, against the average centre"
    note = "Posterior means with 95% intervals, given the fitted parameters."
    order = np.argsort(shared.frailty)
    mean = shared.frailty[order]
    low, high = shared.frailty_quantile(0.025)[order], shared.frailty_quantile(0.975)[order]
    if len(order) > _MOST_NAMED:
        series = Series("", np.arange(1.0, len(order) + 1), mean, "points", low=low, high=high)
        return Chart(
            title, "Centres, in order of frailty", "Frailty", (series,), guides=(Guide("y", 1),), note=note
        )
    rows = map(ForestRow, (centres.names[code] for code in order), mean.tolist(), low.tolist(), high.tolist())
    return Forest(title, axis, tuple(rows), note=note)


def _centres_table(centres: Centres, shared: SharedFrailty) -> Table:
    limits = map(shared.frailty_quantile, (0.025, 0.975))
    values = np.bincount(centres.cluster), shared.events, shared.expected, shared.frailty, *limits
    columns = (
        Column(centres.column),
        Column("Patients", "count"),
        Column("Deaths", "count"),
        Column("Expected", "0.0"),
    )
    rows = zip(centres.names, *(each.tolist() for each in values), strict=True)
    return Table(
        "Centres",
        (*columns, *ratio_columns("Frailty")),
        tuple(rows),
        "Expected deaths are at a frailty of 1.",
    )


def _shared_frailty_table(title: str, shared: SharedFrailty, validation: Validation) -> Table:
    labels = {
        term.name: f"{term.level} against {term.reference}" if term.is_arm else term.label
        for term in validation.study.model.structure.terms
    }
    rows: list[tuple[Cell, ...]] = [
        (labels.get(name, name), *ratio_cells(each), each.p) for name, each in shared.terms.items()
    ]
    limits = ratio_cells(shared.log_theta)[1:]
    rows.append(("Frailty variance (theta)", shared.theta, *limits, None))
    note = f"Gamma frailty, from {counted(shared.events.sum(), 'event')}. Terms are hazard ratios at equal frailty."
    if shared.theta:
        note += " Theta's limits are Wald's on the log scale, which are too wide near zero."
    return Table(title, (Column("Term"), *ratio_columns("Estimate"), Column("p", "p")), tuple(rows), note)


@in_trial_words
def alternatives_section(validation: Validation) -> Section:
    title = "Model comparison"
    if not validation.alternatives:
        return Section(title, "A saved model is applied as it stands, so there are no others to compare.")
    planned = validation.study.model.likelihood_cross_validation
    rows: list[tuple[Cell, ...]] = []
    gains = {}
    for each in validation.alternatives:
        if (model := each.model) is None:
            rows.append((each.name, "not fitted", *[None] * 5))
            continue
        gains[each.name] = model.likelihood_cross_validation - planned
        fit = model.loglik, float(model.degrees_of_freedom.sum()), model.likelihood_cross_validation
        rows.append(
            (each.name, *fit, gains[each.name], model.theta, model.alpha.value if model.alpha else None)
        )
    titles = (
        "Log-likelihood",
        "Effective parameters",
        "Cross-validated log-likelihood",
        "Gain over the frailty model",
    )
    columns = (
        Column("Model"),
        *(Column(each, "0.0") for each in titles),
        Column("Frailty variance (theta)", "0.00"),
        Column("Its power on death (alpha)", "0.00"),
    )
    note = (
        "The cross-validated log-likelihood is the log-likelihood less the effective number of parameters, which "
        f"approximates leaving out each patient in turn. Higher is better; under {_CLEAR_GAIN} is no clear difference."
    )
    blocks = [Table("Likelihood cross-validation", columns, tuple(rows), note)]
    if validation.recurrent:
        blocks.append(
            _shared_frailty_table("Shared frailty model of relapses alone", validation.recurrent, validation)
        )
    best = max(gains, key=lambda name: gains[name])
    lead = "No change to the frailty model clearly improves its cross-validated log-likelihood."
    if gains[best] >= _CLEAR_GAIN:
        lead = f"{best}: this change improves the frailty model's cross-validated log-likelihood by {gains[best]:.1f}."
    notes = (
        "Prognosis is by the frailty model, whichever kind the plan imputes from. Each row changes one choice.",
    )
    problem = validation.problems.get("relapses")
    return Section(title, lead, tuple(blocks), (problem,) if problem else (), notes)

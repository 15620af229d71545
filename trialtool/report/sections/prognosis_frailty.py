"""Concordance, the shared frailty models, and the comparison of joint models."""

import numpy as np

from trialtool.prognosis.centres import Centres, Discrimination
from trialtool.prognosis.concordance import LEVELS, MEASURES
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
from trialtool.report.sections.prognosis_prediction import years
from trialtool.support.words import counted
from trialtool.survival.estimates import NOT_ESTIMABLE

_MEASURES = dict(zip(MEASURES, ("Harrell", "Uno", "Gönen-Heller"), strict=True))
_LEVELS = dict(zip(LEVELS, ("Within centres", "Between centres", "Overall"), strict=True))
_MOST_NAMED = 40  # centres in a forest plot
_FEW_CENTRES = 10
_CLEAR_GAIN = 2  # in cross-validated log-likelihood


def concordance_section(validation: Validation) -> Section:
    found, study = validation.discrimination, validation.study
    if found is None:
        return Section(
            "Concordance",
            "The concordance could not be estimated.",
            warnings=(validation.problems["concordance"],),
        )
    blocks: list[Block] = [_concordance(found)]
    warnings = []
    if found.centres and found.shared:
        blocks[:0] = [_frailty_plot(found.centres, found.shared)] if found.shared.theta else []
        blocks += [
            _shared("Shared frailty model of death", found.shared),
            _centres(found.centres, found.shared),
        ]
    if found.centres and len(found.centres.names) < _FEW_CENTRES:
        warnings.append(f"With only {len(found.centres.names)} centres to resample, the intervals are rough.")
    source = (
        "the saved Cox model"
        if study.saved
        else "the shared frailty model"
        if found.shared
        else "a Cox model"
    )
    resampled = "whole centres" if found.centres else "patients"
    notes = [
        f"Patients are ranked at entry by {source}, without their relapses. Uno's measure counts deaths up to "
        f"year {years(found.until)}. Intervals are from {study.plan.prognosis.bootstraps:,} bootstrap samples of "
        f"{resampled}, with the model held fixed.",
        "Gönen and Heller's measure assumes that the model is right and looks at no outcome: it is no external check."
        if study.saved
        else "Gönen and Heller's measure assumes proportional hazards. Its interval adds the coefficients' own error.",
    ]
    if found.conditional:
        notes.append(
            "Conditional values add each centre's frailty, which was estimated from these same deaths, so they "
            "run high with small centres. Marginal values are those to expect in a new centre."
        )
    if found.centres is None and not study.saved:
        notes.append("Name the centre column to see the frailty of each centre, and concordance within them.")
    return Section("Concordance", _concordance_lead(found), tuple(blocks), tuple(warnings), tuple(notes))


def _concordance_lead(found: Discrimination) -> str:
    def uno(level: str) -> str:
        estimate = found.marginal.estimate(level, "uno")
        return "{:.2f} (95% CI {:.2f} to {:.2f})".format(*estimate) if estimate else NOT_ESTIMABLE

    lead = "Ranked by what was known at entry, patients have a concordance (Uno's) of"
    if found.centres is None:
        return f"{lead} {uno('overall')}, where 0.5 is chance."
    lead += f" {uno('within')} within centres, and {uno('between')} between them."
    if found.shared is None:
        return lead
    centres = f"The {len(found.centres.names):,} centres"
    if not found.shared.theta:
        return f"{lead} {centres} differ no more than by chance."
    return f"{lead} {centres} have a frailty variance of {found.shared.theta:.3f}."


def _concordance(found: Discrimination) -> Table:
    cases = [("overall", "Marginal", found.marginal)]
    if found.centres:
        kinds = {"Marginal": found.marginal} | (
            {"Conditional": found.conditional} if found.conditional else {}
        )
        cases = [("within", "Either", found.marginal)]
        cases += [(level, kind, each) for level in LEVELS[1:] for kind, each in kinds.items()]
    rows: list[tuple[Cell, ...]] = []
    for measure, name in _MEASURES.items():
        for level, kind, concordance in cases:
            cells = concordance.estimate(level, measure) or (NOT_ESTIMABLE, None, None)
            rows.append((name, *(_LEVELS[level], kind) * bool(found.centres), *cells))
    columns = Column("Measure"), *(Column("Pairs"), Column("Prediction")) * bool(found.centres)
    note = "Within is the mean of the centres' own values. Overall weights within and between by their pairs."
    return Table(
        "Concordance", (*columns, *ratio_columns("Estimate")), tuple(rows), note * bool(found.centres)
    )


def _frailty_plot(centres: Centres, shared: SharedFrailty) -> Chart | Forest:
    title, axis = "Frailty by centre", "Hazard of death, against the average centre"
    note = "Posterior means with 95% intervals, given the fitted parameters."
    order = np.argsort(shared.frailty)
    mean, low, high = (
        each[order] for each in (shared.frailty, *map(shared.frailty_quantile, (0.025, 0.975)))
    )
    if len(order) > _MOST_NAMED:
        series = Series("", np.arange(1.0, len(order) + 1), mean, "points", low=low, high=high)
        return Chart(
            title, "Centres, in order of frailty", "Frailty", (series,), guides=(Guide("y", 1),), note=note
        )
    rows = map(ForestRow, (centres.names[code] for code in order), mean.tolist(), low.tolist(), high.tolist())
    return Forest(title, axis, tuple(rows), note=note)


def _centres(centres: Centres, shared: SharedFrailty) -> Table:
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


def _shared(title: str, shared: SharedFrailty) -> Table:
    rows: list[tuple[Cell, ...]] = [(name, *ratio_cells(each), each.p) for name, each in shared.terms.items()]
    limits = ratio_cells(shared.log_theta)[1:]
    rows.append(("Frailty variance (theta)", shared.theta, *limits, None))
    note = f"Gamma frailty, from {counted(shared.events.sum(), 'event')}. Terms are hazard ratios at equal frailty."
    note += " Theta's limits are Wald's on the log scale, which are too wide near zero." * bool(shared.theta)
    return Table(title, (Column("Term"), *ratio_columns("Estimate"), Column("p", "p")), tuple(rows), note)


def alternatives_section(validation: Validation) -> Section:
    title = "Model comparison"
    if not validation.alternatives:
        return Section(title, "A saved model is applied as it stands, so there are no others to compare.")
    planned, rows = validation.study.model.likelihood_cross_validation, list[tuple[Cell, ...]]()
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
    titles = "Log-likelihood", "Effective parameters", "Cross-validated", "Less planned"
    columns = (
        Column("Model"),
        *(Column(each, "0.0") for each in titles),
        Column("theta", "0.00"),
        Column("alpha", "0.00"),
    )
    note = (
        "The cross-validated log-likelihood is the log-likelihood less the effective number of parameters, which "
        f"approximates leaving out each patient in turn. Higher is better; under {_CLEAR_GAIN} is no clear difference."
    )
    blocks = [Table("Likelihood cross-validation", columns, tuple(rows), note)]
    if validation.recurrent:
        blocks.append(_shared("Shared frailty model of relapses alone", validation.recurrent))
    best = max(gains, key=gains.__getitem__)
    lead = "No change to the planned model clearly improves its cross-validated log-likelihood."
    if gains[best] >= _CLEAR_GAIN:
        lead = f"{best}: this change improves the planned model's cross-validated log-likelihood by {gains[best]:.1f}."
    notes = ("Each row changes one choice. To impute from another model, change the plan's model options.",)
    return Section(
        title, lead, tuple(blocks), tuple(filter(None, [validation.problems.get("relapses")])), notes
    )

"""The checks of what is observed: counts, survival, the augmented test, safety, and a PDF of them."""

import io
import math
import re
from dataclasses import replace

import numpy as np
from pypdf import PdfReader

from trialtool.report.books import closed_report
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.pdf import typescript
from trialtool.selfcheck.trial import CONTRAST, ReferenceTrial, Values, with_limits, with_se
from trialtool.summaries.benefit import risk_at_landmark
from trialtool.survival.estimates import Estimate
from trialtool.survival.observed import Observed
from trialtool.trial.endpoints import PFS

_RATIO_AND_INTERVAL = re.compile(r"(\d\.\d\d)\s[^.]{0,40}?(\d\.\d\d)\s+to\s+(\d\.\d\d)")


def counts(reference: ReferenceTrial) -> Values:
    cohort = reference.result.cohort
    return {
        "Patients": len(cohort),
        "Deaths": cohort.died.sum(),
        "Relapses": len(cohort.relapse_time),
        "Years of follow-up": cohort.time.sum(),
    }


def survival(reference: ReferenceTrial) -> Values:
    observed = reference.result.observed
    at_two = observed.curves["Control"].at(np.array([2.0]))
    return {
        **with_se("Control arm alive at 2 years", Estimate(at_two.survival[0], at_two.variance[0] ** 0.5)),
        **with_se("RMST difference to 3 years", observed.rmst_difference[CONTRAST]),
        **_stratified(observed),
    }


def _stratified(observed: Observed) -> Values:
    chi2 = {"Stratified log-rank chi-squared": observed.test[CONTRAST].chi2 or math.nan}
    return with_se("Stratified log hazard ratio", observed.log_hr[CONTRAST]) | chi2


def progression_free_survival(reference: ReferenceTrial) -> Values:
    observed = reference.result.endpoints[PFS]
    trend = observed.trend[CONTRAST]
    return _stratified(observed) | {
        "Events": observed.test[CONTRAST].events,
        "Proportional hazards, p": trend.p if trend else math.nan,
    }


def medians_and_milestones(reference: ReferenceTrial) -> Values:
    median = reference.result.endpoints[PFS].median("Control")
    rate = reference.result.observed.rate_at("Treated", 3)
    return {
        **with_limits("Control arm's median PFS", **vars(median)),
        **with_limits("Treated arm alive at 3 years", **vars(rate)),
    }


def augmented_test(reference: ReferenceTrial) -> Values:
    values: Values = {}
    for name, result in (
        ("With a covariate", reference.under_charter),
        ("With relapses too", reference.result),
    ):
        test = result.to_dict()["comparisons"][0]["augmented"]
        values |= {
            f"{name}, z": test["z"],
            f"{name}, variance ratio": test["variance_ratio"],
            f"{name}, log hazard ratio": test["log_hr"],
            f"{name}, SE": test["se"],
        }
    return values


def safety(reference: ReferenceTrial) -> Values:
    overview = reference.result.to_dict()["safety"]["overview"]["Treated"]
    return {
        "Patients dosed": overview["treated"],
        "With any event": overview["any"],
        "With a serious event": overview["serious"],
        "With grade 3 or more": overview["severe"],
        "Events": overview["events"],
        "Years of exposure": overview["exposure_years"],
    }


def benefit_and_harm(reference: ReferenceTrial) -> Values:
    result = reference.result
    [nausea] = [row for row in result.to_dict()["safety"]["terms"] if row["term"] == "Nausea"]
    values = with_limits("Risk difference for nausea", **nausea["risk_difference"]["Treated"])
    death = risk_at_landmark(result.cohort, result.observed.endpoint, CONTRAST)
    if death and death.interval:
        values |= with_limits("Risk difference for death", death.difference, *death.interval)
    return values


def printed_in_pdf(reference: ReferenceTrial) -> Values:
    """The first hazard ratio of a closed report's Treatment effect section, read back from the PDF."""
    report = closed_report(reference.result, None, reference.job)
    [effect] = [section for section in report.body if section.title == SECTIONS["effect"].title]
    pdf = typescript(replace(report, body=(effect,), appendices=())).pdf()
    text = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    return with_limits("Printed hazard ratio", *map(float, _RATIO_AND_INTERVAL.findall(text)[0]))

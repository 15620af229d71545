"""What the statistician is told about a report, and its readers are not."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from trialtool.blinding.codes import without_names
from trialtool.plan import Plan
from trialtool.settings.report import OwnWords
from trialtool.support.words import counted
from trialtool.trial.cut import Cohort
from trialtool.trial.factors import is_withheld

if TYPE_CHECKING:
    from trialtool.results import Analysis


def coding_advice(result: "Analysis") -> tuple[str, ...]:
    """What would let a reader of the coded report tell the arms apart."""
    sizes, advice = np.bincount(result.cohort.arm), []
    if len(sizes) > 2 or (result.monitoring and result.monitoring.dropped):
        advice.append("Letters do not hide the control: every other arm is compared with it.")
    if np.ptp(sizes) > min(2.5 * np.sqrt(sizes.max() + sizes.min()), 0.3 * sizes.max()):
        advice.append("The arms differ in size, so anyone who knows the allocation ratio can break the code.")
    return tuple(advice)


def column_advice(cohort: Cohort, plan: Plan) -> tuple[str, ...]:
    """It counts the columns, since a name can hold a drug's."""
    listed = {*(plan.report.baseline or ()), *(plan.report.subgroups or ())}
    withheld = sum(is_withheld(cohort, name) for name in listed)
    if not withheld:
        return ()
    return (
        f"The reports leave out {counted(withheld, 'column')} listed for the baseline table or the subgroups, as "
        "recorded after entry or tied to the treatment. If that is wrong, change the class on the import page, "
        "or list the column in the plan under [data] as baseline.",
    )


def words_advice(words: OwnWords, arms: Iterable[str], report: str) -> tuple[str, ...]:
    """For a report, "coded" or "open", that shows no arm's name."""
    text, advice = "\n".join(words.texts), []
    shown = without_names(text, arms)
    if shown != text:
        advice.append(
            f"Your words name an arm, so the {report} report has [arm] in its place. Read them there."
        )
    if re.search(r"\b(control|placebo|experimental|active)\b", shown, re.IGNORECASE):
        advice.append(
            f"Your words in the {report} report may speak of an arm by its role, and are printed as they are. "
            "Check that they unblind no reader."
        )
    return tuple(advice)

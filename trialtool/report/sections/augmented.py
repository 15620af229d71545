"""The augmented log-rank test beside the plain one: its table, its sentence and its method."""

from trialtool.report.content import Block, Cell, Column, Table
from trialtool.report.sections.phrases import listed, p_value, ratio_cells, ratio_columns
from trialtool.summaries.worth import RECENT_MONTHS, worth
from trialtool.support.words import counted
from trialtool.survival.augmentation import Augmentation
from trialtool.survival.augmented import Augmented
from trialtool.survival.estimates import Estimate, ratio_phrase
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import DEATH


def augmented_tables(cohort: Cohort, observed: Observed) -> list[Block]:
    augmentation = _shown(observed)
    if augmentation is None:
        return []
    rows: list[tuple[Cell, ...]] = []
    for contrast, test in augmentation.tests.items():
        if test is None:
            rows.append((str(contrast), "not made", *[None] * 7))
            continue
        gain = worth(test, cohort, observed.endpoint, contrast)
        rows.append(
            (
                str(contrast),
                *ratio_cells(test.log_hr),
                test.z,
                test.p,
                test.variance_ratio,
                gain.events,
                gain.months,
            )
        )
    events = _events(observed)
    columns = (
        Column("Comparison"),
        *ratio_columns("Hazard ratio"),
        Column("z", "0.000"),
        Column("p", "p"),
        Column("Variance, of log-rank's", "percent"),
        Column(f"Worth, more {events}", "count"),
        Column("Worth, more months", "0.0"),
    )
    note = (
        f"It takes out chance differences between the arms in {_sources(cohort, augmentation)}, and estimates the "
        f"unadjusted hazard ratio. The p-value is two-sided, with no allowance for interim looks. Its worth is "
        f"the {events} that the log-rank test would need besides to be as precise, and the time that they would take "
        f"at the rate of the last {RECENT_MONTHS} months. {_standing(augmentation)} {augmentation.problem or ''}"
    )
    return [Table("Augmented log-rank test", columns, tuple(rows), note.strip())]


def augmented_sentence(cohort: Cohort, observed: Observed, contrast: Contrast) -> str:
    """Empty where there is no test to show."""
    augmentation = _shown(observed)
    test = augmentation.tests[contrast] if augmentation else None
    if augmentation is None or test is None:
        return ""
    gain = worth(test, cohort, observed.endpoint, contrast)
    value = "It is no more precise than the log-rank test here."
    if gain.events >= 1.5:
        value = f"Its precision is worth {gain.events:,.0f} more {_events(observed)}"
        value += f", or about {gain.months:.1f} months of follow-up." if gain.months else "."
    test_name = f"the augmented log-rank test, which allows for {_sources(cohort, augmentation)}"
    if augmentation.is_formal:  # `ratio_sentence` has given its numbers
        return f"{contrast}: the formal test is {test_name}. {value}"
    return (
        f"{contrast}, by {test_name}: hazard ratio {ratio_phrase(test.log_hr)} ({p_value(test.p)}). {value} "
        f"{_standing(augmentation)}"
    )


def ratio_sentence(observed: Observed, contrast: Contrast, ratio: str, event: str) -> str:
    """The formal estimate comes first. `ratio` and `event` are what to call them."""
    test, cox = observed.test[contrast], ratio_phrase(observed.log_hr[contrast])
    events, logrank = counted(test.events, event), f"log-rank {p_value(test.p)}"
    if formal := formal_estimate(observed, contrast):
        return (
            f"{contrast}: {ratio} {ratio_phrase(formal.log_hr)}, from {events} (augmented log-rank "
            f"{p_value(formal.p)}). In support, Cox's estimate is {cox} ({logrank})."
        )
    return f"{contrast}: {ratio} {cox}, from {events} ({logrank})."


def is_formal(observed: Observed) -> bool:
    """Whether the augmented test is the formal one, and differs from the log-rank test."""
    augmentation = _shown(observed)
    return augmentation is not None and augmentation.is_formal


def formal_estimate(observed: Observed, contrast: Contrast) -> Augmented | None:
    """The augmented one, where it is formal."""
    return observed.augmentation.tests[contrast] if observed.augmentation and is_formal(observed) else None


def leading_log_hr(observed: Observed, contrast: Contrast) -> Estimate | None:
    """The estimate that goes with the formal test."""
    formal = formal_estimate(observed, contrast)
    return formal.log_hr if formal else observed.log_hr[contrast]


def augmented_method(cohort: Cohort, observed: Observed) -> str:
    augmentation = _shown(observed)
    if augmentation is None:
        return ""
    return (
        f"Each patient's part in the log-rank score is regressed on {_sources(cohort, augmentation)}, and the part of "
        "the score that chance imbalance in them explains is taken out (Ye, Shao and Yi 2024; Lu and Tsiatis 2008). It "
        "tests the same hypothesis as the log-rank test, with the same strata, and assumes nothing about the future. "
        f"{_standing(augmentation)}"
    )


def _shown(observed: Observed) -> Augmentation | None:
    augmentation = observed.augmentation
    return augmentation if augmentation and augmentation.adds_anything else None


def _events(observed: Observed) -> str:
    return "deaths" if observed.endpoint.name == DEATH else "events"


def _sources(cohort: Cohort, augmentation: Augmentation) -> str:
    sources = list(cohort.labels(augmentation.covariates))
    if augmentation.uses_relapses:
        sources.append("the relapses of those still alive")
    return listed(sources)


def _standing(augmentation: Augmentation) -> str:
    return "It is the formal test." if augmentation.is_formal else "It is not the formal test."

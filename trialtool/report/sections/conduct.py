"""How the trial is being run: the flow of patients, accrual, exposure, and what is new."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple, replace

import numpy as np

from trialtool.blinding.presentation import Presentation, ShownSafety
from trialtool.report.content import (
    NEUTRAL,
    Block,
    Chart,
    Column,
    FlowBox,
    FlowDiagram,
    Guide,
    Section,
    Series,
    Table,
    as_text,
)
from trialtool.report.sections.phrases import tally_table
from trialtool.report.sections.safety_tables import INDENT
from trialtool.summaries.conduct import (
    EXPOSURE_MONTHS,
    RECENT_DAYS,
    PatientFlow,
    currency,
    exposure,
    has_reasons,
    news_counts,
    patient_flow,
    planned_by,
    sites,
    treated_groups,
)
from trialtool.summaries.counts import entered_so_far
from trialtool.summaries.groups import groups_of
from trialtool.support.words import counted
from trialtool.trial.cut import POOLED_ARM
from trialtool.trial.safety_cut import News
from trialtool.trial.trial import day_number

_MOST_REASONS_IN_A_BOX = 5


def conduct_section(shown: Presentation) -> Section:
    return trial_conduct(shown.safety)


def trial_conduct(shown: ShownSafety) -> Section:
    """Needs no analysis, so the window can show it as the options change."""
    cohort, safety = shown.cohort, shown.safety
    flows = {group: patient_flow(cohort, safety, members) for group, members in groups_of(cohort).items()}
    blocks: list[Block] = [_diagram(shown, flows)]
    if safety.news:
        blocks.append(_news(shown, safety.news))
    if cohort.entry is not None:
        blocks.append(_accrual(shown))
    if safety.centre:
        rows = tuple(astuple(site) for site in sites(cohort, safety.centre))
        columns = (
            Column("Site"),
            Column("Patients", "count"),
            Column("First entry", "date"),
            Column("Last entry", "date"),
        )
        blocks.append(Table("Accrual by site", columns, rows, is_detail=True))
    for title, reasons in (
        ("Reasons for stopping treatment", {group: flow.stop_reasons for group, flow in flows.items()}),
        ("Reasons for leaving the study", {group: flow.leave_reasons for group, flow in flows.items()}),
    ):
        if has_reasons(reasons[POOLED_ARM]):
            counts = {
                reason: {group: each.get(reason, 0) for group, each in reasons.items()}
                for reason in reasons[POOLED_ARM]
            }
            blocks.append(tally_table(title, counts, "Patients, as randomised.", is_detail=True))
    if safety.exposure is not None:
        blocks.append(_exposure(shown))
    if cohort.entry is not None:
        blocks.append(_currency(shown))
    return Section("Conduct", _lead(shown, flows[POOLED_ARM]), tuple(blocks))


def _planned_patients(shown: ShownSafety) -> int | None:
    plan = shown.plan
    return plan.conduct.planned_patients or (plan.monitoring.target_patients if plan.monitoring else None)


def _lead(shown: ShownSafety, flow: PatientFlow) -> str:
    planned, end = _planned_patients(shown), shown.plan.conduct.planned_end
    lead = f"{counted(flow.randomised + shown.cohort.left_out, 'patient')} randomised"
    if planned:
        lead += f", of {planned:,} planned"
        if end and (due := planned_by(shown.cohort, planned, end)) is not None:
            lead += f" and {as_text(due, 'count')} due by now"
    if shown.cohort.left_out:
        lead += f". What follows is of the {flow.randomised:,} in the arms compared"
    states = {"Treated": flow.treated, "On treatment": flow.on_treatment, "Dead": flow.dead}
    if shown.safety.leave_reason:
        states["Withdrawn or lost"] = sum(flow.withdrawal_reasons.values()) + flow.lost
    return " ".join(
        [f"{lead}.", *(f"{state}: {count:,}." for state, count in states.items() if count is not None)]
    )


def _diagram(shown: ShownSafety, flows: Mapping[str, PatientFlow]) -> FlowDiagram:
    whom = "Randomised to these arms" if shown.cohort.left_out else "Randomised"
    return FlowDiagram(
        "CONSORT diagram",
        FlowBox(f"{whom}: {len(shown.cohort):,}"),
        tuple(_branch(shown, arm, flows[arm]) for arm in shown.cohort.arms),
        "As randomised. Under follow-up each patient counts once, and one who has died counts as dead.",
    )


def _branch(shown: ShownSafety, arm: str, flow: PatientFlow) -> tuple[FlowBox, ...]:
    allocated = []
    if flow.treated is not None:
        allocated = [f"Treated: {flow.treated:,}", f"Not treated: {flow.randomised - flow.treated:,}"]
    if flow.given_another_arm:
        allocated.insert(1, f"{INDENT}Given another arm's treatment: {flow.given_another_arm:,}")
    boxes = [FlowBox(f"{arm}: {flow.randomised:,}", tuple(allocated))]
    if flow.on_treatment is not None:
        on = f"On treatment: {flow.on_treatment:,}"
        off = f"Off treatment: {sum(flow.stop_reasons.values()):,}"
        boxes.append(FlowBox("Treatment", (on, off, *_reason_lines(flow.stop_reasons))))
    followed = [f"In follow-up: {flow.in_follow_up:,}"]
    if shown.safety.leave_reason or flow.lost:
        if flow.completed:
            followed.append(f"Completed: {flow.completed:,}")
        followed.append(f"Withdrawn: {sum(flow.withdrawal_reasons.values()):,}")
        followed += [*_reason_lines(flow.withdrawal_reasons), f"Lost to follow-up: {flow.lost:,}"]
    return (*boxes, FlowBox("Follow-up", (*followed, f"Dead: {flow.dead:,}")))


def _reason_lines(reasons: dict[str, int]) -> list[str]:
    if not has_reasons(reasons):
        return []
    shown = list(reasons.items())
    if len(shown) > _MOST_REASONS_IN_A_BOX + 1:
        shown = Counter(reasons).most_common(_MOST_REASONS_IN_A_BOX)
        shown.append(("The rest", sum(reasons.values()) - sum(count for _, count in shown)))
    return [f"{INDENT}{reason}: {count:,}" for reason, count in shown]


def _accrual(shown: ShownSafety) -> Chart:
    entered = entered_so_far(shown.cohort)
    planned, end = _planned_patients(shown), shown.plan.conduct.planned_end
    series = [Series("Randomised", entered.days, entered.total, "step")]
    guides: tuple[Guide, ...] = ()
    note = ""
    if shown.cohort.left_out:  # the plan counts every arm
        planned, note = None, "In the arms compared."
    if planned and end and day_number(end) > entered.days[0]:
        days = np.array([entered.days[0], day_number(end)])
        series.append(Series("Planned", days, np.array([0.0, planned]), colour=NEUTRAL, dashed=True))
        note = f"The plan is a steady rate from the first entry, to {counted(planned, 'patient')} on {end}."
    elif planned:
        guides = (Guide("y", planned, "Planned"),)
    title = "Accrual against the plan" if planned else "Accrual"
    chart = Chart(title, "Date of entry", "Patients", tuple(series), x_dates=True, guides=guides, note=note)
    return replace(chart, is_detail=not planned)  # with no plan, it repeats the Data section's


def _exposure(shown: ShownSafety) -> Table:
    groups = treated_groups(shown.cohort, shown.safety)
    found = {group: exposure(shown.safety, members) for group, members in groups.items()}
    reached = [index for index, count in enumerate(found[POOLED_ARM].at_least) if count][-3:]
    columns = [Column("Treatment received"), Column("Treated", "count"), Column("Patient-years", "0.0")]
    columns += [Column(f"{title}, months", "0.0") for title in ("Mean", "Median", "Shortest", "Longest")]
    columns += [Column(f"At least {counted(EXPOSURE_MONTHS[index], 'month')}", "count") for index in reached]
    rows = tuple(
        (group, *astuple(each)[:-1], *(each.at_least[index] for index in reached))
        for group, each in found.items()
    )
    note = (
        "From the first dose to the last, both included, and at most to the cut-off. With no last dose, to the "
        "last contact."
    )
    return Table("Exposure", tuple(columns), rows, note)


def _currency(shown: ShownSafety) -> Table:
    columns = (
        Column("Arm"),
        Column("In follow-up", "count"),
        Column("Median, days", "count"),
        Column("90th centile, days", "count"),
        Column(f"Seen within {RECENT_DAYS} days", "percent"),
    )
    rows = tuple(
        (group, *astuple(currency(shown.cohort, shown.safety, members)))
        for group, members in groups_of(shown.cohort).items()
    )
    note = "Time from the last day known alive to the cut-off, for those who have not died or left the study."
    return Table("How current the data are", columns, rows, note)


def _news(shown: ShownSafety, news: News) -> Table:
    groups, late = groups_of(shown.cohort), f"{INDENT}Dated before then, but reported late"
    names = "Patients randomised", "Deaths", late, "Serious events", late
    counts = (astuple(news_counts(shown.safety, news, members)) for members in groups.values())
    rows = tuple(row for row in zip(names, *counts, strict=True) if row[1] is not None)
    note = "As randomised."
    if news.late_deaths is None:
        note += " These go by date alone. Without the last look's data, late reports cannot be told."
    columns = Column(""), *(Column(group, "count") for group in groups)
    return Table(f"New since the last look, cut off on {news.since}", columns, rows, note)

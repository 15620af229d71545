"""Safety data for a reader who knows the arms by letter."""

from dataclasses import replace

from trialtool.support.words import counted
from trialtool.trial.labels import Labels
from trialtool.trial.safety_cut import SafetyCohort


def without_telling_names(safety: SafetyCohort) -> SafetyCohort:
    """A name that gives a treatment away becomes a number. A harm that only one arm has keeps its name."""

    def numbered(labels: Labels | None, noun: str) -> Labels | None:
        return labels.numbered(noun) if labels else None

    if safety.dosing_tells_arm:
        safety = replace(safety, exposure=None, stop_reason=None)
    if (events := safety.events) is not None:
        organ_class = numbered(events.organ_class, "organ class")
        events = replace(events, term=events.term.numbered("term"), organ_class=organ_class)
    return replace(
        safety,
        events=events,
        stop_reason=numbered(safety.stop_reason, "reason"),
        leave_reason=numbered(safety.leave_reason, "reason"),
        death_cause=numbered(safety.death_cause, "cause"),
    )


def safety_advice(safety: SafetyCohort | None) -> tuple[str, ...]:
    """What the letters cost the board, for the statistician alone."""
    if safety is None:
        return ()
    columns = [safety.stop_reason, safety.leave_reason, safety.death_cause]
    if safety.events is not None:
        columns += [safety.events.term, safety.events.organ_class]
    advice = []
    if withheld := sum(len(labels.telling) for labels in columns if labels):
        advice.append(
            f"The coded report gives a number in place of {counted(withheld, 'name')} of adverse events, reasons "
            "or causes, since their words would tell the code. They may be the harms that matter most: "
            "consider naming the arms."
        )
    if safety.dosing_tells_arm:
        advice.append(
            "The dose dates tell the arms apart, so the coded report leaves out exposure and the reasons for "
            "stopping treatment."
        )
    return tuple(advice)

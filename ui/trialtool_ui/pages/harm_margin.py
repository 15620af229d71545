"""The Monitoring page's options for ruling out harm on survival."""

from trialtool_ui.options import Options
from trialtool_ui.state import State
from trialtool_ui.widgets import button
from trialtool_ui.workspace import Workspace

_TABLE = "monitoring.harm_margin"


def _is_begun(state: State) -> bool:
    is_set = state.plan.monitoring is not None and state.plan.monitoring.harm_margin is not None
    return is_set or any(key.startswith(_TABLE) for key in state.mistakes)


def add_harm_margin(options: Options, workspace: Workspace) -> None:
    options.group(
        "Harm margin for survival",
        folded=True,
        when=lambda state: state.plan.monitoring is not None and not state.blinded,
        unfold=_is_begun,
    )
    options.entry(f"{_TABLE}.margin", "Hazard ratio for death to rule out", "Such as 1.3")
    options.entry(f"{_TABLE}.plausible", "Plausible hazard ratio", "Such as 0.8")
    options.entry(f"{_TABLE}.power", "Power at each interim look", "0.9", when=_is_begun)
    options.entry(f"{_TABLE}.alpha", "One-sided alpha at the end", "0.025", when=_is_begun)
    options.entry(f"{_TABLE}.allocation", "Larger arm to smaller", "As entered", when=_is_begun)
    options.add(
        button("Remove the margin", lambda: workspace.change({_TABLE: None}), "quiet"), when=_is_begun
    )

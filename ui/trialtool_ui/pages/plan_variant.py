"""Settings that a page may vary for its own runs, leaving the trial's plan as it is."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from trialtool.plan import Plan
from trialtool.settings.base import flattened
from trialtool.support.errors import InputError
from trialtool_ui.options import Binding, Options
from trialtool_ui.state import Mistake, amended
from trialtool_ui.widgets import button
from trialtool_ui.workspace import Workspace


class PlanVariant:
    """Each setting follows the plan until it is changed here."""

    def __init__(self, workspace: Workspace, update_page: Callable[[], None]) -> None:
        self._workspace, self._update_page = workspace, update_page
        self.changes: dict[str, Any] = {}
        self.mistakes: Mapping[str, Mistake] = {}
        self.binding = Binding(lambda: self.plan.with_preset(), lambda: self.mistakes, self._change)

    @property
    def plan(self) -> Plan:
        try:
            return self._workspace.state.plan.changed(self.changes)
        except InputError:  # they rested on something that the plan has since lost, such as its target
            self.changes = {}
            return self._workspace.state.plan

    def reset(self) -> None:
        self.changes, self.mistakes = {}, {}
        self._update_page()

    def restore(self, plan: Plan, keys: Collection[str]) -> None:
        self.changes = {key: value for key, value in flattened(plan.to_dict()) if key in keys}
        self.mistakes = {}
        self._update_page()

    def add_reset(self, options: Options) -> None:
        options.note("Changes here leave the trial's plan as it is.", when=lambda state: bool(state.trial))
        options.add(
            button("Use the plan's settings", self.reset), when=lambda _: bool(self.changes or self.mistakes)
        )

    def _change(self, changes: Mapping[str, Any]) -> None:
        _, self.mistakes = amended(self.plan, self.mistakes, changes)
        accepted = {key: value for key, value in changes.items() if key not in self.mistakes}
        self.changes = {key: value for key, value in (self.changes | accepted).items() if value is not None}
        self._workspace.problem.emit("")
        self._update_page()

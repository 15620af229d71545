"""One amendment to the recorded looks, with its reason."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from trialtool.blinding.codes import without_names
from trialtool.project.looks import Looks, all_looks, amend_design, redate_look, rename_arm, withdraw_look
from trialtool.settings.record import changes_since, design_in_force, standing
from trialtool.support.errors import InputError
from trialtool_ui.options import Choice
from trialtool_ui.state import State
from trialtool_ui.widgets import Notice, label

_KINDS = {
    "design": "Change the design",
    "withdraw": "Withdraw the last look",
    "redate": "Correct the last look's date",
    "rename": "An arm has a new name",
}


class AmendmentDialog(QDialog):
    def __init__(self, parent: QWidget, state: State, amended: Callable[[Looks], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Amend the record")
        self.setMinimumWidth(520)
        self._state, self._amended, self._looks = state, amended, all_looks(state.plan, state.looks)
        self.kind, self._detail, self.problem = Choice(), label(role="muted"), Notice("error")
        self.kind.offer(_KINDS, "design")
        self.cutoff = QLineEdit(placeholderText="YYYY-MM-DD")
        self.old_name, self.new_name = QLineEdit(), QLineEdit()
        self.reason = QLineEdit(
            placeholderText="The closed report shows it. Do not hint at which arm is which."
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Amend", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._form = form = QFormLayout(self)
        form.setSpacing(10)
        form.addRow("Amendment", self.kind)
        form.addRow(self._detail)
        form.addRow("True cut-off", self.cutoff)
        form.addRow("Name in the record", self.old_name)
        form.addRow("Name in the data", self.new_name)
        form.addRow("Reason", self.reason)
        form.addRow(self.problem)
        form.addRow(buttons)
        self.kind.currentIndexChanged.connect(self._show_kind)
        self.finished.connect(self.deleteLater)
        self._show_kind()

    def accept(self) -> None:
        try:
            looks = self._with_amendment()
        except InputError as error:
            self.problem.say(self._state.shown_error(error))
            return
        super().accept()
        self._amended(looks)

    def _with_amendment(self) -> Looks:
        looks, reason = self._looks, self.reason.text()
        if self.kind.value == "withdraw":
            return withdraw_look(looks, reason)
        if self.kind.value == "redate":
            return redate_look(looks, self.cutoff.text().strip(), reason)
        if self.kind.value == "rename":
            return rename_arm(looks, self.old_name.text(), self.new_name.text(), reason)
        return amend_design(looks, self._state.plan, reason, self._state.trial)

    def _show_kind(self) -> None:
        kind = self.kind.value
        self._form.setRowVisible(self.cutoff, kind == "redate")
        for field in (self.old_name, self.new_name):
            self._form.setRowVisible(field, kind == "rename")
        self._detail.setText(self._explanation(kind))
        self.problem.say("")
        self.adjustSize()

    def _explanation(self, kind: str) -> str:
        if kind == "rename":
            return "The arm keeps its recorded looks, and the alpha that they spent."
        if kind == "design":
            if design_in_force(self._looks) is None:
                return "The recorded looks hold no design. The one on screen holds from now on."
            plan, trial = self._state.plan, self._state.trial
            if changes := changes_since(self._looks, plan.design, trial.choices if trial else None):
                if trial and not self._state.named:
                    changes = [without_names(change, trial.arms) for change in changes]
                return "\n".join(["The recorded looks keep their boundaries. From now on:", *changes])
            return "The design on screen is the recorded one. Change the options first."
        looks = standing(self._looks)
        if not looks:
            return "Every look has been withdrawn."
        last = f"The last look is recorded at {looks[-1].true_cutoff or 'no date'}."
        if kind == "redate":
            return last
        return (
            f"{last} Withdraw it only if that was a mistake: a look that the board saw has spent its alpha."
        )

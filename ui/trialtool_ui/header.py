"""The strip that always shows the trial, the cut-off, how arms are shown, and Run or Cancel."""

import time

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from trialtool.jobs import time_left
from trialtool_ui.options import Choice
from trialtool_ui.widgets import ElidedLabel, button, label, set_role
from trialtool_ui.workspace import Workspace

_ARM_DISPLAYS = {"named": "Arms named", "coded": "Arms coded", "hidden": "Arms hidden"}
_STEPS = 1000


class Header(QFrame):
    run_pressed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        set_role(self, "header")
        self.workspace = workspace
        self.trial, self.facts, self.stage = ElidedLabel("title"), ElidedLabel("muted"), ElidedLabel("muted")
        self.left = label(role="muted", wrap=False)
        self.updating = label("Updating…", "muted", wrap=False)
        self.updating.hide()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.arms = Choice()
        self.arms.setAccessibleName("How arms are shown")
        self.arms.setToolTip("Hide the arms before you share your screen (Ctrl+Shift+H).")
        self.arms.setMinimumContentsLength(11)
        self.arms.currentIndexChanged.connect(lambda: workspace.show_arms(self.arms.value))
        self.run = button("Run", self.run_pressed.emit, "primary")
        self.run.setToolTip("F5")
        self.cancel = button("Cancel", workspace.worker.cancel)
        self.cancel.setToolTip("Esc")
        self.run.setMinimumWidth(96)
        self._stage_start = ("", 0.0, 0.0)  # the stage, and the time and fraction at which it was first seen

        names = QVBoxLayout()
        names.setSpacing(0)
        names.addWidget(self.trial)
        names.addWidget(self.facts)
        self._progress = QWidget()
        self._progress.setFixedWidth(400)
        words, meter, progress = QHBoxLayout(), QVBoxLayout(), QHBoxLayout(self._progress)
        words.addWidget(self.stage, 1)
        words.addWidget(self.left)
        meter.addLayout(words)
        meter.addWidget(self.bar)
        meter.setSpacing(4)
        progress.setContentsMargins(0, 0, 0, 0)
        progress.addLayout(meter, 1)
        progress.addWidget(self.cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(18, 6, 16, 8)
        layout.setSpacing(12)
        layout.addLayout(names, 1)
        for widget in (self.updating, self._progress, self.arms, self.run):
            layout.addWidget(widget)
        workspace.changed.connect(self._refresh)
        workspace.worker.busy_changed.connect(self._refresh)
        workspace.worker.progressed.connect(self._show_progress)
        self._refresh()

    def _refresh(self) -> None:
        state = self.workspace.state
        self._progress.setVisible(self.workspace.worker.busy)
        no_arms = state.trial is not None and state.trial.arm is None
        self.arms.offer({state.arms: "Blinded data"} if no_arms else _ARM_DISPLAYS, state.arms)
        self.arms.setEnabled(not no_arms)
        if state.trial is None:
            self.trial.setText("No trial is open")
            self.facts.setText("Open a file, or try the example.")
            return
        facts = [f"Cut-off {state.cutoff}" if state.cutoff else "No cut-off: the data have no dates"]
        if state.needs_control:
            facts.append("Control arm not chosen")
        elif state.named:
            facts.append(f"Control arm: {state.plan.control}")
        self.trial.setText(state.title)
        self.facts.setText("   ·   ".join(facts))

    def _show_progress(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        timed_stage, since, start = self._stage_start
        if stage != timed_stage or not 0 < start <= fraction:
            since, start = now, fraction
            self._stage_start = (stage, since, start)
        self.stage.setText(stage)
        self.left.setText(time_left(now - since, fraction - start, 1 - fraction))
        self.bar.setMaximum(_STEPS if fraction else 0)
        self.bar.setValue(int(fraction * _STEPS))

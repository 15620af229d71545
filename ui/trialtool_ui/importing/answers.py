"""A question or a problem, with the control that settles it."""

from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QWidget

from trialtool.importing.problems import Answer
from trialtool_ui.options import Choice
from trialtool_ui.widgets import Notice, button


class AnswerBox(Notice):
    answered = Signal(object)  # changes to the mapping

    def __init__(self, role: str, name: str) -> None:
        super().__init__(role)
        self.choice, self.apply, self._controls = Choice(), button("Apply", self._apply), QWidget()
        self.choice.setAccessibleName(name)
        self.choice.currentIndexChanged.connect(lambda at: self.apply.setEnabled(at >= 0))
        self._answers: Mapping[str, Answer] = {}
        row = QHBoxLayout(self._controls)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.choice, 1)
        row.addWidget(self.apply)
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.setDirection(QBoxLayout.Direction.TopToBottom)
        layout.addWidget(self._controls)

    def offer(self, text: str, answers: Mapping[str, Answer], suggested: bool = False) -> None:
        """`answers` go by their captions. The first is ready chosen only if it is `suggested`."""
        self._answers = answers
        self.choice.offer(
            {caption: caption for caption in answers}, next(iter(answers)) if suggested else None
        )
        self.apply.setEnabled(suggested)
        self._controls.setVisible(bool(answers))
        self.say(text)

    def _apply(self) -> None:
        self.answered.emit(self._answers[self.choice.value])

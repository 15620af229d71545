"""The fields that describe one patient, and the slider for the time of prediction."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QSlider, QVBoxLayout, QWidget

from trialtool.report.times import MONTHS_A_YEAR
from trialtool.settings.report import TimeUnit
from trialtool.support.errors import InputError
from trialtool_ui.options import Choice
from trialtool_ui.widgets import button, label

if TYPE_CHECKING:
    from trialtool.prognosis.patient import Patient
    from trialtool.prognosis.study import PrognosticStudy

_STEPS_A_YEAR = 100
_AVERAGE = "Average"


class PatientForm(QWidget):
    """An id fills the fields from the trial. Editing them then makes a typed-in patient of it."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._study: PrognosticStudy | None = None
        self._unit: TimeUnit = "years"
        self.fields: dict[str, Choice | QLineEdit] = {}
        self.time, self._time_label = QSlider(Qt.Orientation.Horizontal), label(role="muted")
        self.time.setAccessibleName("Time of prediction")
        self.time.setPageStep(_STEPS_A_YEAR // 4)
        self.id = QLineEdit(placeholderText="None: as described here")
        self.relapses = QLineEdit(placeholderText="None")
        self.add = button("Add a relapse at this time", self._add_relapse)
        self._factors = QFormLayout()
        self._factors.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._time_label, self.time, self.add):
            layout.addWidget(widget)
        for title, box in (
            ("Relapses (years since entry)", self.relapses),
            ("Id of a trial patient", self.id),
        ):
            box.setAccessibleName(title)
            layout.addWidget(label(title, "muted"))
            layout.addWidget(box)
        layout.addLayout(self._factors)
        self.time.valueChanged.connect(self._moved)
        self.id.textEdited.connect(self._look_up)
        self.relapses.textEdited.connect(self._typed)

    @property
    def at(self) -> float:
        return self.time.value() / _STEPS_A_YEAR

    def patient(self) -> "Patient":
        """Raises `InputError` for an unknown id or a mistyped time."""
        from trialtool.prognosis.patient import Patient, trial_patient, typed_times

        if self._study and self.id.text().strip():
            return trial_patient(self._study, self.id.text())
        return Patient(self._values(), typed_times(self.relapses.text()))

    def words(self) -> list[str]:
        """The same patient and time, as `trialtool predict` takes them."""
        words = ["--at", f"{self.at:g}"]
        if patient_id := self.id.text().strip():
            return [*words, "--patient", patient_id]
        for name, text in self._values().items():
            words += ["--set", f"{name}={text}"]
        return [*words, f"--relapsed-at={self.relapses.text()}"]

    def show_times_in(self, unit: TimeUnit) -> None:
        """Times are typed in years, as every option is, and the results may be in months."""
        self._unit = unit
        self._write_time()

    def offer(self, study: "PrognosticStudy | None") -> None:
        """Fields for this model. What was typed stays from one fit to the next; None empties the form."""
        values, first = self._values(), self._study is None
        self._study, self.fields = study, {}
        while self._factors.rowCount():
            self._factors.removeRow(0)
        if study is None:
            self.id.clear()
            self.relapses.clear()
            return
        from trialtool.prognosis.patient import inputs_of

        for name, levels in inputs_of(study).items():
            field: Choice | QLineEdit
            if levels:
                field = Choice()
                field.offer({"": _AVERAGE} | {level: level for level in levels}, values.get(name, levels[0]))
                field.setCurrentIndex(max(field.currentIndex(), 0))
                field.currentIndexChanged.connect(self._typed)
            else:
                field = QLineEdit(values.get(name, ""), placeholderText=_AVERAGE)
                field.textEdited.connect(self._typed)
            field.setAccessibleName(name)
            self.fields[name] = field
            self._factors.addRow(label(name[0].upper() + name[1:], "muted"), field)
        self._look_up()
        if first:
            with suppress(InputError):
                self.time.setValue(round(study.window.at * _STEPS_A_YEAR))
        self._moved()

    def _values(self) -> dict[str, str]:
        texts = {
            name: each.value if isinstance(each, Choice) else each.text()
            for name, each in self.fields.items()
        }
        return {name: text for name, text in texts.items() if text.strip()}

    def _look_up(self) -> None:
        followed_to = math.inf
        with suppress(InputError):
            if (patient := self.patient()).id is not None:
                self._fill(patient)
                followed_to = patient.followed_to
        self._limit_time(followed_to)
        self.changed.emit()

    def _fill(self, patient: "Patient") -> None:
        self.relapses.setText(" ".join(f"{time:.3f}" for time in patient.relapses))
        for name, field in self.fields.items():
            value = patient.values.get(name, "")
            with QSignalBlocker(field):
                if isinstance(field, Choice):
                    field.setCurrentIndex(max(field.findText(str(value)), 0))
                else:
                    field.setText(value if isinstance(value, str) else f"{value:.12g}")

    def _limit_time(self, followed_to: float) -> None:
        if self._study:
            self.time.setMaximum(math.ceil(min(followed_to, self._study.span) * _STEPS_A_YEAR - 1e-6) - 1)

    def _typed(self) -> None:
        self.id.clear()
        self._look_up()

    def _write_time(self) -> None:
        months = f" ({MONTHS_A_YEAR * self.at:.1f} months)" if self._unit == "months" else ""
        self._time_label.setText(f"Alive at {self.at:.2f} years{months}")

    def _moved(self) -> None:
        self._write_time()
        self.add.setEnabled(self.at > 0)
        self.changed.emit()

    def _add_relapse(self) -> None:
        self.relapses.setText(f"{self.relapses.text().strip()} {self.at:g}".strip())
        self._typed()

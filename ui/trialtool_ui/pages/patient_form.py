"""The fields that describe one patient, and the slider for the time of prediction."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QSlider, QVBoxLayout, QWidget

from trialtool.settings.report import TimeUnit
from trialtool.support.errors import InputError
from trialtool_ui.options import UNITS_A_YEAR, Choice
from trialtool_ui.widgets import button, label

if TYPE_CHECKING:
    from trialtool.prognosis.patient import Patient
    from trialtool.prognosis.study import PrognosticStudy

_DECIMALS = {"years": 2, "months": 1}  # of the slider's steps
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
        self._relapses_label = label(role="muted")
        self.id = QLineEdit(placeholderText="None: as described here")
        self.relapses = QLineEdit(placeholderText="None")
        self.add = button("Add a relapse at this time", self._add_relapse)
        self._factors = QFormLayout()
        self._factors.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        self.id.setAccessibleName("Id of a trial patient")
        for widget in (self._time_label, self.time, self.add, self._relapses_label, self.relapses):
            layout.addWidget(widget)
        layout.addWidget(label(self.id.accessibleName(), "muted"))
        layout.addWidget(self.id)
        layout.addLayout(self._factors)
        self.time.valueChanged.connect(self._moved)
        self.id.textEdited.connect(self._look_up)
        self.relapses.textEdited.connect(self._typed)
        self._write_time()

    @property
    def at(self) -> float:
        """In years."""
        return self._shown_time / UNITS_A_YEAR[self._unit]

    @property
    def _shown_time(self) -> float:
        return self.time.value() / 10.0 ** _DECIMALS[self._unit]

    def _steps(self, years: float) -> int:
        """Rounded up, so that a relapse at that time stays known."""
        return math.ceil(years * UNITS_A_YEAR[self._unit] * 10.0 ** _DECIMALS[self._unit] - 1e-6)

    def _relapse_years(self) -> tuple[float, ...]:
        from trialtool.prognosis.patient import typed_times

        return tuple(
            each / UNITS_A_YEAR[self._unit] for each in typed_times(self.relapses.text(), self._unit)
        )

    def patient(self) -> "Patient":
        """Raises `InputError` for an unknown id or a mistyped time."""
        from trialtool.prognosis.patient import Patient, trial_patient

        if self._study and self.id.text().strip():
            return trial_patient(self._study, self.id.text())
        return Patient(self._values(), self._relapse_years())

    def words(self) -> list[str]:
        """The same patient and time, as `trialtool predict` takes them."""
        words = ["--at", f"{self.at:.12g}"]
        if patient_id := self.id.text().strip():
            return [*words, "--patient", patient_id]
        for name, text in self._values().items():
            words += ["--set", f"{name}={text}"]
        times = self.relapses.text()
        with suppress(InputError):
            times = " ".join(f"{each:.12g}" for each in self._relapse_years())
        return [*words, f"--relapsed-at={times}"]

    def show_times_in(self, unit: TimeUnit) -> None:
        """The patient and the time stay as they were, to the slider's next step."""
        if unit == self._unit:
            return
        at, relapses = self.at, None
        if self.relapses.text():
            with suppress(InputError):
                relapses = self._relapse_years()
        self._unit = unit
        if relapses:
            self._write_relapses(relapses)
        with QSignalBlocker(self):
            self._look_up()
            self.time.setValue(self._steps(at))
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
                self.time.setValue(self._steps(study.window.at))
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
        self._write_relapses(patient.relapses)
        for name, field in self.fields.items():
            value = patient.values.get(name, "")
            with QSignalBlocker(field):
                if isinstance(field, Choice):
                    field.setCurrentIndex(max(field.findText(str(value)), 0))
                else:
                    field.setText(value if isinstance(value, str) else f"{value:.12g}")

    def _write_relapses(self, years: tuple[float, ...]) -> None:
        self.relapses.setText(" ".join(f"{each * UNITS_A_YEAR[self._unit]:.4g}" for each in years))

    def _limit_time(self, followed_to: float) -> None:
        if self._study:
            self.time.setMaximum(self._steps(min(followed_to, self._study.span)) - 1)

    def _typed(self) -> None:
        self.id.clear()
        self._look_up()

    def _write_time(self) -> None:
        self._time_label.setText(f"Alive at {self._shown_time:.{_DECIMALS[self._unit]}f} {self._unit}")
        self._relapses_label.setText(f"Relapses ({self._unit} since entry)")
        self.relapses.setAccessibleName(self._relapses_label.text())
        self.time.setPageStep(self._steps(0.25))

    def _moved(self) -> None:
        self._write_time()
        self.add.setEnabled(self.at > 0)
        self.changed.emit()

    def _add_relapse(self) -> None:
        self.relapses.setText(f"{self.relapses.text().strip()} {self._shown_time:g}".strip())
        self._typed()

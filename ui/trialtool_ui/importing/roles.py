"""The panel in which the user says which column is what."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QFrame, QLineEdit, QScrollArea, QWidget

from trialtool.importing.tables import TABLES
from trialtool.trial.columns import CLASS_KEYS
from trialtool_ui.importing.review import Review
from trialtool_ui.options import Choice, Ticks
from trialtool_ui.widgets import label, set_role

TITLES = {
    "sheet": "Patients are in",
    "relapse_sheet": "Relapses are in",
    "layout": "Layout",
    "id": "Patient id",
    "arm": "Arm",
    "control": "Control arm",
    "entry": "Date of entry",
    "last_contact": "Last contact",
    "time": "Or duration",
    "start": "Interval start",
    "stop": "Interval end",
    "unit": "Time unit",
    "endpoint": "Endpoint column",
    "death_parameter": "Parameter",
    "death": "Date of death",
    "status": "Status",
    "dead": "Dead when",
    "relapse_parameters": "Parameters",
    "relapse_id": "Patient id",
    "relapses": "Dates or times",
    "relapse_status": "Indicator",
    "relapsed": "Relapse when",
    "relapse_end": "Recorded until",
    "treatment_received": "Received",
    "treated": "Treated flag",
    "first_dose": "First dose",
    "last_dose": "Last dose",
    "treatment_status": "Status",
    "treatment_reason": "Why it stopped",
    "study_status": "Status",
    "study_reason": "Reason",
    "study_end": "Date",
    "death_cause": "Cause of death",
    "ae_sheet": "They are in",
    "ae_id": "Patient id",
    "ae_term": "Term",
    "ae_organ_class": "Organ class",
    "ae_onset": "Onset",
    "ae_end": "End",
    "ae_grade": "Grade",
    "ae_serious": "Serious",
    "ae_serious_values": "Serious when",
    "ae_related": "Related",
    "ae_related_values": "Related when",
    "ae_fatal": "Outcome",
    "ae_fatal_values": "Fatal when",
    "ae_stopped": "Action taken",
    "ae_stopped_values": "Stopped when",
    "ae_emergent": "Emergent flag",
    "ae_emergent_values": "Emergent when",
    "centre": "Centre",
    "population": "Population flag",
    "included": "Included when",
    "screen_failures": "Screen failures",
    "ignore": "Ignore",
    "date_order": "Date order",
    "partial_dates": "Partial dates",
    "decimal": "Decimal mark",
}
_HEADINGS = {
    "sheet": "File",
    "id": "Patients",
    "entry": "Follow-up",
    "death_parameter": "Deaths",
    "relapse_parameters": "Relapses",
    "treatment_received": "Treatment, if recorded",
    "study_status": "Leaving the study",
    "ae_sheet": "Adverse events",
    "centre": "Optional",
}
_FIXED: dict[str, dict[Any, str]] = {
    "layout": {
        "patients": "One row a patient",
        "start-stop": "Start-stop rows",
        "endpoints": "One row an endpoint",
        "adam": "CDISC ADaM",
        "redcap": "REDCap",
    },
    "unit": {"days": "Days", "weeks": "Weeks", "months": "Months", "years": "Years"},
    "date_order": {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"},
    "partial_dates": {None: "Refuse them", "first": "First day", "middle": "Middle day", "last": "Last day"},
    "screen_failures": {"leave out": "Leave out", "keep": "Keep"},
    "decimal": {".": "Point: 1.5", ",": "Comma: 1,5"},
}
_OPPOSITE = {"dead": "alive", "relapsed": "not_relapsed", "included": "excluded"}
# What a new choice makes void, so that it is proposed again.
_VOIDS = {
    "status": ("dead", "alive"),
    "population": ("included", "excluded"),
    "relapse_status": ("relapsed", "not_relapsed"),
    "relapses": ("relapse_status", "relapsed", "not_relapsed"),
    "relapse_sheet": (
        "layout",
        "relapse_id",
        "relapses",
        "relapse_status",
        "relapsed",
        "not_relapsed",
        "ignore",
    ),
    "ae_sheet": tuple(key for key in TITLES if key.startswith("ae_")),
    **{key.removesuffix("_values"): (key,) for key in TITLES if key.endswith("_values")},
    "time": ("unit",),
    "stop": ("unit",),
}


class Roles(QScrollArea):
    chosen = Signal(object)  # changes to the mapping, by key; None has a key proposed again

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedWidth(max(340, 20 * self.fontMetrics().height()))
        panel = QFrame()
        set_role(panel, "card")
        self._form = QFormLayout(panel)
        self._form.setContentsMargins(14, 10, 14, 12)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.fields: dict[str, Choice | Ticks] = {}
        self._review: Review | None = None
        for key, title in TITLES.items():
            if key in _HEADINGS:
                heading = _HEADINGS[key]
                self._form.addRow(label(heading, "heading"))
            self._add_row(title, self._field(key, f"{heading}: {title}"))
        self.codes = {
            "missing": QLineEdit(placeholderText="Such as NK; age=-99"),
            "not_missing": QLineEdit(placeholderText="Such as region=NA"),
        }
        for (key, edit), title in zip(self.codes.items(), ("Missing codes", "Not missing"), strict=True):
            edit.setAccessibleName(title)
            edit.editingFinished.connect(partial(self._type_codes, key))
            self._add_row(title, edit)
        self.setWidget(panel)

    def _add_row(self, title: str, field: QWidget) -> None:
        caption = label(title, wrap=False)
        if not isinstance(field, Ticks):  # level with the box's text
            field.ensurePolished()
            caption.setMinimumHeight(field.sizeHint().height())
        self._form.addRow(caption, field)

    def _type_codes(self, key: str) -> None:
        edit = self.codes[key]
        if edit.isModified():
            edit.setModified(False)
            self.chosen.emit({key: [code.strip() for code in edit.text().split(";") if code.strip()] or None})

    def _field(self, key: str, name: str) -> QWidget:
        several = key in (*_OPPOSITE, "relapses", "relapse_parameters", "ignore") or key.endswith("_values")
        field = Ticks() if several else Choice()
        field.setAccessibleName(name)
        if isinstance(field, Ticks):
            field.itemChanged.connect(partial(self._choose, key))
        else:
            field.currentIndexChanged.connect(partial(self._choose, key))
        self.fields[key] = field
        return field

    def show_review(self, review: Review, control: str | None, named: bool) -> None:
        self._review, found = review, review.found
        values: dict[str, Any] = found.mapping.to_dict() | {
            "relapse_status": next(iter(found.mapping.relapse_status or ()), ""),
            "control": control,
        }
        for table, keys in TABLES.items():
            values[keys.sheet] = found.tables[table].name if table in found.tables else ""
        for question in found.questions:
            values |= {key: value for key, value in question.answers[0].items() if key == "decimal"}
        for question in found.questions:
            # What the counts assume meanwhile must not look like a recommendation.
            for key in question.choices[0] if question.choices else ():
                if key in _OPPOSITE:
                    values[key] = ()
                elif len(question.choices[0]) == 1 and isinstance(self.fields.get(key), Choice):
                    values[key] = None
        for key, edit in self.codes.items():
            edit.setText("; ".join(values.get(key, ())))
        offers: dict[str, Mapping[Any, str]] = {
            key: menu if isinstance(self.fields[key], Ticks) else {"": "None"} | menu
            for key, menu in review.menus.items()
        }
        offers |= {key: menu for key, menu in _FIXED.items() if key in values or key == "partial_dates"}
        if len(sheets := {name: shown.label for name, shown in review.sheets.items()}) > 1:
            others = {name: caption for name, caption in sheets.items() if name != values["sheet"]}
            offers |= {"sheet": sheets, "relapse_sheet": {"": "The same sheet"} | others}
        offers["ae_sheet"] = {"": "None"} | {name: shown.label for name, shown in review.sheets.items()}
        if named and found.draft and found.draft.arms:
            offers["control"] = {name: name for name in found.draft.arms}
        for key, field in self.fields.items():
            self._form.setRowVisible(field, key in offers)
            if isinstance(field, Ticks):
                field.offer(offers.get(key, {}), values.get(key, ()))
            else:
                field.offer(offers.get(key, {}), values.get(key, None if key in _FIXED else ""))

    def _choose(self, key: str, *_: object) -> None:
        assert self._review
        value, mapping = self.fields[key].value, self._review.found.mapping
        changes: dict[str, Any] = dict.fromkeys(_VOIDS.get(key, ())) | {key: value}
        if key in ("sheet", "layout"):
            kept = [*CLASS_KEYS.values(), *self.codes]
            if key == "layout":
                kept += [keys.sheet for keys in TABLES.values()]
            changes = {name: None for name in type(mapping).model_fields if name not in kept} | changes
        elif key in _OPPOSITE:
            changes[_OPPOSITE[key]] = [each for each in self._review.menus[key] if each not in value]
        elif key in ("relapses", "relapse_parameters"):
            unticked = {*(mapping.ignore or ()), *(getattr(mapping, key) or ())} - set(value)
            changes["ignore"] = sorted(unticked) or None
        elif key == "ignore":  # what it holds besides columns, such as parameters, stays
            changes[key] = [
                *value,
                *(each for each in mapping.ignore or () if each not in self._review.menus[key]),
            ]
        elif key == "relapse_status":
            changes[key] = [value] if value else []
        elif key in ("last_contact", "time") and value:
            changes["time" if key == "last_contact" else "last_contact"] = ""
        self.chosen.emit(changes)

"""The Prognosis page: dynamic predictions, and how good they are."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QTabBar

from trialtool.blinding.pooled import blinded
from trialtool.job_inputs import POOLED_PROGNOSIS, POOLED_PROGNOSTIC_FIT, PROGNOSIS, PROGNOSTIC_FIT
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.report.content import Section
from trialtool.support.errors import InputError, TrialtoolError
from trialtool.support.output_kinds import OutputKind
from trialtool_ui.options import covariates
from trialtool_ui.pages.base import Command, Page
from trialtool_ui.pages.patient_form import PatientForm
from trialtool_ui.state import State
from trialtool_ui.widgets import Destination, ask_destination, ask_open_path, button, label
from trialtool_ui.worker import Outcome, Worker
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.prognosis.patient import Patient
    from trialtool.prognosis.study import PrognosticModel, PrognosticStudy
    from trialtool.prognosis.validation import Validation

TABS = ONE, ALL, ERROR, CONCORDANCE, MODELS = (
    "One patient",
    "All patients",
    "Prediction error",
    "Concordance",
    "Models",
)


class PrognosisPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.saved: PrognosticModel | None = None
        self._saved_path = Path()
        self.study: PrognosticStudy | None = None
        self.validation: Validation | None = None
        self._run_plan = workspace.state.plan  # as it stood when the study was fitted and validated
        self._validation_problem = ""
        self._origin: object = None  # of the results
        self._bands = Worker(self)
        self._banded: dict[
            object, Section | None
        ] = {}  # the latest patient's section; None until it is ready
        self.tabs = QTabBar(expanding=False)
        self.tabs.setAccessibleName("Prognosis results")
        for title in TABS:
            self.tabs.addTab(title)
        self.results.insertWidget(0, self.tabs)
        self.form = PatientForm()
        self._add_options()
        self.tabs.currentChanged.connect(self.update_page)
        self.form.changed.connect(self.update_page)

    @property
    def tab(self) -> str:
        return TABS[self.tabs.currentIndex()]

    def _add_options(self) -> None:
        options = self.options
        options.group("Patient", when=lambda _: self.tab == ONE and self.study is not None)
        options.add(self.form)
        options.group("Prediction")
        options.entry(
            "prognosis.at", "Time of prediction (years)", "Automatic", when=lambda _: self.tab != ONE
        )
        options.entry("prognosis.window", "Window (years)", "Automatic", "How far ahead a prediction looks.")
        options.choice(
            "prognosis.centre",
            "Centre",
            lambda state: {None: "As the data give it", "": "None", **covariates(state)},
            "Patients of one centre share a frailty.",
            when=lambda _: self.tab == CONCORDANCE,
        )
        options.note("Arms play no part here unless they are named.", when=lambda state: not state.named)
        options.group("Files")
        self.export_button = options.add(button("Export to Excel…", self._export))
        self.save_button = options.add(
            button("Save the model…", self._save_model), when=lambda _: not self.saved
        )
        tip = "Validate on this trial a model that was saved from another."
        options.add(button("Apply a saved model…", self._open_model), tip=tip, when=lambda _: not self.saved)
        self._saved_name = options.add(label(role="muted"), when=lambda _: bool(self.saved))
        options.add(
            button("Use this trial's own model", partial(self._use, None)), when=lambda _: bool(self.saved)
        )
        options.group("More options", folded=True)
        options.entry("prognosis.folds", "Cross-validation folds")
        options.entry(
            "prognosis.risk_groups", "Risk groups", tip="For calibration; fewer where they would be small."
        )
        options.entry("prognosis.draws", "Draws for the bands")
        options.entry("prognosis.bootstraps", "Bootstrap samples", tip="For the concordance's intervals.")
        options.entry("prognosis.concordance_time", "Uno's time limit (years)", "A tenth still at risk")

    def command(self) -> Command:
        words = []
        if not self.workspace.state.named:
            words.append("--pooled")
        if self.saved:
            words += ["--model", str(self._saved_path)]
        if self.tab == ONE and self.study:
            with suppress(InputError):
                words += ["--window", f"{self.study.window_from(self.form.at).width:.12g}", "--bands"]
            words += self.form.words()
        return Command("predict" if self.tab in (ONE, ALL) else "validate", tuple(words))

    def update_page(self) -> None:
        state = self.workspace.state
        origin = (state.trial, state.named, self.saved)
        if origin != self._origin:
            self._origin, self.study, self.validation, self._validation_problem = origin, None, None, ""
            self._bands.cancel()
            self.form.offer(None)
            self.say("")
        super().update_page()

    def run(self) -> None:
        state, saved = self.workspace.state, self.saved
        if state.trial is None:
            return
        needs_arms = state.named and not saved
        if (needs_arms or state.mistakes) and not self.workspace.ready():
            return
        inputs = state.trial, state.plan

        def fit(job: Job) -> "PrognosticStudy":
            from trialtool.prognosis.study import prepare

            # Coded arms are left out as hidden ones are: a patient's predicted risk would give their arm away.
            return prepare(*(inputs if state.named else blinded(*inputs)), saved, job)

        self._start("Fitting the model", fit, partial(self._validate, state.plan), self.workspace.complain)

    def _validate(self, plan: Plan, study: "PrognosticStudy") -> None:
        def validate(job: Job) -> "Validation":
            from trialtool.prognosis.validation import validate_study

            return validate_study(study, job)

        def keep(validation: "Validation | None", problem: object = "") -> None:
            self.validation, self._validation_problem = validation, str(problem)
            self.update_page()

        self._run_plan, self.study, self.validation, self._validation_problem = plan, study, None, ""
        self._start("Validating", validate, keep, partial(keep, None))
        self.form.offer(study)

    def _start(
        self,
        title: str,
        work: Callable[[Job], Outcome],
        done: Callable[[Outcome], object],
        failed: Callable[[TrialtoolError], object],
    ) -> None:
        """Whatever comes of the job is dropped if the arms were hidden, or the model swapped, meanwhile."""
        origin = self._origin

        def if_current(take: Callable[[Any], object], outcome: object) -> None:
            if origin == self._origin:
                take(outcome)

        self.workspace.start(title, work, partial(if_current, done), partial(if_current, failed))

    def refresh(self, state: State) -> None:
        fit, whole = (PROGNOSTIC_FIT, PROGNOSIS) if state.named else (POOLED_PROGNOSTIC_FIT, POOLED_PROGNOSIS)
        stale = self.study is None or bool(state.mistakes) or fit.differ(self._run_plan, state.plan)
        # Predictions follow these options with no new fit.
        if self.study and not stale and self.study.plan.prognosis.to_dict() != state.plan.prognosis.to_dict():
            followed = self.study.plan.changed({"prognosis": state.plan.prognosis.to_dict()})
            self.study = replace(self.study, plan=followed)
        validated = self.validation is not None and not stale and not whole.differ(self._run_plan, state.plan)
        cannot_be_validated = not stale and self.validation is None and bool(self._validation_problem)
        self.export_button.setEnabled(validated or cannot_be_validated)
        self.save_button.setEnabled(validated)
        if self.study is None:
            self.invite(
                "Run fits the model, predicts each patient's risk of death, and validates the predictions."
            )
        elif self.tab == ONE:
            self._present_patient(self.study, stale)
        elif self.tab == ALL:
            self.present((ALL, self.study), partial(_cohort_section, self.study), stale)
        elif self.validation:
            self.present(
                (self.tab, self.validation),
                partial(_validation_section, self.validation, self.tab),
                not validated,
            )
        elif self._validation_problem:
            self.say("The predictions cannot be validated", self._validation_problem, offer_run=True)
        else:
            self.invite("Run validates the predictions.")

    def _present_patient(self, study: "PrognosticStudy", stale: bool) -> None:
        """The curve at once, and its bands when they are ready."""
        try:
            patient, at = self.form.patient(), self.form.at
        except InputError as error:
            self.say("Nothing to show", str(error))
            return
        key = (study, at, repr(patient))

        def arrived(section: Section) -> None:
            self._banded = {key: section}
            self.update_page()

        def failed(error: TrialtoolError) -> None:
            if not isinstance(error, InputError):  # which the page shows in the curve's place
                self.workspace.announced.emit(str(error))

        banded = self._banded.get(key)
        self.present((key, banded), lambda: banded or _patient_section(study, patient, at), stale)
        if key not in self._banded:
            self._banded = {key: None}
            self._bands.cancel()
            self._bands.start("", partial(_patient_section, study, patient, at), arrived, failed)

    def _export(self) -> None:
        study, validation, at, patient = self.study, self.validation, self.form.at, None
        assert study is not None
        with suppress(InputError):
            patient = self.form.patient()

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.prognosis_workbook import validation_sections, write_prognosis

            sections = [*(validation_sections(validation) if validation else ()), _cohort_section(study)]
            if patient:
                sections.append(_patient_section(study, patient, at, job))
            write_prognosis(to.path, study, sections, job, to.force)

        self.export("prognosis", ".xlsx", OutputKind.PROGNOSIS_REPORT, write)

    def _save_model(self) -> None:
        from trialtool.project.saved_model import save_model

        assert self.validation is not None
        model, sources = self.validation.model, [source.path for source in self.validation.study.sources]
        name = f"{model.trial_name} model.json"
        if to := ask_destination(self, "Save the model", name, "Saved model", OutputKind.MODEL):
            self.workspace.start(
                "Saving the model",
                lambda job: save_model(model, to.path, sources, to.force),
                lambda _: self.workspace.announced.emit(f"Saved {to.path}"),
            )

    def _open_model(self) -> None:
        def read(job: Job) -> "PrognosticModel":
            from trialtool.project.saved_model import load_model

            return load_model(str(path))

        if path := ask_open_path(self, "Apply a saved model", "Saved model (*.json)"):
            self._saved_path = path
            self.workspace.start(f"Reading {path.name}", read, self._use)

    def _use(self, saved: "PrognosticModel | None") -> None:
        self.saved = saved
        self._saved_name.setText(f"Using the model saved from {saved.trial_name}." if saved else "")
        self.update_page()
        self.run()


def _patient_section(
    study: "PrognosticStudy", patient: "Patient", at: float, job: Job | None = None
) -> Section:
    """With a job to cancel them by, the bands are drawn too."""
    from trialtool.prognosis.prediction import predict_patient
    from trialtool.report.sections.prognosis_prediction import prediction_section

    return prediction_section(predict_patient(study, patient, study.window_from(at), job is not None, job))


def _cohort_section(study: "PrognosticStudy") -> Section:
    from trialtool.prognosis.prediction import predict_cohort
    from trialtool.report.sections.prognosis_prediction import prediction_section

    return prediction_section(predict_cohort(study, study.window))


def _validation_section(validation: "Validation", tab: str) -> Section:
    from trialtool.report.sections.prognosis_accuracy import accuracy_section
    from trialtool.report.sections.prognosis_frailty import alternatives_section, concordance_section

    sections = {ERROR: accuracy_section, CONCORDANCE: concordance_section, MODELS: alternatives_section}
    return sections[tab](validation)

"""The Prognosis page: dynamic predictions, and how good they are."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QTabBar

from trialtool.blinding.pooled import blinded
from trialtool.job_inputs import POOLED_PROGNOSIS, POOLED_PROGNOSTIC_FIT, PROGNOSIS, PROGNOSTIC_FIT, JobInputs
from trialtool.jobs import Job
from trialtool.report.content import Section
from trialtool.support.errors import InputError, TrialtoolError
from trialtool.support.output_kinds import OutputKind
from trialtool_ui.file_dialogs import Destination, ask_destination, ask_open_path
from trialtool_ui.follower import Follower, prognosis_is_quick
from trialtool_ui.options import covariates
from trialtool_ui.pages.base import Command, Page
from trialtool_ui.pages.patient_form import PatientForm
from trialtool_ui.state import State
from trialtool_ui.widgets import button, label
from trialtool_ui.worker import Worker
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.prognosis.patient import Patient
    from trialtool.prognosis.study import PrognosticModel, PrognosticStudy
    from trialtool.prognosis.validation import Validation
    from trialtool.project.kept import KeptPrognosis

TABS = ONE, ALL, TODAY, ERROR, CONCORDANCE, MODELS = (
    "One patient",
    "All patients",
    "From today",
    "Prediction error",
    "Concordance",
    "Models",
)
_WORDING = "time_unit", "relapse_word", "relapse_plural"


def _part(state: State) -> str:
    """Coded arms are left out as hidden ones are: a patient's predicted risk would give their arm away."""
    return "prognosis" if state.named else "pooled_prognosis"


def _kept(state: State) -> "KeptPrognosis | None":
    return state.prognosis if state.named else state.pooled_prognosis


def _saved(state: State) -> "PrognosticModel | None":
    kept = _kept(state)
    return kept.study.saved if kept else None


def _deciding(state: State) -> tuple[JobInputs, JobInputs]:
    """The fit, and the validation."""
    return (PROGNOSTIC_FIT, PROGNOSIS) if state.named else (POOLED_PROGNOSTIC_FIT, POOLED_PROGNOSIS)


def _inputs(state: State) -> object:
    return state.trial, state.named, _saved(state), _deciding(state)[1].of(state.plan)


class PrognosisPage(Page):
    follower: Follower

    def __init__(self, workspace: Workspace) -> None:
        follower = Follower(workspace)
        super().__init__(workspace, follower)
        follower.setParent(self)
        self.study: PrognosticStudy | None = None  # the kept one, with the window that is on screen
        self._fitted: PrognosticStudy | None = None  # the kept one
        self._origin: object = None  # of the patient in the form
        self._bands = Worker(self)
        self._banded: dict[object, Section | None] = {}  # the latest patient's section, once it is ready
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
        options.time_entry(
            "prognosis.at",
            "Time of prediction (years)",
            "Automatic",
            when=lambda _: self.tab not in (ONE, TODAY),
        )
        options.time_entry(
            "prognosis.window", "Window (years)", "Automatic", "How far ahead a prediction looks."
        )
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
            button("Save the model…", self._save_model), when=lambda state: not _saved(state)
        )
        tip = "Validate on this trial a model that was saved from another."
        options.add(
            button("Apply a saved model…", self._open_model), tip=tip, when=lambda state: not _saved(state)
        )
        self._saved_name = options.add(label(role="muted"), when=lambda state: bool(_saved(state)))
        options.add(
            button("Use this trial's own model", partial(self._fit, None, "")),
            when=lambda state: bool(_saved(state)),
        )
        options.group("More options", folded=True)
        options.entry("prognosis.folds", "Cross-validation folds")
        options.entry(
            "prognosis.risk_groups", "Risk groups", tip="For calibration; fewer where they would be small."
        )
        options.entry("prognosis.bootstraps", "Bootstrap samples", tip="For the concordance's intervals.")
        options.time_entry("prognosis.concordance_time", "Uno's time limit (years)", "A tenth still at risk")

    def command(self) -> Command:
        state, words = self.workspace.state, []
        if not state.named:
            words.append("--pooled")
        if (kept := _kept(state)) and kept.model_path:
            words += ["--model", kept.model_path]
        if self.tab == TODAY:
            words.append("--from-today")
        if self.tab == ONE and self.study:
            with suppress(InputError):
                words += ["--window", f"{self.study.window_from(self.form.at).width:.12g}", "--bands"]
            words += self.form.words()
        return Command("predict" if self.tab in (ONE, ALL, TODAY) else "validate", tuple(words))

    def update_page(self) -> None:
        state = self.workspace.state
        kept, origin = _kept(state), (state.trial, state.named)
        if origin != self._origin:
            self._origin, self.study, self._fitted = origin, None, None
            self._bands.cancel()
            self.follower.rest()
            self.form.offer(None)
            self.say("")
        self.form.show_times_in(state.plan.report.time_unit)
        if (fitted := kept.study if kept else None) is not self._fitted:
            self.study = self._fitted = fitted
            self.form.offer(fitted)
        super().update_page()

    def run(self) -> None:
        kept = _kept(self.workspace.state)
        self._fit(_saved(self.workspace.state), kept.model_path if kept else "")

    def _fit(self, saved: "PrognosticModel | None", path: str) -> None:
        """The predictions come first, since validation takes far longer."""
        state = self.workspace.state
        needs_arms = state.named and not saved
        if state.trial is None or ((needs_arms or state.mistakes) and not self.workspace.ready()):
            return

        def fitted(kept: "KeptPrognosis") -> None:
            self.follower.rest()
            self.workspace.keep(_part(state), kept)
            self.workspace.start("Validating", partial(_validated, kept), partial(validated, kept))

        def validated(before: "KeptPrognosis", kept: "KeptPrognosis") -> None:
            if getattr(self.workspace.state, _part(state)) is before:
                self.workspace.keep(_part(state), kept)

        self.follower.rest(_inputs(state))
        self.workspace.start("Fitting the model", partial(_fitted, state, saved, path), fitted)

    def _follow(self, state: State) -> None:
        kept, opened, (_, whole) = _kept(state), self.workspace.as_opened, _deciding(state)
        if kept is None:
            is_wanted = not state.named and state.prognosis is not None
        else:
            is_as_saved = kept is _kept(opened) and not whole.differ(opened.plan, state.plan)
            is_wanted = whole.differ(kept.plan, state.plan) and not is_as_saved
        if is_wanted and not state.mistakes and state.trial and prognosis_is_quick(state.trial, state.plan):
            fit = partial(_fitted, state, _saved(state), kept.model_path if kept else "")
            keep = partial(self.workspace.keep, _part(state))
            self.follower.follow(_inputs(state), lambda job: _validated(fit(job), job), keep)
        else:
            self.follower.rest()

    def refresh(self, state: State) -> None:
        self._follow(state)
        kept, saved, (fit, whole) = _kept(state), _saved(state), _deciding(state)
        stale = kept is None or bool(state.mistakes) or fit.differ(kept.plan, state.plan)
        is_current = kept is not None and not stale and not whole.differ(kept.plan, state.plan)
        if self.study and not stale:  # predictions follow these options with no new fit
            word = {key: getattr(state.plan.report, key) for key in _WORDING}
            plan = self.study.plan.changed({"prognosis": state.plan.prognosis.to_dict(), "report": word})
            if plan != self.study.plan:
                self.study = replace(self.study, plan=plan)
        self.export_button.setEnabled(is_current and bool(kept and (kept.validation or kept.problem)))
        self.save_button.setEnabled(is_current and bool(kept and kept.validation))
        self._saved_name.setText(f"Using the model saved from {saved.trial_name}." if saved else "")
        if kept is None or self.study is None:
            self.invite(
                "Run fits the model, predicts each patient's risk of death, and validates the predictions."
            )
        elif self.tab == ONE:
            self._present_patient(self.study, stale)
        elif self.tab in (ALL, TODAY):
            section = _cohort_section if self.tab == ALL else _living_section
            self.present((self.tab, self.study), partial(section, self.study), stale)
        elif kept.validation:
            build = partial(_validation_section, _worded_as(kept.validation, self.study), self.tab)
            self.present((self.tab, kept.validation, self.study.plan.report), build, not is_current)
        elif kept.problem and is_current:
            self.say("The predictions cannot be validated", kept.problem)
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
        kept, study, at, patient = _kept(self.workspace.state), self.study, self.form.at, None
        assert kept and study
        with suppress(InputError):
            patient = self.form.patient()

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.prognosis_workbook import validation_sections, write_prognosis

            sections = validation_sections(_worded_as(kept.validation, study)) if kept.validation else []
            sections.append(_cohort_section(study))
            if not study.cohort.ended.all():
                sections.append(_living_section(study))
            if patient:
                sections.append(_patient_section(study, patient, at, job))
            write_prognosis(to.path, study, sections, job, to.force)

        self.export("prognosis", ".xlsx", OutputKind.PROGNOSIS_REPORT, write)

    def _save_model(self) -> None:
        from trialtool.project.saved_model import save_model

        kept = _kept(self.workspace.state)
        assert kept and kept.validation
        model, sources = kept.validation.model, self.workspace.state.inputs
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
            self.workspace.start(f"Reading {path.name}", read, lambda model: self._fit(model, str(path)))


def _fitted(state: State, saved: "PrognosticModel | None", path: str, job: Job) -> "KeptPrognosis":
    from trialtool.prognosis.study import prepare
    from trialtool.project.kept import KeptPrognosis

    assert state.trial
    trial, plan = (state.trial, state.plan) if state.named else blinded(state.trial, state.plan)
    return KeptPrognosis(state.plan, prepare(trial, plan, saved, job), path)


def _validated(kept: "KeptPrognosis", job: Job) -> "KeptPrognosis":
    from trialtool.prognosis.validation import validate_study

    try:
        return replace(kept, validation=validate_study(kept.study, job))
    except TrialtoolError as error:  # the predictions stand without it
        return replace(kept, problem=str(error))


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


def _living_section(study: "PrognosticStudy") -> Section:
    from trialtool.prognosis.living import living_risks
    from trialtool.report.sections.prognosis_living import living_section

    return living_section(living_risks(study))


def _worded_as(validation: "Validation", study: "PrognosticStudy") -> "Validation":
    own = validation.study
    return replace(validation, study=replace(own, plan=own.plan.worded_as(study.plan)))


def _validation_section(validation: "Validation", tab: str) -> Section:
    from trialtool.report.sections.prognosis_accuracy import accuracy_section
    from trialtool.report.sections.prognosis_frailty import alternatives_section, concordance_section

    sections = {ERROR: accuracy_section, CONCORDANCE: concordance_section, MODELS: alternatives_section}
    return sections[tab](validation)

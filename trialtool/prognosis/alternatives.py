"""The plan's model beside others that differ from it in one choice."""

from dataclasses import dataclass
from typing import Any

from trialtool.jobs import Job
from trialtool.models.frailty.fit import fit_histories
from trialtool.models.frailty.model import JointModel
from trialtool.prognosis.prediction_error import fixed_settings
from trialtool.prognosis.study import PrognosticStudy
from trialtool.support.errors import ModelError

PLANNED = "As planned"
# For each setting, its two values and their names.
_CHOICES: dict[str, dict[Any, str]] = {
    "frailty": {"gamma": "Gamma frailty", "lognormal": "Log-normal frailty"},
    "time_scale": {"calendar": "Calendar time", "gap": "Gap time"},
    "baseline": {"splines": "Spline baselines", "weibull": "Weibull baselines"},
    "relapse_effect": {True: "With the relapse effect", False: "No relapse effect"},
}


@dataclass(frozen=True, eq=False)
class Alternative:
    name: str
    model: JointModel | None  # None: it did not converge

    def to_dict(self) -> dict[str, Any]:
        model = self.model
        if model is None:
            measures = "loglik", "effective_parameters", "likelihood_cross_validation", "theta", "alpha"
            return {"name": self.name, "converged": False} | dict.fromkeys(measures)
        return {
            "name": self.name,
            "converged": True,
            "loglik": model.loglik,
            "effective_parameters": float(model.degrees_of_freedom.sum()),
            "likelihood_cross_validation": model.likelihood_cross_validation,
            "theta": model.theta,
            "alpha": model.alpha.value if model.alpha else None,
        }


def fit_alternatives(study: PrognosticStudy, job: Job) -> tuple[Alternative, ...]:
    """The planned model comes first. A choice that cannot matter for these data is left out."""
    settings, structure = fixed_settings(study), study.model.structure
    keys = list(_CHOICES) if study.model.has_relapses else ["baseline"]
    if structure.first_only and "time_scale" in keys:
        keys.remove("time_scale")

    def fit(key: str) -> Alternative:
        [value] = _CHOICES[key].keys() - {getattr(settings, key)}
        try:
            model = fit_histories(
                study.histories, structure.terms, settings.changed({key: value}), job=job
            ).model
        except ModelError:
            model = None
        return Alternative(_CHOICES[key][value], model)

    return (Alternative(PLANNED, study.model), *job.map("Fitting other models", fit, keys))

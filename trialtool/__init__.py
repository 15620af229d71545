"""Interim survival analysis for monitoring boards, with unobserved deaths imputed from relapses."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trialtool.analysis import analyse as analyse
    from trialtool.charter import design_table as design_table
    from trialtool.importing.loading import load as load
    from trialtool.plan import Plan as Plan
    from trialtool.prognosis.living import predict_from_today as predict_from_today
    from trialtool.prognosis.patient import Patient as Patient
    from trialtool.prognosis.prediction import predict as predict
    from trialtool.prognosis.validation import validate as validate
    from trialtool.project.saved_model import load_model as load_model
    from trialtool.project.saved_model import save_model as save_model
    from trialtool.support.errors import InputError as InputError

# Imported on first use, so that `trialtool --help` and the window do not wait for numba and pandas.
_HOMES = {
    "InputError": "support.errors",
    "Plan": "plan",
    "Patient": "prognosis.patient",
    "analyse": "analysis",
    "design_table": "charter",
    "load": "importing.loading",
    "load_model": "project.saved_model",
    "predict": "prognosis.prediction",
    "predict_from_today": "prognosis.living",
    "save_model": "project.saved_model",
    "validate": "prognosis.validation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trialtool' has no attribute {name!r}")
    return getattr(import_module(f"trialtool.{_HOMES[name]}"), name)

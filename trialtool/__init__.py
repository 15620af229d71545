"""Interim survival analysis for monitoring boards, with unobserved deaths imputed from relapses."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trialtool.analysis import analyse as analyse
    from trialtool.data.loading import load as load
    from trialtool.errors import InputError as InputError
    from trialtool.plan import Plan as Plan

# Imported on first use, so that `trialtool --help` and the window do not wait for numba and pandas.
_HOMES = {
    "InputError": "errors",
    "Plan": "plan",
    "analyse": "analysis",
    "load": "data.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trialtool' has no attribute {name!r}")
    return getattr(import_module(f"trialtool.{_HOMES[name]}"), name)

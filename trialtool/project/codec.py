"""This package's dataclasses as JSON, with their arrays of numbers set aside. Nothing is pickled."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from enum import Enum
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtool.settings.base import Settings

# Where format 1 found the classes that have moved.
_MOVED = {
    "trialtool.data.trial": "trialtool.trial.trial",
    "trialtool.data.cut": "trialtool.trial.cut",
    "trialtool.data.terms": "trialtool.trial.terms",
    "trialtool.data.mapping": "trialtool.settings.data",
    "trialtool.frailty.settings": "trialtool.settings.model",
    "trialtool.frailty.model": "trialtool.models.frailty.model",
    "trialtool.frailty.structure": "trialtool.models.frailty.structure",
    "trialtool.frailty.baselines": "trialtool.models.frailty.baselines",
    "trialtool.frailty.penalty": "trialtool.models.frailty.penalty",
    "trialtool.frailty.checks": "trialtool.models.frailty.checks",
    "trialtool.imputation.settings": "trialtool.settings.imputation",
    "trialtool.monitoring.settings": "trialtool.settings.monitoring",
    "trialtool.monitoring.outlook": "trialtool.monitoring.assumptions",
    "trialtool.report.codes": "trialtool.blinding.codes",
    "trialtool.project.file": "trialtool.project.archive",
}


def encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """Whatever JSON lacks becomes an object with a "type". Arrays are appended to `arrays`."""
    kind = f"{type(value).__module__}.{type(value).__name__}"
    if isinstance(value, Enum):
        return {"type": kind, "value": value.name}
    if isinstance(value, np.generic):
        return encode(value.item(), arrays)
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        items = [encode(each, arrays) for each in value]
        return items if isinstance(value, tuple) else {"type": "list", "value": items}
    if isinstance(value, date):
        return {"type": "date", "value": value.isoformat()}
    if isinstance(value, Mapping):
        return {"type": "dict", "value": encode(tuple(value.items()), arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"type": "texts", "value": value.tolist()}
        arrays.append(value)
        return {"type": "array", "value": len(arrays) - 1}
    if isinstance(value, Settings):
        return {"type": kind, "value": value.model_dump(mode="json", exclude_unset=True)}
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.init)
        return {"type": kind, "value": {name: encode(getattr(value, name), arrays) for name in fields}}
    raise TypeError(f"A project cannot hold a {kind}")


def decode(stored: Any, array: Callable[[int], NDArray[Any]]) -> Any:
    if isinstance(stored, list):
        return tuple(decode(each, array) for each in stored)
    if not isinstance(stored, dict):
        return stored
    kind, value = stored["type"], stored["value"]
    plain: dict[str, Callable[[Any], Any]] = {
        "float": float,
        "date": date.fromisoformat,
        "array": array,
        "texts": lambda texts: np.array(texts, object),
        "list": lambda items: list(decode(items, array)),
        "dict": lambda items: dict(decode(items, array)),
    }
    if kind in plain:
        return plain[kind](value)
    if not re.fullmatch(r"trialtool(\.[a-z]\w*)+\.\w+", kind):
        raise ValueError(f"unknown type {kind}")
    module, _, name = kind.rpartition(".")
    module = _MOVED.get(module, module)
    found = getattr(import_module(module), name)
    if issubclass(found, Settings):
        return found.from_dict(value)
    if issubclass(found, Enum):
        return found[value]
    if not hasattr(found, "__dataclass_fields__") or found.__module__ != module:
        raise ValueError(f"unknown type {kind}")
    return found(**{field: decode(each, array) for field, each in value.items()})

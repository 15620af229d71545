"""An entry in a registry. It is imported on first use, so that a plan or a menu can list it without numba."""

import pkgutil
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

Target = TypeVar("Target")


@dataclass(frozen=True)
class Entry(Generic[Target]):
    title: str
    target: str  # "module:name"

    def load(self) -> Target:
        return cast(Target, pkgutil.resolve_name(self.target))

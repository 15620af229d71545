"""Frozen dataclasses as JSON values, with their arrays set aside.

The annotations are the schema, and pydantic holds the values to it. Fields are stored by name and classes not at
all, so a file never says what to import or run.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, NewType, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from trialtool.support.entries import Entry

Stored = TypeVar("Stored")


class UnknownKind(LookupError):
    """A file names an entry that this version's registry lacks."""


@dataclass(eq=False)
class Document:
    """JSON values, in which each array of numbers is its position in `arrays`."""

    values: Any = None
    arrays: list[NDArray[Any]] = field(default_factory=list)

    def add(self, array: NDArray[Any]) -> int:
        """Its position. An array that several fields share is kept once."""
        for position, kept in enumerate(self.arrays):
            if kept is array:
                return position
        self.arrays.append(array)
        return len(self.arrays) - 1


@cache
def schema_of(stored_type: type) -> TypeAdapter[Any]:
    """An unknown field is refused: to pass over it would lose it at the next save."""
    # pydantic takes no config for a bare dataclass. Given for a NewType of one, it holds for all that is inside.
    alias = cast(Any, NewType)("Alias", stored_type)
    return TypeAdapter(alias, config=ConfigDict(extra="forbid"))


def to_document(value: object) -> Document:
    document = Document()
    document.values = plain_json(_dumped(value, document))
    return document


def from_document(stored_type: type[Stored], document: Document) -> Stored:
    schema = schema_of(cast(type, stored_type))
    return cast(Stored, schema.validate_python(document.values, context=document))


def plain_json(values: Any) -> Any:
    """With dates as year-month-day, and the numbers that JSON lacks as "Infinity", "-Infinity" and "NaN"."""

    def scalar(value: date | np.generic) -> Any:
        return value.isoformat() if isinstance(value, date) else value.item()

    return json.loads(json.dumps(values, default=scalar), parse_constant=str)


def _dumped(value: object, document: Document) -> Any:
    """Settings keep only what was set. The warnings would be of numpy's scalars, which `plain_json` converts."""
    stored_type: type = type(value)
    return schema_of(stored_type).dump_python(value, exclude_unset=True, warnings=False, context=document)


class StoredAs:
    """In `Annotated`, it says how to store a type that JSON lacks."""

    description: str  # for the schema

    def write(self, value: Any, document: Document) -> Any:
        raise NotImplementedError

    def read(self, values: Any, document: Document) -> Any:
        raise NotImplementedError

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(
            lambda values, info: self.read(values, info.context),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda value, info: self.write(value, info.context), info_arg=True
            ),
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, str]:
        return {"format": self.description}


class AsArray(StoredAs):
    def __init__(self, dtype: str) -> None:
        self.description = f"{dtype} array"

    def write(self, value: NDArray[Any], document: Document) -> int:
        return document.add(value)

    def read(self, values: int, document: Document) -> NDArray[Any]:
        return document.arrays[values]


class AsTexts(StoredAs):
    """As a list, since numpy would pickle an array of objects."""

    description = "list of texts"

    def write(self, value: NDArray[np.object_], document: Document) -> Any:
        return value.tolist()

    def read(self, values: list[str], document: Document) -> NDArray[np.object_]:
        return np.array(values, object)


class AsKind(StoredAs):
    """One of a registry's dataclasses: its key there, and its fields."""

    description = "kind and fields"

    def __init__(self, registry: Mapping[str, Entry[Any]]) -> None:
        self.registry = registry

    def write(self, value: object, document: Document) -> dict[str, Any]:
        for kind, entry in self.registry.items():
            if entry.load() is type(value):
                return {"kind": kind, "fields": _dumped(value, document)}
        raise TypeError(f"{type(value).__name__} cannot be stored until it is registered")

    def read(self, values: dict[str, Any], document: Document) -> Any:
        if values["kind"] not in self.registry:
            raise UnknownKind(values["kind"])
        return from_document(
            self.registry[values["kind"]].load(), Document(values["fields"], document.arrays)
        )

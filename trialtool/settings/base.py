"""The base of every table of settings that a user can write in TOML."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self, get_args

import tomli_w
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails, PydanticCustomError

from trialtool.support.errors import InputError
from trialtool.support.files import cannot_read
from trialtool.support.words import quoted


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise cannot_read(path, error) from None
    except UnicodeDecodeError:
        raise InputError(f"Cannot read the text of {path}. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        lines, place = text.rstrip().split("\n"), re.search(r"line (\d+)", str(error))
        line = lines[min(int(place[1]), len(lines)) - 1] if place else lines[-1]
        raise InputError(
            f"{path} is not valid TOML: {error}, in: {line.strip()}. Text needs straight quotes, as "
            'control = "Placebo"; a date is written cutoff = 2025-06-30; and a key may stand only once.'
        ) from None


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting, by its dotted key."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def one_of(names: Collection[str]) -> AfterValidator:
    """For a setting that names an entry of a registry."""

    def check(name: str) -> str:
        if name not in names:
            raise PydanticCustomError("one_of", "Input should be one of {names}", {"names": quoted(names)})
        return name

    return AfterValidator(check)


def _not_a_timestamp(value: object) -> object:
    """pydantic would read 0, as at the start of 01/10/2025, as 1970-01-01."""
    if re.fullmatch(r"[+-]?[\d.]+", str(value)):
        raise PydanticCustomError("date_parsing", "Input should be a date")
    return value


CalendarDate = Annotated[date, BeforeValidator(_not_a_timestamp)]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("\n".join(cls._explain(detail) for detail in error.errors())) from None

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls.from_dict(read_toml(path))

    def to_dict(self) -> dict[str, Any]:
        """The settings that were given; `from_dict` reads them back."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    def to_json_dict(self) -> dict[str, Any]:
        """The same, with dates as text."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A checked copy. Keys may be dotted ("model.knots"); None restores a default."""
        values = self.to_dict()
        for key, value in changes.items():
            *tables, name = key.split(".")
            table = values
            for part in tables:
                table = table.setdefault(part, {})
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        return self.from_dict(values)

    @classmethod
    def _explain(cls, detail: ErrorDetails) -> str:
        path = [part for part in detail["loc"] if isinstance(part, str)]
        key = ".".join(path)
        if detail["type"] == "extra_forbidden":
            known = cls._keys()
            if path[-1] in cls.model_fields:
                return f"The setting '{path[-1]}' is under [{path[0]}]. Move it above the first [table]."
            in_another_table = [each for each in known if each.endswith(f".{path[-1]}")]
            near = difflib.get_close_matches(key, known, 1) or in_another_table
            return f"Unknown setting '{key}'. " + (f"Did you mean '{near[0]}'?" if near else "Remove it.")
        if detail["type"] == "missing":
            return f"The setting '{key}' is missing. Add it."
        if detail["type"] == "value_error":
            return str(detail["ctx"]["error"])
        reason = detail["msg"]
        if detail["type"] == "tuple_type":
            reason = "it should be a list, in square brackets"
        elif detail["type"] == "float_parsing":
            reason = "write a plain number, such as 0.2 for 20%"
        elif detail["type"] == "int_parsing":
            reason = "write a whole number, in digits alone"
        elif detail["type"].startswith("date_"):
            reason = "write it as year-month-day, such as 2025-06-30"
        return f"The setting '{key}' cannot be {detail['input']!r}: {reason[0].lower()}{reason[1:]}."

    @classmethod
    def _keys(cls) -> list[str]:
        keys = list(cls.model_fields)
        for name, field in cls.model_fields.items():
            for kind in (field.annotation, *get_args(field.annotation)):
                if isinstance(kind, type) and issubclass(kind, Settings):
                    keys += [f"{name}.{key}" for key in kind._keys()]
        return keys

"""The choices under [data] that decide who and what is analysed, and which of them differ between two transfers."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

from trialtool.settings.base import Settings
from trialtool.support.names import key, level_key, series_of

_SHEETS = ("sheet", "relapse_sheet")
_COLUMNS = (
    *("arm", "population", "analysis_flag", "endpoint", "entry", "last_contact", "time", "start", "stop"),
    *("death", "status", "relapses", "relapse_status", "relapse_end"),
)
_FILTERS = ("population", "analysis_flag")  # to take one up, or give one up, is no renaming
_PARAMETERS = ("death_parameter", "relapse_parameters", "qualifier")
_SIDES = {
    "status": ("dead", "alive"),
    "population": ("included", "excluded"),
    "relapse_status": ("relapsed", "not_relapsed"),
}
_RULES = ("screen_failures", "partial_dates")
_NOTATIONS = ("unit", "date_order", "decimal")
_VALUES = tuple(side for sides in _SIDES.values() for side in sides)
_KEYS = (*_SHEETS, *_COLUMNS, *_PARAMETERS, *_VALUES, *_RULES, *_NOTATIONS, "missing")


class DataChoices(Settings):
    """What was passed over tells a column that has been renamed from one that was chosen in another's place."""

    chosen: dict[str, tuple[str, ...]]  # by key of [data]
    other_columns: tuple[str, ...] = ()
    other_sheets: tuple[str, ...] = ()
    idle_flags: tuple[str, ...] = ()  # standard ones that leave nothing out, and are proposed once they do

    @classmethod
    def of(
        cls,
        keys: Mapping[str, Any],
        columns: Iterable[str] = (),
        sheets: Iterable[str] = (),
        idle_flags: Iterable[str] = (),
    ) -> Self:
        """`keys` are those of a completed mapping. `columns` and `sheets` are all that there were."""
        chosen = {
            role: (value,) if isinstance(value, str) else tuple(value)
            for role in _KEYS
            if (value := keys.get(role))
        }

        def others(names: Iterable[str], roles: Iterable[str]) -> tuple[str, ...]:
            return tuple(sorted(set(names) - {name for role in roles for name in chosen.get(role, ())}))

        return cls(
            chosen=chosen,
            other_columns=others(columns, _COLUMNS),
            other_sheets=others(sheets, _SHEETS),
            idle_flags=tuple(idle_flags),
        )

    def with_keys(self, keys: Mapping[str, Any]) -> Self:
        """The same transfer, read with these keys of [data] instead."""
        columns, sheets = self._names(_COLUMNS), self._names(_SHEETS)
        return self.of(
            {**self.chosen, **keys},
            (*self.other_columns, *columns),
            (*self.other_sheets, *sheets),
            self.idle_flags,
        )

    def _names(self, roles: Iterable[str]) -> list[str]:
        return [name for role in roles for name in self.chosen.get(role, ())]

    def _plain(self, role: str) -> set[str]:
        return set(map(key, self._names([role])))

    def _values(self, role: str) -> set[str]:
        return set(map(level_key, self._names([role])))

    def changes_to(self, now: "DataChoices", covariates: Collection[str], uses_relapses: bool) -> list[str]:
        """The keys that choose otherwise `now`, for tests with these `covariates`."""
        changed = [
            role for role in _SHEETS if self._exchanged(role, now, self.other_sheets, now.other_sheets)
        ]
        changed += [role for role in _COLUMNS if self._other_column(role, now)]
        changed += [role for role in _PARAMETERS if self._other_parameter(role, now)]
        for column, (yes, no) in _SIDES.items():
            moved = (self._values(yes) & now._values(no)) | (self._values(no) & now._values(yes))
            if moved and self._plain(column) == now._plain(column):
                changed += [yes, no]
        same_columns = all(self._plain(role) <= now._plain(role) for role in _COLUMNS)
        # A rule is first given when the data first need it, and that alters no earlier look.
        changed += [
            role
            for role in (_RULES + _NOTATIONS if same_columns else _RULES)
            if role in self.chosen and role in now.chosen and self.chosen[role] != now.chosen[role]
        ]
        if self._blank_codes(covariates) != now._blank_codes(covariates):
            changed.append("missing")
        if not uses_relapses:
            holds_deaths = ("relapse_sheet",) if "death_parameter" in now.chosen else ()  # as ADTTE does
            changed = [role for role in changed if "relapse" not in role or role in holds_deaths]
        return changed

    def _other_column(self, role: str, now: "DataChoices") -> bool:
        before, after = self._plain(role), now._plain(role)
        if role in _FILTERS and not (before and after):
            return bool(after - set(map(key, self.idle_flags)) or before - set(map(key, now.idle_flags)))
        return self._exchanged(role, now, self.other_columns, now.other_columns)

    def _exchanged(
        self, role: str, now: "DataChoices", others_then: Iterable[str], others_now: Iterable[str]
    ) -> bool:
        """Whether a name that is still there has been given up, or one that was passed over taken up."""
        before, after = self._plain(role), now._plain(role)
        taken_up = after - before
        if role in ("relapses", "relapse_status"):
            taken_up = {name for name in taken_up if series_of(name) not in map(series_of, before)}
        return bool((before - after) & set(map(key, others_now)) or taken_up & set(map(key, others_then)))

    def _other_parameter(self, role: str, now: "DataChoices") -> bool:
        before, after = self._plain(role), now._plain(role)
        if role != "relapse_parameters":  # one may come or go with the layout
            return bool(before and after and before != after)
        if before and all(name[-1:].isdigit() for name in before):  # a series grows
            return not before <= after or set(map(series_of, before)) != set(map(series_of, after))
        return before != after

    def _blank_codes(self, covariates: Collection[str]) -> set[tuple[str, str]]:
        """Those that can apply to a column that is analysed, each with its role or covariate."""
        use = {name: name for name in ("", *map(key, covariates))}
        use |= {name: role for role in _COLUMNS for name in self._plain(role)}
        entries = (entry.rpartition("=") for entry in self._names(["missing"]))
        return {(use[key(column)], level_key(code)) for column, _, code in entries if key(column) in use}

"""The migration from format 1 to format 2. It works on JSON values and arrays, and uses none of today's classes.

Format 1 tagged each object with its class, and gave each arm's results by position, with the control first.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtool.support.stored import Document

Values = dict[str, Any]
ArrayReader = Callable[[int], NDArray[Any]]
# Their values were written with no tags inside, and with only the settings that had been set.
_SETTINGS = ("Plan", "MonitoringSettings", "RecordedLook", "ArmCodes")


def essentials(project: Mapping[str, Any], array: ArrayReader) -> Document:
    document = Document()
    parts = ("trial", "plan", "looks", "codes", "arms", "earlier")
    document.values = {part: _untagged(project[part], array, document) for part in parts}
    return document


def saved_model(tagged: Any, array: ArrayReader) -> Document:
    document = Document()
    document.values = _untagged(tagged, array, document)
    return document


def result(tagged: Any, array: ArrayReader) -> Document:
    document = Document()
    document.values = _ResultMigration(_untagged(tagged, array, document), document).analysis()
    return document


def _untagged(stored: Any, array: ArrayReader, document: Document) -> Any:
    if isinstance(stored, list):
        return [_untagged(each, array, document) for each in stored]
    if not isinstance(stored, dict):
        return stored
    tag, value = stored["type"].rpartition(".")[2], stored["value"]
    if tag in ("float", "date", "texts", *_SETTINGS):
        return value
    if tag == "array":
        return document.add(array(value))
    if tag == "list":
        return _untagged(value, array, document)
    if tag == "dict":
        return dict(_untagged(value, array, document))
    return {name: _untagged(each, array, document) for name, each in value.items()}


def _without(values: Values, *keys: str) -> Values:
    return {key: value for key, value in values.items() if key not in keys}


class _ResultMigration:
    def __init__(self, old: Values, document: Document) -> None:
        self.old, self.arrays, self.add = old, document.arrays, document.add
        cohort = old["cohort"]
        self.arms: list[str] = cohort["arms"]
        self.arm, self.time, self.died = (self.arrays[cohort[key]] for key in ("arm", "time", "died"))

    def analysis(self) -> Values:
        old = self.old
        new = _without(old, "rmst_time", "curves", "rmst", "observed", "tipping")
        new["endpoints"] = {"os": self._observed()}
        new["imputations"] = [self._imputation(each) for each in old["imputations"]]
        if old["model"]:
            new["model"] = {"kind": "frailty", "fields": {"joint": old["model"]}}
        if old["checks"]:
            new["checks"] = self._checks(old["checks"])
        if old.get("tipping"):
            new["tipping"] = self._by_contrast(map(_tipping, old["tipping"]))
        if old.get("monitoring"):
            new["monitoring"] = self._monitoring(old["monitoring"])
        return new

    def _by_arm(self, values: Iterable[Any]) -> Values:
        return {"by_name": dict(zip(self.arms, values, strict=True))}

    def _by_contrast(self, values: Iterable[Any]) -> Values:
        return {"reference": self.arms[0], "by_name": dict(zip(self.arms[1:], values, strict=True))}

    def _observed(self) -> Values:
        old, cohort, comparisons = self.old, self.old["cohort"], self.old["observed"]
        tests = (
            each["logrank"] | {"events": int(self.died[np.isin(self.arm, (0, code))].sum())}
            for code, each in enumerate(comparisons, 1)
        )
        longest = (float(self.time[self.arm == code].max()) for code in range(len(self.arms)))
        return {
            "endpoint": {"name": "death", "time": cohort["time"], "event": cohort["died"]},
            "curves": self._by_arm(old["curves"]),
            "longest_follow_up": self._by_arm(longest),
            "rmst_time": old["rmst_time"],
            "rmst": self._by_arm(old["rmst"]),
            "rmst_difference": self._by_contrast(each["rmst_difference"] for each in comparisons),
            "log_hr": self._by_contrast(each["log_hr"] for each in comparisons),
            "test": self._by_contrast(tests),
            "trend": self._by_contrast(each["trend"] for each in comparisons),
        }

    def _checks(self, old: Values) -> Values:
        """The counts were of shape (relapses or deaths, arms, periods), and the curves (arms, times)."""

        def check(code: int) -> Values:
            counts = {key: self.arrays[old[key]][:, code] for key in ("observed", "expected", "variance")}
            curve = {"fitted_survival": self.arrays[old["fitted_survival"]][code]}
            return {key: self.add(array.copy()) for key, array in (counts | curve).items()}

        return {
            "period_ends": old["period_ends"],
            "curve_times": old["curve_times"],
            "arms": self._by_arm(map(check, range(len(self.arms)))),
        }

    def _imputation(self, old: Values) -> Values:
        each_log_hr = self.arrays[old["each_log_hr"]].T  # a row for each contrast
        return old | {
            "parameters": self._parameters(old["method"], old["horizon"]),
            "log_hr": self._by_contrast(old["log_hr"]),
            "each_log_hr": self._by_contrast({"values": self.add(row.copy())} for row in each_log_hr),
            "rmst_difference": self._by_contrast(old["rmst_difference"]),
            "rmst": self._by_arm(old["rmst"]),
            "observed_deaths": self._by_arm(map(int, self.arrays[old["observed_deaths"]])),
            "imputed_deaths": self._by_arm(self.arrays[old["imputed_deaths"]].tolist()),
            "curves": self._by_arm(old["curves"]) if old["curves"] else None,
        }

    def _parameters(self, method: str, horizon: float) -> str:
        """Where each data set's parameters came from, by the rule of the release that wrote format 1."""
        plan = self.old["plan"]
        published = plan.get("preset") == "published"
        if not (~self.died & (self.time < horizon)).any():
            return "estimate"
        if method != "mean" and plan.get("imputation", {}).get("variance") == "bootstrap":
            return "estimate"
        if method == "neighbours" and published:
            return "estimate"
        return "normal" if published else "refit"

    def _monitoring(self, old: Values) -> Values:
        progress, blinded = [_progress(each) for each in old["progress"]], len(self.arms) == 1
        return _without(old, "progress", "outlook") | {
            "settings": _without(old["settings"], "looks"),
            "by_contrast": self._by_contrast([] if blinded else progress),
            "pooled": progress[0] if blinded else None,
            "assumptions": old["outlook"],
        }


def _tipping(old: Values | None) -> Values:
    """Only the side that the plan varied was worked out."""
    sides: Values = {"varying_arm": None, "varying_reference": None}
    if old:
        sides["varying_reference" if old["varied"] == 0 else "varying_arm"] = _without(old, "varied")
    return sides


def _progress(old: Values) -> Values:
    """Conditional power follows from the looks. The forecast was not made for the arms the other way round."""
    new = _without(old, "conditional_power")
    if old["forecast"]:
        new["forecast"] = old["forecast"] | {"success_reversed": None}
    return new

"""The options for one endpoint's looks and boundaries. Survival and PFS each have a set."""

from typing import Any

from trialtool_ui.options import Choices, Condition, Options
from trialtool_ui.state import State

_SPENDING = {
    "obrien-fleming": "O'Brien-Fleming",
    "pocock": "Pocock",
    "power": "Power family",
    "hwang-shih-decani": "Hwang-Shih-DeCani",
}
_EFFICACY = _SPENDING | {"haybittle-peto": "Haybittle-Peto", "fixed": "Fixed boundaries"}
_FUTILITY_RULES = ("futility_spending", "futility_power", "futility_hazard_ratios")


class BoundaryOptions:
    def __init__(self, options: Options, table: str, events: str, when: Condition, prefix: str = "") -> None:
        """`prefix` starts the title of each group."""
        self._options, self._table, self._events = options, table, events
        self._when, self._prefix = when, prefix

    def add_efficacy(self) -> None:
        """To the present group."""
        self._spending("Efficacy boundary", "spending", "spending_parameter", _EFFICACY)
        tip = "Give either z or p, for each look in order, with the final one last."
        for name, title in (("fixed_z", "z at each look"), ("fixed_p", "Or p at each look, over all sides")):
            self._options.entry(
                self._key(name),
                title,
                tip=tip,
                when=lambda state: self._when(state) and self._value("spending") == "fixed",
                several=True,
            )
        self._entry(
            "design_hazard_ratio",
            "Design hazard ratio",
            "Not given",
            "The effect that the trial was designed to find, for conditional power and futility.",
        )

    def add_looks(self) -> None:
        """To the present group."""
        events = self._events.capitalize()
        self._entry(
            "earlier_looks",
            f"{events} at earlier looks",
            "None",
            "Looks that were not recorded here, such as 90, 150.",
            several=True,
        )
        self._entry(
            "later_looks", f"{events} at planned interim looks", "None", "Such as 175, 260.", several=True
        )
        self._entry(
            "no_efficacy_looks",
            "Looks with no efficacy test",
            "None",
            "Their numbers, such as 1.",
            several=True,
        )
        self._options.tick(
            self._key("final"), "This is the final look", "It spends all the alpha that is left.", self._when
        )

    def add_futility(self) -> None:
        options = self._options
        self._group("Futility (non-binding)", *_FUTILITY_RULES)
        self._spending(
            "By beta spending", "futility_spending", "futility_parameter", {None: "No", **_SPENDING}
        )
        options.entry(self._key("beta"), "Beta", "From the design", when=self._any_of("futility_spending"))
        self._entry("futility_power", "By conditional power below (0 to 1)", "No", "A chance, such as 0.2.")
        options.choice(
            self._key("futility_effect"),
            "Which assumes",
            {"trend": "The current trend", "design": "The design effect"},
            when=self._any_of("futility_power"),
        )
        self._entry(
            "futility_hazard_ratios",
            "By a hazard ratio of at least",
            "No",
            "One for every look, or one for each in order.",
            several=True,
        )
        options.entry(
            self._key("futility_looks"),
            "At these looks",
            "Every interim look",
            "Their numbers, such as 1, 2.",
            self._any_of(*_FUTILITY_RULES),
            several=True,
        )

    def add_harm_and_margin(self) -> None:
        self._group("Harm and non-inferiority", "harm_alpha", "noninferiority_margin")
        self._entry("harm_alpha", "Alpha for harm", "No boundary")
        self._spending("Harm spending", "harm_spending", "harm_parameter", _SPENDING)
        self._entry(
            "noninferiority_margin",
            "Non-inferiority margin",
            "None: superiority",
            "A hazard ratio, such as 1.3.",
        )

    def _key(self, name: str) -> str:
        return f"{self._table}.{name}"

    def _value(self, name: str) -> Any:
        return self._options.binding.value(self._key(name))

    def _any_of(self, *names: str) -> Condition:
        return lambda state: any(self._value(name) for name in names)

    def _group(self, title: str, *names: str) -> None:
        title = f"{self._prefix}: {title.lower()}" if self._prefix else title
        self._options.group(title, folded=True, when=self._when, unfold=self._any_of(*names))

    def _entry(self, name: str, title: str, blank: str, tip: str = "", several: bool = False) -> None:
        self._options.entry(self._key(name), title, blank, tip, self._when, several)

    def _spending(self, title: str, family: str, parameter: str, choices: Choices) -> None:
        cleared = [parameter, "fixed_z", "fixed_p"] if family == "spending" else [parameter]
        also = dict.fromkeys(map(self._key, cleared))
        self._options.choice(self._key(family), title, choices, when=self._when, also=also)

        def has_parameter(state: State) -> bool:
            return self._when(state) and self._value(family) in (
                "power",
                "hwang-shih-decani",
                "haybittle-peto",
            )

        tip = "The power family's exponent, Hwang-Shih-DeCani's gamma, or Haybittle-Peto's interim z."
        self._options.entry(self._key(parameter), "Its parameter", "Default", tip, has_parameter)

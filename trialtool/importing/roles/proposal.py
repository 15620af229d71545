"""Completes a mapping from a file's names and values, and asks about whatever is not certain."""

import difflib
from collections.abc import Iterable
from typing import Any

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Answer, Findings, Problem
from trialtool.importing.roles.rivals import are_copies
from trialtool.importing.roles.suitability import suits
from trialtool.importing.values.cells import is_error
from trialtool.importing.values.indicators import DEATH, MAX_CODES, Coding, sort_values
from trialtool.importing.vocabulary import DOUBTFUL, ROLES, meaning
from trialtool.settings.data import DataMapping
from trialtool.support.names import best_names, key, matches
from trialtool.support.words import quoted
from trialtool.trial.column_names import ArmWords

DESCRIPTIONS = {
    "id": "the patient's id",
    "arm": "the randomised arm",
    "entry": "the date of entry",
    "last_contact": "the date of last contact",
    "time": "the length of follow-up",
    "start": "the start of each interval",
    "stop": "the end of each interval",
    "death": "the date of death",
    "status": "whether the patient died",
    "relapse_id": "the id of the patient who relapsed",
    "relapses": "the time of a relapse",
    "relapse_status": "whether the patient relapsed",
    "relapse_end": "the end of relapse follow-up",
    "centre": "the centre",
    "population": "the analysis population",
    "analysis_flag": "the rows to be analysed",
    "endpoint": "the endpoint of each row",
}


class Proposal:
    """The mapping while it is being completed. Where there is a question, it holds the first answer."""

    def __init__(self, given: DataMapping, findings: Findings) -> None:
        self.keys: dict[str, Any] = given.to_dict()
        self.given, self.findings = given, findings
        self.arm_words = ArmWords(())  # until the patients' sheet is known
        self.reserved: set[str] = set()  # columns that have a role in the safety tables

    def ask(self, text: str, *choices: Answer) -> None:
        self.findings.ask(text, *choices)
        self.keys.update(choices[0])

    def ask_which(self, text: str, key: str, values: Iterable[Any]) -> None:
        self.ask(text, *({key: value} for value in values))

    def refuse(self, sheet: Sheet, text: str, column: str = "") -> None:
        self.findings.problems.append(Problem(text, sheet=sheet.name, column=column))

    def candidates(self, sheet: Sheet, role: str, unused_only: bool = True) -> list[str]:
        """The columns that suit a role and, if `unused_only`, have none yet."""
        used = columns_of(self.keys, (*DESCRIPTIONS, "ignore") if unused_only else ("ignore",))
        taken = {*used, *self.reserved, *sheet.unnamed}
        return [name for name in sheet.columns if name not in taken and suits(sheet, name, role)]

    def match_spelling(self, sheet: Sheet, role: str) -> None:
        """Match the plan's columns for a role to the file's, and name any that has gone."""
        given = self.keys.get(role)
        if not given:
            return
        spelling = {key(name): name for name in sheet.columns}
        found, gone = [], []
        for wanted in [given] if isinstance(given, str) else given:
            name = wanted if wanted in sheet.columns or not wanted else spelling.get(key(wanted))
            if name is None:
                gone.append(wanted)
                candidates = self.candidates(sheet, role)
                near = best_names(ROLES.get(role, ()), candidates)
                near = near or difflib.get_close_matches(wanted, candidates, 1)
                name = near[0] if near else ""
            found.append(name)
        if isinstance(given, str):
            self.keys[role] = found[0]
        else:  # an indicator keeps its place beside its column of times, even if it is blank
            self.keys[role] = [name for name in found if name or role == "relapse_status"]
        if gone:
            self.ask(
                f"The plan takes {DESCRIPTIONS[role]} from {quoted(gone)}, but '{sheet.name}' has no such "
                f"column. Which is it now? The columns are {quoted(sheet.columns, 40)}.",
                {role: self.keys[role]},
            )

    def choose(self, sheet: Sheet, role: str, found: list[str] | None = None) -> str:
        """The column for a role: the plan's, or the one whose name says so."""
        if role not in self.keys:
            found = best_names(ROLES[role], self.candidates(sheet, role)) if found is None else found
            if any(not are_copies(sheet, sheet.columns[found[0]], sheet.columns[name]) for name in found[1:]):
                self.ask_which(
                    f"Which of {quoted(found)} holds {DESCRIPTIONS[role]}? They differ.", role, found
                )
            elif found:
                self.keys[role] = found[0]
        return str(self.keys.get(role, ""))

    def require(self, sheet: Sheet, role: str, otherwise: str = "") -> None:
        if self.keys.get(role):
            return
        guess = best_names(DOUBTFUL.get(role.removeprefix("relapse_"), ()), self.candidates(sheet, role))
        if guess and role not in self.keys:
            self.ask_which(
                f"Which column holds {DESCRIPTIONS[role]}? It may be {quoted(guess)}.", role, guess
            )
        else:
            self.refuse_without(sheet, role, DESCRIPTIONS[role], otherwise)

    def refuse_without(self, sheet: Sheet, role: str, description: str, otherwise: str = "") -> None:
        self.refuse(
            sheet,
            f"No column was found for {description}. Choose it, or name it in the plan under [data] "
            f'as {role} = "COLUMN"{otherwise}. The columns are {quoted(sheet.columns, 40)}.',
        )

    def sort_indicator(self, coding: Coding, sheet: Sheet, names: list[str], one_is_yes: bool | None) -> None:
        """Sort the values of indicator columns. A stray value is left for the checks to name by cell."""
        values = {text for name in names for text in sheet.columns[name].filled[: 3 * MAX_CODES]}
        given = self.keys.get(coding.yes_key), self.keys.get(coding.no_key)
        yes, no, either = sort_values(coding, values, *given, one_is_yes)
        either = [value for value in either if not self._is_stray_arm(value, sheet, names)]
        if both := {*map(meaning, yes)} & {*map(meaning, no)}:
            twice = [value for value in yes if meaning(value) in both]
            text = f"Under [data], {quoted(twice)} is in both {coding.yes_key} and {coding.no_key}. Keep it in one."
            self.refuse(sheet, text, names[0])
        self.keys |= {coding.yes_key: yes, coding.no_key: no}
        if not either:
            return
        picks = [[value] for value in either]
        if coding is DEATH and not matches(".*(cens|cnsr).*", names[0]):
            picks.reverse()  # the checks go on with the first answer, and the higher code is more often death
        if yes:
            picks = [[], either, *picks]
        elif no:
            picks = [*picks, either, []]
        elif len(either) == 1:
            picks.append([])
        choices = [
            {coding.yes_key: yes + pick, coding.no_key: no + [each for each in either if each not in pick]}
            for pick in picks
        ]
        if yes and no:
            self.findings.ask(f"Does {quoted(either)} in {quoted(names)} mean {coding.means}?", *choices)
        else:
            held = quoted(sorted(value for value in values if not is_error(value)))
            self.ask(f"Which values of {quoted(names)} mean {coding.means}? It holds {held}.", *choices)

    def _is_stray_arm(self, value: str, sheet: Sheet, names: list[str]) -> bool:
        """No question may quote it. "Active" may be both an arm and a status, but is then no rarity."""
        if not self.arm_words.found_in(value):
            return False
        columns = [sheet.columns[name] for name in names]
        rows = sum(int((cells.texts == value)[cells.codes].sum()) for cells in columns)
        return self.arm_words.word_among([value]) or rows <= max(1, len(sheet) // 20)


def columns_of(keys: dict[str, Any], roles: tuple[str, ...]) -> list[str]:
    values = [keys[role] for role in roles if keys.get(role)]
    return [name for value in values for name in ([value] if isinstance(value, str) else value) if name]

"""What is wrong with the data, and what only the user can decide."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from trialtool.support.arrays import Bools, Ints
from trialtool.support.errors import InputError
from trialtool.support.words import counted

if TYPE_CHECKING:
    from trialtool.importing.files.sheets import Sheet

MAX_LISTED = 5_000  # of one kind
_MAX_ALIKE = 10  # in a message
_MAX_CHOICES = 16
_DIGITS = re.compile(r"\d")


@dataclass(frozen=True)
class Problem:
    """An error blocks the analysis; an oddity only informs."""

    message: str
    blocks: bool = True
    sheet: str = ""
    row: int | None = None
    column: str = ""
    patient: str = ""
    value: str = ""
    by_arm: bool = False  # compares the arms, so it must not reach blinded staff
    setting: str = ""  # a key of the [data] table that can mend it

    @property
    def kind(self) -> str:
        return "Error" if self.blocks else "Check"

    @property
    def group(self) -> tuple[str, str, str]:
        """What problems that are alike, but for their rows, have in common."""
        return self.sheet, self.column, _DIGITS.sub("", self.message)

    def __str__(self) -> str:
        place = [self.sheet] if self.sheet else []
        if self.row:
            place.append(f"row {self.row}")
        if self.column:
            is_letter = re.fullmatch("column [A-Z]+", self.column)
            place.append(self.column if is_letter else f"column '{self.column}'")
        if self.patient:
            place.append(f"patient {self.patient}")
        if self.value:
            place.append(f"value '{self.value[:60]}'")
        return f"{', '.join(place)}: {self.message}" if place else self.message


Answer = dict[str, Any]  # keys of the [data] table


@dataclass(frozen=True)
class Question:
    """What cannot safely be inferred. It has a `suggestion` only where the file shows that to be right."""

    text: str
    suggestion: Answer = field(default_factory=dict)
    choices: tuple[Answer, ...] = ()  # none is recommended, and the list need not be complete

    @property
    def answers(self) -> tuple[Answer, ...]:
        """The checks go on as if the first had been given."""
        return (self.suggestion,) if self.suggestion else self.choices


def _alternatives(choices: Sequence[Answer]) -> list[str]:
    """Each as the lines to put in the plan."""
    lines = []
    for position, choice in enumerate(choices):
        first, *rest = data_table(choice).splitlines()[1:]
        lines += [f"  or  {first}" if position else f"      {first}", *(f"      {line}" for line in rest)]
    return lines


class DataError(InputError):
    """Every reason why the data cannot be used."""

    def __init__(self, questions: tuple[Question, ...], errors: tuple[Problem, ...]) -> None:
        self.questions, self.errors = questions, errors
        lines = []
        for question in questions:
            lines += [question.text, *_alternatives(question.choices)]
        if any(question.choices for question in questions):
            lines.append("Put the right answer to each question in the plan's [data] table.")
        if keys := {key: value for question in questions for key, value in question.suggestion.items()}:
            lines += ["Check each value, then put it in the plan's [data] table:", "", data_table(keys), ""]
        if errors:
            lead = (
                "With the first answer to each, the data"
                if any(each.choices for each in questions)
                else "The data"
            )
            lines += [f"{lead} have {counted(len(errors), 'error')}:", *listing(errors, "- ")]
        super().__init__("\n".join(lines).rstrip())


def listing(problems: Sequence[Problem], prefix: str) -> list[str]:
    """A line for the first few of each kind, so that one slip in a whole column does not bury the others."""
    seen, lines = Counter[tuple[str, str, str]](), []
    for problem in problems:
        seen[problem.group] += 1
        if seen[problem.group] <= _MAX_ALIKE:
            lines.append(f"{prefix}{problem}")
    if rest := len(problems) - len(lines):
        lines.append(
            f"There are {rest:,} more like these. `trialtool check --queries QUERIES.xlsx` lists them."
        )
    return lines


def data_table(keys: dict[str, Any]) -> str:
    """As TOML, with each list on one line."""
    text = tomli_w.dumps({"data": keys}).replace("[\n    ", "[").replace(",\n    ", ", ")
    return text.replace(",\n]", "]").rstrip()


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the reports: none may depend on arms or count rows
    unused_columns: list[str] = field(default_factory=list)  # no note names them: a name may hold a drug's

    @property
    def has_errors(self) -> bool:
        return any(problem.blocks for problem in self.problems)

    def ask(self, text: str, *choices: Answer, suggestion: Answer | None = None) -> None:
        """Give a suggestion only if it is certain."""
        distinct = [choice for at, choice in enumerate(choices) if choice not in choices[:at]]
        question = Question(text, suggestion or {}, tuple(distinct[:_MAX_CHOICES]))
        if all(question.answers != earlier.answers for earlier in self.questions):
            self.questions.append(question)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def flag(
        self,
        sheet: "Sheet",
        identifier: str,
        rows: Bools | Ints,
        column: str,
        message: str | Callable[[int], str],
        blocks: bool = True,
        quote_cell: bool = True,
        setting: str = "",
    ) -> None:
        """A problem in each of these rows. A callable `message` receives the row's position."""
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        for row in positions[:MAX_LISTED].tolist():
            text = message if isinstance(message, str) else message(row)
            value = sheet.columns[column][row] if column and quote_cell else ""
            patient = sheet.columns[identifier][row]
            self.problems.append(
                Problem(
                    text, blocks, sheet.name, int(sheet.rows[row]), column, patient, value, setting=setting
                )
            )
        if len(positions) > MAX_LISTED:
            more = f"The same holds for {counted(len(positions) - MAX_LISTED, 'more row')}."
            self.problems.append(Problem(more, blocks, sheet.name, column=column))

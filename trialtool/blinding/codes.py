"""Letters that stand for the arms in a closed report."""

import re
import secrets
from collections.abc import Iterable
from itertools import count, islice, product
from string import ascii_uppercase
from typing import Self

from pydantic import Field, model_validator

from trialtool.settings.base import Settings
from trialtool.support.names import level_key
from trialtool.trial.column_names import ArmWords

_SHORTEST_REDACTED = 3  # an arm called "1" or "B" would match ordinary text
# A file's name may run its words together, as in "ObsVsDrug2025".
_WORD_EDGE = r"(?:(?<![^\W_])|(?![^\W_])|(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D))"
_WORD, _CAPITALISED_PART = r"[^\W\d_]+", r"[A-Z][a-z]+"
_DRUG_NUMBER = r"\b(?:[A-Z]+-?\d{2,}|\d-?[A-Z]{2,})\b"


class ArmCodes(Settings):
    """The key: each arm's name, and its letter."""

    codes: dict[str, str] = Field(default_factory=dict)

    def covering(self, arms: Iterable[str]) -> Self:
        """These codes, with one drawn for each arm that has none. No seed or setting decides the draw."""
        arms = list(arms)
        new = [arm for arm in arms if self.letter(arm) is None]
        secrets.SystemRandom().shuffle(new)
        # An arm that is itself called "A" or "Arm B" must not be mistaken for a code.
        taken = {*self.codes.values(), *re.findall(r"[A-Z]+", " ".join(arms).upper())}
        letters = ("".join(word) for size in count(1) for word in product(ascii_uppercase, repeat=size))
        free = islice((letter for letter in letters if letter not in taken), len(new))
        return self.from_dict({"codes": self.codes | dict(zip(new, free, strict=True))})

    def letter(self, arm: str) -> str | None:
        """A later export may spell the arm in another case, or with other spaces."""
        by_key = {level_key(name): code for name, code in self.codes.items()}
        return self.codes.get(arm) or by_key.get(level_key(arm))

    def label(self, arm: str) -> str:
        letter = self.letter(arm)
        if letter is None:
            raise KeyError("an arm has no code: call `covering` first")
        return f"Arm {letter}"

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.codes.values()) - {""}) < len(self.codes):
            raise ValueError("The key must give each arm a letter of its own. Restore it from a copy.")
        return self


def redacted(text: str, codes: ArmCodes) -> str:
    """A title, file name or message without the arms' names. A letter in their place would give the key away."""
    return without_names(text, codes.codes)


def without_names(text: str, arms: Iterable[str]) -> str:
    """Without the arms' names, nor a word or a drug's number that tells one arm from another."""
    arms = list(arms)
    telling = ArmWords(arms)

    def redact(word: re.Match[str]) -> str:
        return "[arm]" if telling.word_among([word[0]]) else word[0]

    text = without_whole_names(text, [*arms, *_drug_numbers(arms)])
    # First the parts of a word such as "LevData", and then the whole of one such as "mFOLFOX".
    return re.sub(_WORD, redact, re.sub(_CAPITALISED_PART, redact, text))


def without_whole_names(text: str, arms: Iterable[str]) -> str:
    """Enough for the title that the statistician typed, whose drug every reader knows."""
    for name in sorted(arms, key=len, reverse=True):
        if len(name) >= _SHORTEST_REDACTED:
            spelling = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", name) or [name]))
            text = re.sub(f"{_WORD_EDGE}(?i:{spelling}){_WORD_EDGE}", "[arm]", text)
    return text


def _drug_numbers(arms: list[str]) -> list[str]:
    """Such as MK-3475 or 5FU, unless every arm has it."""
    by_arm = [set(re.findall(_DRUG_NUMBER, arm.upper())) for arm in arms]
    return sorted({number for each in by_arm for number in each if not all(number in one for one in by_arm)})

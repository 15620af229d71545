"""The one place where a section gets the plan's unit of time, and the trial's own word for a relapse.

Sections say "relapse". The word is changed once they are built, except within users' own text: whatever stands in
quotes or in a setting's name, and every text of the results that is not listed here as the program's.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

import numpy as np

from trialtool.report.content import Section
from trialtool.report.times import in_unit, times_in
from trialtool.settings.base import Settings
from trialtool.settings.report import ReportSettings
from trialtool.trial.endpoints import RELAPSE_OR_DEATH
from trialtool.trial.trial import Source

# Fields that hold the program's sentences. The column mapping is the user's, but is shown only in quotes or the audit.
_NOT_USERS = {"notes", "file_notes", "problem", "forecast_problem", "model", "data"}
_NOT_USERS |= {"roles", "relapse_word", "relapse_plural"}
_QUOTED = r"""(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*"|`[^`\n]*`"""
_OURS = r"(?<![\w.])(?:(?:(?:a|who) )?relapse[sd]?|progression-free)(?!\w|\.\w| = )"
# The data may hold the bare word, as a reason for stopping treatment.
_NOT_OUR_PHRASE = r"(?!\w| or death| follow-up)"
_CHANGEABLE = re.compile("relapse|progression-free", re.IGNORECASE)


def worded(build: Callable[[], Section], settings: ReportSettings, results: object) -> Section:
    """`results` are all that the section is built from."""
    with times_in(settings.time_unit):
        section = in_unit(build())
    if settings.relapse_word is None:
        return section
    users = {text for text in _texts_in(results) if _CHANGEABLE.search(text)} - {RELAPSE_OR_DEATH}
    longest_first = sorted(users, key=len, reverse=True)
    kept = "|".join([*(re.escape(text) + _NOT_OUR_PHRASE for text in longest_first), _QUOTED])
    # An article before a user's text must not carry the match into it.
    pattern = re.compile(f"(?P<kept>(?:(?:[Aa]|[Ww]ho) )?(?:{kept}))|(?i:{_OURS})")
    words = _trial_words(settings.relapse_word, settings.relapse_plural)

    def replacement(match: re.Match[str]) -> str:
        if match["kept"]:
            return match[0]
        word = words.get(match[0].lower(), match[0])
        return word[0].upper() + word[1:] if match[0][0].isupper() else word

    return cast(Section, _with_texts(section, lambda text: pattern.sub(replacement, text)))


def _trial_words(word: str, plural: str | None) -> dict[str, str]:
    one = f"{'an' if word[0].lower() in 'aeiou' else 'a'} {word}"
    words = {"progression-free": f"{word}-free"}
    if word == "relapse":
        return words
    return words | {
        "relapse": word,
        "relapses": plural or f"{word}s",
        "a relapse": one,
        "relapsed": f"had {one}",
        "who relapsed": f"with {one}",
        "who relapse": f"with {one}",
    }


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Source):
        yield value.name
    elif isinstance(value, Settings) or dataclasses.is_dataclass(value):
        yield from _texts_in([each for name, each in vars(value).items() if name not in _NOT_USERS])
    elif isinstance(value, Mapping):
        yield from _texts_in(list(value.items()))
    elif isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        texts = list(map(str, value.flat))
        if _CHANGEABLE.search(" ".join(texts)):  # one search spares each section a look at every id
            yield from texts
    elif isinstance(value, tuple | list):
        for each in value:
            yield from _texts_in(each)


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, tuple):
        return tuple(_with_texts(each, change) for each in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value)]
        return dataclasses.replace(
            value, **{name: _with_texts(getattr(value, name), change) for name in names}
        )
    return value

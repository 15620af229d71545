"""Matching names and values, however they are spelt."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

import numpy as np

from trialtool.support.errors import InputError

_DASHES = str.maketrans("\u2010\u2011\u2013\u2014\u2212\u2018\u2019", "-----''")


@lru_cache(4096)
def key(name: str) -> str:
    """A column's name without case, spaces, punctuation or a bracketed date format."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[(\[][dmy]+\W[dmy]+\W[dmy]+[)\]]|[\W_]", "", plain)


def words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


@lru_cache(1 << 14)  # each role that is proposed tries the same names
def matches(pattern: str, name: str) -> bool:
    return len(name) < 200 and re.fullmatch(pattern, key(name)) is not None


def best_names(patterns: tuple[str, ...], names: list[str]) -> list[str]:
    """The names that fit the earliest pattern that any of them fits."""
    for pattern in patterns:
        if found := [name for name in names if matches(pattern, name)]:
            return found
    return []


def level_key(value: str) -> str:
    """Values with one key are one arm, or one level of a factor."""
    return (
        "".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".").translate(_DASHES)
    )


def typed_key(name: str) -> str:
    """A name as the user may type it: without case, spaces or underscores."""
    return "".join(name.casefold().replace("_", " ").split())


def spelling_of(wanted: str, names: Collection[str]) -> str | None:
    """The data's own spelling of a name that the user typed, if they have it."""
    if wanted in names:
        return wanted
    return next((name for name in names if typed_key(name) == typed_key(wanted)), None)


def find_name(wanted: str, names: Iterable[str], kind: str) -> str:
    """The same, for a name that must be there."""
    names = list(names)
    if (name := spelling_of(wanted, names)) is not None:
        return name
    choices = f"Choose from: {', '.join(names[:50])}." if names else "The data have none."
    raise InputError(f"There is no {kind} named '{wanted}'. {choices}")


def is_number(text: str) -> bool:
    try:
        return "_" not in text and bool(np.isfinite(float(text)))
    except ValueError:
        return False


def series_of(name: str) -> str:
    """What relapse_1_date and relapse_2_date have in common."""
    return re.sub(r"\d+(st|nd|rd|th)?|first|second|third", "", key(name))

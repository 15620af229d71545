"""Counts and lists in sentences."""

import re
from collections.abc import Iterable


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def quoted(names: Iterable[object], most: int = 12) -> str:
    names = list(names)
    return ", ".join(f"'{name}'" for name in names[:most]) + (" and others" if len(names) > most else "")


def reading_order(text: str) -> str:
    """A key that sorts P2 before P10, whatever the letters' case."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), text.casefold())


def not_a_formula(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

"""The typesetter's own fonts, which are the same on every machine, and the text that they cannot set."""

import json
import unicodedata
from collections.abc import Sequence
from functools import cache

import typst

from trialtool.support.words import counted

# The archival standard forbids the box that stands for a missing letter, so the typesetter refuses to print one.
STANDARD: "typst.PDFStandard" = "a-2b"
_PROBE = b'#for letter in json(bytes(sys.inputs.letters)) [#("a" + letter) #parbreak()]'
_MOST_NAMED = 8


@cache
def fonts() -> typst.Fonts:
    return typst.Fonts(include_system_fonts=False)


def unsettable(text: str) -> list[str]:
    letters = sorted(letter for letter in set(text) if not letter.isascii())
    # A font may have a glyph of its own for a private code, and it would not be the one that was meant.
    unknown = [letter for letter in letters if unicodedata.category(letter) in ("Co", "Cn", "Cs")]
    others = [letter for letter in letters if letter not in unknown]
    return sorted(unknown + _refused(others))


def _refused(letters: Sequence[str]) -> list[str]:
    """By halving, since the typesetter says only that some letter is missing."""
    if not letters:
        return []
    compiler = typst.Compiler(_PROBE, font_paths=fonts(), sys_inputs={"letters": json.dumps(letters)})
    try:
        compiler.compile(pdf_standards=[STANDARD])
    except typst.TypstError:
        if len(letters) == 1:
            return list(letters)
        half = len(letters) // 2
        return _refused(letters[:half]) + _refused(letters[half:])
    return []


def stand_in(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def unsettable_warning(letters: Sequence[str]) -> str:
    named = [f"{letter if letter.isprintable() else ''} {stand_in(letter)}".strip() for letter in letters]
    more = ", and others" if len(named) > _MOST_NAMED else ""
    return (
        f"The PDF's fonts cannot set {counted(len(letters), 'character')}: {', '.join(named[:_MOST_NAMED])}{more}. "
        "Each is printed as its number in brackets. Respell that text in Latin, Greek or Cyrillic letters, or send "
        "the workbook, which keeps it as it is."
    )

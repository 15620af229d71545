"""Which values of a column mean yes: dead, relapsed, or in the analysis population."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from trialtool.importing.values.cells import is_error
from trialtool.importing.vocabulary import meaning, says_alive, says_dead, says_relapse

MAX_CODES = 30
MOST_STATES = 4  # of a column that nothing but its values shows to be the status
_WORDS = {"yes", "no", "dead", "alive", "relapse"}


@dataclass(frozen=True)
class Coding:
    yes_key: str  # in the [data] table
    no_key: str
    means: str
    yes_word: str
    no_words: tuple[str, ...] = ()
    says_yes: Callable[[str], bool] | None = None  # of a longer label
    says_no: Callable[[str], bool] | None = None


DEATH = Coding("dead", "alive", "death", "dead", ("alive",), says_dead, says_alive)
RELAPSE = Coding(
    "relapsed", "not_relapsed", "a relapse", "relapse", ("alive", "dead", "none"), says_relapse, says_dead
)
POPULATION = Coding("included", "excluded", "in the analysis population", "itt")


def sort_values(
    coding: Coding,
    values: Iterable[str],
    yes: tuple[str, ...] | None,
    no: tuple[str, ...] | None,
    one_is_yes: bool | None,
) -> tuple[list[str], list[str], list[str]]:
    """The values that mean yes, those that mean no, and those that could be either.

    `yes` and `no` are the user's. `one_is_yes` is what the column's name says, if it says anything.
    """
    meanings = {value: meaning(value) for value in sorted(values) if not is_error(value)}
    verdict = dict.fromkeys(map(meaning, no or ()), False) | dict.fromkeys(map(meaning, yes or ()), True)
    if verdict.keys() - _WORDS:  # the user has listed codes, so 0 and 1 may be codes too
        one_is_yes = None
    elif "yes" in verdict or "no" in verdict:
        one_is_yes = verdict["yes"] if "yes" in verdict else not verdict["no"]
    elif "2" in meanings.values():  # 1 and 2 could go either way
        one_is_yes = None
    elif one_is_yes is None and coding.yes_word in meanings.values():
        one_is_yes = True
    inferred = {coding.yes_word: True} | dict.fromkeys(coding.no_words, False)
    for says, answer in ((coding.says_yes, True), (coding.says_no, False)):
        # Where the user has listed the values that mean yes, no label adds to them.
        if says and not (answer and yes):
            inferred |= {each: answer for value, each in meanings.items() if says(value)}
    if one_is_yes is not None:
        inferred |= {"yes": one_is_yes, "no": not one_is_yes}
    verdict = inferred | verdict

    left = set(meanings.values()) - verdict.keys()
    found = {verdict[each] for each in meanings.values() if each in verdict}
    # Where the user gave one side alone and nothing is yet on the other, the one value left must be.
    gave_one_side = (yes and no is None) or (no and yes is None)
    if len(left) == 1 and gave_one_side and found == {bool(yes)}:
        verdict[left.pop()] = not yes
    listed = {*(yes or ()), *(no or ())}

    def having(answer: bool | None) -> list[str]:
        return [
            value for value, each in meanings.items() if verdict.get(each) is answer and value not in listed
        ]

    return [*(yes or ()), *having(True)], [*(no or ()), *having(False)], having(None)

"""A column that says otherwise of who died: in words, or by whom it marks."""

from itertools import compress

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.contradictions.unused import FEW, FEWEST, Unused
from trialtool.importing.values.indicators import MAX_CODES, MOST_STATES
from trialtool.importing.vocabulary import ROLES, meaning, says_alive, says_dead, says_something
from trialtool.support.arrays import Bools, Ints
from trialtool.support.names import best_names, is_number, matches
from trialtool.support.words import counted
from trialtool.trial.column_names import names_baseline, names_later_news
from trialtool.trial.column_values import BEYOND_CHANCE, Splits

_PROGNOSTIC_ODDS = 20  # an odds ratio for death that a baseline factor hardly reaches
_PROGNOSTIC_R_SQUARED = 0.25


def check_words(column: Unused) -> bool:
    """A value such as "Died of disease", or a cause of death, for someone living. Returns whether there is one."""
    patients, cells, name, died = column.patients, column.cells, column.name, column.trial.died
    rows = cells.where(says_dead) if len(cells.texts) <= MAX_CODES else np.zeros(len(cells.codes), bool)
    if matches(vocabulary.DOUBTFUL["death"][0], name) and not matches(vocabulary.COMPOSITE, name):
        filled = ~cells.blank & cells.where(says_something)
        is_reversed = matches(".*caus.*", name) and patients.mostly_among(filled, ~died)
        if patients.mostly_among(filled, died) or is_reversed:
            rows |= filled
    if not rows.any() or _is_of_someone_else(column, rows):
        return False
    text = "This says that the patient died, but they were read as alive."
    return column.flag(rows & ~died[patients.owner], text)


def _is_of_someone_else(column: Unused, rows: Bools) -> bool:
    """A donor's death, or a relative's, is about as common among the living as among the dead."""
    died, marked = column.trial.died, column.patients.having(rows)
    if not (names_baseline(column.name) or matches(vocabulary.SOMEONE_ELSE, column.name)):
        return False
    if not column.patients.mostly_among(rows, died):
        return True
    return bool((marked & died).sum() * (~died).sum() < 3 * (marked & ~died).sum() * died.sum())


def check_marks(column: Unused) -> bool:
    """Whatever it is called, a column that follows death more closely than a prognosis could may be the true status.

    Where it also disagrees, and nothing accounts for that, the user is asked. Returns whether they were.
    """
    cells, name, mapping, died = column.cells, column.name, column.mapping, column.trial.died
    if name in (mapping.baseline or ()) or mapping.status == "" or not 0 < died.sum() < len(died):
        return False
    is_open = len(cells.texts) > MAX_CODES and not cells.dated  # such as the age at death
    if is_open and not cells.missing.any():
        return False
    labels, codes = _last_values(column)
    # A blank says nothing of death, and nor does "Withdrew".
    telling = np.array([bool(text) and not matches(vocabulary.DISPOSITION, text) for text in labels])
    # But blanks stand for the living, where most of them have one.
    judged = telling[codes] if 2 * telling[codes][~died].sum() > (~died).sum() else np.ones(len(died), bool)
    dead, split = _likest_split(codes[judged], died[judged], telling)
    marked, is_flag = np.isin(codes, dead), len(cells.filled) == 1 and not cells.dated
    extra, lacking = marked & ~died, died & ~marked & (telling[codes] | is_flag)
    if split is None or not (extra.any() or lacking.any()):
        return False

    said = sorted(labels[code] for code in dead)
    is_like = _is_like_death(name, list(compress(labels, telling)), split, len(died))
    is_rival = is_like and not _is_explained(column, said, marked, lacking)
    if not is_rival and (extra.any() or not _seem_censored(column, lacking)):
        return False
    if is_open:
        text = "This patient was read as alive, yet hardly anyone but the dead has a value in this column."
        return column.flag(~cells.blank & extra[column.patients.owner], text)
    count = counted((extra | lacking).sum(), "patient")
    differ = f"It agrees with the deaths that were read for all but {count}."
    if cells.dated:
        column.ask(f"Is '{name}' the date of death? {differ}", {"death": name})
    else:
        alive = sorted(text for text in cells.filled if text not in said)
        column.ask(
            f"Does '{name}' say who died? {differ}",
            {"status": name, "dead": said, "alive": alive},
            {"baseline": [*(mapping.baseline or ()), name]},
        )
    return True


def _last_values(column: Unused) -> tuple[list[str], Ints]:
    """The labels, and each patient's last. Where they are dates, or many, the column's name stands for them all."""
    cells = column.cells
    if cells.dated or len(cells.texts) > MAX_CODES:
        return ["", column.name], column.patients.having(~cells.blank).astype(np.int64)
    rows = column.patients.row_with_least(np.where(cells.blank, np.nan, -column.order))
    return np.where(cells.missing, "", cells.texts).tolist(), cells.codes[rows].astype(np.int64)


def _likest_split(codes: Ints, died: Bools, telling: Bools) -> tuple[Ints, Splits | None]:
    """The codes that best mark the dead, and how many of the living and of the dead have one."""
    counts = np.bincount(2 * codes + died, minlength=2 * len(telling)).reshape(-1, 2).astype(np.float64)
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    deadlier = np.flatnonzero(telling & (counts[:, 1] * len(codes) > sizes * totals[1]))
    if not len(deadlier):
        return deadlier, None
    deadlier = deadlier[np.argsort(counts[deadlier, 0] / sizes[deadlier], kind="stable")]
    both = counts[deadlier].cumsum(axis=0)
    best = int(Splits.of(both, totals).r_squared[:, 1].argmax())
    return deadlier[: best + 1], Splits.of(both[best : best + 1], totals)


def _is_like_death(name: str, labels: list[str], split: Splits, patients: int) -> bool:
    """A near copy of the deaths is asked about whatever its name. A looser likeness is, unless the name is known."""
    (extra, agreed), (living, dead) = split.both[0], split.in_group
    is_near = extra + dead - agreed <= FEW * min(living, dead)
    if not extra and any(map(says_dead, labels)) and any(map(says_alive, labels)):
        return bool(is_near or not any(map(str.isdigit, name)))  # status_2y is of an earlier day
    named = bool(best_names(ROLES["status"][:2], [name]))
    # Each further value doubles the ways in which the column could match by chance.
    beyond_chance = split.strength[0, 1] > BEYOND_CHANCE + max(len(labels) - 2, 0) * np.log(2)
    if is_near:
        return bool(beyond_chance or named)
    table = np.array([agreed, living - extra, extra, dead - agreed]) + 0.5
    odds_ratio = table[0] * table[1] / (table[2] * table[3])
    if not beyond_chance or odds_ratio < _PROGNOSTIC_ODDS:
        return False
    least_odds_ratio = odds_ratio / np.exp(np.sqrt((1 / table).sum()))  # less one standard error
    is_close = least_odds_ratio > _PROGNOSTIC_ODDS and split.r_squared[0, 1] > _PROGNOSTIC_R_SQUARED
    is_most_of_the_dead = not extra and 2 * agreed > dead
    is_of_some = split.patients < (1 - FEW) * patients  # as a graft's rejection is of those who had one
    is_other = is_of_some or names_baseline(name) or names_later_news(name)
    return named or bool((is_close or is_most_of_the_dead) and not is_other)


def _seem_censored(column: Unused, who: Bools) -> bool:
    """Deaths are as spread over the calendar as the entries, at least. Last contacts bunch before the transfer."""
    trial = column.trial
    if trial.entry is None or who.sum() < 2 * FEWEST or len(column.cells.filled) > MOST_STATES:
        return False
    entry = trial.entry_days[who]
    entries, ends = (
        np.ptp(np.quantile(days, [0.25, 0.75])) for days in (entry, entry + trial.follow_up[who])
    )
    return bool(4 * ends < entries)


def _is_explained(column: Unused, said: list[str], marked: Bools, lacking: Bools) -> bool:
    """Whether the column is of something else: relapse, leaving the trial, one kind of death, or an earlier day."""
    name, died, relapsed, days = column.name, column.trial.died, column.relapsed, column.trial.follow_up
    errors = [(marked != who).sum() for who in (died, relapsed, died | relapsed, died & ~relapsed)]
    if min(errors) < min(errors[0], FEW * len(died)):
        return True
    if matches(vocabulary.RELAPSE_WORD, name) and not relapsed.any():
        return True
    if matches(vocabulary.ADVERSE_EVENT, name) and marked[died].all() and {*map(meaning, said)} == {"yes"}:
        return True  # a fatal event is a serious one
    if matches(vocabulary.SOME_DEATHS, name) and not (marked & ~died).any():
        return True
    if any(map(str.isdigit, name)) and lacking.any() and days[marked].max() <= days[lacking].min():
        return True
    # The name must fit the values: it is the dead who have left, and who have not stayed.
    meanings = set(map(meaning, said))
    is_coded = len(column.cells.filled) > 2 or all(map(is_number, said))
    if matches(vocabulary.LEFT, name):
        return "no" not in meanings and (is_coded or "yes" in meanings or any(map(says_dead, said)))
    return matches(vocabulary.STAYED, name) and "yes" not in meanings and (is_coded or "no" in meanings)

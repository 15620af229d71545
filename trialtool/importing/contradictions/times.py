"""A column of dates or durations that ends a patient's follow-up on another day."""

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.contradictions.unused import Unused
from trialtool.importing.layouts.columns import unlike_days
from trialtool.importing.roles.proposal import columns_of
from trialtool.importing.roles.suitability import is_dates
from trialtool.importing.roles.units import DAYS_IN
from trialtool.importing.values.cells import date_ranges
from trialtool.importing.values.dates import likely_orders, numeric_dates
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.importing.values.numbers import last_place, parse_numbers
from trialtool.support.arrays import Bools, Floats
from trialtool.support.names import matches
from trialtool.support.words import counted

_SAMPLE = 200  # rows


def check_dates(column: Unused) -> None:
    """Another date of death, or a date that shows a patient alive after their last contact."""
    patients, trial, name, mapping = column.patients, column.trial, column.name, column.mapping
    if trial.entry is None or not trial.died.any() or matches(vocabulary.NO_CONTACT, name):
        return
    first, last = _days_on_study(column, trial.entry_days[patients.owner])
    end, died, filled = trial.follow_up[patients.owner], trial.died[patients.owner], ~np.isnan(first)
    slack: Floats | float = 0.0
    if (read := mapping.time or mapping.stop) and not is_dates(patients.columns.sheet, read):
        slack = patients.columns.rounding(read) + 1  # it may count from day 0
    later, earlier = first > end + slack, last < end - slack
    has_one, mostly_same = patients.having(filled), 2 * (later | earlier).sum() < filled.sum()

    if not (filled & ~died).any():
        if mapping.death and (mostly_same or matches(vocabulary.ANOTHER_DEATH_DATE, name)):
            column.flag(later | earlier, f"This is not the date in '{mapping.death}'.")
        elif not mapping.death and later.any() and has_one[trial.died].mean() > 0.5:
            column.ask(f"Is '{name}' the date of death? {_differs(column, later)}", {"death": name})
        return
    if not later.any() or (mapping.layout == "adam" and mapping.death_parameter):
        return  # ADTTE may be censored at a cut-off
    # The day of an export or of data entry falls after some deaths, and a planned visit is on one day of the study.
    after_death = patients.having(later & died).sum()
    if mapping.death and after_death > 1:
        return
    if not mostly_same and (after_death or np.nanmin(first) == np.nanmax(first)):
        return
    text = "This is after the end of the patient's follow-up."
    if 2 * has_one[~trial.died].sum() <= (~trial.died).sum() or 2 * earlier.sum() >= filled.sum():
        # It dates some other event, such as the transplant of a patient who has left the trial.
        patients.columns.flag(later, name, f"{text} Is there later news?", blocks=False)
    elif mapping.last_contact and not earlier.any() and has_one[~trial.died].all():
        column.ask(f"Is '{name}' the date of last contact? {_differs(column, later)}", {"last_contact": name})
    else:
        column.flag(later, text)


def _days_on_study(column: Unused, entry: Floats) -> tuple[Floats, Floats]:
    """The first and last day that each row may stand for. The column may have its own order of day and month."""
    epoch, order = column.patients.columns.sheet.epoch, column.mapping.date_order or "dmy"
    if typed := numeric_dates(column.cells.filled[:_SAMPLE]):
        orders = likely_orders(typed, epoch)
        order = order if order in orders else orders[0]
    first, last = date_ranges(column.cells, order, epoch)
    return first - entry + 1, last - entry + 1


def check_durations(column: Unused) -> None:
    """One that is named for survival must agree. So must any that is the follow-up of most, where it is longer."""
    named = matches(vocabulary.SURVIVAL_TIME, column.name)
    if not named and not _is_mostly_follow_up(column):
        return
    numbers = column.patients.columns.quiet().numbers(column.name)[column.cells.codes]
    days = column.trial.follow_up[column.patients.owner]
    unit = vocabulary.named_unit(column.name) if named else None
    wrong = unlike_days(numbers, DAYS_IN[unit] if unit else np.nan, last_place(column.cells), days)
    if not named:
        alike = ~wrong & (numbers > 0)
        if alike.sum() <= 3 * wrong.sum():
            return
        wrong &= numbers * np.median(days[alike] / numbers[alike]) > days
    if wrong.any():
        displaced = columns_of(column.mapping.to_dict(), ("ignore", "time", "last_contact", "death"))
        answer = {"time": column.name, "last_contact": "", "death": "", "ignore": displaced}
        column.ask(f"Is survival given by '{column.name}'? {_differs(column, wrong)}", answer)


def _is_mostly_follow_up(column: Unused) -> bool:
    """A quick look at the first patients, which spares most columns the full check."""
    covariate, cells = column.trial.covariates.get(column.name), column.cells
    if (covariate and covariate.levels) or len(cells.texts) <= MAX_CODES or column.mapping.layout == "adam":
        return False
    rows = np.arange(min(_SAMPLE, len(cells.codes)))
    cells, days = cells.take(rows), column.trial.follow_up[column.patients.owner[rows]]
    numbers = parse_numbers(cells, ".")[cells.codes]
    return bool(2 * unlike_days(numbers, np.nan, last_place(cells), days).sum() < (numbers > 0).sum())


def _differs(column: Unused, rows: Bools) -> str:
    count, first = column.patients.having(rows).sum(), column.patients.columns.sheet.rows[rows][0]
    return f"It differs from the follow-up that was read for {counted(count, 'patient')}, the first on row {first}."

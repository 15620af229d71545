"""Dates as people and programs write them."""

import calendar
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import get_args

from trialtool.settings.data import DateOrder

Period = tuple[date, date]  # the first and last day that a text may stand for
ORDERS: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
EXCEL_EPOCH = date(1899, 12, 30)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_UNKNOWN = r"(?:unkn?|un|uk|nk|na|xx+|uu+|\?+|--|00)"
_CLOCK = re.compile(r"(?<=\d)[t :,]+\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?$")
_ISO_CLOCK = re.compile(r"(?<=[-\d])t(\d\d|-)(:(\d\d|-)){0,2}$")
_NUMERIC = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)\.?")
_SERIAL = re.compile(r"\d{1,5}([.,]\d+)?")
_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d([.,]\d\d)?|\d\d?\.\d{4}")  # 2019, 2019.03 or 03.2019
_LONG_NUMBER = re.compile(r"(\d{5}|\d{8})([.,]\d*)?")
_ANY_NUMBER = re.compile(r"[-+]?\d*[.,]?\d*")
_DAY, _YEAR = rf"(?P<d>\d\d?|{_UNKNOWN})(?:st|nd|rd|th)?", r"(?P<y>\d{4})"
_WORD, _GAP = "(?P<m>[a-z]{3,9})", "[-/., ]"
_FORMS = tuple(
    re.compile(form)
    for form in (
        rf"{_YEAR}(?:{_GAP}(?P<m>\d\d?|{_UNKNOWN}|[a-z]{{3,9}})(?:{_GAP}{_DAY})?)?",
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
        rf"{_YEAR}(?:-(?P<m>\d\d))?-{{1,4}}",  # ISO 8601 puts a dash for each part that is not known
        rf"{_YEAR}--(?P<m>)-\d\d",
        rf"(?:[a-z]+day,? )?{_DAY}{_GAP}*{_WORD}{_GAP}*(?P<y>\d{{4}}|\d\d)",
        rf"(?:[a-z]+day,? )?{_WORD}{_GAP}+{_DAY}{_GAP}+{_YEAR}",
        rf"(?:(?P<d>{_UNKNOWN}){_GAP}+)?(?P<m>\d\d?|{_UNKNOWN}|[a-z]{{3,9}}){_GAP}+{_YEAR}",
        rf"(?P<m>\d\d?){_GAP}(?P<d>{_UNKNOWN}){_GAP}{_YEAR}",
        rf"{_WORD}{_GAP}?(?P<y>\d{{4}}|\d\d)",
    )
)


@lru_cache(1 << 16)
def parse_date(text: str, order: DateOrder, epoch: date) -> Period | None:
    """None for anything that is no date between 1900 and 2199. A time of day is dropped."""
    with suppress(ValueError, KeyError):
        period = _parse(_without_clock(text), order, epoch)
        if period and 1900 < period[0].year < 2200:
            return period
    return None


def _without_clock(text: str) -> str:
    text = text.lower().replace("\u2013", "-")
    text = _ISO_CLOCK.sub("", text) if "t" in text else text
    return _CLOCK.sub("", text) if ":" in text else text


def _parse(text: str, order: DateOrder, epoch: date) -> Period | None:
    if len(text) == 10 and text[4] == text[7] == "-" and text[5:7].isdigit() and text[8:] > "00":
        with suppress(ValueError):  # the commonest form, by the quickest way
            return (date.fromisoformat(text),) * 2
    if _SERIAL.fullmatch(text) and not _YEAR_OR_MONTH.fullmatch(text):
        day = epoch + timedelta(int(float(text.replace(",", "."))))
        return (day, day) if day.year >= 1970 and len(text) > 3 else None
    if found := _NUMERIC.fullmatch(text):
        order = "dmy" if order == "ymd" and len(found[3]) == 4 else order
        return _period(**dict(zip(order, found.groups(), strict=True)))
    for form in _FORMS:
        if found := form.fullmatch(text):
            return _period(**found.groupdict())
    return None


def _period(y: str, m: str | None, d: str | None = None) -> Period:
    year = int(y)
    if len(y) <= 2:
        year += 2000 if year < 60 else 1900
    if not m or re.fullmatch(_UNKNOWN, m):
        return date(year, 1, 1), date(year, 12, 31)
    month = int(m) if m.isdigit() else _MONTHS[m]
    if d is None or re.fullmatch(_UNKNOWN, d):
        return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
    return (date(year, month, int(d)),) * 2


def are_dates(sample: Sequence[str]) -> bool:
    """Whether most of these are written as dates. Bare numbers do not count."""
    dates = sum(
        not _ANY_NUMBER.fullmatch(text)
        and any(parse_date(text, order, EXCEL_EPOCH) for order in ("dmy", "mdy"))
        for text in sample
    )
    return dates > 0 and 2 * dates >= len(sample)


def are_serials(sample: Sequence[str]) -> bool:
    """Whether most of these are Excel's numbers for 1970 to 2099, or dates such as 20160311."""
    days = [int(found[1]) for found in map(_LONG_NUMBER.fullmatch, sample) if found]
    return 2 * sum(25_569 <= day <= 73_050 or 1.9e7 < day < 2.1e7 for day in days) >= len(sample)


def numeric_dates(texts: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """The texts whose meaning depends on the order of day and month, each with its three numbers."""
    found = {text: _NUMERIC.fullmatch(_without_clock(text)) for text in texts if not text[:4].isdigit()}
    return {text: tuple(map(int, match.groups())) for text, match in found.items() if match}


def likely_orders(dates: dict[str, tuple[int, ...]], epoch: date) -> list[DateOrder]:
    """The orders in which the most of these can be read: more than one if no value settles it."""
    firsts, _, lasts = map(set, zip(*dates.values(), strict=True))
    year_may_lead = max(lasts) <= 31 and max(firsts) - min(firsts) <= max(lasts) - min(lasts)
    orders = [order for order in get_args(DateOrder) if order != "ymd" or year_may_lead]
    valid = {order: sum(parse_date(text, order, epoch) is not None for text in dates) for order in orders}
    best = [order for order in orders if valid[order] == max(valid.values())]
    readings = {tuple(parse_date(text, order, epoch) for text in dates) for order in best}
    return best if len(readings) > 1 else best[:1]

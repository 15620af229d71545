"""Refuses a file of too many adverse events before it is parsed."""

import re
from pathlib import Path

import numpy as np

from trialtool.importing.files import formats
from trialtool.importing.vocabulary import ADVERSE_EVENT
from trialtool.support.names import matches

_SHORTEST_ROW = 4  # bytes: an id, a term, and what parts them
_XPT_HEADER, _XPT_COLUMN = 1200, 140  # bytes, at most


def check_event_file(path: Path, size: int, is_events: bool) -> None:
    """It counts no more rows than there are. Whatever it cannot count is checked once it has been read."""
    suffix = path.suffix.lower()
    if size < _SHORTEST_ROW * formats.MAX_EVENTS:
        return
    if suffix in formats.TEXT:
        with path.open("rb") as stream:
            header = re.split(r"[,;\t|]", stream.readline(10_000).decode("latin-1"))
        if is_events or _names_events(header):
            formats.check_events(path.name, _records(path) - 1)
    elif suffix == ".xpt":
        import pyreadstat

        about = pyreadstat.read_xport(str(path), metadataonly=True, encoding="latin1")[1]
        if is_events or _names_events(about.column_names):
            data = size - _XPT_HEADER - _XPT_COLUMN * about.number_columns
            formats.check_events(path.name, data // max(sum(about.variable_storage_width.values()), 1))


def _names_events(header: list[str]) -> bool:
    """A REDCap export has its patients' rows too."""
    if any(matches("redcap.*", name) for name in header):
        return False
    return any(matches(ADVERSE_EVENT, name) for name in header)


def _records(path: Path) -> int:
    """The lines that are not empty, less those that break within quotation marks."""
    data = np.fromfile(path, np.uint8)
    breaks = np.flatnonzero(data == ord("\n"))
    breaks = breaks[np.flatnonzero(data == ord('"')).searchsorted(breaks) % 2 == 0]
    return int((np.diff(breaks, prepend=-1) >= _SHORTEST_ROW).sum())

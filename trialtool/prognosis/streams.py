"""Keys of the random streams, apart from imputation's."""

from enum import IntEnum


class Stream(IntEnum):
    BANDS = 100
    FOLDS = 101
    CLUSTERS = 102

"""Random numbers: one stream for each task, so that no result depends on which thread draws first."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """The first part of a stream's key. Changing a number changes seeded results."""

    SAMPLE = 0
    NORMAL = 1
    IMPUTE = 2
    IMPUTE_SAMPLE = 3
    FOLDS = 101
    CLUSTERS = 102
    FORECAST = 7_001


def generator(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))

"""No guess stands against evidence in the file. The right values are those that the trial was made from."""

import numpy as np
import pytest

import trialtool
from trialtool.importing.problems import DataError

from ..conftest import Truth

OTHER = {"Placebo": "Drug é", "Drug é": "Placebo"}


@pytest.fixture(scope="module")
def truth():
    return Truth(80, seed=5)


def refused(*tables, **mapping):
    with pytest.raises(DataError) as caught:
        trialtool.load(tables, mapping=mapping)
    return caught.value


def answered(tables, answer, **mapping):
    """The trial after `answer`, which must be offered, and be the only thing suggested."""
    question = refused(*tables, **mapping).questions[0]
    assert answer in question.answers
    assert question.suggestion in ({}, answer)
    return trialtool.load(tables, mapping=mapping | answer)


def asked(*tables, **mapping):
    return " ".join(question.text for question in refused(*tables, **mapping).questions)


def died(truth):
    return np.array([row["died"] for row in truth.rows])

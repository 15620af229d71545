"""Patients' histories, as the arrays that the likelihood reads."""

from typing import NamedTuple

from trialtool.support.arrays import Floats, Ints


class Rows(NamedTuple):
    """Events, or intervals at risk, sorted by the unit (patient or cluster) whose frailty they share."""

    unit: Ints
    blocks: Ints  # the first row of each block of units
    basis: Floats  # (baseline columns, rows)
    terms: Floats  # (terms, rows)


class Design(NamedTuple):
    """The last units may be alternatives: other histories that an earlier unit could have had, unseen."""

    relapse_exposure: Rows
    relapses: Rows
    death_exposure: Rows
    deaths: Rows
    relapse_counts: Floats
    death_counts: Floats
    alternative_of: Ints
    log_weight: Floats  # of each alternative
    weibull: bool
    lognormal: bool

    @property
    def units(self) -> int:
        """Without the alternatives."""
        return len(self.death_counts) - len(self.alternative_of)

    @property
    def events(self) -> tuple[int, int]:
        """Relapses and deaths."""
        return int(self.relapse_counts[: self.units].sum()), int(self.death_counts[: self.units].sum())

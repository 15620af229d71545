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
    """The design matrices of the relapse and death parts.

    A patient whose relapses stopped being recorded may have had a first one since. Each time at which that could
    have happened is an alternative history. The alternatives are numbered as further units, after the real ones.
    """

    relapse_exposure: Rows
    relapses: Rows
    death_exposure: Rows
    deaths: Rows
    relapse_counts: Floats
    death_counts: Floats
    alternative_of: Ints  # each alternative's real unit
    log_weight: Floats  # each alternative's weight in the quadrature over the unseen relapse's time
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

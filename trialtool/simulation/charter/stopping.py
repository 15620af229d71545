"""Where a board that follows its charter stops each trial, and why."""

from dataclasses import dataclass

import numpy as np

from trialtool.monitoring.looks import Verdict
from trialtool.settings.monitoring import MonitoringSettings
from trialtool.simulation.charter.verdicts import VERDICTS
from trialtool.support.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Stops:
    """One entry a trial. It ends for just one of the four reasons."""

    look: Ints  # position among the planned looks
    efficacy: Bools  # survival crossed
    harm: Bools
    futility: Bools
    not_significant: Bools
    pfs_look: Ints  # at which PFS crossed; -1 if it never did


def stops_of(verdicts: Ints, settings: MonitoringSettings, follows_futility: bool) -> Stops:
    """Harm or futility on either endpoint ends a trial, and so does survival's crossing. PFS's does not."""

    def says(verdict: Verdict) -> Bools:
        found: Bools = verdicts == VERDICTS.index(verdict)
        return found

    efficacy = says("efficacy")[..., -1]
    harm = says("harm").any(axis=-1) & ~efficacy
    futility = np.zeros_like(efficacy)
    if follows_futility:
        futility = says("futility").any(axis=-1) & ~efficacy & ~harm
    ends = efficacy | harm | futility
    ends[:, -1] = True
    if settings.pfs and settings.pfs.share == 1 and settings.harm_margin is None:
        ends |= says("not significant")[..., 0]  # of PFS, so survival can get no alpha now
    look = ends.argmax(axis=1)
    at_stop = np.arange(len(look)), look
    pfs_look = np.full(len(look), -1)
    if settings.pfs:
        crossed = says("efficacy")[..., 0]
        pfs_look = np.where(crossed[at_stop], crossed.argmax(axis=1), -1)
    reasons = efficacy[at_stop], harm[at_stop], futility[at_stop]
    return Stops(look, *reasons, ~np.any(reasons, axis=0), pfs_look)

"""The likelihood: three Poisson regressions, summed over the unseen relapses where relapse follow-up stopped early."""

from dataclasses import dataclass

import numpy as np

from trialtool.models.histories import Histories
from trialtool.models.illness_death import kernels
from trialtool.models.illness_death.structure import DEATH_AFTER, TRANSITIONS, Transitions
from trialtool.support.arrays import Bools, Floats, Ints

_PATHS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class PathLikelihood:
    """A path is a patient's history, with their first relapse known. Path i is patient i's as it was recorded.

    One who may have relapsed unseen has further paths, one for each node of a quadrature over the time of that
    relapse. Their likelihood is the weighted sum of their paths'.
    """

    transitions: Transitions
    patients: int
    patient: Ints  # whose path it is
    log_weight: Floats
    arm: Ints
    columns: Floats  # (transitions, paths, coefficients)
    years: Floats  # (transitions, paths): at risk, on the transition's clock
    event: Bools  # (transitions, paths)

    @staticmethod
    def of(transitions: Transitions, histories: Histories) -> "PathLikelihood":
        paths, patient, weight = histories, np.arange(len(histories)), np.ones(len(histories))
        if transitions.has_relapses and histories.may_have_relapsed.any():
            paths, owner, node_weights = histories.with_unseen_relapses(transitions.medians.min())
            patient, weight = np.append(patient, owner), np.append(weight, node_weights)
        relapsed, before = np.isfinite(paths.first_relapse), np.minimum(paths.first_relapse, paths.time)
        columns = np.zeros((len(TRANSITIONS), len(paths), len(transitions.covariates) + 1))
        columns[:, :, :-1] = transitions.covariates_of(paths).T
        columns[DEATH_AFTER, :, -1] = np.log(before + transitions.shift) - transitions.centre
        at_risk_of_relapse = before if transitions.has_relapses else np.zeros(len(paths))
        return PathLikelihood(
            transitions=transitions,
            patients=len(histories),
            patient=patient,
            log_weight=np.log(weight),
            arm=transitions.arm_of(paths),
            columns=columns,
            years=np.array([at_risk_of_relapse, before, paths.time - before]),
            event=np.array([relapsed, paths.died & ~relapsed, paths.died & relapsed]),
        )

    def __call__(self, parameters: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood with each patient counted `weights` times, its gradient and its Hessian."""
        loglik, chance, _ = self._by_path(parameters)
        gradient, hessian = self._derivatives(parameters, weights[self.patient] * chance)
        if len(self.patient) > self.patients:
            hessian += self._missing_information(parameters, chance, weights)
        return float(weights @ loglik), gradient, hessian

    def scores(self, parameters: Floats) -> Floats:
        """Each patient's own gradient, of shape (patients, flattened parameters)."""
        _, chance, _ = self._by_path(parameters)
        total = np.zeros((self.patients, parameters.size))
        for paths in self._in_batches(np.arange(len(self.patient))):
            patients, firsts = np.unique(self.patient[paths], return_index=True)
            total[patients] = np.add.reduceat(
                self._path_scores(parameters, paths) * chance[paths, None], firsts
            )
        return total

    def expected_events(self, parameters: Floats) -> Floats:
        """In each arm and piece of each transition, in the flattened parameters' places; zero for a coefficient."""
        _, chance, _ = self._by_path(parameters)
        _, hessian = self._derivatives(parameters, chance)
        expected = -hessian.diagonal().reshape(parameters.shape)
        expected[:, self.transitions.cells :] = 0.0
        return expected.ravel()

    def residuals(self, parameters: Floats) -> Floats:
        """Each patient's events less their cumulative hazard, of shape (transitions, patients)."""
        _, chance, hazard = self._by_path(parameters)
        return np.array([np.bincount(self.patient, each) for each in chance * (self.event - hazard)])

    def _derivatives(self, parameters: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """Of the weighted sum of the paths' log-likelihoods."""
        gradient, hessian = np.zeros(parameters.shape), np.zeros((*parameters.shape, *parameters.shape))
        kernels.add_derivatives(*self._layout(parameters, slice(None)), weight, gradient, hessian)
        return gradient.ravel(), hessian.reshape(parameters.size, parameters.size)

    def _layout(
        self, parameters: Floats, paths: Ints | slice
    ) -> tuple[Floats, Floats, Ints, Floats, Floats, Bools]:
        by_path = (np.ascontiguousarray(each[:, paths]) for each in (self.columns, self.years))
        columns, years = by_path
        event = np.ascontiguousarray(self.event[:, paths])
        return parameters, self.transitions.starts, self.arm[paths], columns, years, event

    def _by_path(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Each patient's log-likelihood, each path's chance given the patient's data, and its cumulative hazards."""
        loglik, hazard = self.log_weight.copy(), np.zeros(self.years.shape)
        kernels.add_loglik(*self._layout(parameters, slice(None)), loglik, hazard)
        if len(self.patient) == self.patients:
            return loglik, np.ones(self.patients), hazard
        largest = loglik[: self.patients].copy()
        np.maximum.at(largest, self.patient, loglik)
        relative = np.exp(loglik - largest[self.patient])
        total = np.bincount(self.patient, relative)
        return largest + np.log(total), relative / total[self.patient], hazard

    def _missing_information(self, parameters: Floats, chance: Floats, weights: Floats) -> Floats:
        """The covariance of the score over each patient's paths, summed (Louis 1982)."""
        uncertain = np.flatnonzero(np.bincount(self.patient)[self.patient] > 1)
        total = np.zeros((parameters.size, parameters.size))
        for paths in self._in_batches(uncertain):
            scores, patient = self._path_scores(parameters, paths), self.patient[paths]
            _, firsts, position = np.unique(patient, return_index=True, return_inverse=True)
            scores -= np.add.reduceat(scores * chance[paths, None], firsts)[position]
            scores *= np.sqrt(weights[patient] * chance[paths])[:, None]
            total += scores.T @ scores
        return total

    def _in_batches(self, paths: Ints) -> list[Ints]:
        """In order of patient, with no patient's paths parted."""
        paths = paths[np.argsort(self.patient[paths], kind="stable")]
        owners = self.patient[paths]
        return np.split(paths, owners.searchsorted(owners[_PATHS_AT_ONCE::_PATHS_AT_ONCE]))

    def _path_scores(self, parameters: Floats, paths: Ints) -> Floats:
        scores = np.zeros((len(paths), *parameters.shape))
        kernels.fill_scores(*self._layout(parameters, paths), scores)
        return scores.reshape(len(paths), -1)

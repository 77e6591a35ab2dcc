"""Cox's proportional hazards model, from cumulative sums over the times of the events."""

import numpy as np

from auditor.errors import Separation
from auditor.records import record
from auditor.stats.families import Ties
from auditor.stats.gram import COLLINEAR, Gram, sums_by
from auditor.stats.rows import Floats, Indices

_MAX_ITERATIONS = 40


class RiskSets:
    """The distinct times of the events, stratum by stratum. A row is at risk from set `first` up to set `last`."""

    def __init__(self, time: Floats, event: Floats, strata: Indices, entry: Floats | None, weights: Floats) -> None:
        self.strata, self.weights, self.events = strata, weights, np.flatnonzero(event)
        times = np.unique(time[self.events])

        def position(values: Floats) -> Indices:
            return strata * (len(times) + 1) + np.searchsorted(times, values, "right")

        ends = position(time)
        keys, self.of_event, self.sizes = np.unique(ends[self.events], return_inverse=True, return_counts=True)
        self.stratum, self.times = keys // (len(times) + 1), times[keys % (len(times) + 1) - 1]
        self.last = np.searchsorted(keys, ends, "right")
        self.first = np.searchsorted(keys, position(np.full(len(time), -np.inf) if entry is None else entry), "right")
        self.deaths = np.bincount(self.of_event, weights[self.events])
        """The weight of each set's events."""

    def totals(self, values: Floats) -> Floats:
        """Each column's sum over the rows in each set."""
        count = len(self.sizes) + 1
        changes = sums_by(self.last, count, values) - sums_by(self.first, count, values)
        return np.cumsum(changes[:0:-1], axis=0)[::-1]

    def while_at_risk(self, values: Floats) -> Floats:
        """For each row, the sum of a quantity over the sets that it is in."""
        running = np.concatenate([np.zeros((1, *values.shape[1:])), np.cumsum(values, axis=0)])
        return np.asarray(running[self.last] - running[self.first])

    def tied_shares(self) -> Floats:
        """For each event, the share of its set's events that Efron's method takes to have come before it."""
        order = np.argsort(self.of_event, kind="stable")
        places = np.empty(len(order))
        places[order] = np.arange(len(order)) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        return np.asarray(places / self.sizes[self.of_event])


@record
class CoxFit:
    """The maximum of the partial likelihood, with Breslow's (1972) baseline hazard."""

    sets: RiskSets
    columns: Floats
    coefficients: Floats
    information: Floats
    risks: Floats
    """Each row's relative hazard."""

    def baseline(self) -> tuple[Floats, Floats, Floats]:
        """For each set: its total risk, the jump in the baseline hazard, and the mean columns of those at risk."""
        weighted = self.sets.weights * self.risks
        totals = self.sets.totals(np.column_stack([weighted, weighted[:, None] * self.columns]))
        return totals[:, 0], self.sets.deaths / totals[:, 0], totals[:, 1:] / totals[:, :1]

    def score_residuals(self) -> Floats:
        """Each row's weighted part of the score (Lin and Wei 1989)."""
        sets, (_, jumps, means) = self.sets, self.baseline()
        expected = self.columns * sets.while_at_risk(jumps)[:, None] - sets.while_at_risk(jumps[:, None] * means)
        residuals = -self.risks[:, None] * expected
        residuals[sets.events] += self.columns[sets.events] - means[sets.of_event]
        return np.asarray(sets.weights[:, None] * residuals)


def varying_columns(matrix: Floats, strata: Indices) -> Indices:
    """Those that are no combination of the strata and of earlier ones."""
    counts = np.bincount(strata).astype(np.float64)
    gram = Gram(matrix.T @ matrix, sums_by(strata, len(counts), matrix), counts)
    kept = gram.inverse(np.arange(matrix.shape[1] + len(counts))).kept
    return np.asarray(kept[kept < matrix.shape[1]])


def fit_cox(sets: RiskSets, columns: Floats, offset: Floats, ties: Ties, penalty: Floats | float = 0) -> CoxFit:
    """By Newton's method. `penalty` times half of each squared coefficient is taken off the log-likelihood."""
    shares = sets.tied_shares() if ties == "efron" else np.zeros(len(sets.events))
    coefficients: Floats = np.zeros(columns.shape[1])
    step, best = coefficients.copy(), -np.inf
    spreads = columns.std(axis=0)
    for _ in range(_MAX_ITERATIONS):
        linear = columns @ coefficients + offset
        likelihood, score, information = _derivatives(sets, columns, linear, shares)
        likelihood -= float(np.sum(penalty * coefficients**2)) / 2
        if not likelihood > best - 1e-9 * abs(best):
            step /= 2
            coefficients = coefficients - step
            continue
        information = information + np.diag(penalty * np.ones(len(coefficients)))
        if np.linalg.eigvalsh(information / np.outer(spreads, spreads))[0] < COLLINEAR * sets.deaths.sum():
            break
        best, step = likelihood, np.linalg.solve(information, score - penalty * coefficients).astype(np.float64)
        if np.abs(step * spreads).max() < 1e-8:
            return CoxFit(sets, columns, coefficients, information, np.exp(linear))
        coefficients = coefficients + step
    raise Separation("the Cox model has no finite solution: some level has no event, or too few. Merge rare levels.")


def _derivatives(sets: RiskSets, columns: Floats, linear: Floats, shares: Floats) -> tuple[float, Floats, Floats]:
    """The partial log-likelihood, its gradient and its information."""
    events, tie, count = sets.events, sets.of_event, len(sets.sizes)
    risks = sets.weights * np.exp(np.minimum(linear, 300))
    weighted = np.empty((len(risks), 1 + columns.shape[1]), order="F")
    weighted[:, 0] = risks
    np.multiply(columns, risks[:, None], out=weighted[:, 1:])
    totals = sets.totals(weighted)[tie]
    if shares.any():
        totals -= shares[:, None] * sums_by(tie, count, weighted[events])[tie]
    weights, sizes = (sets.deaths / sets.sizes)[tie], np.maximum(totals[:, 0], 1e-300)
    means, jumps = totals[:, 1:] / sizes[:, None], weights / sizes
    hazards = sets.while_at_risk(np.bincount(tie, jumps, count).astype(np.float64))
    hazards[events] -= np.bincount(tie, jumps * shares, count)[tie]
    likelihood = sets.weights[events] @ linear[events] - weights @ np.log(sizes)
    score = sets.weights[events] @ columns[events] - weights @ means
    information = (weighted[:, 1:] * hazards[:, None]).T @ columns - (means * weights[:, None]).T @ means
    return float(likelihood), score, information

"""Rows of numbers, in parts. Every fit is made of sums over parts, so it need not hold them all at once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from auditor.records import record

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Total = TypeVar("Total")

OUTCOME, EXPOSURE = "outcome", "exposure"
ROW = "\0row"
"""The key of each row's position, in a part that has all the rows."""
TYPICAL_ROWS = 50_000


@record
class Part:
    """Some rows' values."""

    size: int
    values: Mapping[Hashable, NDArray[Any]]
    """Each factor's values by its key; under (key, setting), those that it has when the exposure is set."""
    responses: Mapping[str, Floats]
    weights: Floats | None = None
    clusters: Indices | None = None
    distances: Mapping[str, Floats] = field(default_factory=dict)
    """For an exposure that has a slope, each row's distance between its two settings."""
    has_counts: bool = False
    """Whether a weight says how many alike cases its row stands for."""

    def take(self, rows: slice | Indices) -> "Part":
        """Some of its rows."""

        def each(arrays: Mapping[Any, NDArray[Any]]) -> dict[Any, NDArray[Any]]:
            return {key: array[rows] for key, array in arrays.items()}

        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        weights = None if self.weights is None else self.weights[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        values, responses, distances = each(self.values), each(self.responses), each(self.distances)
        return Part(size, values, responses, weights, clusters, distances, self.has_counts)

    def thinned(self, most: int) -> "Part":
        """Evenly spaced rows, at `most` so many."""
        return self if self.size <= most else self.take(slice(None, None, -(-self.size // most)))


class Rows(Protocol):
    """A table that can be summed over, whether or not it is in memory."""

    @property
    def size(self) -> int:
        """How many there are."""

    @property
    def clusters(self) -> int | None:
        """How many there are. They are numbered from zero."""

    @property
    def typical(self) -> Part:
        """Rows from all over the table, to centre the columns by and to start a search from."""

    def total(self, of: Callable[[Part], Total]) -> Total:
        """The sum of a function of each part."""


@record
class InMemory:
    """`Rows` that are all in one part."""

    part: Part

    @property
    def size(self) -> int:
        return self.part.size

    @property
    def clusters(self) -> int | None:
        return None if self.part.clusters is None else int(self.part.clusters.max()) + 1

    @property
    def typical(self) -> Part:
        return self.part.thinned(TYPICAL_ROWS)

    def total(self, of: Callable[[Part], Total]) -> Total:
        return of(self.part)


@dataclass(frozen=True)
class Extent:
    """The least and the greatest of some numbers, in a form that can be added up."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> "Extent":
        """That of an array, which may be empty."""
        return cls(float(values.min(initial=np.inf)), float(values.max(initial=-np.inf)))

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high))


def add(first: Any, second: Any) -> Any:
    """Two totals as one. Tuples add up member by member, and None is the total of no rows."""
    if first is None or second is None:
        return second if first is None else first
    return tuple(map(add, first, second)) if isinstance(first, tuple) else first + second


def crossed(groupings: Sequence[Indices]) -> Indices:
    """A label for each combination of labels."""
    labels, *others = groupings
    for other in others:
        labels = np.unique(labels * (other.max() + 1) + other, return_inverse=True)[1]
    return labels


def without_singletons(groupings: Sequence[Indices], among: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that stay if each that is alone in one of its groups is dropped, until none is."""
    kept = among.copy()
    while (alone := kept & np.any([np.bincount(each, kept)[each] == 1 for each in groupings], axis=0)).any():
        kept &= ~alone
    return kept

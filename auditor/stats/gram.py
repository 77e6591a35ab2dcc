"""Sums of products of a design's columns, and their inverse.

The dummies of one large category come last and are never built: their own block is diagonal, so they are solved
for by taking means within their levels.
"""

import numpy as np

from auditor.records import record
from auditor.stats.rows import Floats, Indices

# The share of a column that the earlier ones leave unexplained, below which it is collinear.
COLLINEAR = 1e-10


@record
class Gram:
    """A Gram matrix, in blocks: the dense columns, and the dummies of the large category."""

    dense: Floats
    by_level: Floats
    """Each dense column's sum within each level."""
    counts: Floats

    def __add__(self, other: "Gram") -> "Gram":
        return Gram(self.dense + other.dense, self.by_level + other.by_level, self.counts + other.counts)

    def __matmul__(self, vector: Floats) -> Floats:
        dense, levels = np.split(vector, [len(self.dense)])
        return np.concatenate(
            [self.dense @ dense + levels @ self.by_level, self.by_level @ dense + self.counts * levels]
        )

    def inverse(self, columns: Indices) -> "Inverse":
        """Over those of the columns that are not combinations of the large category and of earlier ones."""
        width = len(self.dense)
        levels = np.intersect1d(columns - width, np.flatnonzero(self.counts > 0))
        per_level = np.zeros(len(self.counts))
        per_level[levels] = 1 / self.counts[levels]
        means = self.by_level * per_level[:, None]
        within = self.dense - means.T @ self.by_level
        kept = _independent(within, np.diag(self.dense), columns[columns < width])
        part = within[np.ix_(kept, kept)]
        scale = np.outer(*[1 / np.sqrt(np.diag(part))] * 2)
        dense = np.zeros_like(within)
        dense[np.ix_(kept, kept)] = np.linalg.inv(part * scale) * scale
        return Inverse(np.concatenate([kept, levels + width]), dense, means, per_level)


@record
class Inverse:
    """It is zero outside the kept columns."""

    kept: Indices
    dense: Floats
    means: Floats
    per_level: Floats

    def __matmul__(self, vector: Floats) -> Floats:
        dense, levels = np.split(vector, [len(self.dense)])
        solution = self.dense @ (dense - levels @ self.means)
        return np.concatenate([solution, levels * self.per_level - self.means @ solution])


def _independent(gram: Floats, squares: Floats, columns: Indices) -> Indices:
    """A Cholesky factorisation that skips zero pivots."""
    factor = np.zeros((len(columns), len(columns)))
    kept: list[int] = []
    for position, column in enumerate(columns):
        done = factor[position:, : len(kept)]
        remainder = gram[columns[position:], column] - done @ done[0]
        if remainder[0] > COLLINEAR * squares[column]:
            factor[position:, len(kept)] = remainder / np.sqrt(remainder[0])
            kept.append(position)
    return columns[kept]


def sums_by(labels: Indices, count: int, matrix: Floats) -> Floats:
    """Each column's sum for each label."""
    return np.column_stack([np.zeros((count, 0)), *(np.bincount(labels, column, count) for column in matrix.T)])

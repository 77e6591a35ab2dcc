"""Terms as columns of numbers, built a block of rows at a time so that memory does not grow with the model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from auditor.errors import CannotFit

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MOST_COLUMNS = 3000
_CELLS_IN_A_BLOCK = 500_000
_CELLS_TO_KEEP = 10_000_000


@dataclass(frozen=True, eq=False)
class Factor:
    """Numbers in one or more columns or, with `levels`, each row's level. Level 0 is the baseline."""

    values: Floats | Indices
    levels: int = 0
    if_set: Mapping[str, Floats | Indices] = field(default_factory=dict)
    """For a factor that depends on the exposure, its values under each setting of it."""

    @property
    def width(self) -> int:
        return self.levels or (1 if self.values.ndim == 1 else self.values.shape[1])

    def columns(self, rows: slice, setting: str | None) -> Floats:
        values = self.if_set.get(setting or "", self.values)[rows]
        if self.levels:
            # Every level gets a column. The baseline's comes last, so it is the one dropped as collinear.
            return (values[:, None] == np.roll(np.arange(self.levels), -1)).astype(np.float64)  # type: ignore[no-any-return]
        return np.asarray(values, dtype=np.float64).reshape(len(values), -1)


@dataclass(frozen=True, eq=False)
class Term:
    label: str
    factors: tuple[Factor, ...]
    variables: frozenset[str] = frozenset()
    """The DAG's nodes behind it, other than the exposure."""
    has_exposure: bool = False

    @property
    def width(self) -> int:
        return prod(factor.width for factor in self.factors)

    def columns(self, rows: slice, setting: str | None = None) -> Floats:
        if not self.factors:
            return np.ones((rows.stop - rows.start, 1))
        block, *others = (factor.columns(rows, setting) for factor in self.factors)
        for other in others:
            block = (block[:, :, None] * other[:, None, :]).reshape(len(block), -1)
        return block


INTERCEPT = Term("(intercept)", ())


class Design:
    """Every term of the models that share these rows. A model is a choice among its columns."""

    def __init__(self, terms: Iterable[Term], rows: int, weights: Floats | None, centred: bool) -> None:
        # Lower orders first, so that a redundant column is always the later, more complex one.
        self.terms = sorted(dict.fromkeys(terms), key=lambda term: len(term.factors))
        self.rows = rows
        self.weights = np.ones(rows) if weights is None else weights
        self.is_weighted = weights is not None
        ends = np.cumsum([term.width for term in self.terms])
        self.width = int(ends[-1])
        if self.width > MOST_COLUMNS:
            widest = max(self.terms, key=lambda term: term.width)
            raise CannotFit(
                f"the models have {self.width:,} columns, {widest.width:,} of them from {widest.label}, "
                f"and the limit is {MOST_COLUMNS:,}. Use --no-fit for the verdict alone."
            )
        self.spans = {term: slice(end - term.width, end) for term, end in zip(self.terms, ends, strict=True)}
        self._kept: dict[int, Floats] = {}
        self._shift = np.zeros(self.width)
        if centred:
            # Rough centring is enough to keep a year and its square apart in the Gram matrix.
            self._shift = self._build(slice(0, min(rows, 1000))).mean(axis=0)
            self._shift[self.spans[INTERCEPT]] = 0

    def columns_of(self, terms: Iterable[Term]) -> Indices:
        wanted = set(terms)
        spans = (span for term, span in self.spans.items() if term in wanted)
        return np.array([column for span in spans for column in range(span.start, span.stop)], dtype=np.intp)

    def _build(self, rows: slice) -> Floats:
        block = np.empty((rows.stop - rows.start, self.width), order="F")
        for term, span in self.spans.items():
            np.subtract(term.columns(rows), self._shift[span], out=block[:, span])
        return block

    def row_blocks(self) -> Iterator[slice]:
        size = max(_CELLS_IN_A_BLOCK // self.width, 1000)
        return (slice(start, min(start + size, self.rows)) for start in range(0, self.rows, size))

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows in self.row_blocks():
            block = self._kept[rows.start] if rows.start in self._kept else self._build(rows)
            if self.rows * self.width <= _CELLS_TO_KEEP:
                self._kept[rows.start] = block
            yield rows, block

    @cached_property
    def exposure_terms(self) -> Sequence[Term]:
        return [term for term in self.terms if term.has_exposure]

    def change(self, rows: slice, setting: str) -> Floats:
        """How the columns of `exposure_terms` move when the exposure is set."""
        return np.hstack([term.columns(rows, setting) - term.columns(rows) for term in self.exposure_terms])

    @cached_property
    def gram(self) -> Floats:
        gram = np.zeros((self.width, self.width))
        for rows, block in self.blocks():
            gram += square(block, self.weights[rows] if self.is_weighted else None)
        return gram

    def times(self, coefficients: Floats) -> Floats:
        return np.concatenate([block @ coefficients for _, block in self.blocks()])

    def against(self, values: Floats) -> Floats:
        """Each column's sum of products with `values`."""
        return np.asarray(sum(values[rows] @ block for rows, block in self.blocks()))


def square(block: Floats, weights: Floats | None) -> Floats:
    scaled = block if weights is None else block * np.sqrt(weights)[:, None]
    return scaled.T @ scaled

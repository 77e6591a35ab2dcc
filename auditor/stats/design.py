"""Terms as columns of numbers, built a block of rows at a time so that memory does not grow with the model."""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import CannotFit
from auditor.records import record
from auditor.stats.gram import Gram, Inverse, sums_by
from auditor.stats.rows import TYPICAL_ROWS, Floats, Indices, InMemory, Part, Rows, Total, add

MAX_COLUMNS = 3000
MAX_DUMMIES = 200
_CELLS_IN_A_BLOCK = 250_000
_CELLS_TO_KEEP = 10_000_000


@record
class DesignFactor:
    """Numbers in one or more columns or, with `has_levels`, each row's level. Level 0 is the baseline."""

    key: Hashable
    width: int = 1
    has_levels: bool = False

    def columns(self, part: Part, setting: str | None) -> Floats:
        """Its columns on some rows, as observed or under a setting of the exposure."""
        values = part.values.get((self.key, setting), part.values[self.key])
        if self.has_levels:
            # Every level gets a column. The baseline's comes last, so it is the one dropped as collinear.
            return np.asarray(values[:, None] == np.roll(np.arange(self.width), -1), dtype=np.float64)
        return np.asarray(values, dtype=np.float64).reshape(part.size, self.width)


@record
class DesignTerm:
    """The product of some factors. With none, it is the intercept."""

    label: str
    factors: tuple[DesignFactor, ...]
    variables: frozenset[str] = frozenset()
    """The DAG's nodes behind it, other than the exposure."""
    has_exposure: bool = False

    @property
    def width(self) -> int:
        """How many columns it has."""
        return prod(factor.width for factor in self.factors)

    def columns(self, part: Part, setting: str | None = None) -> Floats:
        """Its columns on some rows, as observed or under a setting of the exposure."""
        if not self.factors:
            return np.ones((part.size, 1))
        block, *others = (factor.columns(part, setting) for factor in self.factors)
        for other in others:
            block = (block[:, :, None] * other[:, None, :]).reshape(part.size, -1)
        return block


INTERCEPT = DesignTerm("(intercept)", ())


def variables_of(terms: Iterable[DesignTerm]) -> frozenset[str]:
    """The DAG's nodes behind some terms, other than the exposure."""
    return frozenset[str]().union(*(term.variables for term in terms))


def require_room(terms: Iterable[DesignTerm]) -> None:
    """Raises if the terms have too many columns to fit."""
    widths = {term: term.width for term in terms}
    if sum(widths.values()) > MAX_COLUMNS:
        widest = max(widths, key=widths.__getitem__)
        raise CannotFit(
            f"the fit needs {sum(widths.values()):,} columns, {widest.width:,} of them for {widest.label}, "
            f"and the limit is {MAX_COLUMNS:,}. Use --no-fit for the verdict alone."
        )


class Moments(NamedTuple):
    """A response's weighted sums, taken about `shift`."""

    shift: float
    products: Floats
    sum: float
    squares: float


class Sums(NamedTuple):
    """All that the linear fits need."""

    gram: Gram
    weight: float
    log_weight: float
    responses: dict[str, Moments]


class DesignMatrix:
    """Every term of the models that share these rows. A model is a choice among its columns."""

    def __init__(self, terms: Iterable[DesignTerm], rows: Rows, centred: bool = True, may_absorb: bool = True) -> None:
        # Lower orders first, so that a redundant column is always the later, more complex one.
        self.terms = sorted(dict.fromkeys(terms), key=lambda term: len(term.factors))
        large = [term for term in self.terms if may_absorb and _is_large_category(term)]
        self.absorbed = max(large, key=lambda term: term.width, default=None)
        self.dense_terms = [term for term in self.terms if term is not self.absorbed]
        require_room(self.dense_terms)
        self.spans: dict[DesignTerm, slice] = {}
        self.width = 0
        for term in (*self.dense_terms, *filter(None, [self.absorbed])):
            self.spans[term] = slice(self.width, self.width + term.width)
            self.width += term.width
        self.dense_width = sum(term.width for term in self.dense_terms)
        self.exposure_terms = [term for term in self.terms if term.has_exposure]
        self.shift = np.zeros(self.dense_width)
        typical = rows.typical.thinned(1000)
        self.has_counts = typical.has_counts
        self._response_shifts = dict.fromkeys(typical.responses, 0.0)
        if centred:
            # Rough centring is enough to keep a year and its square apart in the Gram matrix.
            self.shift = Block(self, typical).matrix.mean(axis=0)
            self.shift[self.spans[INTERCEPT]] = 0
            self._response_shifts = {name: float(values.mean()) for name, values in typical.responses.items()}
        self._use(rows)

    def _use(self, rows: Rows) -> None:
        self._rows, self.rows, self.clusters = rows, rows.size, rows.clusters
        vars(self).pop("sums", None)
        self._kept_blocks: list[Block] | None = None
        if isinstance(rows, InMemory) and self.rows * self.dense_width <= _CELLS_TO_KEEP:
            self._kept_blocks = list(self._blocks(rows.part))
        self._inverses: dict[frozenset[DesignTerm], Inverse] = {}

    @property
    def cases(self) -> int:
        """How many cases the rows stand for."""
        return round(self.sums.weight) if self.has_counts else self.rows

    def count_up_to(self, most: int, is_chosen: Callable[[Part], NDArray[np.bool_]]) -> int:
        """How many cases are chosen, or `most` if that is fewer. A large table is then seldom read."""

        def count(part: Part) -> int:
            chosen = is_chosen(part)
            return round(
                float((chosen * part.weights if part.has_counts and part.weights is not None else chosen).sum())
            )

        return most if count(self._rows.typical) >= most else min(self._rows.total(count), most)

    def typical_block(self, most: int) -> "Block":
        """Rows from all over the table, at `most` so many."""
        return Block(self, self._rows.typical.thinned(most))

    def moved_by(self, treated: str, baseline: str) -> Floats:
        """How far each column of one row differs between two settings of the exposure."""
        row, moves = self.typical_block(1), np.zeros(self.width)
        moves[self.columns_of(self.exposure_terms)] = (row.change(treated) - row.change(baseline))[0]
        return moves

    def pilot(self) -> "DesignMatrix | None":
        """The same columns on a fraction of the rows, if there are very many."""
        if self.rows < 4 * TYPICAL_ROWS:
            return None
        pilot = copy.copy(self)
        pilot._use(InMemory(self._rows.typical))
        return pilot

    def __getstate__(self) -> dict[str, Any]:
        """A worker on a cluster gets the layout, and has its own rows."""
        return {name: value for name, value in vars(self).items() if name not in ("_rows", "_inverses")}

    def columns_of(self, terms: Iterable[DesignTerm]) -> Indices:
        """The positions of some terms' columns."""
        wanted = set(terms)
        spans = (np.arange(span.start, span.stop) for term, span in self.spans.items() if term in wanted)
        return np.concatenate([np.arange(0), *spans])

    def _blocks(self, part: Part) -> Iterator["Block"]:
        size = max(_CELLS_IN_A_BLOCK // self.dense_width, 1000, self.width - self.dense_width, self.clusters or 0)
        size = min(size, max(_CELLS_TO_KEEP // self.dense_width, 1000))
        return (Block(self, part.take(slice(start, start + size))) for start in range(0, part.size, size))

    def total(self, of: Callable[["Block"], Total]) -> Total:
        """One pass over the rows."""
        return self._rows.total(lambda part: reduce(add, map(of, self._kept_blocks or self._blocks(part))))

    def by_row(self, of: Callable[["Block"], Floats]) -> Floats:
        """A function of each block, for all the rows at once."""
        return np.concatenate(self.total(lambda block: [of(block)]))

    @cached_property
    def sums(self) -> Sums:
        """The sums of products of the columns and the responses."""
        shifts = self._response_shifts

        def of(block: Block) -> tuple[Any, ...]:
            weights = block.weights
            centred = (block.part.responses[name] - shift for name, shift in shifts.items())
            moments = tuple((block.against(weights * each), weights @ each, weights @ each**2) for each in centred)
            log_weight = 0 if block.part.has_counts else np.log(weights).sum()
            return block.gram(block.part.weights), weights.sum(), log_weight, moments

        gram, weight, log_weight, moments = self.total(of)
        responses = {name: Moments(shifts[name], *each) for name, each in zip(shifts, moments, strict=True)}
        return Sums(gram, weight, log_weight, responses)

    def inverse(self, terms: Iterable[DesignTerm]) -> Inverse:
        """The inverse of some terms' Gram matrix."""
        key = frozenset(terms)
        if key not in self._inverses:
            self._inverses[key] = self.sums.gram.inverse(self.columns_of(key))
        return self._inverses[key]


def _is_large_category(term: DesignTerm) -> bool:
    is_category = len(term.factors) == 1 and term.factors[0].has_levels
    return is_category and term.width > MAX_DUMMIES and not term.has_exposure


class Block:
    """A design's columns on a few thousand rows."""

    def __init__(self, design: DesignMatrix, part: Part) -> None:
        self.design, self.part = design, part
        self.weights = np.ones(part.size) if part.weights is None else part.weights
        self.levels: Indices | None = part.values[design.absorbed.factors[0].key] if design.absorbed else None

    @cached_property
    def matrix(self) -> Floats:
        """The columns, roughly centred, without those of the absorbed category."""
        design = self.design
        matrix = np.empty((self.part.size, design.dense_width), order="F")
        for term in design.dense_terms:
            span = design.spans[term]
            np.subtract(term.columns(self.part), design.shift[span], out=matrix[:, span])
        return matrix

    def times(self, coefficients: Floats) -> Floats:
        """Each row's linear predictor."""
        width = self.design.dense_width
        product = self.matrix @ coefficients[:width]
        return product if self.levels is None else product + coefficients[width:][self.levels]

    def against(self, values: Floats) -> Floats:
        """Each column's sum of products with `values`."""
        return np.concatenate([values @ self.matrix, self._by_level(values[:, None])[:, 0]])

    def gram(self, weights: Floats | None) -> Gram:
        """The weighted sums of products of the columns."""
        roots = np.ones((self.part.size, 1)) if weights is None else np.sqrt(weights)[:, None]
        scaled = self.matrix if weights is None else self.matrix * roots
        by_level = self._by_level(scaled if self.levels is None else scaled * roots)
        return Gram(scaled.T @ scaled, by_level, self._by_level(roots**2)[:, 0])

    def _by_level(self, matrix: Floats) -> Floats:
        if self.levels is None:
            return np.zeros((0, matrix.shape[1]))
        return sums_by(self.levels, self.design.width - self.design.dense_width, matrix)

    def change(self, setting: str | None) -> Floats:
        """How the columns of the exposure's terms move when it is set."""
        terms = self.design.exposure_terms
        return np.hstack([term.columns(self.part, setting) - term.columns(self.part) for term in terms])

"""A model's columns as they would be if the exposure and the mediators had other values."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from auditor.errors import CannotFit
from auditor.graph.dag import Nodes
from auditor.stats.design import DesignFactor, DesignTerm
from auditor.stats.rows import Floats, Part

Setting = Mapping[str, Floats]
"""Each row's value of each variable that is set."""
Basis = Callable[[Floats], Floats]


class Source(NamedTuple):
    """One of the script's columns."""

    name: str
    factor: DesignFactor
    nodes: Nodes


class _Formula(NamedTuple):
    """A column as a sum of products: of a function of each variable that is set, and of one other column."""

    bases: Mapping[str, Basis]
    partners: tuple[DesignFactor, ...]

    def products(self, part: Part, setting: Setting) -> Floats:
        block = np.column_stack([np.ones(part.size), *(each.columns(part, None) for each in self.partners)])
        for node, basis in self.bases.items():
            block = (block[:, :, None] * basis(setting[node])[:, None, :]).reshape(part.size, -1)
        return block


class Settable:
    """Recovers exactly, from the data, how each column depends on the variables that are to be set."""

    def __init__(self, part: Part, sources: Sequence[Source], observed: Setting) -> None:
        self._formulas = {
            each.factor.key: _recovered(each, part, sources, observed)
            for each in sources
            if each.nodes & observed.keys()
        }

    def matrix(self, terms: Sequence[DesignTerm], part: Part, setting: Setting) -> Floats:
        """The terms' columns on some of the rows, without the intercept."""
        values: dict[Hashable, np.ndarray] = dict(part.values)
        factors = {each.key: each for term in terms for each in term.factors if each.key in self._formulas}
        for factor in factors.values():
            formula, weights = self._formulas[factor.key]
            found = formula.products(part, setting) @ weights
            values[factor.key] = np.rint(found).astype(np.intp) if factor.has_levels else found
        changed = replace(part, values=values)
        return np.hstack([term.columns(changed) for term in terms if term.factors])


def _recovered(source: Source, part: Part, sources: Sequence[Source], observed: Setting) -> tuple[_Formula, Floats]:
    nodes, others = sorted(source.nodes & observed.keys()), source.nodes.difference(observed)
    partners = tuple(each.factor for each in sources if each.nodes and each.nodes <= others)
    target = np.asarray(part.values[source.factor.key], dtype=np.float64)
    for bases in product(*(_bases(observed[node]) for node in nodes)):
        formula = _Formula(dict(zip(nodes, bases, strict=True)), partners)
        design = formula.products(part, observed)
        weights = np.linalg.lstsq(design, target, rcond=None)[0]
        if np.abs(design @ weights - target).max() <= 1e-7 * np.abs(target).max():
            return formula, np.asarray(weights, dtype=np.float64)
    raise CannotFit(f"how {source.name} depends on {' and '.join(nodes)} cannot be recovered. Use a polynomial.")


def _bases(values: Floats) -> Iterator[Basis]:
    """The simplest first. One that is as rich as the values are many would fit anything, and so shows nothing."""
    centre, spread, count = values.mean(), values.std(), len(np.unique(values))

    def polynomial(size: int) -> Basis:
        return lambda each: np.vander((each - centre) / spread, size)

    def curve(function: Basis) -> Basis:
        def basis(each: Floats) -> Floats:
            with np.errstate(invalid="ignore", divide="ignore"):
                return np.column_stack([np.ones(len(each)), function(each)])

        return basis

    yield polynomial(2)
    yield from (polynomial(size) for size in (3, 4, 5) if size < count)
    if values.min() >= 0:
        yield from map(curve, (np.log1p, np.sqrt, *([np.log] if values.min() > 0 else [])))

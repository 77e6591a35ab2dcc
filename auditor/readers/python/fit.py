"""One fit that a file makes: what the reader hands to the judge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from auditor.model.lineage import Filter, Unknown
from auditor.model.places import Place, Site
from auditor.readers.python.frames.state import FrameState

Family = Literal["gaussian", "binomial", "poisson"]


@dataclass(frozen=True, eq=False)
class Factor:
    """One column of a matrix, or one Python expression in a formula."""

    name: str
    values: FrameState
    inputs: tuple[FrameState, ...]
    """The frame's columns that it reads."""
    place: Place
    categorical: bool = False
    is_recoded: bool = False
    """Whether its levels are coded in another way than against a baseline."""


Term = tuple[Factor, ...]
_LINEAR = re.compile(r"(?i)Linear(Regr|SV)|Logi[st]|Probit|Ridge|SGD|Huber|Poisson|[OWGS]LS|GLM|GEE|MixedLM")


@dataclass(eq=False)
class Fit:
    site: Site
    estimator: str
    family: Family | None = None
    """None leaves the choice to the outcome's values."""
    refittable: bool = False
    """Whether the auditor's regression is this very estimator, and not a stand-in for it."""
    target: Factor | None = None
    terms: list[Term] = field(default_factory=list)
    has_formula: bool = False
    intercept: bool = True
    penalised: bool = False
    """Whether an L1 penalty may set coefficients to zero."""
    weights: Factor | None = None
    weights_are_optional: bool = False
    """Set for weights given by flag, which the DAG need not declare."""
    cluster: Factor | Unknown | None = None
    instruments: list[Factor] = field(default_factory=list)
    endogenous: list[Factor] = field(default_factory=list)
    unknown: Unknown | None = None
    sites: list[Site] = field(default_factory=list)
    """The calls that lead to the fit, outermost first, and those that complete it."""

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def is_linear(self) -> bool:
        """Whether each column gets one slope, as it does not in a forest."""
        return self.refittable or bool(_LINEAR.search(self.estimator))

    def _used(self) -> Iterator[Factor]:
        yield from filter(None, (self.target, self.weights))
        yield from self.factors
        yield from self.instruments

    @property
    def filters(self) -> list[Filter]:
        """What the rows passed, and the conditions behind the gaps that the fit drops."""
        found: dict[Filter, None] = {}
        for factor in self._used():
            found |= dict.fromkeys(factor.values.rows.filters)
            found |= dict.fromkeys(factor.values.only.missing_when)
        return list(found)

    @property
    def first_unknown(self) -> Unknown | None:
        return self.unknown or next(filter(None, (factor.values.rows.unknown for factor in self._used())), None)

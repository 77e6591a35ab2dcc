"""One fit that a file makes: what the reader hands to the judge."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from auditor.model.lineage import Unknown
from auditor.model.places import Place, Site
from auditor.model.recipe import blocked
from auditor.model.spec import Column, ModelSpec, Role, Traits
from auditor.readers.python.frames.state import FrameState
from auditor.stats.families import Family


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

    @cached_property
    def column(self) -> Column:
        inputs = tuple(as_column(each, str(each.name), self.place) for each in self.inputs)
        column = as_column(self.values, self.name, self.place)
        return replace(column, inputs=inputs, categorical=self.categorical, is_recoded=self.is_recoded)


def as_column(state: FrameState, name: str, place: Place) -> Column:
    """A series as the judge and the fits see it."""
    return Column(
        name,
        state.only.lineage,
        state.recipe,
        place,
        origin=state.origin,
        filters=state.rows.filters,
        missing_when=state.only.missing_when,
        unknown=state.rows.unknown,
        expression=state.made_at.brief if state.made_at else None,
        history=state.snapshots,
    )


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

    def spec(self) -> ModelSpec:
        def columns(*factors: Factor | None) -> tuple[Column, ...]:
            return tuple(factor.column for factor in factors if factor)

        if isinstance(self.cluster, Unknown):
            clusters: tuple[Column, ...] = (Column("?", self.cluster, blocked(self.site), self.site.place),)
        else:
            clusters = columns(self.cluster)
        return ModelSpec(
            self.site,
            self.estimator,
            self.target.column if self.target else None,
            tuple(columns(*term) for term in self.terms),
            roles={
                Role.WEIGHTS: columns(self.weights),
                Role.CLUSTERS: clusters,
                Role.INSTRUMENTS: columns(*self.instruments),
                Role.ENDOGENOUS: columns(*self.endogenous),
            },
            traits=Traits(self.family, linear=self.is_linear, penalised=self.penalised, refittable=self.refittable),
            intercept=self.intercept,
            has_formula=self.has_formula,
            unknown=self.unknown,
            sites=tuple(self.sites),
            identity=self,
        )

"""A script's model, refitted with some of its nodes entered in full."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from auditor.data.replay import Replay
from auditor.errors import CannotFit
from auditor.fitting.plan import Plan
from auditor.fitting.sample import Sample
from auditor.graph.dag import Nodes
from auditor.judge.screens import NEARLY_CENTRED
from auditor.model.spec import Column, Role, Term
from auditor.rules.context import Shift
from auditor.stats import shrinkage
from auditor.stats.design import INTERCEPT, DesignTerm
from auditor.stats.effect import average_effects
from auditor.stats.families import Family
from auditor.stats.gram import Gram
from auditor.stats.regression import Regression, regress
from auditor.stats.uncertainty import standard_errors


class Refit:
    """The plan's proposed terms on the script's rows. `levels` are the columns to be tried as categories too."""

    def __init__(self, plan: Plan, replay: Replay, levels: Mapping[str, Sequence[Column]]) -> None:
        # The sample then leaves out the intercept if the script does.
        fit = replace(plan.fit.with_role(Role.CLUSTERS), traits=replace(plan.fit.traits, refittable=True))
        self._plan, self._fit = replace(plan, fit=fit), fit
        self._levels: dict[str, list[Term]] = {
            node: [(replace(column, categorical=True),) for column in columns] for node, columns in levels.items()
        }
        extra = (term for terms in self._levels.values() for term in terms)
        self._sample = sample = Sample(self._plan, replay, [*plan.proposed, *extra])
        self._design = sample.design
        self._terms = sample.terms(plan.proposed, sample.has_own_intercept)
        self._family: Family = sample.family(fit.traits.family)

    def shift(self, nodes: Collection[str], start: Collection[str] = ()) -> Shift:
        """How far the estimate moves once `nodes` are entered in full, from the model in which only `start` are."""
        ridge = self._fit.traits.ridge
        l1 = ridge.l1 if ridge and self._plan.exposures[0] not in start else 0
        return self._shift_between(lambda: self._model(start), lambda: self._model(nodes), l1=l1)

    def is_wide(self, node: str) -> bool:
        """Whether the script gives a node a term of several columns."""
        return any(term.variables == {node} and term.width > 1 for term in self._terms)

    def spans_constant(self) -> bool:
        """Whether a constant would add nothing to the columns."""
        return self._rank([INTERCEPT, *self._terms]) == self._rank(self._terms)

    def shift_by_constant(self) -> Shift:
        """How far the estimate moves once the model has a constant."""
        return self._shift_between(lambda: self._model(()), lambda: self._model((), [INTERCEPT]))

    def is_centred(self) -> bool:
        """Whether every column has a mean of about zero."""
        sums, columns = self._design.sums, self._design.columns_of(self._terms)
        means = sums.gram.dense[self._design.spans[INTERCEPT].start, columns] / sums.weight
        variances = np.diag(sums.gram.dense)[columns] / sums.weight - means**2
        return bool((means**2 <= NEARLY_CENTRED**2 * variances / self._design.rows).all())

    def collinear_with(self) -> Nodes | None:
        """The nodes that, with the constant, add up to one of the exposure's columns. None if there is no such sum."""
        random = self._in_role(Role.RANDOM_INTERCEPTS) + self._in_role(Role.OFFSETS)
        own = [term for term in self._terms if term.has_exposure and not term.variables and len(term.factors) == 1]
        others = [term for term in self._terms if not term.has_exposure and term not in random]

        def lost_beside(terms: list[DesignTerm]) -> int:
            baselines = sum(term.factors[0].has_levels for term in own)
            return sum(term.width for term in own) - baselines - (self._rank([*terms, *own]) - self._rank(terms))

        if (lost := lost_beside(others)) <= 0:
            return None
        culprits = (term for term in others if lost_beside([each for each in others if each is not term]) < lost)
        return frozenset[str]().union(*(term.variables for term in culprits))

    def _rank(self, terms: Sequence[DesignTerm]) -> int:
        return len(self._design.inverse(terms).kept)

    def _in_role(self, role: Role) -> list[DesignTerm]:
        columns = set(self._fit.columns(role))
        return self._sample.terms((term for term in self._plan.proposed if columns.issuperset(term)), intercept=False)

    def _shift_between(self, *models: Callable[[], Regression], l1: float = 0) -> Shift:
        try:
            written, full = (make() for make in models)
        except CannotFit:
            if self._family == "gaussian" or self._fit.columns(Role.OFFSETS):
                raise
            # A logit has no solution where a level has only one outcome. A linear model has, and moves alike.
            self._family = "gaussian"
            vars(self).pop("_strengths", None)
            written, full = (make() for make in models)
        shifts = []
        for contrast in (contrast for exposure in self._sample.exposures for contrast in exposure.contrasts):
            before, after = average_effects([written, full], contrast)
            (error,) = standard_errors(self._design, [(after.influence, full.rank)])
            # An L1 penalty takes a fixed amount off the exposure's coefficient, until none is left.
            own = self._design.columns_of(self._design.exposure_terms)
            pull = min(l1 * self._design.sums.weight * np.abs(before.direction[own]).sum(), abs(before.estimate))
            shifts.append(Shift(float(before.estimate - np.sign(before.estimate) * pull), after.estimate, error))
        return max(shifts, key=lambda each: each.size)

    @cached_property
    def _penalties(self) -> list[shrinkage.Penalty]:
        penalties = [shrinkage.Penalty({term: 1}, 0, np.inf) for term in self._in_role(Role.RANDOM_INTERCEPTS)]
        if ridge := self._fit.traits.ridge:
            listed = [self._sample.terms([term], intercept=False)[0] for term in self._plan.proposed]
            listed = [INTERCEPT, *listed] if self._fit.intercept and ridge.has_intercept else listed
            weights = ridge.by_column if len(ridge.by_column) == len(listed) else [1.0] * len(listed)
            by_term = {term: weight for term, weight in zip(listed, weights, strict=True) if weight}
            scale = self._design.sums.weight if ridge.per_row else 1
            penalties.append(shrinkage.Penalty(by_term, scale * ridge.lowest, scale * ridge.highest))
        return penalties

    @cached_property
    def _strengths(self) -> list[float]:
        return shrinkage.tuned(self._design, self._penalties, partial(self._regress, self._terms, self._offsets(())))

    def _offsets(self, full: Collection[str]) -> list[DesignTerm]:
        return [term for term in self._in_role(Role.OFFSETS) if term.variables.isdisjoint(full)]

    def _model(self, full: Collection[str], more: Sequence[DesignTerm] = ()) -> Regression:
        def is_freed(term: DesignTerm) -> bool:
            has_exposure = term.has_exposure or term is INTERCEPT
            return not term.variables.isdisjoint(full) or (has_exposure and self._plan.exposures[0] in full)

        levels = self._sample.terms((term for node in full for term in self._levels.get(node, ())), intercept=False)
        penalties = [
            replace(each, weights={term: weight for term, weight in each.weights.items() if not is_freed(term)})
            for each in self._penalties
        ]
        penalty = shrinkage.total(self._design, penalties, self._strengths)
        return self._regress([*more, *self._terms, *levels], self._offsets(full), penalty)

    def _regress(self, terms: list[DesignTerm], offsets: list[DesignTerm], penalty: Gram | None) -> Regression:
        free = [term for term in self._design.terms if term in terms and term not in offsets]
        return regress(self._design, free, self._family, offsets=offsets, penalty=penalty)

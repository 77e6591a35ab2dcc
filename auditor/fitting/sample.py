"""The rows that some models share, and their terms as a design."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import CannotFit
from auditor.estimate import design
from auditor.estimate.design import INTERCEPT, Design, Floats, Indices
from auditor.estimate.regression import Family, Regression, regress
from auditor.estimate.uncertainty import Sampling
from auditor.fitting.exposure import Exposure, exposure_of
from auditor.fitting.plan import Plan
from auditor.fitting.values import Values, as_values
from auditor.readers.model.fit import Factor, Term
from auditor.readers.model.frames.state import State
from auditor.readers.model.recipe import step
from auditor.readers.model.replay import Replay
from auditor.readers.model.replay_steps import like


class Columns:
    """Each factor's values, on the rows that are complete for all of them."""

    def __init__(self, plan: Plan, replay: Replay, terms: Sequence[Term], others: Sequence[Factor]) -> None:
        self.plan, self.replay = plan, replay
        self.factors = list(dict.fromkeys(factor for term in terms for factor in term))
        whole = {factor: self._read(factor) for factor in (plan.target, *self.factors, *others)}
        if len({len(values.array) for values in whole.values()}) > 1:
            raise CannotFit("the outcome and the features do not have the same rows.")
        self.total = len(whole[plan.target].array)
        self.complete = np.ones(self.total, dtype=bool)
        self.missing: dict[Factor, NDArray[np.bool_]] = {}
        for factor, values in whole.items():
            if (missing := values.missing).any():
                self.missing[factor] = missing
                self.complete &= ~missing
        self.rows = int(self.complete.sum())
        if self.rows < 3:
            emptiest = max(self.missing, key=lambda factor: self.missing[factor].sum(), default=None)
            cause = f" {emptiest.name} is missing in {self.missing[emptiest].sum():,}." if emptiest else ""
            raise CannotFit(f"{self.rows} of {self.total:,} rows are complete, which is too few to fit.{cause}")
        self._kept = self.complete if self.missing else None
        self.values = {factor: values.at(self._kept) for factor, values in whole.items()}

    def _read(self, factor: Factor) -> Values:
        is_label = factor.categorical or factor.values.recipe.operation == "categorical"
        try:
            if not is_label:
                self._require_numbers_read(factor)
            return as_values(self.replay.value(factor.values.recipe), factor.name, is_label)
        except CannotFit as problem:
            raise problem if problem.file else CannotFit(problem.message, *factor.place) from None

    def _require_numbers_read(self, factor: Factor) -> None:
        for raw in self.plan.interpreter.of_factor(factor).raws:
            table = raw.origin.world.data
            if table and raw.origin.recipe.operation == "table" and raw.name in table.problems:
                raise table.problems[raw.name]

    def of_input(self, column: State) -> Values:
        return as_values(self.replay.value(column.recipe), str(column.name)).at(self._kept)

    def with_input_set(self, factor: Factor, column: State, values: Floats) -> NDArray[Any]:
        if factor.values is column:
            return values
        original = self.replay.value(column.recipe)
        whole = as_values(original, str(column.name)).array.copy()
        whole[self.complete] = values
        changed = self.replay.changed({column.recipe: step("value", like(original, whole))}, hold_facts=True)
        return as_values(changed.value(factor.values.recipe), factor.name).at(self._kept).array

    def partners_of(self, factor: Factor, exposure: str) -> Iterator[Floats]:
        """The columns, free of the exposure, that `factor` may have been made with."""
        interpreter = self.plan.interpreter
        others = interpreter.of_factor(factor).nodes - {exposure}

        def is_partner(column: State) -> bool:
            nodes = interpreter.of(column.only.lineage).nodes
            return bool(nodes) and nodes <= others

        found = [self.values[other] for other in self.factors if is_partner(other.values)]
        found += [self.of_input(column) for column in factor.inputs if is_partner(column)]
        return (np.eye(len(part.levels))[part.array] if part.levels else part.array for part in found)


class Sample:
    def __init__(
        self, plan: Plan, replay: Replay, terms: Sequence[Term], weighted: bool = True, clustered: bool = True
    ) -> None:
        self.plan = plan
        weights, self._cluster = plan.fit.weights if weighted else None, plan.cluster if clustered else None
        self.columns = columns = Columns(plan, replay, terms, list(filter(None, (weights, self._cluster))))
        self.exposures: list[Exposure] = [exposure_of(node, columns) for node in plan.exposures]
        self._factors = {factor: self._factor(factor) for factor in columns.factors}
        self._exposure_models: dict[frozenset[design.Term], Regression] = {}
        self._terms = {term: self._term(term) for term in terms}
        self.has_own_intercept = plan.fit.intercept or not plan.fit.refittable or INTERCEPT in self._terms.values()
        self.design = Design(
            [INTERCEPT, *self._terms.values()],
            columns.rows,
            self._weights(weights) if weights else None,
            centred=self.has_own_intercept,
        )

    def terms(self, terms: Sequence[Term], intercept: bool = True) -> list[design.Term]:
        return list(dict.fromkeys([*([INTERCEPT] if intercept else []), *(self._terms[term] for term in terms)]))

    def exposure_model(self, terms: Iterable[design.Term]) -> Regression:
        """The first exposure on those of the terms that are free of it: a logit for its first contrast, or OLS."""
        free, exposure = frozenset(term for term in terms if not term.has_exposure), self.exposures[0]
        if free not in self._exposure_models:
            response = (exposure.observed == 1).astype(np.float64) if exposure.is_discrete else exposure.observed
            self._exposure_models[free] = regress(
                self.design, free, response, "binomial" if exposure.is_discrete else "gaussian"
            )
        return self._exposure_models[free]

    def _factor(self, factor: Factor) -> design.Factor:
        values = self.columns.values[factor]
        if_set = {name: array for exposure in self.exposures for name, array in exposure.if_set.get(factor, {}).items()}
        return design.Factor(values.array, len(values.levels), if_set)

    def _term(self, term: Term) -> design.Term:
        nodes, array = self.plan.nodes(term), self.columns.values[term[0]].array
        if not nodes and len(term) == 1 and array.min() == array.max() != 0:
            return INTERCEPT
        return design.Term(
            ":".join(factor.name for factor in term),
            tuple(self._factors[factor] for factor in term),
            nodes.difference(self.plan.exposures),
            self.plan.has_exposure(term),
        )

    def _weights(self, factor: Factor) -> Floats:
        values = self.columns.values[factor]
        if values.levels or values.array.ndim > 1 or (values.array <= 0).any():
            raise CannotFit(
                f"the weights ({factor.name}) must be positive numbers. Drop the rows that have none.", *factor.place
            )
        return values.array

    @cached_property
    def response(self) -> Floats:
        target = self.plan.target
        values = self.columns.values[target]
        if len(values.levels) > 2 or values.array.ndim > 1:
            raise CannotFit(f"the outcome {target.name} is neither a number nor a choice of two.", *target.place)
        if values.array.min() == values.array.max():
            raise CannotFit(f"the outcome {target.name} has the same value in every fitted row.", *target.place)
        return np.asarray(values.array, dtype=np.float64)

    def family(self, wanted: Family | None) -> Family:
        response, name = self.response, self.plan.target.name
        if wanted == "binomial" and (response.min() < 0 or response.max() > 1):
            raise CannotFit(f"a logit needs an outcome from 0 to 1, and {name} is not. Use another --family.")
        if wanted == "poisson" and response.min() < 0:
            raise CannotFit(f"a Poisson model needs counts, and {name} has negative values. Use another --family.")
        return wanted or ("binomial" if ((response == 0) | (response == 1)).all() else "gaussian")

    @cached_property
    def sampling(self) -> Sampling:
        if self._cluster is None:
            return Sampling(self.columns.rows)
        _, clusters = np.unique(self.columns.values[self._cluster].array, return_inverse=True)
        if clusters.max() == 0:
            raise CannotFit(f"{self._cluster.name} has one value, so it cannot serve as clusters.")
        return Sampling(self.columns.rows, clusters)

    @cached_property
    def original_rows(self) -> Indices:
        """Each row's position in the table as it was loaded."""
        *_, (first, positions) = self.plan.target.values.history()
        recipe = step("row_numbers", first.recipe)
        for kept in positions:
            recipe = step("take", recipe, kept)
        return np.asarray(self.columns.replay.value(recipe))[self.columns.complete]

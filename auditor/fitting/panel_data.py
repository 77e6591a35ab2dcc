"""A model's rows as a panel."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from auditor.data.replay import Replay
from auditor.errors import CannotFit
from auditor.fitting.columns import ColumnReader
from auditor.fitting.plan import Plan
from auditor.fitting.values import Values
from auditor.graph.dag import Nodes
from auditor.graph.keys import determined_by
from auditor.model.recipe import step
from auditor.model.spec import Column, Term
from auditor.stats.adoption import Adoption, PanelRows
from auditor.stats.design import DesignFactor, DesignTerm
from auditor.stats.rows import Floats, Indices, Part

_MAX_CELLS = 50_000_000


class PanelData:
    """The rows that are complete for the keys, the exposure, the outcome and the `controls`. Raises `CannotFit`."""

    def __init__(self, plan: Plan, replay: Replay, controls: Nodes) -> None:
        dag = plan.resolver.dag
        if not (dag.unit and dag.time):
            raise CannotFit("the DAG needs one node with [role=unit] and one with [role=time]")
        if len(plan.exposures) > 1:
            raise CannotFit("there are several exposures")
        if plan.dropped_filters and plan.bypass is not None:
            plan, replay = plan.without_biasing_filters(replay)
        self._plan, self._replay = plan, replay
        self._terms = self._terms_beside_effects(controls, dag.unit, dag.time)
        self._unit, self._time = (self._key(node) for node in (dag.unit, dag.time))
        self._exposure = self._exposure_column()
        optional = filter(None, (plan.fit.weights, plan.cluster))
        factors = (factor for term in self._terms for factor in term)
        columns = dict.fromkeys((plan.target, self._exposure, self._unit, self._time, *optional, *factors))
        values = {column: ColumnReader.of(column).read(replay) for column in columns}
        if len({len(each.array) for each in values.values()}) > 1:
            raise CannotFit("the keys and the outcome do not have the same rows")
        complete = ~np.any([each.missing for each in values.values()], axis=0)
        if plan.fit.weights:
            complete &= values[plan.fit.weights].array > 0
        if complete.sum() < 3:
            raise CannotFit("too few rows are complete")
        self._values = {column: each.take(complete) for column, each in values.items()}

    def _terms_beside_effects(self, controls: Nodes, unit: str, time: str) -> list[Term]:
        plan, dag = self._plan, self._plan.resolver.dag
        held = [determined_by(dag, key) for key in (unit, time)]
        terms = (term for term in plan.terms_for(controls) if not plan.has_exposure(term))
        return [term for term in terms if not any(plan.nodes(term) <= nodes for nodes in held)]

    def _key(self, node: str) -> Column:
        columns = self._plan.available.factors(node)
        if len(columns) != 1:
            raise CannotFit(f"the table has no one column for {node}")
        # The script's own levels may start at another baseline, and the periods have to be in order.
        column = columns[0]
        return replace(column, recipe=column.recipe.args[0]) if column.recipe.operation == "categorical" else column

    def _exposure_column(self) -> Column:
        """The script's own column or, where that is recoded or counts event times, the table's."""
        plan, (node,) = self._plan, self._plan.exposures
        own = [each for each in plan.fit.factors if plan.resolver.of_factor(each).node == node]
        if len(own) == 1 and not plan.resolver.of_factor(own[0]).is_event_time:
            return own[0]
        columns = [each for each in plan.available.factors(node) if not plan.resolver.of_factor(each).is_event_time]
        if not columns and (name := plan.resolver.dag.variables[node].event_time):
            times = plan.available.named(name, categorical=False)
            return replace(times, recipe=step("has_begun", times.recipe, self._unit.recipe))
        if len(columns) != 1:
            raise CannotFit(f"the table has no column for {node} itself")
        return columns[0]

    def _codes(self, column: Column) -> Indices:
        return np.unique(self._values[column].array, return_inverse=True)[1]

    def _numbers(self, column: Column) -> Floats:
        values = self._values[column].settled()
        if values.array.ndim > 1 or len(values.levels) > 2:
            raise CannotFit(f"{column.name} is neither a number nor a choice of two")
        return np.asarray(values.array, dtype=np.float64)

    @cached_property
    def rows(self) -> PanelRows:
        """Each row's unit, period and exposure."""
        units, periods, exposure = self._codes(self._unit), self._codes(self._time), self._numbers(self._exposure)
        rows = PanelRows(units, periods, exposure)
        are_words = rows.period_count == 2 and any(map(str.isalpha, self._values[self._time].levels))
        # "after" comes before "before".
        return PanelRows(units, 1 - periods, exposure) if are_words and not rows.stays_on else rows

    @cached_property
    def adoption(self) -> Adoption:
        """The same with the outcome and the controls, for an exposure that stays on."""
        plan, rows = self._plan, self.rows
        if not rows.is_binary:
            raise CannotFit(f"{plan.exposures[0]} is not 0 or 1")
        if not rows.stays_on:
            raise CannotFit(f"{plan.exposures[0]} switches off in some units, or the periods do not sort in time order")
        weights = self._numbers(plan.fit.weights) if plan.fit.weights else np.ones(len(rows.units))
        return Adoption(rows, self._numbers(plan.target), self._matrix(self._terms), weights, self._clusters())

    def _clusters(self) -> Indices:
        """The script's own if they hold whole units, and else the units."""
        units = self.rows.units
        if self._plan.cluster:
            clusters, of_unit = self._codes(self._plan.cluster), np.zeros(self.rows.unit_count, dtype=np.intp)
            of_unit[units] = clusters
            if (of_unit[units] == clusters).all():
                return clusters
        return units

    def _matrix(self, terms: Sequence[Term]) -> Floats:
        size = len(self.rows.units)
        values: dict[Column, Values] = {factor: self._values[factor].settled() for term in terms for factor in term}
        factors = {key: DesignFactor(key, each.width, bool(each.levels)) for key, each in values.items()}
        design = [DesignTerm("", tuple(factors[factor] for factor in term)) for term in terms]
        if size * sum(term.width for term in design) > _MAX_CELLS:
            raise CannotFit("the controls have too many levels")
        part = Part(size, {key: each.array for key, each in values.items()}, {})
        return np.column_stack([np.zeros((size, 0)), *(term.columns(part) for term in design)])

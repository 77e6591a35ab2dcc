"""The scales of a fit's outcome and exposures, in terms of the DAG's own variables."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np

from auditor.fitting.exposure import Exposure
from auditor.fitting.parts import TARGET
from auditor.fitting.plan import Plan
from auditor.fitting.recoding import recoding_of
from auditor.fitting.sample import Sample
from auditor.fitting.values import Values
from auditor.model.recipe import steps_behind
from auditor.model.spec import Column
from auditor.results.numbers import Recoding
from auditor.stats.effect import Contrast, EffectEstimate
from auditor.stats.regression import is_binary


def with_measured_columns(plan: Plan) -> Plan:
    """The plan, which also reads the outcome and the exposures as measured wherever the script recodes them."""
    mapping = plan.resolver.of_factor
    factors = (factor for term in plan.proposed for factor in term if mapping(factor).node in plan.exposures)
    measured: dict[str, Column] = {}
    for column in (plan.target, *factors):
        node = mapping(column).node
        if node and node not in measured and (found := plan.available.as_measured(column)):
            measured[node] = found
    return replace(plan, measured=measured, tested=(*plan.tested, *measured.values()))


class Scales:
    """Found on the rows that a sample draws at random, which are all of a small table."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._plan = sample, sample.plan

    @cached_property
    def outcome(self) -> Recoding:
        """How the fitted outcome relates to the DAG's."""
        plan, levels = self._plan, self._sample.target.levels
        mapping = plan.resolver.of_factor(plan.target)
        if mapping.is_as_measured and not levels:
            return Recoding("linear", plan.scale, is_binary=is_binary(self._sample.target.array))
        return self._of(str(mapping.node), plan.scale, plan.target, self._fitted(TARGET))

    def own_outcome(self, *, is_hazard: bool) -> Recoding | None:
        """For a time to an event, what the script's own coefficient is about. The comparison is of risks."""
        if self._plan.follow_up is None:
            return None
        target = self._plan.target
        is_event = self._plan.resolver.of_factor(target).is_as_measured and is_binary(self._sample.target.array)
        return (
            Recoding("linear", target.name, is_binary=True) if is_hazard or is_event else Recoding("other", target.name)
        )

    def of_contrast(self, exposure: Exposure, contrast: Contrast) -> Recoding:
        """What the exposure's two settings are or, for a slope, what it is a slope in."""
        node = exposure.node
        if contrast.levels is None:
            return self._of_slope(node, self._input(node), node)
        levels = self._sample.drawn_part.values[node]
        rows = np.isin(levels, contrast.levels)
        own = self._sample.own_factors(node)[0]
        measured, found = self._measured(node, own), Recoding("other", own.name)
        if measured is not None:
            is_treated, has_more = (levels == contrast.levels[1]).astype(np.float64), len(exposure.settings) > 2
            found = recoding_of(
                own.name, measured.take(rows), is_treated[rows], _constants_in(own), has_more_levels=has_more
            )
        return found if found.kind != "other" else replace(found, conditions=contrast.names)

    def of_sole_term(self, node: str, effect: EffectEstimate) -> Recoding | None:
        """Where a linear model has one term of an exposure, as its logarithm, the average slope is a multiple of that
        term's own."""
        factors, moves = self._sample.own_factors(node), effect.gradient[np.nonzero(effect.gradient)]
        # Within a subgroup, the term's product with that group moves just as the term does.
        is_sole = len(factors) == 1 and len(moves) and np.allclose(moves, moves[0])
        if effect.model.family != "gaussian" or not is_sole or factors[0].recipe is self._input(node).recipe:
            return None
        found = self.of_term(node, factors[0])
        return None if found.kind == "other" else replace(found, per=1 / float(moves[0]))

    def _input(self, node: str) -> Column:
        column = self._sample.input_of(node)
        assert column is not None
        return column

    def of_term(self, node: str, column: Column) -> Recoding:
        """What a numeric exposure's coefficient is a slope in."""
        return self._of_slope(node, column, self._sample.key_of(column))

    def _of_slope(self, node: str, column: Column, key: Hashable) -> Recoding:
        if self._plan.resolver.of(column.lineage).is_as_measured:
            return Recoding("linear", column.name)
        name = f"{node}, as transformed" if column.name == node else column.name
        return self._of(node, name, column, self._fitted(key))

    def _fitted(self, key: Hashable) -> np.ndarray:
        return np.asarray(self._sample.drawn_part.values[key], dtype=np.float64)

    def _of(self, node: str, name: str, column: Column, fitted: np.ndarray) -> Recoding:
        measured = self._measured(node, column)
        return (
            Recoding("other", name) if measured is None else recoding_of(name, measured, fitted, _constants_in(column))
        )

    def _measured(self, node: str, column: Column) -> Values | None:
        if node in self._plan.measured:
            return self._sample.drawn()[0].get(self._plan.measured[node])
        if self._plan.resolver.of_factor(column).is_as_measured:
            return self._sample.summary.drawn[self._sample.key_of(column)]
        return None


def _constants_in(column: Column) -> list[float]:
    """The numbers in the code that made a column, the latest first."""
    arguments = (each for step in steps_behind([column.recipe]) for each in (*step.args, *step.kwargs.values()))
    flat = (each for given in arguments for each in (given if isinstance(given, list | tuple) else [given]))
    return list(dict.fromkeys(each for each in flat if type(each) in (int, float)))[:50]

"""Which of the steps that lose, repeat or collapse a fit's rows count as selection, and on which nodes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, Question
from auditor.judge.column_mapping import ColumnMapping, ColumnResolver
from auditor.judge.question import NodeRef
from auditor.model.lineage import Derived, Filter, Lineage, Named, Raw, Table, Unknown, ancestry, coarse
from auditor.model.recipe import Step, step
from auditor.model.sources import DataSource
from auditor.model.spec import ModelSpec, Role


class Selection(NamedTuple):
    """A filter, and the columns that stand behind it."""

    condition: Filter
    mapping: ColumnMapping
    parents: Nodes


@dataclass(eq=False, repr=False)
class RowSelection:
    """What the steps on a fit's rows come to."""

    selections: list[Selection] = field(default_factory=list)
    pinned: set[str] = field(default_factory=set)
    """The nodes that a filter holds at one value."""
    doubts: list[Unknown] = field(default_factory=list)
    unchecked: list[Filter] = field(default_factory=list)
    """Steps that could bias the effect, and are taken to change no row since there is no table."""


class RowJudge:
    """Sorts a fit's filters. The data are asked only about those that could change the verdict."""

    def __init__(self, fit: ModelSpec, exposures: Nodes, outcome: str, resolver: ColumnResolver) -> None:
        self._fit, self._exposures, self._outcome, self._resolver = fit, exposures, outcome, resolver
        self._dag = resolver.dag
        self._own_columns = cache(self._find_own_columns)

    def judge(self, adjusted: Nodes, used: Nodes) -> RowSelection:
        """`used` are the nodes that the model has in any form, and `adjusted` those that it has in full."""
        result, candidates = RowSelection(), []
        for condition in filter(self._applies, self._fit.filters):
            selection = self._selection(condition)
            mapping = selection.mapping
            if condition.unknown:
                # Dropping rows by what the model holds fixed anyway would do no further harm.
                result.doubts += [] if _is_declared(mapping) and mapping.nodes <= used else [condition.unknown]
            elif mapping.sources or mapping.scores or mapping.unknowns:
                candidates.append(selection)
        result.pinned = _pinned(each for each in candidates if each.condition.explicit)
        suspects = self._suspects(candidates, adjusted | result.pinned)
        answers = self._answers(suspects)
        for selection in candidates:
            condition = selection.condition
            answer = answers.get(condition)
            if answer or (answer is None and condition.presumed):
                result.selections.append(selection)
            elif answer is None and condition in answers and self._has_table(selection):
                reason = f"`{condition.text}` may select rows, and cannot be replayed to see"
                result.doubts.append(Unknown(reason, condition.site))
            elif answer is None and condition in answers:
                result.unchecked.append(condition)
        result.pinned |= _pinned(result.selections)
        return result

    @cached_property
    def _behind_response(self) -> frozenset[Lineage]:
        return frozenset(ancestry(self._fit.response.lineage) if self._fit.response else ())

    @cached_property
    def _own_sources(self) -> frozenset[NodeRef]:
        """The columns without which a row could not be fitted, here or in a model whose scores are used here."""
        sources, pending = {NodeRef(self._outcome)}, [self._fit]
        for fit in pending:
            columns = (*fit.used, *fit.columns(Role.CLUSTERS))
            for column in (each for each in columns if each is not fit.weights or not weights_count_rows(fit)):
                mapping = self._resolver.of_factor(column)
                sources |= mapping.sources
                pending += [helper for helper in mapping.scores if helper not in pending]
        return frozenset(sources)

    def _is_own(self, lineage: Lineage) -> bool:
        sources = self._resolver.of(lineage).sources
        return bool(sources) and sources <= self._own_sources

    def _applies(self, condition: Filter) -> bool:
        if condition.applies_to and self._behind_response.isdisjoint(condition.applies_to):
            return False
        if not _is_weighted_by(self._fit, condition):
            return True
        # Cells that are weighted by their counts fit as their rows would, unless a term varies within them.
        keys = self._resolver.of(condition.test).sources
        return not all(self._resolver.of_factor(factor).sources <= keys for factor in self._fit.factors)

    def _selection(self, condition: Filter) -> Selection:
        is_own = any(map(self._is_own, condition.unless_fitted))
        mapping = ColumnMapping() if is_own else self._resolver.of(condition.test)
        if condition.counts is not None:
            variables = (each for each in mapping.sources if each.declared or not _is_identifier(each, mapping))
            mapping = replace(mapping, sources=frozenset(variables))
        if condition.keys:
            keys, arrows = self._resolver.of(coarse(condition.keys)), self._dag.arrows
            # A key with arrows of its own speaks for whatever the DAG leaves out of the table that it looks up.
            speaks = any(arrows.parents[node] or arrows.children[node] for node in keys.nodes)
            sources = {each for each in mapping.sources if each.declared or not speaks}
            sources |= {each for each in keys.sources if each.declared}
            mapping = ColumnMapping(frozenset(sources), raws=mapping.raws | keys.raws, unknowns=mapping.unknowns)
        scored = (self._resolver.of_factor(factor).nodes for fit in mapping.scores for factor in fit.factors)
        return Selection(condition, mapping, mapping.nodes.union(*scored))

    def _suspects(self, candidates: Sequence[Selection], adjusted: Nodes) -> list[Selection]:
        """Those with evidence that would do harm if they changed any row."""
        unsettled = [each for each in candidates if each.condition.evidence and not _is_within(each, adjusted)]
        if not unsettled or self._outcome not in self._dag.variables:
            return []
        leaves = {each.condition: f"\0{number}" for number, each in enumerate(candidates)}
        dag = self._dag.with_children({leaves[each.condition]: each.parents for each in candidates})
        criterion = Criterion.of(Question(dag, tuple(sorted(self._exposures)), self._outcome))
        # A model that fails anyway is no reason to load a table for a condition that no valid model would mind.
        valid = adjusted if criterion.holds(adjusted) else criterion.ancestors & criterion.usable
        harmless = {leaves[each.condition] for each in candidates if not each.condition.evidence}
        suspects = []
        for each in unsettled:
            given = (valid if each.condition.presumed else adjusted).union(harmless, [leaves[each.condition]])
            if _is_declared(each.mapping) and each.parents.isdisjoint(self._dag.unmeasured) and criterion.holds(given):
                harmless.add(leaves[each.condition])
            else:
                suspects.append(each)
        return suspects

    def _origins(self, selection: Selection) -> list[DataSource]:
        response = self._fit.response
        loaded = (each.origin for each in ancestry(selection.condition.test) if isinstance(each, Raw))
        return [*([response.origin] if response and response.origin else []), *loaded]

    def _has_table(self, selection: Selection) -> bool:
        origins = self._origins(selection)
        return bool(origins) and all(origin.header is not None for origin in origins)

    def _answers(self, suspects: Sequence[Selection]) -> dict[Filter, bool | None]:
        """Whether each changes any row. A large table is passed over once for all of them."""
        known, own = self._resolver.retention, self._own_sources
        asked: dict[tuple[DataSource, bool], list[Filter]] = defaultdict(list)
        for each in suspects:
            if (each.condition, own) not in known and (origins := self._origins(each)):
                asked[origins[0], each.condition.presumed].append(each.condition)
        for (origin, is_presumed), conditions in asked.items():
            tests = [self._evidence(condition) for condition in conditions]
            answers = origin.view.shows_each(tests, origin, on_more_rows=not is_presumed)
            known |= {(condition, own): answer for condition, answer in zip(conditions, answers, strict=True)}
        return {each.condition: known.get((each.condition, own)) for each in suspects}

    def _evidence(self, condition: Filter) -> Step:
        """Its evidence, on the rows that the fit would not drop for gaps of its own."""
        assert condition.evidence is not None
        own = self._own_columns(condition.table) if condition.table else []
        return replace(condition.evidence, args=(*condition.evidence.args, *own))

    def _find_own_columns(self, history: Callable[[bool], Iterable[Table]]) -> list[Step]:
        """The fit's own columns, as they were loaded, in the latest of these tables."""
        table = next(iter(history(True)))
        return [
            step("column", table.recipe, name, None)
            for name, column in (table.columns or {}).items()
            if isinstance(_as_made(column.lineage), Raw) and not column.missing_when and self._is_own(column.lineage)
        ]


def weights_count_rows(fit: ModelSpec) -> bool:
    """Whether the weights say how many rows each cell of an aggregation has, and so select nothing."""
    return any(_is_weighted_by(fit, condition) for condition in fit.filters)


def _is_weighted_by(fit: ModelSpec, aggregation: Filter) -> bool:
    return fit.weights is not None and _as_made(fit.weights.lineage) in (aggregation.counts or ())


def _pinned(selections: Iterable[Selection]) -> set[str]:
    return {
        mapping.node
        for condition, mapping, _ in selections
        if mapping.node and mapping.pins_when == condition.holds and not (mapping.base and mapping.base.part)
    }


def _as_made(lineage: Lineage) -> Lineage:
    """The column behind new names and changes of type."""
    while isinstance(lineage, Named) or (
        isinstance(lineage, Derived) and lineage.keeps_unit and len(lineage.parts) == 1
    ):
        lineage = lineage.parts[0]
    return lineage


def _is_identifier(key: NodeRef, keys: ColumnMapping) -> bool:
    """Whether a key only says whose rows they are, so that the DAG need not have it. Without data it is taken to."""
    tests = [
        (raw.origin, step("column", raw.origin.recipe, raw.name, None)) for raw in keys.raws if raw.name == key.name
    ]
    return all(origin.shows(step("is_identifier", values)) is not False for origin, values in tests)


def _is_declared(mapping: ColumnMapping) -> bool:
    return all(source.declared for source in mapping.sources)


def _is_within(selection: Selection, adjusted: Nodes) -> bool:
    return _is_declared(selection.mapping) and selection.parents <= adjusted

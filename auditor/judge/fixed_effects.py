"""How a fit uses the DAG's keys, and what the table shows of them. Any design may have fixed effects."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.errors import AuditError
from auditor.graph.dag import Nodes
from auditor.judge.available_columns import AvailableColumns
from auditor.judge.binding import falling_short
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.designs.study_design import StudyDesign
from auditor.judge.graph_analysis import GraphAnalysis
from auditor.model.dag_file import DagFile
from auditor.model.lineage import Dummy, Raw, ancestry
from auditor.model.recipe import step
from auditor.model.spec import Column, ModelSpec, Role
from auditor.rules.context import Proposal, Shortfall
from auditor.rules.feedback import MANY_PERIODS

FEWEST_CLUSTERS = 30


def keys_with_effects(fit: ModelSpec, proposal: Proposal, resolver: ColumnResolver) -> Nodes:
    """The keys for each of whose levels a fit has a free term. One slope is not that, nor is a random intercept."""
    return frozenset(key for key in resolver.dag.keys & proposal.adjusted if _effects_of(key, fit, resolver))


def _effects_of(key: str, fit: ModelSpec, resolver: ColumnResolver) -> list[Column]:
    shrunk = (*fit.columns(Role.RANDOM_INTERCEPTS), *fit.columns(Role.OFFSETS))
    return [
        column
        for term in fit.terms
        for column in term
        if resolver.of_factor(column).node == key
        and column not in shrunk
        and all(other.has_levels for other in term if other is not column)
        and _has_every_level(column, fit, resolver)
    ]


def _has_every_level(column: Column, fit: ModelSpec, resolver: ColumnResolver) -> bool:
    mapping, origin = resolver.of_factor(column), column.origin
    if column.has_levels or mapping.is_indicator or any(isinstance(each, Dummy) for each in ancestry(column.lineage)):
        return True
    if origin is None or origin.header is None:
        # The group and the period of a two by two have two levels each.
        factors = (name for node in resolver.exposures for name in resolver.dag.variables[node].factors)
        return mapping.base in set(map(resolver.columns.source, factors))
    # In a plain matrix, a category of numbers is cast back to those numbers.
    is_expanded = fit.has_formula or column in fit.columns(Role.ABSORBED)
    tests = ("has_levels", "has_two_values") if is_expanded else ("has_two_values",)
    return any(origin.shows(step(test, column.recipe)) for test in tests)


def settled(
    design: StudyDesign, analysis: GraphAnalysis, available: AvailableColumns
) -> tuple[StudyDesign, GraphAnalysis]:
    """The design and its question, once it is known which keys have effects and what the table shows of those."""
    binding, resolver, question = design.binding, design.resolver, analysis.question
    dag, features = question.dag, design.proposal.adjusted
    models = [each for each in (binding.fit, binding.fit.propensity, *binding.parts) if each and not each.summary]
    effects = frozenset(key for key in dag.keys & features if _has_effects_throughout(key, models, resolver))
    _enter_as_levels(available, binding.fit, effects)
    if constant := _constant_exposures(binding.fit, effects, available):
        dag = replace(dag, constant_within={**dag.constant_within, **constant})
    keys = analysis.criterion.keys
    if keys and keys.has_lags and _has_many_periods(available):
        lags = design.criterion(question).feedback(design.proposal.conditioned - (dag.keys - effects))
        design, dag = replace(design, small_feedback=lags), replace(dag, lag_of={})
    if dag is not question.dag:
        analysis = GraphAnalysis(replace(question, dag=dag))
    return _with_slopes(design, analysis, (dag.keys & features) - effects), analysis


def _has_effects_throughout(key: str, models: Sequence[ModelSpec], resolver: ColumnResolver) -> bool:
    using = [fit for fit in models if any(key in resolver.of_factor(each).nodes for each in fit.factors)]
    # An estimate that no model makes holds a key fixed by grouping on it.
    return all(_effects_of(key, fit, resolver) for fit in using)


def _with_slopes(design: StudyDesign, analysis: GraphAnalysis, slopes: Nodes) -> StudyDesign:
    """A key without effects is an ordinary feature. Where only its effects will do, it counts as missing."""
    if not slopes or analysis.criterion.keys is None:
        return design
    as_features = replace(design, without_effects=slopes)
    criterion = as_features.criterion(analysis.question)
    if criterion.identifiable or as_features.is_valid(criterion):
        return as_features
    binding = design.binding
    random = {design.resolver.of_factor(each).node for each in binding.fit.columns(Role.RANDOM_INTERCEPTS)}
    lost: dict[str, Shortfall] = {key: "random" if key in random else "numbered" for key in slopes}
    propensity = binding.propensity and falling_short(binding.propensity, lost)
    binding = replace(binding, proposal=falling_short(binding.proposal, lost), propensity=propensity)
    return replace(design, binding=binding)


def _enter_as_levels(available: AvailableColumns, fit: ModelSpec, effects: Nodes) -> None:
    """Refits and tests take every key as levels, and as the fit's own column where it has one."""
    resolver = available.resolver
    available.as_levels |= resolver.dag.keys - effects
    for key in effects:
        if own := [each for each in _effects_of(key, fit, resolver) if each.has_levels]:
            available.use(key, own[0])


def _constant_exposures(fit: ModelSpec, effects: Nodes, available: AvailableColumns) -> dict[str, str]:
    """Each exposure that the table shows to be constant within a key that has effects, with that key."""
    resolver, found = available.resolver, {}
    for node in sorted(resolver.exposures):
        columns = [each for each in fit.factors if resolver.of_factor(each).node == node]
        for key in sorted(effects) if columns else ():
            groups = _effects_of(key, fit, resolver)[:1]
            groups = groups if groups and groups[0].has_levels else available.factors(key)
            if len(groups) == 1 and all(_varies_within(each, groups[0]) is False for each in columns):
                found[node] = key
    return found


def _varies_within(column: Column, key: Column) -> bool | None:
    """None when there is no table to ask."""
    origin = column.origin
    if origin is None or origin.header is None:
        return None
    own, groups = column.lineage, key.lineage
    if isinstance(own, Raw) and isinstance(groups, Raw) and own.origin is groups.origin and not column.filters:
        # A few rows nearly always show it, without pandas.
        cells = own.origin.preview({own.name, groups.name})
        pairs = {pair for pair in zip(cells[groups.name], cells[own.name], strict=False) if None not in pair}
        if len(pairs) > len(dict(pairs)):
            return True
    return origin.shows(step("varies_within", column.recipe, key.recipe))


def _has_many_periods(available: AvailableColumns) -> bool:
    dag = available.resolver.dag
    columns = [each for key in (dag.unit, dag.time) if key for each in available.factors(key)]
    if not (dag.unit and len(columns) == 1 + bool(dag.time) and columns[0].origin):
        return False
    return bool(columns[0].origin.shows(step("has_periods", MANY_PERIODS, *(each.recipe for each in columns))))


def require_constant(available: AvailableColumns, file: DagFile) -> None:
    """Raise if a column varies where the DAG calls it constant."""
    for node, key in file.dag.constant_within.items():
        groups = [] if node in file.dag.latent else available.factors(key)
        for column in available.factors(node) if len(groups) == 1 else ():
            if _varies_within(column, groups[0]):
                raise AuditError(
                    f"'{node}' is marked as constant within '{key}', but in the data {column.name} differs between "
                    f"rows with the same {groups[0].name}. Remove the mark, or correct the table.",
                    file.file,
                    file.lines[node],
                )


def clustered_by_unit(fit: ModelSpec, available: AvailableColumns) -> ModelSpec:
    """A regression with no clusters of its own, with the units as clusters if there are enough of them."""
    unit = available.resolver.dag.unit
    if unit is None or fit.columns(Role.CLUSTERS) or not fit.traits.refittable:
        return fit
    columns = available.factors(unit)
    origin = columns[0].origin if len(columns) == 1 else None
    if origin and origin.header and origin.shows(step("has_groups", FEWEST_CLUSTERS, columns[0].recipe)):
        return fit.with_role(Role.CLUSTERS, replace(columns[0], categorical=True))
    return fit

"""The meanings of arguments that many libraries share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from auditor.model.lineage import Derived, Kind, Unknown, Unreadable, coarse
from auditor.model.recipe import step
from auditor.model.spec import Column, ModelSpec, Ridge, Role
from auditor.readers.python.frames.frame import as_table, for_replay
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.values import Library, Value
from auditor.readers.python.libraries.signature import REST, Arguments, Meaning, Reach, Signature, meaning
from auditor.results.common import Estimand


def with_terms(spec: ModelSpec, columns: Iterable[Column], *roles: Role) -> ModelSpec:
    """The model with a further term for each column, which also takes these roles."""
    columns = tuple(columns)
    for role in roles:
        spec = spec.with_role(role, *spec.columns(role), *columns)
    return replace(spec, terms=(*spec.terms, *((column,) for column in columns)))


def with_traits(spec: ModelSpec, **traits: Any) -> ModelSpec:
    """The model with these fields of its `Traits` changed."""
    return replace(spec, traits=replace(spec.traits, **traits))


def with_weights(spec: ModelSpec, weights: Column) -> ModelSpec:
    """The model with these weights, multiplied by any that it has."""
    if earlier := spec.weights:
        weights = replace(
            weights,
            name=f"{earlier.name} * {weights.name}",
            lineage=coarse([earlier.lineage, weights.lineage]),
            recipe=step("operator.mul", earlier.recipe, weights.recipe),
            filters=earlier.filters + weights.filters,
            missing_when=earlier.missing_when + weights.missing_when,
            unknown=earlier.unknown or weights.unknown,
        )
    return spec.with_role(Role.WEIGHTS, weights)


def with_response(spec: ModelSpec, columns: Sequence[Column]) -> ModelSpec:
    """The model with its outcome. Counts of successes and of failures are a share, weighted by their sum."""
    if len(columns) == 1:
        return replace(spec, response=columns[0])
    if len(columns) != 2 or spec.traits.family != "binomial":
        raise Unreadable("has several outcomes")
    successes, failures = columns
    total = step("operator.add", successes.recipe, failures.recipe)
    share = replace(
        successes,
        name=f"{successes.name} / ({successes.name} + {failures.name})",
        lineage=Derived(Kind.ONE_TO_ONE, (successes.lineage,)),
        recipe=step("operator.truediv", successes.recipe, total),
        inputs=(),
    )
    trials = replace(failures, name="trials", lineage=coarse(()), recipe=total, inputs=())
    return with_weights(replace(spec, response=share), trials)


@meaning(Reach.TERMS)
def table(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The frame whose columns the other arguments name."""
    if isinstance(value, dict):
        value = arguments.call.run(Library("pandas.DataFrame"), value)
    arguments.data.table = as_table(value, arguments.call)
    return spec


@meaning(Reach.TERMS)
def response(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The outcome."""
    arguments.data.response = arguments.series(value)[0]
    return with_response(spec, arguments.columns(value))


def terms_in(*roles: Role, categorical: bool = False) -> Meaning:
    """Columns that each become a term, and take these roles."""

    @meaning(Reach.TERMS)
    def add(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
        return with_terms(spec, arguments.columns(value, categorical=categorical), *roles)

    return add


terms = terms_in()
treatments = terms_in(Role.TREATMENTS)
strata = terms_in(Role.ABSORBED, categorical=True)


@meaning(Reach.TERMS)
def instruments(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """Instruments for the terms that are endogenous, or else for the treatments."""
    endogenous = spec.columns(Role.ENDOGENOUS) or spec.columns(Role.TREATMENTS)
    if not endogenous:
        return spec
    return spec.with_role(Role.ENDOGENOUS, *endogenous).with_role(Role.INSTRUMENTS, *arguments.columns(value))


def _is_scalar(value: Value) -> bool:
    return isinstance(value, int | float)


@meaning(Reach.ROWS)
def weights(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """A weight for each row."""
    return spec if _is_scalar(value) else with_weights(spec, arguments.column(value))


@meaning(Reach.ROWS)
def frequency_weights(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """How many times each row counts. Beside other weights, they are taken as plain ones."""
    weighted = weights.effect(spec, value, arguments)
    if spec.weights or not weighted.weights:
        return with_traits(weighted, refittable=False)
    return with_traits(weighted, has_counts=True)


@meaning(Reach.ROWS)
def class_weights(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """A weight for each level of the outcome: in a table, in a list, or "balanced"."""
    assert spec.response is not None
    levels = step("like", spec.response.recipe, spec.response.recipe)
    if isinstance(arguments.call.known(value), str):
        recipe = step("operator.truediv", 1, step(".transform", step(".groupby", levels, levels), "count"))
    else:
        by_level = value if isinstance(value, Mapping) else dict(enumerate(ops.elements(value, arguments.call)))
        if all(weight == 1 for weight in by_level.values()):
            return spec
        recipe = step(".fillna", step("lookup", levels, for_replay(by_level, arguments.call)), 1.0)
    lineage, place = coarse([spec.response.lineage]), arguments.call.site.place
    return with_weights(spec, replace(spec.response, name="by class", lineage=lineage, recipe=recipe, place=place))


@meaning(Reach.ROWS)
def positive_class_weight(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The weight of the rows whose outcome is 1."""
    return class_weights.effect(spec, {1: value}, arguments)


@meaning(Reach.ROWS)
def offset(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """A term whose coefficient is one."""
    return spec if _is_scalar(value) else with_terms(spec, [arguments.column(value)], Role.OFFSETS)


@meaning(Reach.ROWS)
def log_offset(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The time at risk of a count, whose logarithm is an offset."""
    column = arguments.column(value)
    logged = replace(
        column,
        name=f"log({column.name})",
        lineage=Derived(Kind.ONE_TO_ONE, (column.lineage,)),
        recipe=step("numpy.log", column.recipe, site=arguments.call.site),
        inputs=(column,),
    )
    return with_terms(spec, [logged], Role.OFFSETS)


def _column_in(role: Role) -> Meaning:
    @meaning(Reach.ROWS)
    def add(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
        return spec.with_role(role, arguments.column(value))

    return add


event = _column_in(Role.EVENT)
entry = _column_in(Role.ENTRY)


@meaning(Reach.INTERVAL)
def clusters(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The groups within which errors may be correlated."""
    return spec.with_role(Role.CLUSTERS, *arguments.columns(value))


@meaning(Reach.NUMBERS)
def intercept(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """Whether a constant is fitted."""
    return replace(spec, intercept=ops.truth(value, arguments.call))


def estimand_by(names: Mapping[Value, Estimand]) -> Meaning:
    """An argument that says whose effect is wanted."""

    @meaning(Reach.NUMBERS)
    def aim(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
        return with_traits(spec, estimand=names.get(arguments.plain(name), spec.traits.estimand))

    return aim


def keywords(signature: Signature) -> Meaning:
    """A dictionary of further arguments."""

    @meaning(Reach.ROWS)
    def apply(spec: ModelSpec, values: Any, arguments: Arguments) -> ModelSpec:
        values = arguments.call.evaluator.undo_log.current(values)
        unknown = values if isinstance(values, Unknown) else arguments.call.unknown("has parameters from out of sight")
        table = dict(values) if isinstance(values, dict | list) else {REST: unknown}
        return signature.apply(spec, arguments.then(arguments.call, table))

    return apply


def chosen_terms(spec: ModelSpec, value: Value, arguments: Arguments) -> set[Column]:
    """The model's columns that an argument lists, by name or by position."""
    keys = [value] if isinstance(value, str) else ops.elements(arguments.call.known(value), arguments.call)
    by_name = {column.name: column for column in spec.factors}
    return {spec.factors[key] if isinstance(key, int) else by_name[str(key)] for key in keys}


@meaning(Reach.NUMBERS)
def categorical_terms(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The terms to take as categories, whatever they hold."""
    marked = {column: replace(column, categorical=True) for column in chosen_terms(spec, value, arguments)}
    return replace(spec, terms=tuple(tuple(marked.get(column, column) for column in term) for term in spec.terms))


def is_zero(value: Value) -> bool:
    """Whether a setting, or each of a list of settings, is known to be zero."""
    settings = value if isinstance(value, list | tuple) else [value]
    return all(_is_scalar(setting) and setting == 0 for setting in settings)


def ridge_of(strengths: Value) -> Ridge:
    """An L2 penalty of this strength, or of one among several. One that is not known is taken to be tuned."""
    listed = strengths if isinstance(strengths, list | tuple) else [strengths]
    numbers = [each for each in listed if isinstance(each, int | float) and math.isfinite(each)]
    return Ridge(min(numbers), max(numbers)) if numbers and len(numbers) == len(listed) else Ridge()


def with_l1_share(ridge: Ridge, share: Value) -> Ridge:
    """An elastic net, in which this share of a fixed strength goes to the L1 penalty."""
    if not isinstance(share, int | float) or ridge.lowest != ridge.highest:
        return ridge
    rest = ridge.lowest * (1 - share)
    return replace(ridge, lowest=rest, highest=rest, l1=ridge.lowest * share)


@meaning(Reach.ROWS)
def l1_strength(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """The strength of an L1 penalty. One that is not known may be anything."""
    return spec if is_zero(value) else with_traits(spec, penalised=True, refittable=False)

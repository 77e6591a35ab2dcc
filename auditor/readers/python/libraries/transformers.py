"""What transformers do to a frame's columns."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, islice

from auditor.model.lineage import ColumnState, Derived, Dummy, Kind, Lineage, Unreadable, filled, imputed
from auditor.model.recipe import TRANSFORMERS, Step, blocked, step
from auditor.readers.formula import MAX_TERMS
from auditor.readers.python.frames.frame import Frame, as_state, for_replay, lineages, method
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Native, Value, names_in
from auditor.readers.python.libraries.columns import CONSTANT, constant, ones_beside
from auditor.readers.python.libraries.estimators import Estimator, Training, transformed

Transform = Callable[[Estimator, FrameState, Training, Call], FrameState]
Columns = dict[Hashable, ColumnState]


@method("toarray", "todense")
def _dense(state: FrameState, call: Call) -> FrameState:
    """Replay's encoders give no sparse matrices."""
    return state


def _whole(state: FrameState) -> FrameState:
    return state if state.series else state.listed()


def each_column(kind: Kind, *, widens: bool = False, fills: bool = False) -> Transform:
    """A transformer that takes each column alone, and keeps that `kind` of its information.

    It may make several columns of one, and may leave no gaps. The real class replays it, with its consulted parameters.
    """

    def transform(transformer: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
        state, learned = _whole(state), training.features
        given = transformer.kind.signature.consulted
        options = call.known(
            {name: value for name, value in transformer.parameters.items() if name in given or name == "**"}
        )
        kept = Kind.COARSE if _may_merge_values(options) else kind

        def changed(column: ColumnState) -> ColumnState:
            column = filled(column) if fills and (column.missing_when or not widens) else column
            return column._replace(lineage=Derived(kept, (column.lineage,), call.site))

        def recipe(learned: FrameState, applied: FrameState) -> Step:
            arguments = (transformer.name, (), for_replay(options, call), learned.recipe, applied.recipe)
            return step("transformer", *arguments, site=call.site)

        columns = {name: changed(column) for name, column in state.columns.items()}
        if kind is Kind.FILLED and options.get("strategy") != "constant":
            columns = _imputed(columns, state, call)
        if state.series or not (widens or state.ragged or options.get("add_indicator")):
            return state.then(recipe(learned, state), columns=columns, array=True)
        learned = learned.listed()
        if widens and training.is_shown and not state.ragged:
            named = _widened(transformer.name, for_replay(options, call), learned, columns, call)
            if named is not None:
                return state.then(recipe(learned, state), columns=named, array=True)
        blocks = {name: recipe(learned.column(name, call.site), state.column(name, call.site)) for name in columns}
        return _from_blocks(state, columns, blocks, call)

    return transform


def _widened(kind: str, options: Value, learned: FrameState, columns: Columns, call: Call) -> Columns | None:
    """The columns that an encoder or a spline makes, under their real names, if the table is at hand."""
    widened: Columns = {}
    for name, column in columns.items():
        found = call.context.view.peek(
            step("names_out", kind, options, learned.column(name, call.site).recipe, str(name))
        )
        if found is None:
            return None
        labels, levels = found
        for label in labels:
            lineage = (
                Dummy(column.lineage, label, levels) if levels else Derived(Kind.CHECK, (column.lineage,), call.site)
            )
            widened[label] = column._replace(lineage=lineage)
    return widened


def _imputed(columns: Columns, before: FrameState, call: Call) -> Columns:
    def values(name: Hashable) -> Step:
        return before.recipe if before.series else before.column(name, call.site).recipe

    return {name: imputed(column, values(name), call.site) for name, column in columns.items()}


def _may_merge_values(options: Mapping[str, Value]) -> bool:
    lumps_rare_levels = options.get("max_categories") or options.get("min_frequency")
    lumps_other_levels = options.get("categories", "auto") != "auto" and "handle_unknown" in options
    fills_a_value = isinstance(missing := options.get("missing_values"), int | float | str) and missing == missing
    return bool(lumps_rare_levels or lumps_other_levels or fills_a_value or options.get("degree") == 0)


def _from_blocks(
    state: FrameState, columns: Columns, blocks: Mapping[Hashable, Step], call: Call, *, are_single: bool = False
) -> FrameState:
    """A frame whose every listed column is a block of one or more real ones or, if they are single, an array."""
    if are_single:
        recipe = step("numpy.column_stack", list(blocks.values()), site=call.site)
        return state.then(recipe, columns=columns, array=True, series=False)
    return state.then(step("blocks", blocks, site=call.site), columns=columns, array=False, ragged=True, series=False)


def across_columns(kind: Kind, sources: Callable[[FrameState, Training, Call], Iterable[Lineage]]) -> Transform:
    """A transformer of all the columns at once. Each column keeps that `kind` of itself, and gains these sources."""

    def transform(transformer: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
        state = _whole(state)
        others = tuple(sources(state, training, call))
        columns = {
            name: column._replace(lineage=Derived(kind, (column.lineage, *others)))
            for name, column in state.columns.items()
        }
        if kind is Kind.FILLED and sources is _every_column:
            columns = _imputed(columns, state, call)
        is_ragged = state.ragged or kind is Kind.DROPPABLE
        recipe = blocked(call.site, transformer.name)
        if transformer.name in TRANSFORMERS and not (is_ragged or transformer.parameter("add_indicator")):
            given = for_replay(dict(transformer.parameters), call), training.features.recipe, state.recipe
            recipe = step("transformer", transformer.name, (), *given, site=call.site)
        return state.then(recipe, columns=columns, array=True, ragged=is_ragged)

    return transform


def _every_column(state: FrameState, training: Training, call: Call) -> Iterable[Lineage]:
    return lineages(state, call)


def _target(state: FrameState, training: Training, call: Call) -> Iterable[Lineage]:
    if training.target is None:
        raise call.not_understood()
    return [training.target.only.lineage]


selects = across_columns(Kind.DROPPABLE, lambda state, training, call: ())
fills_from_others = across_columns(Kind.FILLED, _every_column)
encodes_by_target = across_columns(Kind.FILLED, _target)
mixes = across_columns(Kind.COARSE, _every_column)


def imputes_iteratively(transformer: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
    """By default it fills in a fixed prediction. Only draws leave a column free of the others' harm."""
    is_plain = not transformer.parameter("add_indicator") and "missing_values" not in transformer.parameters
    if transformer.parameter("sample_posterior") is not True or transformer.parameter("max_iter") == 0 or not is_plain:
        return fills_from_others(transformer, state, training, call)
    from auditor.readers.python.libraries.imputers import iterative

    return iterative(transformer, state, training, call)


def applies_function(transformer: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
    """A function of the script's own."""
    function = transformer.parameter("func")
    if function is None:
        return state
    return as_state(call.run(function, Frame(state), **call.known(transformer.parameter("kw_args", {}))), call)


def polynomial(transformer: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
    """The products of the columns, up to some degree."""
    state, degree = _whole(state), call.known(transformer.parameter("degree", 2))
    lowest, highest = degree if isinstance(degree, tuple | list) else (1, degree)
    choose = combinations if call.known(transformer.parameter("interaction_only")) else combinations_with_replacement
    parts = {name: state.column(name, call.site) for name in state.columns}
    degrees = range(max(lowest, 1), highest + 1)
    products = list(islice((names for size in degrees for names in choose(parts, size)), MAX_TERMS))
    if len(products) == MAX_TERMS:
        raise Unreadable(f"has more than {MAX_TERMS} terms")
    columns: Columns = {}
    blocks: dict[Hashable, Step] = {}
    if call.known(transformer.parameter("include_bias", True)):
        ones = ones_beside(state)
        label = "1" if training.is_shown else CONSTANT
        columns[label], blocks[label] = ColumnState(constant(label)), ones.recipe
    for names in products:
        factors = [parts[name] for name in names]
        if len(names) == 1:
            columns[names[0]], blocks[names[0]] = factors[0].only, factors[0].recipe
        else:
            label = " ".join(f"{name}^{power}" if power > 1 else str(name) for name, power in Counter(names).items())
            inputs = tuple(each.only.lineage for each in factors)
            columns[label] = ColumnState(Derived(Kind.ONE_TO_ONE, inputs, is_product=True))
            blocks[label] = step("product", *(each.recipe for each in factors), site=call.site)
    return _from_blocks(state, columns, blocks, call, are_single=training.is_shown and not state.ragged)


def by_columns(transformer: Estimator, state: FrameState, training: Training, call: Call) -> FrameState:
    """Each member on the columns chosen for it, or with no choice on them all, side by side."""
    if transformer.parameter("transformer_weights") is not None:
        raise Unreadable("weights its transformers, which may take a feature out")
    state, learned = _whole(state), training.features.listed()
    chosen = [
        (title, part, _chosen(selector[0], state, call) if selector else list(state.columns))
        for title, part, *selector in transformer.entries(call)
    ]
    used = {name for *_, names in chosen for name in names}
    rest = [name for name in state.columns if name not in used]
    chosen.append(("remainder", transformer.parameter("remainder", "drop"), rest))
    has_titles = training.is_shown and transformer.parameter("verbose_feature_names_out") is not False
    are_single = training.is_shown
    columns: Columns = {}
    blocks: dict[Hashable, Step] = {}
    for title, part, names in chosen:
        if names and not (isinstance(part, str) and part == "drop"):
            own = replace(training, features=learned.select(names, call.site))
            result = transformed(part, state.select(names, call.site), own, call).listed()
            are_single &= not result.ragged
            for name, column in result.columns.items():
                label = f"{title}__{name}" if has_titles else name
                label = f"{label} {len(columns)}" if label in columns else label
                columns[label], blocks[label] = column, result.column(name, call.site).recipe
    return _from_blocks(state, columns, blocks, call, are_single=are_single)


def _chosen(selector: Value, state: FrameState, call: Call) -> list[Hashable]:
    if isinstance(selector, Native):
        return list(as_state(call.run(selector, Frame(state)), call).listed().columns)
    names = list(state.columns)
    if isinstance(selector := call.known(selector), slice):
        return names[selector]
    keys = names_in(selector)
    if not all(type(key) is int or isinstance(key, str) for key in keys):
        raise call.not_understood()
    return [names[key] if isinstance(key, int) else key for key in keys]


def column_selector(call: Call) -> Native:
    """A function that keeps the columns of some types, or whose names match a pattern."""
    pattern = call.raw(0, "pattern")
    types = {"include": call.raw(None, "dtype_include"), "exclude": call.raw(None, "dtype_exclude")}

    def select(at: Call) -> Value:
        frame = at.raw(0)
        if any(types.values()):
            frame = ops.call_method(frame, "select_dtypes", at.given(**types))
        return ops.call_method(frame, "filter", at.given(regex=pattern)) if pattern else frame

    return Native(select)

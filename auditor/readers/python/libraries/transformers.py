"""What scikit-learn's transformers do to a frame's columns."""

import re
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, islice
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Kind, Lineage, Unreadable, filled
from auditor.model.recipe import TRANSFORMERS, Step, blocked, step
from auditor.readers.formula import MAX_TERMS
from auditor.readers.python.frames.frame import Frame, as_state, for_replay, lineages
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Instance, names_in
from auditor.readers.python.libraries.fit import Fit

_EACH_COLUMN_ALONE = TRANSFORMERS | {"QuantileTransformer", "KBinsDiscretizer", "LabelBinarizer"}
_COARSENS = {"Binarizer", "KBinsDiscretizer"}
_WIDENS = {"OneHotEncoder", "SplineTransformer", "KBinsDiscretizer"}
_SELECTS = re.compile(r"^Select|^RFE|Selector$|Select$|Threshold$|PCA$|SVD$|ICA$|^NMF$|FactorAnalysis|Projection$")


@dataclass(eq=False)
class Estimator:
    name: str
    args: tuple[Any, ...]
    options: dict[str, Any]
    fit: Fit | None = None
    learned_from: tuple[Any, Any] = (None, None)

    def option(self, position: int, *names: str) -> Any:
        if position < len(self.args):
            return self.args[position]
        return next((self.options[name] for name in (*names, "**") if name in self.options), None)


def steps_of(estimator: Any, call: Call) -> list[Any] | None:
    if not isinstance(estimator, Estimator) or estimator.name not in ("Pipeline", "make_pipeline"):
        return None
    if estimator.name == "make_pipeline":
        return list(estimator.args)
    return [entry[1] for entry in ops.elements(estimator.option(0, "steps"), call)]


def transformed(
    transformer: Any, state: FrameState, training: FrameState, target: FrameState | None, call: Call
) -> FrameState:
    """`state` after a transformer that has learned from `training`."""
    transformer = call.evaluator.undo_log.current(transformer)
    if transformer is None or (isinstance(transformer, str) and transformer == "passthrough"):
        return state
    if isinstance(transformer, Instance):
        ops.call_method(transformer, "fit", call.given(Frame(training), target and Frame(target)))
        return as_state(ops.call_method(transformer, "transform", call.given(Frame(state))), call)
    if not isinstance(transformer, Estimator):
        raise Unreadable(call.evaluator.undo_log.unknown_in(transformer) or "has a step that is not understood")
    if (steps := steps_of(transformer, call)) is not None:
        for part in steps:
            learned = training
            training = transformed(part, learned, learned, target, call)
            state = training if state is learned else transformed(part, state, learned, target, call)
        return state
    whole, name = state if state.series else state.listed(), transformer.name
    if name in ("ColumnTransformer", "make_column_transformer"):
        return _by_columns(transformer, whole, training.listed(), target, call)
    if name == "FunctionTransformer":
        function = transformer.option(0, "func")
        return state if function is None else as_state(call.run(function, Frame(state)), call)
    if name == "PolynomialFeatures":
        return _polynomial(transformer, whole, call)
    if name in _EACH_COLUMN_ALONE:
        return _each_alone(transformer, whole, training, call)
    return _mixed(name, whole, target, call)


def _each_alone(transformer: Estimator, state: FrameState, training: FrameState, call: Call) -> FrameState:
    name, options = transformer.name, call.known(transformer.options)
    merges_levels = name in _COARSENS or options.keys() & {"max_categories", "min_frequency"}
    merges_levels = merges_levels or (options.get("categories", "auto") != "auto" and "handle_unknown" in options)

    kind = Kind.CHECK if name in ("LabelEncoder", "OrdinalEncoder") else Kind.ONE_TO_ONE

    def changed(trace: ColumnState) -> ColumnState:
        if name == "SimpleImputer" or (name == "OneHotEncoder" and trace.missing_when):
            return filled(trace)
        return trace._replace(lineage=Derived(Kind.COARSE if merges_levels else kind, (trace.lineage,), call.site))

    def recipe(learned: FrameState, applied: FrameState) -> Step:
        arguments = (name, for_replay(transformer.args, call), for_replay(options, call))
        return step("transformer", *arguments, learned.recipe, applied.recipe, site=call.site)

    columns = {key: changed(trace) for key, trace in state.columns.items()}
    if state.series or not (name in _WIDENS or state.ragged or options.get("add_indicator")):
        return state.then(recipe(training, state), columns=columns, array=True)
    blocks = {key: recipe(training.listed().column(key, call.site), state.column(key, call.site)) for key in columns}
    return _from_blocks(state, columns, blocks, call)


def _from_blocks(state: FrameState, columns: dict[Any, ColumnState], blocks: dict[Any, Step], call: Call) -> FrameState:
    """A frame whose every listed column is a block of one or more real ones."""
    return state.then(step("blocks", blocks, site=call.site), columns=columns, array=False, ragged=True)


def _mixed(name: str, state: FrameState, target: FrameState | None, call: Call) -> FrameState:
    everything = lineages(state, call)
    others: tuple[Lineage, ...]
    if _SELECTS.search(name):
        kind, others = Kind.DROPPABLE, ()
    elif name in ("KNNImputer", "IterativeImputer"):
        kind, others = Kind.FILLED, everything
    elif name == "TargetEncoder" and target:
        kind, others = Kind.FILLED, (target.only.lineage,)
    elif name == "Normalizer":
        kind, others = Kind.COARSE, everything
    else:
        raise Unreadable(f"uses {name}, whose effect on the columns is not known")
    columns = {
        key: trace._replace(lineage=Derived(kind, (trace.lineage, *others))) for key, trace in state.columns.items()
    }
    return state.then(
        blocked(call.site, name), columns=columns, array=True, ragged=state.ragged or kind is Kind.DROPPABLE
    )


def _polynomial(transformer: Estimator, state: FrameState, call: Call) -> FrameState:
    degree = call.known(transformer.option(0, "degree")) or 2
    choose = combinations if call.known(transformer.options.get("interaction_only")) else combinations_with_replacement
    parts = {key: state.column(key, call.site) for key in state.columns}
    products = list(islice((keys for size in range(2, degree + 1) for keys in choose(parts, size)), MAX_TERMS))
    if len(products) == MAX_TERMS:
        raise Unreadable(f"has more than {MAX_TERMS} terms")
    columns, blocks = dict(state.columns), {key: part.recipe for key, part in parts.items()}
    for keys in products:
        label = " ".join(map(str, keys))
        columns[label] = ColumnState(Derived(Kind.ONE_TO_ONE, tuple(parts[key].only.lineage for key in keys)))
        blocks[label] = step("product", *(parts[key].recipe for key in keys), site=call.site)
    return _from_blocks(state, columns, blocks, call)


def _by_columns(
    transformer: Estimator, state: FrameState, training: FrameState, target: FrameState | None, call: Call
) -> FrameState:
    if transformer.name == "ColumnTransformer":
        entries = [entry[1:] for entry in ops.elements(transformer.option(0, "transformers"), call)]
    else:
        entries = list(transformer.args)
    chosen = [(part, _chosen(selector, state, call)) for part, selector in entries]
    used = {name for _, names in chosen for name in names}
    remainder = transformer.options.get("remainder", transformer.options.get("**", "drop"))
    columns: dict[Any, ColumnState] = {}
    blocks: dict[Any, Step] = {}
    for part, names in [*chosen, (remainder, [name for name in state.columns if name not in used])]:
        if names and not (isinstance(part, str) and part == "drop"):
            result = transformed(part, state.select(names, call.site), training.select(names, call.site), target, call)
            for name, trace in result.listed().columns.items():
                label = f"{name} {len(columns)}" if name in columns else name
                columns[label], blocks[label] = trace, result.column(name, call.site).recipe
    return _from_blocks(state, columns, blocks, call)


def _chosen(selector: Any, state: FrameState, call: Call) -> list[Any]:
    if isinstance(selector, Estimator):
        options = {"include": selector.options.get("dtype_include"), "exclude": selector.options.get("dtype_exclude")}
        if any(options.values()):
            state = as_state(ops.call_method(Frame(state), "select_dtypes", call.given(**options)), call)
        if pattern := selector.option(0, "pattern"):
            state = as_state(ops.call_method(Frame(state), "filter", call.given(regex=pattern)), call)
        return list(state.listed().columns)
    names = list(state.columns)
    if isinstance(call.known(selector), slice):
        return list(names[selector])
    keys = names_in(selector)
    if not all(type(key) is int or isinstance(key, str) for key in keys):
        raise call.not_understood()
    return [names[key] if isinstance(key, int) else key for key in keys]

"""Python's own lists, sets and dicts of a column's values. Their operators are not those of arrays."""

from dataclasses import KW_ONLY, replace

from auditor.model.lineage import ColumnState, Unknown, coarse
from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.arguments import unread_column
from auditor.readers.python.frames.frame import Frame, Statistic, for_replay, method
from auditor.readers.python.frames.replayed_calls import replayed_method
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Value, contents, is_plain
from auditor.records import record

_OPERATORS = {"as_list": ("add",), "as_set": ("sub", "and_", "or_", "xor")}
_SET_METHODS = {"difference": "sub", "intersection": "and_", "union": "or_", "symmetric_difference": "xor"}


def kind_of(value: Value) -> str | None:
    """`as_list` or `as_set`, for what the script holds as one."""
    if not isinstance(value, Frame):
        return None
    recipe = value.state.recipe
    while recipe.operation in ("take", ".copy") and isinstance(recipe.args[0], Step):
        recipe = recipe.args[0]
    return recipe.operation if recipe.operation in _OPERATORS else None


def are_collections(operands: tuple[Value, ...]) -> bool:
    """Whether an operator on these is Python's own, and not numpy's."""
    is_pythons = (kind_of(each) or isinstance(each, list | tuple | set | int) for each in operands)
    return any(map(kind_of, operands)) and all(is_pythons)


def combined_collections(operator: str, operands: tuple[Value, ...], at: Call) -> Value:
    """Two lists joined, or a set made of two. Which values it has depends on all that chose either's."""
    states = [each.state for each in operands if isinstance(each, Frame)]
    kind = next(filter(None, map(kind_of, operands)))
    if operator not in _OPERATORS[kind] or not all(isinstance(each, Frame) or is_plain(each) for each in operands):
        raise at.not_understood()
    rows = states[0].rows.passing(each for state in states for each in state.rows.filters)
    recipe = step(kind, step("collected", operator, *for_replay(operands, at), site=at.site), site=at.site)
    columns = {states[0].name: ColumnState(coarse(state.only.lineage for state in states))}
    return Frame(
        states[0].then(
            recipe,
            columns=columns,
            rows=replace(rows, identity=object()),
            positions=blocked(at.site),
            logic=("unique", ()) if kind == "as_set" else None,
        )
    )


@method(*_SET_METHODS)
def _set_method(state: FrameState, call: Call) -> Value:
    if kind_of(Frame(state)) == "as_set" and len(call.args) == 1:
        return combined_collections(_SET_METHODS[call.name], (Frame(state), call.args[0]), call)
    unknown = call.unknown()
    shown = replayed_method(state, unknown, call)
    return shown or unread_column([Frame(state), *contents(call.args)], unknown, call) or unknown


def has_value(state: FrameState, held: Step, value: Value, at: Call) -> Value:
    """`value in values`. A series looks among its labels."""
    if isinstance(value, Frame):
        return MISSING
    recipe = Step("operator.contains", (held, for_replay(at.known(value), at)), site=at.site, factual=True)
    return Statistic(recipe, (state.only.lineage, *(value.sources if isinstance(value, Statistic) else ())))


@record
class Pairs(Unknown):
    """`zip` of two columns, which is understood only as the entries of a dict."""

    _: KW_ONLY
    keys: FrameState
    values: FrameState


def paired(operands: tuple[Value, ...], at: Call) -> Value:
    """`zip(keys, values)`"""
    states = [each.state for each in operands if isinstance(each, Frame) and each.state.series]
    if not len(states) == len(operands) == 2 or states[0].rows.identity is not states[1].rows.identity:
        return MISSING
    return Pairs(at.unknown("loops over the data").reason, at.site, keys=states[0], values=states[1])


@ops.operate.register
def _as_dict(pairs: Pairs, operator: str, operands: tuple[Value, ...], at: Call) -> Value:
    """It is read as the series that `to_dict` would have made it from."""
    if operator != "dict" or len(operands) > 1:
        return MISSING
    keys, values = pairs.keys, pairs.values
    positions = step("last_of_each", keys.recipe, site=at.site)
    recipe = step("take", step("by_keys", keys.recipe, values.recipe, site=at.site), positions, site=at.site)
    rows = replace(values.rows, identity=object(), labels=object(), index={keys.name: keys.only})
    return Frame(values.then(recipe, rows=rows, positions=positions, array=False))

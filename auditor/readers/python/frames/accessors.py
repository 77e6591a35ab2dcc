"""The parts of a column behind `.str`, `.dt` and `.cat`."""

import re
from collections.abc import Hashable
from dataclasses import replace

from auditor.model.operations import Shape, is_attribute, operation
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.arguments import listed_call, unread_column
from auditor.readers.python.frames.elementwise import as_array, computed, possible_gaps
from auditor.readers.python.frames.frame import Frame, same_call, spread_arguments
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.replayed_calls import replayed_method
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, contents
from auditor.records import record


@record
class Accessor:
    """`.str`, `.dt` or `.cat` of a series."""

    state: FrameState
    name: str


@ops.attribute.register
def _attribute(accessor: Accessor, name: str, at: Call) -> Value:
    spelling = f".{accessor.name}.{name}"
    if operation(spelling) is None or not is_attribute(spelling):
        return _unread(accessor, at)
    recipe = step(f"@{name}", step(f"@{accessor.name}", accessor.state.recipe), site=at.site)
    return Frame(computed(spelling, recipe, [Frame(accessor.state)], at))


@ops.call_method.register
def _method(accessor: Accessor, name: str, call: Call) -> Value:
    spelling = f".{accessor.name}.{name}"
    owner = step(f"@{accessor.name}", accessor.state.recipe)
    if (row := operation(spelling)) is None or row.shape is Shape.ANY:
        shown = row and replayed_method(accessor.state, call.unknown(), replace(call, name=name), owner)
        return shown or _unread(accessor, call)

    def result(call: Call) -> Frame:
        recipe = same_call(f".{name}", call, owner)
        names = _names_of_parts(name, recipe, call)
        if names == [] or (name == "cat" and call.raw(0, "others") is None):
            return _unread(accessor, call)
        made = computed(spelling, recipe, [Frame(accessor.state), *spread_arguments(call)], call)
        if name == "extract":
            # A text that does not match leaves a gap in every part.
            first = step("column", recipe, names and names[0], None)
            made = replace(possible_gaps(accessor.state, replace(made, recipe=first), call), recipe=recipe)
        return Frame(made if names is None else replace(made, columns=dict.fromkeys(names, made.only), series=False))

    return listed_call(spelling, result, modernised(replace(call, name=spelling)), accessor.state, owner)


def _names_of_parts(method: str, recipe: Step, call: Call) -> list[Hashable] | None:
    """The columns of a method that gives a table, and None if it gives one column. Empty if they are not known."""
    if method == "isocalendar":
        return ["year", "week", "day"]
    if method == "extract":
        pattern = call.really(re.compile, call.text(0, "pat"))
        named = {number - 1: name for name, number in pattern.groupindex.items()}
        is_table = pattern.groups != 1 or call.get(2, "expand", default=True)
        return [named.get(place, place) for place in range(pattern.groups)] if is_table else None
    if call.get(None, "expand"):
        return list(getattr(call.context.view.peek(recipe), "columns", ()))
    return None


def is_part_of_date(name: str) -> bool:
    """Whether it is an attribute such as `month`."""
    return operation(f".dt.{name}") is not None and is_attribute(f".dt.{name}")


def part_of_dates(dates: FrameState, name: str, at: Call) -> FrameState:
    """An attribute of an index of dates, which needs no `.dt` and has no labels."""
    recipe = step(f"@{name}", step("as_index", dates.recipe, site=at.site), site=at.site)
    return as_array(computed(f".dt.{name}", recipe, [Frame(dates)], at), at)


@ops.item.register
def _item(accessor: Accessor, key: Value, at: Call) -> Value:
    if isinstance(key, slice):
        return _method(accessor, "slice", at.given(key.start, key.stop, key.step))
    return _method(accessor, "get", at.given(key))


def _unread(accessor: Accessor, call: Call) -> Frame:
    unknown, arguments = call.unknown(), [Frame(accessor.state), *contents((call.args, call.kwargs))]
    return Frame(unread_column(arguments, unknown, call) or accessor.state.invalidated(unknown))

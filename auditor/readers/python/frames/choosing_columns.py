"""Columns that the script picks by their values or types. Whichever those are, no row and no value changes."""

from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.frame import Statistic
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MAX_VALUE_SIZE, Value


def with_some_columns(state: FrameState, recipe: Step, at: Call) -> FrameState:
    """After a step that only drops columns. Where the table cannot show which, those left are taken by name."""
    real = at.context.view.peek(recipe)
    if real is not None and not state.hidden_by:
        return state.select(real.columns, at.site)
    unknown = at.unknown("picks columns by the values in the data")
    return state.then(blocked(at.site, stand_in=state.recipe), hidden_by=state.hidden_by or unknown)


@ops.as_key.register
def _names_or_flags(value: Statistic, at: Call) -> Value:
    """A statistic with an entry for each column, as the list of names or of tests that the table shows it to be."""
    if value.of:
        # It is of single columns, and so has an entry for each of their values or groups.
        return value
    real = at.context.view.peek(step("builtins.list", value.recipe))
    if real is None or len(real) > MAX_VALUE_SIZE:
        return value
    entries = [entry.item() if hasattr(entry, "item") else entry for entry in real]
    return Labels(entries) if all(isinstance(entry, _entry_type(value)) for entry in entries) else value


def _entry_type(value: Statistic) -> type:
    """Labels or tests. Text among the table's own values must not become a part of the script."""
    recipe = value.recipe
    while recipe.operation in (".tolist", ".to_list", "builtins.list", "@values"):
        recipe = recipe.args[0]
    return str if recipe.operation in ("@index", "@columns") else bool

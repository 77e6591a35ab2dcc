"""One level of a frame's index, as a column."""

from auditor.model.recipe import step
from auditor.readers.python.frames.elementwise import as_array
from auditor.readers.python.frames.frame import method
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call


@method("get_level_values")
def _level_values(index: FrameState, call: Call) -> FrameState:
    levels, level = list(index.rows.index), call.plain(call.raw(0, "level"))
    name = levels[level] if isinstance(level, int) and -len(levels) <= level < len(levels) else level
    if index.logic != ("index", ()) or index.earlier is None or name not in levels:
        return index.invalidated(call.unknown())
    recipe = step("index", index.earlier.recipe, level, site=call.site)
    return as_array(index.then(recipe, columns={name: index.rows.index[name]}), call)

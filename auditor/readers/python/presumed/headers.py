"""The likeliest columns of a table that is out of reach."""

import ast
from collections.abc import Hashable, Sequence

from auditor.lines import line_text
from auditor.model.lineage import Raw
from auditor.model.sources import DataSource
from auditor.names import folded
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.modules import parse
from auditor.readers.python.interpreter.values import UnplacedName, Value
from auditor.readers.python.presumed.saved_outputs import CUT, SavedOutputs
from auditor.readers.reading import Reading


class PresumedHeaders:
    """Those that a notebook has shown. Failing that, the DAG's, and those that the script asks for."""

    def __init__(self, first: Reading, declared: Sequence[str]) -> None:
        self._first, self._outputs = first, SavedOutputs(first.source)
        asked_for = {folded(name) for origin in first.origins for name in origin.requested}
        made = set(map(folded, _names_made(first))) - asked_for
        self._declared = [name for name in declared if folded(name) not in made]
        self._shown: dict[DataSource, tuple[list[str], int | None]] = {}
        self._headers: dict[DataSource, Sequence[Hashable]] = {}
        self._notes: dict[DataSource, tuple[str, set[str]]] = {}

    def note_shown(self, value: Value, at: Call) -> None:
        """Keep what the notebook's saved output says of a frame that this statement shows."""
        node, statement = at.site.node, at.evaluator.statement
        if not (isinstance(value, Frame) and isinstance(node, ast.Name) and statement):
            return
        state = value.state
        if state.origin is None or state.unlisted is None or state.series or statement.source is not self._first.source:
            return
        if CUT not in self._shown.get(state.origin, ([CUT], None))[0]:
            return
        if shown := self._outputs.columns_shown(statement, node):
            # What the script has renamed or dropped was there at first, and what it has made was not.
            kept = [name for name in shown if name not in state.columns or name in state.origin.requested]
            self._shown[state.origin] = [*kept, *map(str, state.unlisted)], statement.place.line

    def __call__(self, origin: DataSource) -> Sequence[Hashable]:
        if origin not in self._headers:
            self._headers[origin] = self._presumed(origin)
        return self._headers[origin]

    def source_of(self, column: Raw) -> str | None:
        """Where the column's name was found, if the script does not spell it out."""
        source, names = self._notes.get(column.origin, (None, set()))
        return source if column.name in names else None

    def _presumed(self, origin: DataSource) -> Sequence[Hashable]:
        shown, line = self._shown.get(origin, ([CUT], None))
        twins = (each for each in self._first.origins if each.site.place == origin.site.place)
        asked_for = {folded(name): name for each in (origin, *twins) for name in each.requested}
        if CUT in shown:
            spellings = {folded(name): name for name in (*self._declared, *shown) if name != CUT} | asked_for
            names: Sequence[str] = list(map(UnplacedName, spellings.values()))
            note = "only the columns that the DAG or the script names"
        else:
            names, note = shown, f"the columns in the saved output of {line_text(line)}"
        self._notes[origin] = note, set(names).difference(asked_for.values())
        return names


def _names_made(reading: Reading) -> list[str]:
    """The names under which the script stores a column."""
    names: list[str] = []
    for node in (node for module in reading.modules for node in ast.walk(parse(module))):
        match node:
            case ast.Subscript(slice=ast.Constant(value=str(name)), ctx=ast.Store()):
                names.append(name)
            case ast.Call(func=ast.Attribute(attr="assign"), keywords=keywords):
                names += [word.arg for word in keywords if word.arg]
    return names

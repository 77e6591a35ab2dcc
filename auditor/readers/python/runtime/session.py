"""The cells that an IPython shell has run, and the tables that each left in memory."""

import inspect
import os
import re
import sys
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from traceback import walk_tb
from typing import Any

from auditor.lines import cell_line
from auditor.model.places import Source, Stop
from auditor.readers.python.cells import CELL_END
from auditor.readers.python.notebook import as_python, is_python

_MOST_BYTES_KEPT = 1_000_000_000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FRAME_OF_CELL = re.compile(r"Cell In ?\[\d+\], line (\d+)")
_CHANGES_FOLDER = re.compile(r"(?m)chdir|^\s*%?(cd|pushd|popd)\b")


@dataclass(eq=False, repr=False)
class CellRun:
    """One run of a cell."""

    count: int
    text: str
    started: float
    """When it began or, for a cell that ran before the log did, a time at which its files were not yet read."""
    cell_id: Hashable = None
    stop: Stop | None = None
    """Where it raised, in its own lines."""
    tables: dict[str, Any] = field(default_factory=dict)
    """The frames and series that it left, by their names."""


class Session:
    """A log that the shell's events keep. Cells that ran before it began come from the shell's history."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        history = shell.history_manager
        # IPython 9 keeps each cell's error. Without that, a table that differs need not mean that its file changed.
        errors = getattr(history, "exceptions", None)
        self.knows_every_error = errors is not None or not history.input_hist_raw[2:]
        started = time.time() if errors is None else 0
        self.runs = [
            CellRun(count, text, started, stop=_stop_in((errors or {}).get(count)))
            for count, text in enumerate(history.input_hist_raw)
            if text
        ]
        self._from_history = list(self.runs)
        is_loading = self.runs and re.search(r"load_ext(ension)?\b.*auditor", self.runs[-1].text)
        self._current = self.runs[-1] if is_loading else None
        self._depth = int(bool(is_loading))

    def pre_run_cell(self, info: Any) -> None:
        """Begin a run, unless a magic such as `%%capture` runs this cell as a part of its own."""
        self._depth += 1
        if self._depth == 1:
            count = self.runs[-1].count + 1 if self.runs else 1
            self._current = CellRun(count, info.raw_cell, time.time(), getattr(info, "cell_id", None))
            self.runs.append(self._current)

    def post_run_cell(self, result: Any) -> None:
        """Note how a run ended, and what it left."""
        run = self._current
        if run is None or (result and not result.info.raw_cell.strip()):
            return
        self._depth -= 1
        if result is None or (self._depth and not result.success):
            run.stop = Stop(None)
        elif not result.success:
            run.stop = self._stop_at(result.error_in_exec)
        if not self._depth:
            run.count = result.execution_count if result and result.info.store_history else run.count
            run.tables, self._current = self.tables(), None
            self._forget_oldest()

    def _stop_at(self, error: BaseException | None) -> Stop:
        if error is None:
            return Stop(1)
        lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_globals is self._shell.user_global_ns]
        return Stop(lines[0] if lines else None, is_in_call=len(lines) > 1)

    @property
    def names(self) -> dict[str, object]:
        """The user's variables, without the shell's own, such as `_` and `_7`."""
        return {name: value for name, value in self._shell.user_ns.items() if not name.startswith("_")}

    def tables(self) -> dict[str, Any]:
        """The frames and series as they are now. pandas copies their values only once one side is changed."""
        pandas = sys.modules.get("pandas")
        kinds = (pandas.DataFrame, pandas.Series) if pandas else ()
        return {name: value.copy(deep=False) for name, value in self.names.items() if isinstance(value, kinds)}

    def _forget_oldest(self) -> None:
        """The log must not keep alive much that the user has let go of. A table that stays alike counts once."""
        sizes: dict[Hashable, int] = {}
        for run in reversed(self.runs):
            for name, table in run.tables.items():
                sizes[name, table.shape] = 8 * table.size
            if sum(sizes.values()) > _MOST_BYTES_KEPT:
                run.tables = {}

    def source(self) -> Source:
        """The code that has run. The cell that is running counts as far as the statement that asks."""
        lines: list[str] = []
        places: list[int] = []
        stops: dict[int, Stop] = {}
        for position, run in enumerate(self.runs):
            # IPython numbers a cell's lines from the first that is not blank.
            typed = re.sub(r"\A\s*\n", "", run.text).split("\n")
            cell = as_python(typed)
            stop = Stop(self._running_line()) if run is self._current else run.stop
            if stop and typed[0].lstrip().startswith("%%"):
                stop = Stop(None)
            if stop:
                stops[position] = stop._replace(line=stop.line and stop.line + len(lines))
            cell = [*(cell if is_python(cell) else self._unparsed(run)), CELL_END]
            places += [cell_line(each, run.count, each, is_live=True) for each in range(1, len(cell) + 1)]
            lines += cell
        ids = [self._id_of(run) or position for position, run in enumerate(self.runs)]
        path = Path(os.path.relpath(self._first_folder()), "<notebook>")
        return Source(path, "\n".join(lines), places or [1], [None] * len(self.runs), cell_ids=ids, stops=stops)

    def _unparsed(self, run: CellRun) -> list[str]:
        """A cell that is not Python ran only if the shell makes Python of it, as of pasted prompts."""
        with suppress(SyntaxError):
            if is_python(lines := self._shell.transform_cell(run.text).split("\n")):
                return list(lines)
        return [""]

    def _id_of(self, run: CellRun) -> Hashable:
        """A cell that ran before the log began is known again by its text, if no other had that text."""
        text = run.text.strip()
        if [each for each in self._from_history if each.text.strip() == text] != [run]:
            return run.cell_id
        return next((each.cell_id for each in self.runs if each.cell_id and each.text.strip() == text), None)

    def _running_line(self) -> int | None:
        frames = (each.frame for each in reversed(inspect.stack(0)))
        return next((each.f_lineno for each in frames if each.f_locals is self._shell.user_ns), None)

    def _first_folder(self) -> str:
        has_moved = any(_CHANGES_FOLDER.search(run.text) for run in self.runs)
        return str(self._shell.user_ns["_dh"][0]) if has_moved else os.getcwd()


def _stop_in(error: dict[str, Any] | None) -> Stop | None:
    """Where a cell raised, from the traceback that was shown."""
    if error is None:
        return None
    lines = _FRAME_OF_CELL.findall(_COLOUR.sub("", "\n".join(error["traceback"])))
    return Stop(int(lines[0]) if lines else None, is_in_call=len(lines) > 1)

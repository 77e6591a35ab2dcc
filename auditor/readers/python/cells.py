"""A script's cells, and the order in which a notebook's were run."""

import ast
import re
from bisect import bisect
from collections.abc import Sequence

from auditor.model.places import Source

CELL_END = "\f"
"""The line that follows each cell in a notebook's source. Python takes it for a blank one."""

Order = Sequence[int] | None
"""The positions of the cells to run, or None for all of them from the top."""

# As editors, Jupyter's export and Databricks mark the cells of a script.
MARKER = re.compile(r"#\s*(%%(?!\w)|In\s?\[[\d ]*\]|COMMAND -{10})")


def cells_of(source: Source, tree: ast.Module) -> list[list[ast.stmt]]:
    """The statements of each cell. A plain script is one cell."""
    is_break = CELL_END.__eq__ if source.execution_counts else MARKER.match
    breaks = [number for number, line in enumerate(source.lines, 1) if is_break(line)]
    cells: list[list[ast.stmt]] = [[] for _ in range(len(breaks) + 1)]
    for statement in tree.body:
        cells[bisect(breaks, statement.lineno)].append(statement)
    return cells


def order_as_run(counts: Sequence[int | None]) -> Order:
    """The cells' positions in the order of their execution counts, unless that is the order on the page.

    A count records only a cell's last run. So where a number is missing, a cell that was passed over is taken to
    have run in its place too, and is listed twice. A cell with no count is taken to run in its place.
    """
    ran = sorted((count, position) for position, count in enumerate(counts) if count is not None)
    # A count that repeats comes from another start of the kernel, and no order can be told.
    if len({count for count, _ in ran}) < len(ran):
        return None
    order: list[int] = []
    waiting = dict.fromkeys(range(len(counts)))
    for count, position in ran:
        # Running one cell again and again leaves gaps too, so a gap permits an earlier run and proves none.
        has_gap = count > 1 + sum(other < count for other, _ in ran)
        above = [each for each in waiting if each < position and (has_gap or counts[each] is None)]
        for each in (*above, position):
            order.append(each)
            waiting.pop(each, None)
    order += waiting
    return None if order == sorted(order) else order

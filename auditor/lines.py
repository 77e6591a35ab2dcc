"""Lines as people name them. In a notebook, that is by the cell and the line within it."""


class CellLine(int):
    """A line of a notebook's file, which remembers where its reader sees it. It passes wherever a line does."""

    cell: int
    """From 1, counting cells of every kind. In a live session, the cell's execution count."""
    in_cell: int
    is_live: bool

    def __eq__(self, other: object) -> bool:
        # A notebook that is saved on one line has all its code there.
        if isinstance(other, CellLine) and (self.cell, self.in_cell) != (other.cell, other.in_cell):
            return False
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


def cell_line(line: int, cell: int, in_cell: int, *, is_live: bool = False) -> CellLine:
    """The line of the file, remembering its place in a cell."""
    result = CellLine(line)
    result.cell, result.in_cell, result.is_live = cell, in_cell, is_live
    return result


def line_text(line: int | None) -> str:
    """`line 7`, or `cell 3, line 2`."""
    if isinstance(line, CellLine):
        return f"cell {f'In[{line.cell}]' if line.is_live else line.cell}, line {line.in_cell}"
    return f"line {line}" if line else ""

"""The stored tables of an SQLite file. No query of the script's is run, and no view or trigger."""

import sqlite3
from contextlib import closing
from pathlib import Path

_STORED_TABLE = "SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE AND type = 'table' AND rootpage > 0"
_VIEW = "SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE AND type = 'view'"


def opened(path: Path) -> "closing[sqlite3.Connection]":
    """A connection that can change nothing, and leaves no file behind."""
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True))


def view_definition(path: Path, name: str) -> str | None:
    """The statement that made a view, or None if there is no such view."""
    try:
        with opened(path) as connection:
            found = connection.execute(_VIEW, [name]).fetchone()
    except sqlite3.Error:
        return None
    return str(found[0]) if found else None


def column_names(path: Path, table: str) -> list[str] | None:
    """None if the file has no such table, has changes that are not yet written to it, or computes a column."""
    if Path(f"{path}-wal").exists():
        return None
    try:
        with opened(path) as connection:
            if not connection.execute(_STORED_TABLE, [table]).fetchone():
                return None
            columns = connection.execute("SELECT name, hidden FROM pragma_table_xinfo(?)", [table]).fetchall()
    except sqlite3.Error:
        return None
    return None if any(is_computed for _, is_computed in columns) else [name for name, _ in columns]

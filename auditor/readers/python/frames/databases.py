"""Frames from a database. Its tables are starting points, and a query is a series of steps on them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from auditor.errors import AuditError
from auditor.model.lineage import Lineage, Raw, Unknown, unread_step
from auditor.model.recipe import blocked, step
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.state import FrameState, starting_frame
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Opaque, Value

_QUERY = r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+(select|with|from)\s"
_TABLE_NAME = r"[\w.$-]*"
_SQLITE_URL = "sqlite:///"
_FETCHES = {"df", "fetchdf", "fetch_df", "to_df", "to_dataframe", "to_pandas", "toPandas", "fetch_pandas_all"}


@dataclass(eq=False, repr=False)
class Connection(Opaque):
    """A connection to an SQLite file, or a cursor of one."""

    path: Path | None = None


@function("sqlite3.connect", "sqlalchemy.create_engine")
def _connect(call: Call) -> Value:
    return Connection(call.name, path=_file_of(call.raw(0, "database", "url"), call))


def _file_of(address: Value, call: Call) -> Path | None:
    if isinstance(address, Connection):
        return address.path
    if not isinstance(address, str | PurePath):
        return None
    try:
        path = call.context.locate(str(address).removeprefix(_SQLITE_URL))
    except AuditError:
        return None
    return path if path.is_file() and call.context.is_in_project(path) else None


@function("sqlalchemy.*.text")
def _text(call: Call) -> Value:
    return call.raw(0, "text")


@function("pandas.read_sql", "pandas.read_sql_query", "pandas.read_sql_table", "pandas.read_gbq")
def _read_database(call: Call) -> Value:
    query = call.raw(0, "sql", "table_name", "query_or_table", "query")
    return Frame(queried(query, call.raw(1, "con"), call))


@function("duckdb.sql", "duckdb.query", "duckdb.execute")
def _duckdb(call: Call) -> Value:
    cursor = Opaque(call.name)
    return on_connection(cursor, call.last_name, call) or cursor


def on_connection(owner: Opaque, name: str, call: Call) -> Value:
    """The result of a method that runs a query or fetches its rows. None for any other method."""
    if isinstance(owner, Connection) and name in ("connect", "begin", "cursor"):
        return Connection(owner.name, path=owner.path)
    query = call.raw(0, "query")
    if name in ("query", "sql", "execute") and isinstance(query, str) and re.match(_QUERY, query):
        # Some libraries give the rows from the cursor, and others from what it returns.
        owner.members["rows"] = Opaque(owner.name, Frame(queried(query, owner, call)))
        return Opaque(owner.name, members=dict(owner.members))
    if "rows" not in owner.members:
        return None
    state = as_state(owner.members["rows"], call)
    if name == "fetchall":
        return Frame(replace(state, array=state.unlisted is None))
    if name in _FETCHES:
        return Frame(state)
    return owner if name == "result" else None


def queried(query: Value, connection: Value, call: Call) -> FrameState:
    """The rows that a query gives. They serve checks on the data and not the fits, as SQL is not quite pandas."""
    is_name = isinstance(query, str) and re.fullmatch(_TABLE_NAME, query)
    path = _file_of(connection, call)
    result: FrameState | Unknown | None = None
    if not isinstance(query, str):
        result = call.evaluator.undo_log.unknown_in(query) or call.unknown("has a query that is not spelled out")
    elif path or not is_name:
        from auditor.readers.python.sql import translated

        result = call.evaluator.attempt(call, translated, f'SELECT * FROM "{query}"' if is_name else query, path, call)
    stand_in = result.recipe if isinstance(result, FrameState) else None
    state = starting_frame(call.context.origin("the database", blocked(call.site, stand_in=stand_in), call.site))
    if isinstance(result, Unknown):
        return replace(state, rows=state.rows.passing([unread_step(result)]))
    return _as_result(result, state) if result else state


def _as_result(translated: FrameState, start: FrameState) -> FrameState:
    """The lineage of a query, on the values of its result, for which `--data` may stand in."""
    origin, columns = start.origin, dict(translated.columns)
    assert origin is not None
    origin.requested |= dict.fromkeys(map(str, columns))
    moved: dict[Lineage, Lineage] = {}
    if origin.recipe.stand_in and translated.origin and translated.origin.header and translated.unlisted is None:
        origin.header = list(columns)
        start = replace(start, joined=((translated, step("row_numbers", translated.recipe)),))
    else:
        for name, column in columns.items():
            if isinstance(column.lineage, Raw) and column.lineage.name == name:
                moved[column.lineage] = Raw(str(name), origin)
                columns[name] = column._replace(lineage=moved[column.lineage])
    filters = tuple(
        replace(each, bypass={}, applies_to=tuple(moved.get(part, part) for part in each.applies_to))
        for each in translated.rows.filters
    )
    columns = {
        name: column._replace(missing_when=tuple(replace(gap, bypass={}) for gap in column.missing_when))
        for name, column in columns.items()
    }
    rows = replace(start.rows, filters=filters, sort_keys=translated.rows.sort_keys)
    return replace(start, columns=columns, rows=rows, unlisted=translated.unlisted, hidden_by=translated.hidden_by)

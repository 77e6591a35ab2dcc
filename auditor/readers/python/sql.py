"""A query, read by translating each clause to its pandas counterpart. It is imported only when a query is met."""

import logging
import math
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp

from auditor.data import sqlite
from auditor.model.lineage import ColumnState, Kind, Unreadable
from auditor.model.recipe import blocked, step
from auditor.model.sources import DataSource
from auditor.readers.python.frames.elementwise import derive
from auditor.readers.python.frames.frame import Frame, Statistic, as_state, for_replay
from auditor.readers.python.frames.indexing import assigned, relabelled
from auditor.readers.python.frames.rows import behind_match, choose_rows
from auditor.readers.python.frames.snippets import site_of_text
from auditor.readers.python.frames.state import FrameState, starting_frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import Library, Value

# It would print the text of a query that it cannot parse.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

Node = Any
"""A part of sqlglot's syntax tree, whose types say nothing of its children."""

_LONGEST_QUERY = 100_000
_DIALECTS = ("sqlite", "postgres", "bigquery", "tsql", "snowflake")
_CLAUSES = {
    "expressions",
    "from_",
    "with_",
    "joins",
    "where",
    "group",
    "having",
    "order",
    "distinct",
    "limit",
    "offset",
}
_OPERATORS: dict[type, str] = {exp.EQ: "eq", exp.NEQ: "ne", exp.GT: "gt", exp.GTE: "ge", exp.LT: "lt", exp.LTE: "le"}
_OPERATORS |= {exp.And: "and_", exp.Or: "or_"}
_OPERATORS |= {exp.Add: "add", exp.Sub: "sub", exp.Mul: "mul", exp.Mod: "mod", exp.Pow: "pow"}
_FUNCTIONS = {exp.Ln: "log", exp.Exp: "exp", exp.Sqrt: "sqrt", exp.Abs: "abs", exp.Floor: "floor", exp.Ceil: "ceil"}
_REDUCTIONS = {exp.Avg: "mean", exp.Sum: "sum", exp.Min: "min", exp.Max: "max", exp.Count: "count"}
_JOINS = {"": "inner", "LEFT": "left", "RIGHT": "right", "FULL": "outer"}


def translated(text: str, database: Path | None, call: Call) -> FrameState:
    """The frame that a query gives. `database` is an SQLite file that has its tables."""
    for dialect in _DIALECTS if len(text) <= _LONGEST_QUERY else ():
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            statements = [each for each in sqlglot.parse(text, dialect) if each and not isinstance(each, exp.Semicolon)]
            if len(statements) == 1:
                return _Query(database, call, {}).frame(statements[0])
    raise Unreadable("has a query that cannot be parsed")


def _not_read(node: Node) -> Unreadable:
    return Unreadable(f"has a query with a part that is not read ({node.key.upper()})")


def _conjuncts(clause: Node) -> Iterator[Node]:
    clause = clause.unnest()
    return iter(clause.flatten() if isinstance(clause, exp.And) else [clause])


class _Query:
    """One SELECT, followed clause by clause in the order in which a database means them."""

    state: FrameState

    def __init__(self, database: Path | None, call: Call, named: Mapping[str, FrameState]) -> None:
        self._database, self._call, self._named = database, call, dict(named)
        self._tables: dict[str, FrameState] = {}
        self._matches: dict[tuple[str, str], str] = {}
        self._grouped: dict[Node, str] = {}
        """After GROUP BY, the column for each key and each aggregate."""

    def frame(self, query: Node) -> FrameState:
        for table in getattr(query, "ctes", ()):
            if table.parent.recursive:
                raise Unreadable("has a recursive query")
            self._named[table.alias.lower()] = self._inner(table.this, table.alias_column_names)
        if isinstance(query, exp.Create) and query.kind == "VIEW":
            return self._inner(query.expression, [column.name for column in query.this.expressions])
        if isinstance(query, exp.Subquery) and not any(map(query.args.get, ("limit", "where"))):
            return self._inner(query.this)
        if isinstance(query, exp.Union):
            first = self._inner(query.left)
            second = self._inner(query.right, [] if first.unlisted is not None else list(first.columns))
            self.state = as_state(self._call.run(Library("pandas.concat"), [Frame(first), Frame(second)]), self._call)
            self._apply("reset_index", query, drop=True)
        elif isinstance(query, exp.Select) and query.args.get("from_"):
            self._select(query)
        else:
            raise _not_read(query)
        if distinct := query.args.get("distinct"):
            if isinstance(distinct, exp.Distinct) and distinct.args.get("on"):
                raise _not_read(distinct)
            self._apply("drop_duplicates", "DISTINCT")
        self._limit(query)
        return self.state

    def _inner(self, query: Node, names: Any = ()) -> FrameState:
        state = _Query(self._database, self._call, self._named).frame(query)
        return relabelled(state, list(names), self._call) if names else state

    def _at(self, node: Node) -> Call:
        """The place of the call, with the text of one part of its query."""
        text = node if isinstance(node, str) else node.sql(comments=False)
        return replace(self._call.given(), site=site_of_text(" ".join(text.split()), self._call))

    def _apply(self, method: str, node: Node, *args: Value, **options: Value) -> None:
        at = self._at(node)
        self.state = as_state(ops.call_method(Frame(self.state), method, at.given(*args, **options)), at)

    def _select(self, query: Node) -> None:
        if unread := [name for name, part in query.args.items() if part and name not in _CLAUSES]:
            raise Unreadable(f"has a query with a part that is not read ({unread[0].upper()})")
        self.state = self._table(query.args["from_"].this)
        where = list(_conjuncts(query.args["where"].this)) if query.args.get("where") else []
        for join in query.args.get("joins") or ():
            self._join(join, where)
        self._keep(where)
        if query.args.get("group"):
            self._group(query)
        outputs = dict(output for part in query.expressions for output in self._outputs(part))
        for name, value in outputs.items():
            self.state = self.state if value is None else assigned(self.state, name, value, self._call)
        if query.args.get("having"):
            self._keep(list(_conjuncts(query.args["having"].this)))
        if order := query.args.get("order"):
            keys = [self._stored(self._spelled_out(each.this, query)) for each in order.expressions]
            self._apply("sort_values", order, keys, ascending=[not each.args.get("desc") for each in order.expressions])
        if self.state.unlisted is None or not query.is_star:
            self.state = self.state.select(outputs, self._call.site)

    def _limit(self, query: Node) -> None:
        limit, offset = (query.args.get(name) for name in ("limit", "offset"))
        if not (limit or offset):
            return
        if not isinstance(query, exp.Select) and query.args.get("order"):
            raise _not_read(query.args["order"])
        at = self._at(" ".join(part.sql() for part in (query.args.get("order"), limit, offset) if part))
        count = limit and limit.expression
        is_plain_count = count and count.is_int and not offset and not limit.args.get("limit_options")
        stop = int(count.name) if is_plain_count else Statistic(blocked(at.site))
        self.state = choose_rows(self.state, slice(stop), "iloc", at)

    def _table(self, node: Node) -> FrameState:
        if isinstance(node, exp.Subquery):
            state = self._inner(node.this, node.alias_column_names)
        elif isinstance(node, exp.Table) and node.name and not any(map(node.args.get, ("joins", "pivots", "sample"))):
            state = self._named.get(node.name.lower()) or self._stored_table(node.name)
        else:
            raise _not_read(node)
        self._tables[node.alias_or_name.lower()] = state
        return state

    def _stored_table(self, name: str) -> FrameState:
        call = self._call
        if isinstance(frame := call.scope.find(name), Frame) and not call.name.startswith("pandas"):
            # DuckDB looks for a table among the script's frames.
            return frame.state
        if self._database and (view := sqlite.view_definition(self._database, name)):
            return translated(view, self._database, call)
        header = sqlite.column_names(self._database, name) if self._database else None
        recipe = step("sqlite_table", self._database, name, site=call.site) if header else blocked(call.site)
        source = DataSource(call.context.view, f"the table {name}", recipe, call.site)
        source.header = header
        return starting_frame(source).listed() if header else starting_frame(source)

    def _join(self, join: Node, where: list[Node]) -> None:
        """Its keys are taken out of `where` if it has none of its own."""
        if join.kind not in ("", "INNER", "OUTER", "CROSS") or join.method:
            raise _not_read(join)
        other, alias = self._table(join.this), join.this.alias_or_name.lower()
        conditions = list(_conjuncts(on)) if (on := join.args.get("on")) and on != exp.true() else []
        pairs: list[tuple[Node, Node]] = [(each, each) for each in map(exp.column, join.args.get("using") or ())]
        candidates = conditions if conditions or pairs else where
        for each in list(candidates):
            if isinstance(each, exp.EQ) and all(isinstance(side, exp.Column) for side in (each.left, each.right)):
                own, theirs = sorted((each.left, each.right), key=lambda side: self._is_of(side, alias))
                if self._is_of(theirs, alias) and not self._is_of(own, alias):
                    pairs.append((own, theirs))
                    candidates.remove(each)
        if not pairs or (conditions and join.side not in ("", "LEFT")):
            raise _not_read(join)
        if join.side == "LEFT":
            # These choose among the other table's rows, and keep all of this one's.
            joined, self.state = self.state, other
            self._keep(conditions)
            self.state, other, conditions = joined, self.state, []
        left_on = [self._name(own) for own, _ in pairs]
        right_on = [_matching(theirs.name, other) for _, theirs in pairs]
        if join.side and other.unlisted is None:
            other = self._with_matches(other, alias, right_on, self._at(join))
        keys = {"left_on": left_on, "right_on": right_on}
        self._apply("merge", join, Frame(other), _JOINS[join.side], suffixes=("", f" {alias}"), **keys)
        self._keep(conditions)

    def _with_matches(self, other: FrameState, alias: str, keys: list[Hashable], at: Call) -> FrameState:
        """A merge keeps one copy of a key, and `other.key IS NULL` asks the other copy whether a row has a match."""
        behind = ColumnState(behind_match(other, keys))
        for key in keys:
            name = self._matches[alias, str(key).lower()] = f"{alias} has {key}"
            recipe = step("assign", other.recipe, name, other.column(key, at.site).recipe)
            other = other.then(recipe, columns={**other.columns, name: behind})
        return other

    def _is_of(self, column: Node, alias: str) -> bool:
        table = self._tables[alias]
        return column.table.lower() == alias if column.table else table.has(_matching(column.name, table)) is not False

    def _keep(self, conditions: list[Node]) -> None:
        for condition in conditions:
            if not condition.find(exp.Column, exp.AggFunc):
                continue
            at = self._at(condition)
            self.state = choose_rows(self.state, self._value(condition), "loc", at)
            if isinstance(condition, exp.NEQ) and isinstance(condition.this, exp.Column):
                # In SQL, a gap fails this test too.
                self._apply("dropna", condition, subset=[self._name(condition.this)])

    def _spelled_out(self, node: Node, query: Node) -> Node:
        """The expression that a position or an alias stands for."""
        if node.is_int:
            return query.expressions[int(node.name) - 1].unalias()
        aliases = {each.alias.lower(): each.this for each in query.expressions if isinstance(each, exp.Alias)}
        is_alias = isinstance(node, exp.Column) and not node.table and node.name.lower() in aliases
        return aliases[node.name.lower()] if is_alias else node

    def _stored(self, node: Node) -> Hashable:
        """The name of a column with an expression's values."""
        if node in self._grouped or isinstance(node, exp.Column):
            return self._grouped.get(node) or self._name(node)
        self.state = assigned(self.state, node.sql(), self._value(node), self._call)
        return str(node.sql())

    def _group(self, query: Node) -> None:
        group = query.args["group"]
        if not group.expressions or any(part for name, part in group.args.items() if name != "expressions"):
            raise _not_read(group)
        keys = [self._spelled_out(each, query) for each in group.expressions]
        names = {key: str(self._stored(key)) for key in keys}
        clauses = [*query.expressions, *filter(None, map(query.args.get, ("having", "order")))]
        reductions: dict[str, tuple[Hashable, str]] = {}
        for node in (node for clause in clauses for node in clause.find_all(exp.AggFunc)):
            if type(node) not in _REDUCTIONS:
                raise _not_read(node)
            names[node] = node.sql()
            if isinstance(node.this, exp.Star | exp.Literal):
                reductions[node.sql()] = names[keys[0]], "size"
            elif isinstance(node.this, exp.Distinct):
                reductions[node.sql()] = self._stored(node.this.expressions[0]), "nunique"
            else:
                reductions[node.sql()] = self._stored(node.this), _REDUCTIONS[type(node)]
        at, options = self._at(group), {"as_index": False, "dropna": False}
        groups = ops.call_method(Frame(self.state), "groupby", at.given([names[key] for key in keys], **options))
        self.state = as_state(ops.call_method(groups, "agg" if reductions else "size", at.given(**reductions)), at)
        self._grouped = names

    def _outputs(self, node: Node) -> Iterator[tuple[Hashable, Value]]:
        """The name of each column that a part of SELECT gives, and its values unless the frame has them there."""
        if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
            if any((node if isinstance(node, exp.Star) else node.this).args.values()):
                raise _not_read(node)
            table = self._tables[node.table.lower()] if isinstance(node, exp.Column) else self.state
            yield from ((name, None) for name in table.columns if name not in self._matches.values())
        elif isinstance(node, exp.Column):
            name = _matching(node.name, self.state)
            yield name, None if self._name(node) == name else self._value(node)
        else:
            yield node.alias or node.sql(), self._value(node.unalias())

    def _name(self, column: Node) -> Hashable:
        name = _matching(column.name, self.state)
        clash = f"{name} {column.table.lower()}"
        return clash if clash in self.state.columns else name

    def _value(self, node: Node) -> Value:
        self._call.evaluator.spend()
        at = self._at(node)
        if node in self._grouped or isinstance(node, exp.Column):
            return Frame(self.state.column(self._stored(node), at.site))
        if type(node) in _OPERATORS:
            return apply_operator(_OPERATORS[type(node)], (self._value(node.this), self._value(node.expression)), at)
        if type(node) in _FUNCTIONS:
            return at.run(Library(f"numpy.{_FUNCTIONS[type(node)]}"), self._value(node.this))
        match node:
            case exp.Paren():
                return self._value(node.this)
            case exp.Literal():
                return node.name if node.is_string else (int if node.is_int else float)(node.name)
            case exp.Boolean():
                return node.this
            case exp.Null():
                return math.nan
            case exp.Neg() | exp.Not():
                return apply_operator("neg" if isinstance(node, exp.Neg) else "invert", (self._value(node.this),), at)
            case exp.Case():
                return self._case(node, at)
            case exp.In() if node.args.get("query"):
                other = self._inner(node.args["query"].this)
                return self._method(node, "isin", Frame(other.column(other.name, at.site)))
        if node.find(exp.Select) or (node.find(exp.AggFunc) and not (self._grouped or node.find(exp.Window))):
            raise _not_read(node.find(exp.Select, exp.AggFunc))
        if not node.find(exp.Column, exp.AggFunc, exp.Window):
            return Statistic(blocked(at.site))
        return self._function(node, at)

    def _method(self, node: Node, name: str, *args: Value) -> Value:
        return ops.call_method(self._value(node.this), name, self._at(node).given(*args))

    def _case(self, node: Node, at: Call) -> Value:
        result = self._value(node.args.get("default") or exp.Null())
        for branch in reversed(node.args["ifs"]):
            test = node.this.eq(branch.this) if node.this else branch.this
            result = at.run(Library("numpy.where"), self._value(test), self._value(branch.args["true"]), result)
        return result

    def _function(self, node: Node, at: Call) -> Value:
        match node:
            case exp.Is(expression=exp.Null()):
                match = self._matches.get((node.this.text("table").lower(), node.this.name.lower()))
                tested = Frame(self.state.column(match, at.site)) if match else self._value(node.this)
                return ops.call_method(tested, "notna" if node.args.get("negate") else "isna", at)
            case exp.Lower() | exp.Upper() | exp.Trim(expression=None):
                words = ops.attribute(self._value(node.this), "str", at)
                return ops.call_method(words, "strip" if isinstance(node, exp.Trim) else node.key, at)
            case exp.Between():
                return self._method(node, "between", self._value(node.args["low"]), self._value(node.args["high"]))
            case exp.In() if node.expressions and not any(each.find(exp.Column) for each in node.expressions):
                return self._method(node, "isin", [self._value(each) for each in node.expressions])
            case exp.Nullif():
                return self._method(node, "mask", self._value(node.this.eq(node.expression)))
            case exp.Round() if not node.args.get("decimals") or node.args["decimals"].is_int:
                return self._method(node, "round", self._value(node.args.get("decimals") or exp.Literal.number(0)))
            case exp.Coalesce():
                values = map(self._value, [node.this, *node.expressions])
                return reduce(lambda column, filling: ops.call_method(column, "fillna", at.given(filling)), values)
            case exp.Cast() if node.to.is_type(*exp.DataType.FLOAT_TYPES):
                return self._method(node, "astype", "float")
            case exp.Cast() if node.to.is_type(*exp.DataType.INTEGER_TYPES):
                return at.run(Library("numpy.trunc"), self._value(node.this))
            case exp.Div():
                operands = [self._value(node.this), self._value(node.expression)]
                recipe = step("sql_quotient", *for_replay(operands, at), site=at.site)
                return Frame(derive(Kind.CHECK, recipe, operands, at))
        parts = node.walk(prune=lambda part: part in self._grouped)
        inputs = [self._value(part) for part in parts if part in self._grouped or isinstance(part, exp.Column)]
        kind = Kind.COARSE if isinstance(node, exp.Predicate | exp.Window) else Kind.CHECK
        return Frame(derive(kind, blocked(at.site), inputs, at))


def _matching(name: str, table: FrameState) -> Hashable:
    """A column's name as its table spells it."""
    return (
        name
        if name in table.columns
        else next((each for each in table.columns if str(each).lower() == name.lower()), name)
    )

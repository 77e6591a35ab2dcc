"""The code that would break, or read another number, if a model gained or lost a column.

The edited list and the fit are followed through the program. Each use of them either does not care which columns
there are, passes them on, or depends on them.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from auditor.review.syntax import Program, arguments_of, called, targets_of

_PER_COLUMN = {"params", "bse", "tvalues", "pvalues", "conf_int", "cov_params", "fe_params", "std_errors", "tstats"}
_PER_COLUMN |= {"coef_", "feature_importances_", "coef", "se", "tstat", "pvalue", "confint", "tidy"}
_UNORDERED = {"tables", "margeff", "summary_frame", "exog_names", "importances_mean"}
_PREDICTS = re.compile(r"predict\w*|get_prediction|decision_function|score")
_PER_ROW = re.compile(r"predict\w*|get_prediction|get_influence|resid\w*|fittedvalues|fitted_values|mu")
_NUMBERS = {"rsquared", "rsquared_adj", "prsquared", "aic", "bic", "llf", "nobs", "intercept_", "shape", "index"}
_TESTS = {"t_test", "f_test", "wald_test", "fit_constrained"}
_KEEPS_ORDER = {"iloc", "iat", "loc", "at", "values", "to_numpy", "tolist", "to_list", "round", "copy", "abs", "exp"}
_KEEPS_ORDER |= {"list", "tuple", "array", "asarray", "ravel", "flatten", "squeeze", "float"}
_BY_POSITION = {"head", "tail", "pop", "popitem", "item", "take", "dot", "reshape", "next", "enumerate", "delete"}
_PAIRS_UP = {"zip", "DataFrame", "Series", "dot", "matmul"}
_ONE_FOR_EACH_COLUMN = {"start_params", "xname", "cat_features", "categorical_features", "monotone_constraints"}
_ONE_FOR_EACH_ROW = {"groups", "cov_kwds", "clusters"}
_STORES = {"fit", "append", "extend", "insert", "add", "update", "setdefault"}
_ENDS = {"print", "display", "len", "str", "repr"}
_SAME_COLUMNS = {"assign", "copy", "head", "tail", "sample", "query", "dropna"}


@dataclass(frozen=True)
class ColumnChange:
    """What one edit does to one fit."""

    kept: frozenset[str]
    added: frozenset[str]
    removed: frozenset[str]
    leading: float
    trailing: int
    """How many coefficients surely keep their position, from the start and from the end."""
    has_formula: bool
    drops_rows: bool

    def keeps(self, position: int) -> bool:
        """Whether this index gives the coefficient that it gave before."""
        return -self.trailing <= position < self.leading


class _Holds(Enum):
    COLUMNS = auto()
    """The list, a table made with it, or the model."""
    COEFFICIENTS = auto()
    """One value for each column, in the model's order."""
    REARRANGED = auto()
    """The same, in an order that is not known."""


class _Depends(Exception):
    """The use depends on the columns, in the way that the message says."""


_Flow = Iterator[tuple[ast.expr, _Holds]]


def first_dependent(
    program: Program, change: ColumnChange, literals: Iterable[ast.expr], calls: list[ast.expr]
) -> tuple[ast.expr, str] | None:
    """The first use that depends on the columns, and how. `calls` are those that make the fit."""
    follower = _Follower(program, change, calls)
    follower.spread([*literals, *calls])
    found = []
    # Only now is it known which of a use's other operands change along with it.
    for node, holds in follower.reached:
        try:
            list(follower.onward(node, holds))
        except _Depends as how:
            found.append((node, str(how)))
    return min(found, key=lambda each: (each[0].lineno, each[1]), default=None)


class _Follower:
    def __init__(self, program: Program, change: ColumnChange, calls: list[ast.expr]) -> None:
        self.program, self.change = program, change
        self.reached: set[tuple[ast.expr, _Holds]] = set()
        self._calls = [each for each in calls if isinstance(each, ast.Call)]
        self._is_spreading = False

    def spread(self, seeds: list[ast.expr]) -> None:
        self._is_spreading = True
        pending = [(node, _Holds.COLUMNS) for node in seeds]
        for call in self._calls:
            pending += self._stored_in_owner(call, _Holds.COLUMNS)
        self.reached.update(pending)
        for each in pending:
            new = [step for step in self.onward(*each) if step not in self.reached]
            self.reached.update(new)
            pending.extend(new)
        self._is_spreading = False

    def _require(self, is_safe: object, otherwise: str) -> None:
        if not (is_safe or self._is_spreading):
            raise _Depends(otherwise)

    def _follows(self, node: ast.expr) -> bool:
        return any((node, holds) in self.reached for holds in _Holds)

    def onward(self, node: ast.expr, holds: _Holds) -> _Flow:
        """Where the value of the node goes next."""
        parent = self.program.parent[node]
        if isinstance(node, ast.Call) and holds is _Holds.COLUMNS:
            self._check_keywords(node)
        if isinstance(parent, ast.keyword):
            if parent.arg == "subset":
                return
            parent = self.program.parent[parent]
        match parent:
            case ast.Attribute():
                yield from self._attribute(parent, holds)
            case ast.Subscript() if parent.value is node:
                yield from self._subscript(parent, holds)
            case ast.Call() if parent.func is node:
                yield from self._method(parent, holds)
            case ast.Call():
                yield from self._argument(parent, node, holds)
            case ast.Return() | ast.Yield() | ast.Lambda():
                yield from ((call, holds) for call in self.program.callers(node))
            case ast.For() | ast.comprehension():
                yield from self._loop(parent, holds)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr():
                for target in targets_of(parent):
                    is_unpacked = isinstance(target, ast.Tuple | ast.List) and not self._has_parts(node, holds)
                    self._require(not is_unpacked, "unpacks a fixed number of values")
                    yield from self._bound(target, holds)
                if isinstance(parent, ast.NamedExpr):
                    yield parent, holds
            case ast.expr():
                yield from self._operand(parent, node, holds)

    def _has_parts(self, node: ast.expr, holds: _Holds) -> bool:
        """Whether unpacking it gives other things than its columns."""
        if isinstance(node, ast.Call):
            return self.program.is_own(node) or (holds is _Holds.COLUMNS and called(node) not in _KEEPS_ORDER)
        return isinstance(node, ast.Tuple)

    def _bound(self, target: ast.AST, holds: _Holds) -> _Flow:
        if isinstance(target, ast.Tuple | ast.List):
            for part in target.elts:
                yield from self._bound(part, holds)
        elif isinstance(target, ast.Subscript | ast.Starred):
            # After `df[FEATURES] = scaled`, df has the columns that it had.
            if not (holds is _Holds.COLUMNS and isinstance(target, ast.Subscript) and self._is_table(target)):
                yield from self._bound(target.value, _moved(holds))
        else:
            yield from ((use, holds) for use in self.program.uses(target))

    def _is_table(self, target: ast.Subscript) -> bool:
        return self._follows(target.slice) and any(map(_is_written_list, self.program.values(target.slice)))

    def _stored_in_owner(self, call: ast.Call, holds: _Holds) -> _Flow:
        if isinstance(call.func, ast.Attribute) and call.func.attr in _STORES:
            yield from self._bound(call.func.value, holds)

    def _loop(self, loop: ast.For | ast.comprehension, holds: _Holds) -> _Flow:
        if holds is not _Holds.COEFFICIENTS:
            yield from self._bound(loop.target, holds)
        if isinstance(whole := self.program.parent[loop], ast.expr):
            yield whole, _moved(holds)

    def _attribute(self, node: ast.Attribute, holds: _Holds) -> _Flow:
        name = node.attr
        self._require(name not in self.change.removed, f"reads {name}")
        if isinstance(node.ctx, ast.Store):
            value = getattr(self.program.parent[node], "value", node)
            self._require(name not in ("columns", "index") or self._follows(value), "names the columns by position")
        elif holds is not _Holds.COLUMNS:
            self._require(name not in _BY_POSITION, "reads a coefficient by its position")
            if name not in self.change.kept:
                yield node, holds if name in _KEEPS_ORDER else _Holds.REARRANGED
        elif name in _PER_COLUMN:
            yield node, _Holds.COEFFICIENTS
        elif name in _UNORDERED:
            yield node, _Holds.REARRANGED
        else:
            is_per_row = _PER_ROW.fullmatch(name)
            self._require(not (is_per_row and self.change.drops_rows), "needs the rows that the gaps would drop")
            if isinstance(self.program.parent[node], ast.Call) or not (is_per_row or name in _NUMBERS):
                yield node, holds

    def _subscript(self, node: ast.Subscript, holds: _Holds) -> _Flow:
        keys = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        names = [text for key in keys for text in self._texts(key)]
        self._require_none_removed(names)
        owner = getattr(node.value, "attr", "")
        if owner == "tables":
            yield node, holds
        elif holds is _Holds.COLUMNS:
            is_rows = owner in ("iloc", "loc") and len(keys) == 1
            self._require(is_rows or not self._moves_a_column(keys[-1]), "picks a column by its position")
            yield node, holds
        elif not (len(names) == 1 and _mentioned(self.change.kept, names)):
            is_safe = (self._texts(key) or self._follows(key) or self._is_steady(key, holds) for key in keys)
            self._require(all(is_safe), "reads a coefficient by its position")
            # Item 0 may be a classifier's one row of coefficients.
            is_indexed_again = isinstance(self.program.parent[node], ast.Subscript | ast.Attribute)
            if (position := _integer(node.slice)) is None:
                yield node, _Holds.REARRANGED
            elif position == 0 or is_indexed_again:
                yield node, holds

    def _moves_a_column(self, key: ast.expr) -> bool:
        parts = [part for value in self.program.values(key) for part in _parts(value)]
        positions = [position for part in parts if (position := _integer(part)) is not None]
        only_appends = self.change.leading == float("inf") and not isinstance(key, ast.Slice)
        return any(position < 0 or not only_appends for position in positions)

    def _is_steady(self, key: ast.expr, holds: _Holds) -> bool:
        if isinstance(key, ast.Slice):
            start = _integer(key.lower) if key.lower else 0
            return start in (0, 1) and key.upper is None and key.step is None
        positions = map(_integer, self.program.values(key))
        return holds is _Holds.COEFFICIENTS and all(each is not None and self.change.keeps(each) for each in positions)

    def _method(self, call: ast.Call, holds: _Holds) -> _Flow:
        name, arguments = called(call), arguments_of(call)
        texts = [text for each in arguments for text in self._texts(each)]
        if name in _TESTS:
            self._require(texts, "tests coefficients by their positions")
        if name in _TESTS or holds is not _Holds.COLUMNS:
            self._require_none_removed(texts)
        else:
            self._require_none_removed(self.change.removed.intersection(texts))
        if holds is _Holds.COLUMNS and _PREDICTS.fullmatch(name):
            self._require(not arguments or self._has_the_columns(arguments[0]), "predicts from columns of its own")
        elif name not in _TESTS:
            is_listed = holds is not _Holds.COLUMNS or name in ("dot", "set_axis")
            if is_listed and not texts:
                self._require_no_list(arguments)
            self._require(name != "set_axis" or all(map(self._follows, call.args)), "names the columns by position")
            yield call, holds

    def _has_the_columns(self, table: ast.expr) -> bool:
        if self._follows(table):
            return True
        if not self.change.has_formula:
            return False
        fitted = {name for call in self._calls for each in arguments_of(call) for name in self._tables_behind(each)}
        return not self.change.added or not fitted.isdisjoint(self._tables_behind(table))

    def _tables_behind(self, node: ast.expr, depth: int = 4) -> Iterator[str]:
        """The variables whose every column this table has."""
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _SAME_COLUMNS:
            yield from self._tables_behind(node.func.value, depth)
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Compare):
            yield from self._tables_behind(node.value, depth)
        elif isinstance(node, ast.Name) and depth:
            yield node.id
            for value in self.program.values(node, 1):
                yield from self._tables_behind(value, depth - 1)

    def _check_keywords(self, call: ast.Call) -> None:
        for keyword in call.keywords:
            is_fixed = keyword.arg in _ONE_FOR_EACH_COLUMN and not self._follows(keyword.value)
            self._require(not is_fixed, f"gives {keyword.arg}= by position")
            is_short = keyword.arg in _ONE_FOR_EACH_ROW and self.change.drops_rows
            self._require(not is_short, "needs the rows that the gaps would drop")

    def _argument(self, call: ast.Call, node: ast.expr, holds: _Holds) -> _Flow:
        name, others = called(call), [each for each in arguments_of(call) if each is not node]
        if self.program.is_own(call):
            for parameter in self.program.parameters(call, node):
                yield from self._bound(parameter, holds)
        if (
            name in _ENDS
            or _PREDICTS.fullmatch(name)
            or (self.program.is_own(call) and isinstance(call.func, ast.Name))
        ):
            return
        self._require_none_removed(self.change.removed & {text for each in others for text in self._texts(each)})
        if holds is not _Holds.COLUMNS or name in _PAIRS_UP:
            self._require_no_list(others)
        yield from self._stored_in_owner(call, _moved(holds))
        if holds is not _Holds.COLUMNS:
            self._require(name not in _BY_POSITION, "reads a coefficient by its position")
            yield call, holds if name in _KEEPS_ORDER else _Holds.REARRANGED
        elif not (name in ("DataFrame", "array") and _is_display(node) and any(map(self._follows, _parts(node)))):
            yield call, holds

    def _operand(self, whole: ast.expr, node: ast.expr, holds: _Holds) -> _Flow:
        others = [each for each in ast.iter_child_nodes(whole) if isinstance(each, ast.expr) and each is not node]
        if isinstance(whole, ast.BinOp) and isinstance(whole.op, ast.MatMult):
            self._require(all(map(self._follows, others)), "multiplies by a vector of fixed length")
        if holds is _Holds.COLUMNS:
            yield whole, holds
        elif not isinstance(whole, ast.FormattedValue):
            is_spread = isinstance(whole, ast.Starred) or isinstance(getattr(whole, "op", None), ast.Mod)
            self._require(not is_spread, "unpacks a fixed number of values")
            self._require_no_list(others)
            yield whole, holds if isinstance(whole, ast.UnaryOp) else _Holds.REARRANGED

    def _texts(self, node: ast.expr) -> list[str]:
        parts = (part for value in self.program.values(node) for part in _parts(value) if not self._follows(value))
        constants = (each for part in parts for each in self.program.values(part) if isinstance(each, ast.Constant))
        return [each.value for each in constants if isinstance(each.value, str)]

    def _require_none_removed(self, texts: Iterable[str]) -> None:
        name = _mentioned(self.change.removed, list(texts))
        self._require(name is None, f"reads {name}")

    def _require_no_list(self, nodes: Iterable[ast.expr]) -> None:
        values = (value for node in nodes if not self._follows(node) for value in self.program.values(node))
        self._require(not any(map(_is_written_list, values)), "pairs the columns with a list of its own")


def _moved(holds: _Holds) -> _Holds:
    return holds if holds is _Holds.COLUMNS else _Holds.REARRANGED


def _mentioned(columns: frozenset[str], texts: list[str]) -> str | None:
    """A column that one of the texts names, as it is or in a term such as `C(region)[T.north]`."""
    for column in sorted(columns):
        if any(re.search(rf"(?<![\w.]){re.escape(column)}(?!\w)", text) for text in texts):
            return column
    return None


def _integer(node: ast.expr) -> int | None:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    return None


def _is_display(node: ast.expr) -> bool:
    return isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict)


def _parts(node: ast.expr) -> list[ast.expr]:
    """The members of a list or the bounds of a slice, or else the node itself."""
    if _is_display(node) or isinstance(node, ast.Slice):
        return [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
    return [node]


def _is_written_list(node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and called(node) in ("array", "asarray") and node.args:
        return _is_written_list(node.args[0])
    return isinstance(node, ast.List | ast.Tuple) and bool(node.elts)

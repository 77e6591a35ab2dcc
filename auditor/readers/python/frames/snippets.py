"""Code inside strings, as in `query`, `eval` and formulas. It is evaluated like any other, never run."""

import ast
import re
from collections.abc import Callable

from auditor.model.lineage import Unreadable
from auditor.model.places import Site, Source
from auditor.readers.python.frames.frame import Frame, method
from auditor.readers.python.frames.indexing import assigned, index_of
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Scope, Value
from auditor.redaction import shortened

_LOCAL, _QUOTED = "_local_", "_quoted_"
_TOKENS = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`([^`]*)`|(@)|(&)|(\|)""")


def parse_snippet(text: str, is_query: bool = False) -> ast.expr:
    """Python, but for `back-quoted names` and, in a query, @variables and the weaker binding of & and |."""

    def rewrite(token: re.Match[str]) -> str:
        if token[1] is not None:
            return _QUOTED + token[1].encode().hex()
        if is_query and token.lastindex:
            return {"@": _LOCAL, "&": " and ", "|": " or "}[token[0]]
        return token[0]

    try:
        return ast.parse(f"({_TOKENS.sub(rewrite, text)}\n)", mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        raise Unreadable(f"has a part that cannot be parsed: {shortened(text, 60)}") from None


def real_name(name: str) -> str:
    """A name as it stood between back quotes."""
    return bytes.fromhex(name.removeprefix(_QUOTED)).decode() if name.startswith(_QUOTED) else name


def evaluate_snippet(tree: ast.expr, resolver: Callable[[str], Value], call: Call) -> Value:
    """Each part is shown as its own text, and placed at the call."""
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and not hasattr(node, "site"):
            vars(node)["site"] = _site(node, call)
    scope = Scope(call.scope.source, call.scope, resolver=lambda name: resolver(real_name(name)))
    return call.evaluator.evaluate(tree, scope)


def _site(node: ast.expr, call: Call) -> Site:
    text = re.sub(rf"{_QUOTED}\w+", lambda name: f"`{real_name(name[0])}`", ast.unparse(node)).replace(_LOCAL, "@")
    return site_of_text(text, call)


def site_of_text(text: str, call: Call) -> Site:
    """A site at the call that shows one line of other code."""
    place = call.site.place
    source = Source(call.site.source.path, text, [place.line or 1])
    return Site(source, ast.Pass(lineno=1, end_lineno=1, col_offset=0, end_col_offset=len(text.encode())))


class _AsMasks(ast.NodeTransformer):
    """A query's `and`, `not`, `in` and chained comparisons, as the operations on masks that they mean."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def visit(self, node: ast.AST) -> ast.expr:
        site = _site(node, self.call) if isinstance(node, ast.expr) else None
        result: ast.expr = super().visit(node)
        if site:
            vars(result)["site"] = site
        return result

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return _joined([self.visit(part) for part in node.values], isinstance(node.op, ast.And))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(ast.Invert() if isinstance(node.op, ast.Not) else node.op, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        operands = [self.visit(part) for part in (node.left, *node.comparators)]
        tests: list[ast.expr] = []
        for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
            is_list = isinstance(right, ast.List | ast.Tuple) or (
                isinstance(right, ast.Name)
                and isinstance(self.call.scope.find(right.id.removeprefix(_LOCAL)), list)
                and right.id.startswith(_LOCAL)
            )
            if isinstance(operator, ast.In | ast.NotIn) or (is_list and isinstance(operator, ast.Eq | ast.NotEq)):
                test: ast.expr = ast.Call(ast.Attribute(left, "isin"), [right], [])
                tests.append(test if isinstance(operator, ast.In | ast.Eq) else ast.UnaryOp(ast.Invert(), test))
            else:
                tests.append(ast.Compare(left, [operator], [right]))
        return _joined(tests, conjunction=True)


def _joined(parts: list[ast.expr], conjunction: bool) -> ast.expr:
    result, *rest = parts
    for part in rest:
        result = ast.BinOp(result, ast.BitAnd() if conjunction else ast.BitOr(), part)
    return result


def evaluate_query(state: FrameState, call: Call, text: str | None = None) -> FrameState:
    """The column that the expression of a `query` or an `eval` makes."""

    def resolve(name: str) -> Value:
        if name.startswith(_LOCAL):
            return call.scope.find(name.removeprefix(_LOCAL))
        if name == "index" or name in state.rows.index:
            return Frame(index_of(state, call))
        if name in ("log", "log1p", "exp", "sqrt", "abs") and name not in state.columns:
            return Library(f"numpy.{name}")
        return Frame(state.column(name, call.site))

    tree = _AsMasks(call).visit(parse_snippet(text or call.text(0, "expr"), is_query=True))
    result = call.known(evaluate_snippet(tree, resolve, call))
    if not isinstance(result, Frame):
        raise call.not_understood()
    return result.state


@method("query")
def _query(state: FrameState, call: Call) -> FrameState:
    return choose_rows(state, Frame(evaluate_query(state, call)), "loc", call)


@method("eval")
def _eval(state: FrameState, call: Call) -> Value:
    lines = call.text(0, "expr").strip().split("\n")
    for line in lines:
        assignment = re.fullmatch(r"\s*(\w+)\s*=(?!=)(.*)", line)
        if assignment is None:
            return evaluate_query(state, call)
        state = assigned(state, assignment[1], Frame(evaluate_query(state, call, assignment[2])), call)
    return state

"""The `# audit:` comments of a Python source, and which lines each one speaks of."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

from auditor.errors import AuditError
from auditor.model.comments import Comment
from auditor.model.places import Place, Source
from auditor.readers.python.interpreter.f_strings import with_older_f_strings
from auditor.readers.python.interpreter.modules import parse

_ADDRESS = re.compile(r"(?i)#\s*audit:")
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def comments_in(source: Source) -> Iterator[Comment]:
    """Each comment that addresses the audit."""
    if source.path is None or not _ADDRESS.search(source.text):
        return
    try:
        tree = parse(source)
        tokens = list(tokenize.generate_tokens(io.StringIO(with_older_f_strings(source.text)).readline))
    except (tokenize.TokenError, SyntaxError, AuditError):
        return

    def place(line: int) -> Place:
        return Place(source.name, source.file_line(line))

    literals, calls = _literals(tree), _calls(tree)
    functions = [_lines(node) for node in ast.walk(tree) if isinstance(node, _Function)]
    for token in (token for token in tokens if token.type == tokenize.COMMENT and _ADDRESS.search(token.string)):
        # Code that is commented out takes its own comment with it.
        if token.line.lstrip().startswith("#") and not _ADDRESS.match(token.string):
            continue
        line = token.start[0]
        while line < len(source.lines) and source.lines[line - 1].lstrip().startswith("#"):
            line += 1
        lines = next((span for span in calls if line in (span[0], span[-1])), range(line, line + 1))
        literal = frozenset(map(place, {line}.union(*(span for span in literals if line in span))))
        function = min((span for span in functions if line in span), key=len, default=None)
        yield Comment(token.string, place(token.start[0]), source, lines, literal, function)


def _lines(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _calls(tree: ast.AST) -> list[range]:
    """The lines of each statement that is one call, wrapped in brackets."""
    statements = (
        node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return)
    )
    chains = (node for node in statements if isinstance(node.value, ast.Call) and node.value.lineno > node.lineno)
    return [_lines(node) for node in chains]


def _literals(tree: ast.AST) -> list[range]:
    """The lines of each string and each list of names, with the assignment that it is the value of."""

    def is_literal(node: ast.AST | None) -> bool:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            parts = (part for part in node.elts if not isinstance(part, ast.Starred))
            return all(isinstance(part, ast.Constant) and "~" not in str(part.value) for part in parts)
        return isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)

    nodes = (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt | ast.expr)
        and is_literal(node.value if isinstance(node, ast.Assign | ast.AnnAssign) else node)
    )
    return [span for span in map(_lines, nodes) if len(span) > 1]

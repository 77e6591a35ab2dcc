"""A marimo notebook's cells as top-level code, line for line, and the order in which marimo runs them."""

import ast
from graphlib import CycleError, TopologicalSorter

from auditor.errors import AuditError
from auditor.model.places import Source
from auditor.readers.python.cells import CELL_END
from auditor.readers.python.interpreter.modules import parse

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def marimo_source(script: Source) -> Source:
    """The cells without the functions that wrap them. A script that has no cells stays as it is."""
    code = [""] * len(script.lines)
    cells: list[list[ast.stmt]] = []
    # The break stands before each cell, so what the script has before its first cell is an empty one.
    for node in parse(script).body:
        if (found := _cell(node)) is None:
            continue
        body, start = found
        cells.append(body)
        if body:
            indent, end = " " * body[0].col_offset, body[-1].end_lineno or start
            code[start:end] = [line.removeprefix(indent) for line in script.lines[start:end]]
        code[start - 1] = CELL_END
    if not cells:
        return script
    order = [0, *(position + 1 for position in _order(cells, script))]
    return Source(script.path, "\n".join(code), execution_counts=[None] * len(order), cell_order=order)


def _cell(node: ast.stmt) -> tuple[list[ast.stmt], int] | None:
    """A cell's statements, and the last line of what opens it."""
    if isinstance(node, ast.With) and _is_of_app(node.items[0].context_expr, "setup"):
        return node.body, node.items[0].context_expr.end_lineno or node.lineno
    if not isinstance(node, _Definition) or not node.decorator_list:
        return None
    decorator = node.decorator_list[0]
    if isinstance(decorator, ast.Call) and any(ast.unparse(each) == "disabled=True" for each in decorator.keywords):
        return None
    if _is_of_app(decorator, "function") or _is_of_app(decorator, "class_definition"):
        return [node], decorator.end_lineno or node.lineno
    if isinstance(node, ast.ClassDef) or not _is_of_app(decorator, "cell"):
        return None
    body = node.body[:-1] if isinstance(node.body[-1], ast.Return) else node.body
    # marimo puts the bracket that closes a long list of names on a line of its own.
    last = max((each.end_lineno or 0 for each in node.args.args), default=node.lineno)
    return body, last + (last > node.lineno and last + 1 < node.body[0].lineno)


def _is_of_app(node: ast.expr, name: str) -> bool:
    callee = node.func if isinstance(node, ast.Call) else node
    return isinstance(callee, ast.Attribute) and callee.attr == name and isinstance(callee.value, ast.Name)


def _order(cells: list[list[ast.stmt]], script: Source) -> list[int]:
    """Each cell runs after those that define its names, and otherwise in its place on the page."""
    names = [_names(cell) for cell in cells]
    owner = {name: position for position, (defined, _) in enumerate(names) for name in defined}
    sorter = TopologicalSorter(
        {position: {owner[name] for name in used if name in owner} for position, (_, used) in enumerate(names)}
    )
    try:
        sorter.prepare()
    except CycleError:
        raise AuditError("its cells need each other in a cycle, so marimo cannot run them.", script.name) from None
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        ready += sorter.get_ready()
        order.append(first := min(ready))
        ready.remove(first)
        sorter.done(first)
    return order


def _names(cell: list[ast.stmt]) -> tuple[set[str], set[str]]:
    """The global names that a cell defines, and those that it takes from others. One with an underscore is its own."""
    import symtable

    top = symtable.symtable(ast.unparse(ast.Module(cell, [])), "cell", "exec")
    defined = {each.get_name() for each in top.get_symbols() if each.is_assigned() or each.is_imported()}
    used: set[str] = set()
    tables = [top]
    for table in tables:
        used |= {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
        tables += table.get_children()
    return {name for name in defined if not name.startswith("_")}, used - defined

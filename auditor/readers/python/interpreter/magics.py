"""IPython's magics as an exported notebook spells them: `get_ipython().run_cell_magic("time", "", code)`."""

import ast

from auditor.model.places import Source
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.modules import parse
from auditor.readers.python.interpreter.operations import function
from auditor.readers.python.interpreter.values import Output, Scope, Value
from auditor.readers.python.notebook import as_python

# How each method's arguments were written in the notebook.
_AS_TYPED = {"run_cell_magic": "%%{} {}\n{}", "run_line_magic": "%{} {}", "magic": "%{}", "run_cell": "{}"}


class Shell(Output):
    """What `get_ipython()` returns."""


@function("builtins.get_ipython", "IPython.*.get_ipython")
def _shell(call: Call) -> Shell:
    return Shell()


@ops.call_method.register
def _shell_method(shell: Shell, name: str, call: Call) -> Value:
    if name not in _AS_TYPED:
        return call.unknown("depends on the environment")
    if unknown := call.evaluator.undo_log.unknown_in(call.args):
        call.context.unknown = unknown
        return unknown
    lines = as_python(_AS_TYPED[name].format(*call.args).split("\n"))
    # The code stands in a string, so all of it is on the call's line of the file.
    source = Source(call.site.source.path, "\n".join(lines), [call.site.place.line or 1])
    scope = Scope(source, call.scope.parent, call.scope.names, call.scope.outer)
    tree = parse(source)
    call.evaluator.calls.append(call.site)
    try:
        match tree.body:
            case [ast.Expr(value=expression)]:
                return call.evaluator.evaluate(expression, scope)
        call.evaluator.execute(tree.body, call.evaluator.at(tree, scope))
    finally:
        call.evaluator.calls.pop()
    return call.unknown("depends on the environment")

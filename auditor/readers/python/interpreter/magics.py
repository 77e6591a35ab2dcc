"""IPython's magics as an exported notebook spells them: `get_ipython().run_cell_magic("time", "", code)`."""

import ast
import shlex
from contextlib import suppress
from pathlib import Path

from auditor.errors import AuditError
from auditor.files import shown
from auditor.model.lineage import Unknown
from auditor.model.places import Source
from auditor.model.spec import ModelSpec
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.external_calls import UNKNOWN_ESTIMATOR, external_call, record_fit
from auditor.readers.python.interpreter.modules import parse
from auditor.readers.python.interpreter.operations import function
from auditor.readers.python.interpreter.values import Halt, Output, Scope, Value
from auditor.readers.python.model_file import read_source
from auditor.redaction import shortened

# How each method's arguments were written in the notebook.
AS_TYPED = {"run_cell_magic": "%%{} {}\n{}", "run_line_magic": "%{} {}", "magic": "%{}", "run_cell": "{}"}


class Shell(Output):
    """What `get_ipython()` returns."""


@function("builtins.get_ipython", "IPython.*.get_ipython")
def _shell(call: Call) -> Shell:
    return Shell()


@ops.call_method.register
def _shell_method(shell: Shell, name: str, call: Call) -> Value:
    if name == "made_by":
        # A table from another language is a starting point, unless it was made from one of the notebook's.
        return external_call(f"%{call.args[0]}", call.given(*call.args[1:]))
    if name == "not_parsed":
        reason = f"this cell may have run in another Python, and here has a {call.args[0]}"
        call.context.unknown = Unknown(reason, call.site)
        return record_fit(ModelSpec(call.site, UNKNOWN_ESTIMATOR, unknown=call.context.unknown), call).unknown
    if name not in AS_TYPED:
        return call.unknown("depends on the environment")
    if unknown := call.evaluator.undo_log.unknown_in(call.args):
        call.context.unknown = unknown
        return unknown
    typed = AS_TYPED[name].format(*call.args)
    if typed.startswith("%run "):
        return _run_file(typed, call)
    from auditor.readers.python.notebook import as_python

    lines = as_python(typed.split("\n"))
    # The code stands in a string, so all of it is on the call's line of the file.
    source = Source(call.site.source.path, "\n".join(lines), [call.site.place.line or 1], is_quoted=True)
    call.evaluator.magics.code[typed] = source.text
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


def _run_file(typed: str, call: Call) -> Value:
    """`%run` leaves a file's names in the notebook. A script starts with none of the notebook's, unless under `-i`."""
    words = shlex.split(typed.replace("\\", "/"), comments=True)[1:]
    source = _source_to_run([word for word in words if word != "-i"], call)
    if source is None:
        call.context.unknown = Unknown(f"`{shortened(typed, 60)}` can change any variable", call.site)
        return call.context.unknown
    evaluator, notebook = call.evaluator, list(call.scope.chain())[-1].names
    is_shared = "-i" in words or bool(source.execution_counts)
    evaluator.magics.files[typed] = source, is_shared
    scope = Scope(source, names=notebook if is_shared else {"__name__": "__main__", "__file__": str(source.path)})
    tree = parse(source)
    evaluator.sources.append(source)
    evaluator.calls.append(call.site)
    try:
        with suppress(Halt):
            evaluator.execute(tree.body, evaluator.at(tree, scope))
    finally:
        evaluator.calls.pop()
    for name, value in () if is_shared else scope.names.items():
        if not name.startswith("__"):
            evaluator.undo_log.write(notebook, name, value)
    return None


def _source_to_run(words: list[str], call: Call) -> Source | None:
    """The file, if it is in the project and is given no arguments."""
    if len(words) != 1 or any(site.place == call.site.place for site in call.evaluator.calls):
        return None
    paths = (path for name in (words[0], f"{words[0]}.py") for path in call.context.candidates(name))
    path = next((each for each in paths if each.is_file() and call.context.is_in_project(each)), None)
    with suppress(AuditError):
        return read_source(Path(shown(path))) if path else None
    return None

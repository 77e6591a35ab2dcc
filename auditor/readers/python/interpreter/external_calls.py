"""Imports and calls that are out of sight: what they may have done to their arguments."""

import re
from dataclasses import replace
from typing import Any

from auditor.model.lineage import Unknown, Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import CONSTANTS, FUNCTIONS, Call, function
from auditor.readers.python.interpreter.values import (
    MISSING,
    Class,
    Function,
    Halt,
    Library,
    Native,
    Opaque,
    Output,
    Value,
    contents,
)

# Packages that plot, print or log.
ONLY_SHOW = {
    *("matplotlib", "pylab", "seaborn", "plotly", "altair", "bokeh", "plotnine", "graphviz", "arviz", "shap"),
    *("logging", "loguru", "structlog", "warnings", "pprint", "rich", "tabulate", "tqdm", "IPython"),
    *("mlflow", "wandb", "streamlit", "stargazer", "tableone", "missingno", "click", "typer"),
}
# Packages whose functions leave their arguments as they are, but for those in _MUTATORS.
_ONLY_READ = {
    *("builtins", "numpy", "pandas", "polars", "scipy", "sklearn", "statsmodels", "patsy", "formulaic"),
    *("joblib", "pickle", "json", "yaml", "os", "pathlib", "time", "datetime", "math", "sys", "copy"),
    *("pyfixest", "linearmodels", "lightgbm", "xgboost", "catboost", "bambi", "econml", "doubleml", "dowhy"),
    *("collections", "itertools", "functools", "re", "textwrap", "typing", "dataclasses"),
}
_BUNDLED_DATA = re.compile(r"seaborn\.load_dataset|plotly\.(express\.)?data\.")
_MUTATORS = {"setattr", "delattr", "shuffle", "put", "place", "putmask", "copyto", "fill_diagonal"}
_SHOWS = re.compile(r"(?i)(?:^|_)(?:plot|print|show|display|draw|log|debug|info|warning)(?:_|$)|plot$")
_TRANSPARENT_DECORATORS = {"functools", "dataclasses", "contextlib", "typing", "abc", "numba", "joblib"}
_ENVIRONMENT = re.compile(
    r"os\.(environ|getenv)|sys\.(argv|stdin|platform)|builtins\.input|dotenv|decouple|environs|random\.|socket\."
)
_UNBOUND_METHOD = re.compile(r"(?:builtins\.(?:list|dict|set)|pandas\.(?:DataFrame|Series))\.(?!from)(\w+)")
_FITS = {"fit", "fit_predict", "partial_fit", "train"}


def handler_for(name: str) -> Any:
    """Libraries export one thing under several paths, so the package and the last name decide."""
    parts = name.split(".")
    keys = (name, f"{parts[0]}.{'.'.join(parts[-2:])}", f"{parts[0]}.*.{parts[-1]}", f"{parts[0]}.*")
    return next((FUNCTIONS[key] for key in keys if key in FUNCTIONS), None)


@ops.attribute.register
def _library_attribute(owner: Library, name: str, at: Call) -> Any:
    dotted = f"{owner.name}.{name}"
    if _ENVIRONMENT.match(dotted):
        raise Unreadable("depends on the environment")
    if dotted == "sys.modules":
        return _reflection(at)
    return CONSTANTS[dotted] if dotted in CONSTANTS else Library(dotted)


@ops.invoke.register
def _call_library(callee: Library, call: Call) -> Any:
    if _ENVIRONMENT.match(callee.name):
        raise Unreadable("depends on the environment")
    handler = handler_for(callee.name)
    if handler is None:
        if call.args and (unbound := _UNBOUND_METHOD.fullmatch(callee.name)):
            return ops.call_method(call.args[0], unbound[1], replace(call, args=call.args[1:]))
        return external_call(callee.name, call)
    return handler(replace(call, name=callee.name))


@ops.set_attribute.register
def _patch_library(owner: Library, name: str, new: Any, at: Call) -> None:
    if isinstance(new, Function) or f"{owner.name}.{name}" in FUNCTIONS:
        at.context.unknown = at.unknown("replaces a part of a library")


@ops.truth.register
def _library_is_true(value: Library, at: Call) -> bool:
    raise Unreadable("comes from a module that is out of sight")


@ops.invoke.register
def _call_opaque(callee: Opaque, call: Call) -> Any:
    return external_call(callee.name, call)


@ops.invoke.register
def _call_output(callee: Output, call: Call) -> Value:
    return external_call("matplotlib.axes", call)


@ops.attribute.register(Output)
@ops.item.register(Output)
def _part_of_output(output: Output, key: Value, at: Call) -> Output:
    return output


@ops.set_attribute.register(Output)
@ops.set_item.register(Output)
def _set_part_of_output(output: Output, key: Value, new: Value, at: Call) -> None:
    """Styling a plot changes no data."""


@ops.any_element.register
def _any_part_of_output(output: Output, at: Call) -> Output:
    return output


@ops.invoke.register
def _call_unknown(callee: Unknown, call: Call) -> Any:
    return external_call("", call, unknown=callee)


@ops.call_method.register
def _call_method_of_unknown(owner: Unknown, name: str, call: Call) -> Any:
    # Collecting a frame in a list that is itself in doubt leaves the frame as it is.
    package = "builtins" if name in ("append", "extend", "add", "join", "format", "predict") else ""
    external_call(f"{package}.{name}", call, method=name, unknown=owner)
    if name not in ("copy", "get", "items", "keys", "values", "index", "count"):
        ops.invalidate(owner, owner, call)
    return owner


@ops.invalidate.register
def _invalidate_candidates(value: Unknown, unknown: Unknown, at: Call) -> None:
    ops.invalidate(value.may_be, replace(unknown, may_be=()), at)


def external_call(name: str, call: Call, method: str | None = None, unknown: Unknown | None = None) -> Any:
    """Assume the worst of a call that cannot be followed, unless it only shows or reads its arguments."""
    package, last = name.split(".")[0], name.split(".")[-1]
    unknown = unknown or call.unknown("is out of sight")
    arguments = list(contents((call.args, call.kwargs)))
    if len(call.args) == 1 and isinstance(call.args[0], Function | Class) and _is_decorating(call):
        decorated = call.args[0]
        if package in ONLY_SHOW | _TRANSPARENT_DECORATORS or isinstance(decorated, Class):
            return decorated
        return replace(decorated, wrapped=unknown)

    shows = package in ONLY_SHOW or _SHOWS.search(last)
    if (method or last) in _FITS and not shows:
        FUNCTIONS["<unknown fit>"](replace(call, name=name))
    for callback in (argument for argument in arguments if isinstance(argument, Function)):
        _may_call(callback, unknown, call)
    if package in ONLY_SHOW:
        return Opaque(name) if _BUNDLED_DATA.match(name) else Output()
    results = (ops.unread_result(argument, arguments, unknown, call) for argument in arguments if package)
    column = next((result for result in results if result is not MISSING), None)
    if package not in ("builtins", "os", "pathlib", "time", "json", "sys"):
        call.evaluator.undo_log.write(call.context.random_state, "last", None)
    if not shows and (package not in _ONLY_READ or last in _MUTATORS or "out" in call.kwargs):
        ops.invalidate((call.args, call.kwargs), unknown, call)
    remains = (ops.invalidated(argument, unknown) for argument in arguments)
    if data := column or next((value for value in remains if value is not unknown), None):
        return data
    return unknown if package in ("", "builtins") else Opaque(name)


def _is_decorating(call: Call) -> bool:
    function_node = getattr(call.args[0], "node", None)
    return function_node is None or call.site.node in getattr(function_node, "decorator_list", ())


def _may_call(callback: Function, unknown: Unknown, call: Call) -> None:
    """A function handed out of sight may be called there, with anything."""
    evaluator = call.evaluator
    if call.site not in evaluator.calls:
        evaluator.repeatedly(lambda: call.run(callback, **{"**": unknown}), unknown)


@function("builtins.exec", "builtins.eval", "builtins.globals", "builtins.locals", "builtins.__import__")
@function("runpy.run_path", "runpy.run_module", "importlib.import_module")
def _reflection(call: Call) -> Any:
    call.context.unknown = call.unknown("can change any variable")
    return call.context.unknown


@function("sys.exit", "builtins.exit", "builtins.quit", "os._exit")
def _exit(call: Call) -> Any:
    raise Halt


@function("builtins.print", "builtins.display", "builtins.help")
def _print(call: Call) -> Any:
    return None


@function("tqdm.*.tqdm", "rich.*.track", "joblib.delayed")
def _first_argument(call: Call) -> Any:
    return call.raw(0, "iterable")


@function("joblib.Parallel")
def _parallel(call: Call) -> Any:
    return Native(_first_argument)

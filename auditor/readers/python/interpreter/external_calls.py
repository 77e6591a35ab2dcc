"""Imports and calls that are out of sight: what they may have done to their arguments."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import singledispatch
from importlib import import_module

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.spec import ModelSpec
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import CONSTANTS, DEFERRED, FUNCTIONS, Call, Handler, function
from auditor.readers.python.interpreter.repetition import turn_text
from auditor.readers.python.interpreter.values import (
    MISSING,
    Class,
    Function,
    Halt,
    Library,
    Native,
    Opaque,
    OutOfBudget,
    Output,
    Value,
    contents,
)

MAX_FITS = 2000
UNKNOWN_ESTIMATOR = "an unknown estimator"

# Packages that plot, print or log.
ONLY_SHOW = {
    *("matplotlib", "pylab", "seaborn", "plotly", "altair", "bokeh", "plotnine", "graphviz", "arviz", "shap"),
    *("logging", "loguru", "structlog", "warnings", "pprint", "rich", "tabulate", "tqdm", "IPython"),
    *("mlflow", "wandb", "streamlit", "stargazer", "tableone", "missingno", "click", "typer", "marimo"),
    *("ydata_profiling", "pandas_profiling", "sweetviz", "skimpy", "itables", "great_tables", "folium", "wordcloud"),
    *("researchpy", "marginaleffects", "sensemakr", "statannotations", "forestplot", "maketables", "scikit_posthocs"),
}
# Packages whose functions leave their arguments as they are, as those with an adapter do, unless told otherwise.
_ONLY_READ = {
    *("builtins", "pandas", "polars", "joblib", "pickle", "json", "yaml", "os", "pathlib", "time", "datetime"),
    *("math", "sys", "copy", "collections", "itertools", "functools", "re", "textwrap", "typing", "dataclasses"),
}
_BUNDLED_DATA = r"seaborn\.load_dataset|plotly\.(express\.)?data\."
_WRITES_FIRST_ARGUMENT = (
    r"builtins\.(set|del)attr|numpy\.(\w+\.at|(\w+\.)*(shuffle|put|put_along_axis|place|putmask|copyto|fill_diagonal))"
)
_COPIES = {"copy", "copy_X", "copy_x", "copy_data"}
_OVERWRITES = {"inplace", "overwrite_input", "overwrite_a", "overwrite_b", "overwrite_x", "overwrite_data"}
_TRANSPARENT_DECORATORS = {"functools", "dataclasses", "contextlib", "typing", "abc", "numba", "joblib"}
_ENVIRONMENT = re.compile(
    r"os\.(environ|getenv)|sys\.(argv|stdin|platform)|builtins\.input|dotenv|decouple|environs|random\.|socket\."
)
_UNBOUND_METHOD = r"(?:builtins\.(?:list|dict|set)|pandas\.(?:DataFrame|Series))\.(?!from)(\w+)"
# In a package that is not known, a method of one of these names that receives data is reported as a fit.
_FITS = {"fit", "fit_predict", "partial_fit", "train"}


def handler_for(name: str) -> Handler | None:
    """Libraries export one thing under several paths, so the package and the last name decide."""
    parts = name.split(".")
    if parts[0] in DEFERRED:
        import_module(DEFERRED[parts[0]])
    keys = (name, f"{parts[0]}.{'.'.join(parts[-2:])}", f"{parts[0]}.*.{parts[-1]}", f"{parts[0]}.*")
    return next((FUNCTIONS[key] for key in keys if key in FUNCTIONS), None)


@ops.attribute.register
def _library_attribute(owner: Library, name: str, at: Call) -> Value:
    dotted = f"{owner.name}.{name}"
    if _ENVIRONMENT.match(dotted):
        raise Unreadable("depends on the environment")
    if dotted == "sys.modules":
        return _reflection(at)
    if (replacement := at.context.replaced.get(dotted, MISSING)) is not MISSING:
        return replacement
    return CONSTANTS[dotted] if dotted in CONSTANTS else Library(dotted)


@ops.invoke.register
def _call_library(callee: Library, call: Call) -> Value:
    if _ENVIRONMENT.match(callee.name):
        raise Unreadable("depends on the environment")
    handler = handler_for(callee.name)
    if handler is None:
        if call.args and (unbound := re.fullmatch(_UNBOUND_METHOD, callee.name)):
            return ops.call_method(call.args[0], unbound[1], replace(call, args=call.args[1:]))
        return external_call(callee.name, call)
    return handler(replace(call, name=callee.name))


@ops.set_attribute.register
def _patch_library(owner: Library, name: str, new: Value, at: Call) -> None:
    if isinstance(new, Function) and owner.package in ONLY_SHOW:
        # Such a library makes no fit, so the function matters only where the script calls it.
        at.evaluator.undo_log.write(at.context.replaced, f"{owner.name}.{name}", new)
        at.evaluator.callbacks.hand_over([new], at.site, takes_defaults=False)
    elif isinstance(new, Function) or f"{owner.name}.{name}" in FUNCTIONS:
        at.context.unknown = at.unknown("replaces a part of a library")


@ops.truth.register
def _library_is_true(value: Library, at: Call) -> bool:
    raise Unreadable("comes from a module that is out of sight")


@ops.invoke.register
def _call_opaque(callee: Opaque, call: Call) -> Value:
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
def _call_unknown(callee: Unknown, call: Call) -> Value:
    return external_call("", call, unknown=callee)


@ops.call_method.register
def _call_method_of_unknown(owner: Unknown, name: str, call: Call) -> Value:
    # Collecting a frame in a list that is itself in doubt leaves the frame as it is.
    package = "builtins" if name in ("append", "extend", "add", "join", "format", "predict") else ""
    external_call(f"{package}.{name}", call, method=name, unknown=owner)
    if name not in ("copy", "get", "items", "keys", "values", "index", "count"):
        ops.invalidate(owner, owner, call)
    return owner


@ops.invalidate.register
def _invalidate_candidates(value: Unknown, unknown: Unknown, at: Call) -> None:
    ops.invalidate(value.may_be, replace(unknown, may_be=()), at)


def external_call(name: str, call: Call, method: str | None = None, unknown: Unknown | None = None) -> Value:
    """Assume the worst of a call that cannot be followed, unless its package only shows or reads its arguments."""
    package, last = name.split(".")[0], name.split(".")[-1]
    unknown = unknown or call.unknown("is out of sight")
    arguments = list(contents((call.args, call.kwargs)))
    if len(call.args) == 1 and isinstance(call.args[0], Function | Class) and _is_decorating(call):
        decorated = call.args[0]
        if package in ONLY_SHOW | _TRANSPARENT_DECORATORS or isinstance(decorated, Class):
            return decorated
        return replace(decorated, wrapped=unknown)

    # What a call out of sight made of a frame passes for a frame, so its `fit` has the data already.
    if (method or last) in _FITS and package not in ONLY_SHOW and (name == "pandas.fit" or receives_data(call)):
        unknown_fit(call)
    for callback in (argument for argument in arguments if isinstance(argument, Function)):
        _may_call(callback, unknown, call)
    if package in ONLY_SHOW:
        return Opaque(name) if re.match(_BUNDLED_DATA, name) else Output()
    results = (ops.unread_result(argument, arguments, unknown, call) for argument in arguments if package)
    column = next((result for result in results if result is not MISSING), None)
    if package not in ("builtins", "os", "pathlib", "time", "json", "sys"):
        call.evaluator.undo_log.write(call.context.random_state, "last", None)
    ops.invalidate(_written_by(name, call), unknown, call)
    remains = (ops.invalidated(argument, unknown) for argument in arguments)
    if data := column or next((value for value in remains if value is not unknown), None):
        return data
    return unknown if package in ("", "builtins") else Opaque(name)


def _written_by(name: str, call: Call) -> Value:
    """The arguments that a call may change in place."""
    package = name.split(".")[0]
    if (package not in _ONLY_READ and f"{package}.*" not in FUNCTIONS) or works_in_place(call.kwargs):
        return call.args, call.kwargs
    if re.fullmatch(_WRITES_FIRST_ARGUMENT, name):
        return call.args[:1] or call.kwargs
    return call.kwargs.get("out")


def works_in_place(options: Mapping[str, Value]) -> bool:
    """Whether an option such as `copy=False` lets a library write over its input."""
    spares_a_copy = (options[name] is not True for name in options.keys() & _COPIES)
    overwrites = (options[name] is not False for name in options.keys() & _OVERWRITES)
    return any(spares_a_copy) or any(overwrites)


@singledispatch
def count_columns(value: Value) -> int:
    """How many columns of data a value may hold. Two stands for any more than one."""
    return 2 if isinstance(value, Opaque) else 0


def receives_data(call: Call) -> bool:
    """Whether a call is given enough to estimate an effect from, which one column is not."""
    arguments = map(call.evaluator.undo_log.current, contents((call.args, call.kwargs)))
    return sum(1 if isinstance(each, Unknown) else count_columns(each) for each in arguments) > 1


def unknown_fit(call: Call) -> Unknown:
    """Report a fit that is not read, since a model that is overlooked would pass."""
    unknown = call.unknown("is a kind of fit that is not read")
    record_fit(ModelSpec(call.site, UNKNOWN_ESTIMATOR, unknown=unknown), call)
    return unknown


def record_fit(spec: ModelSpec, call: Call, *, revises: bool = False) -> ModelSpec:
    """Add a fit to those found. With `revises`, it takes the place of an earlier one of the same identity."""
    fits = call.context.fits
    # After a run, the record shows what unseen code did. A reading that presumes takes it to have done nothing.
    unknown = spec.unknown or (None if call.evaluator.has_run or call.evaluator.presume else call.context.unknown)
    if spec.response is None:
        unknown = unknown or call.unknown("is given no outcome")
    sites = tuple(dict.fromkeys([*spec.sites, *call.evaluator.calls, call.site]))
    call.evaluator.turns_of_fits.setdefault(spec.identity, tuple(turn_text(*each) for each in call.evaluator.turns))
    spec = replace(spec, unknown=unknown, sites=sites)
    for position in reversed(range(len(fits)) if revises else ()):
        if fits[position].identity is spec.identity:
            fits[position] = spec
            return spec
    if len(fits) == MAX_FITS:
        raise OutOfBudget
    fits.append(spec)
    return spec


def _is_decorating(call: Call) -> bool:
    function_node = getattr(call.args[0], "node", None)
    return function_node is None or call.site.node in getattr(function_node, "decorator_list", ())


def _may_call(callback: Function, unknown: Unknown, call: Call) -> None:
    """A function handed out of sight may be called there, with anything."""
    evaluator = call.evaluator
    if call.site not in evaluator.calls:
        evaluator.repeatedly(lambda: call.run(callback, **{"**": unknown}), unknown)


@function("builtins.exec", "builtins.eval", "runpy.run_path", "runpy.run_module")
def _reflection(call: Call) -> Value:
    call.context.unknown = call.unknown("can change any variable")
    if not call.name:
        call.evaluator.callbacks.note_lookup_by_name(call.site)
    return call.context.unknown


@function("sys.exit", "builtins.exit", "builtins.quit", "os._exit")
def _exit(call: Call) -> Value:
    raise Halt


@function("builtins.print", "builtins.display", "builtins.help")
def _print(call: Call) -> Value:
    return None


@function("tqdm.*.tqdm", "rich.*.track", "joblib.delayed", "importlib.reload")
def _first_argument(call: Call) -> Value:
    return call.raw(0, "iterable")


@function("joblib.Parallel")
def _parallel(call: Call) -> Value:
    return Native(_first_argument)

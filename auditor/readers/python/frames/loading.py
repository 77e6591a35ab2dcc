"""Calls that load a table. Each gives a starting point, whose columns are taken by name."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import PurePath

from auditor.model.lineage import Filter, coarse
from auditor.model.operations import Shape, names_of, signature
from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.arguments import unlisted_argument, with_unread_rows
from auditor.readers.python.frames.frame import Frame, as_state, for_replay, unread_table
from auditor.readers.python.frames.index import indexed
from auditor.readers.python.frames.indexing import relabelled
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.snippets import evaluate_query
from auditor.readers.python.frames.state import FrameState, starting_frame
from auditor.readers.python.frames.table_files import table_in
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.settings import OpenFile
from auditor.readers.python.interpreter.values import Function, Library, Value, names_in

_CONVERSIONS = ("builtins.str", "builtins.int", "builtins.float")


@dataclass(eq=False, repr=False)
class Chunks(Frame):
    """A file that is read piece by piece. It is in doubt, unless all the pieces are put together at once."""

    whole: FrameState | None = None
    as_opened: FrameState | None = None


@ops.elements.register
def _each_chunk(chunks: Chunks, at: Call) -> list[Value]:
    chunks.whole = None
    return ops.elements.dispatch(Frame)(chunks, at)


@ops.call_method.register
def _method_of_reader(chunks: Chunks, name: str, call: Call) -> Value:
    chunks.whole = None
    return ops.call_method.dispatch(Frame)(chunks, name, call)


@function(*names_of(Shape.SOURCE, r"pandas\.(?!read_excel).*"))
def _read_file(call: Call) -> Value:
    if call.raw(None, "chunksize") is None:
        return Frame(load(call))
    options = {name: value for name, value in call.kwargs.items() if name != "chunksize"}
    whole = load(replace(call, kwargs=options))
    state = whole.invalidated(unlisted_argument("chunksize", call))
    return Chunks(state, whole=whole, as_opened=state)


def _only_sets_types(converters: Value) -> bool:
    if not isinstance(converters, dict):
        return converters is None
    return all(isinstance(each, Library) and each.name in _CONVERSIONS for each in converters.values())


def load(call: Call) -> FrameState:
    """The table that one of pandas' readers gives. After an option that is not listed, it is in doubt."""
    call = modernised(call)
    parameters = signature(call.name)
    options = dict(zip(parameters.positional, call.args, strict=False)) | call.kwargs
    file = options.pop(parameters.positional[0], options.get("**"))
    name = file.path if isinstance(file, OpenFile) else file
    if isinstance(name, str | PurePath):
        for path in call.context.candidates(str(name)):
            # What a script writes before it has any table, such as a download, is where the data start.
            if path in call.context.written and call.context.origins:
                return _written_earlier(call.context.written[path], call)

    wanted, index = options.pop("usecols", options.pop("columns", None)), options.pop("index_col", None)
    if options.get("parse_dates") is True and index is not None and index is not False:
        # It means the index, which is set only afterwards here.
        options["parse_dates"] = names_in(index)
    new_names = options.pop("names") if "names" in options and options.get("header") == 0 else None
    if new_names:
        del options["header"]
    conditions = options.pop("filters", None) if call.last_name == "read_parquet" else None
    state = starting_frame(table_in(file, options, call))
    odd_option = None if _only_sets_types(options.get("converters")) else "converters"
    if argument := parameters.unlisted(call.args, call.kwargs) or odd_option:
        return state.invalidated(unlisted_argument(argument, call))
    if conditions is not None:
        state = _filtered(state, conditions, call)
    if state.origin and state.origin.header is None:
        new_names = new_names or options.get("names")
    if new_names:
        state = relabelled(state, ops.elements(call.plain(new_names), call), call)
    if isinstance(missing_codes := options.get("na_values"), dict):
        state = _with_gaps(state, missing_codes, call)
    if wanted is not None:
        state = _only(state, call.known(wanted), call)
    if isinstance(index, int) and state.origin and state.origin.header is None:
        # A first column whose name is out of reach can be no term, and no later step can name it.
        index = None
    if index is not None and index is not False:
        names = [
            list(state.listed().columns)[key] if isinstance(key, int) else key for key in call.given(index).names(0)
        ]
        state = indexed(state, names, Step(".set_index", (state.recipe, names), site=call.site), call.given())
        if len(names) == 1 and str(names[0]).startswith("Unnamed: "):
            state = _with_nameless_index(state, call)
    return state


def _with_nameless_index(state: FrameState, call: Call) -> FrameState:
    """An index under an empty header has no name, and `reset_index` calls it "index"."""
    rows = replace(state.rows, index={"index": next(iter(state.rows.index.values()))})
    return state.then(step(".rename_axis", state.recipe, None, site=call.site), rows=rows)


def _written_earlier(state: object, call: Call) -> FrameState:
    if not isinstance(state, FrameState):
        return unread_table(call.unknown("reads a file that the script writes"), call)
    options = {name: value for name, value in call.kwargs.items() if name != "index_col"}
    is_plain_read = call.last_name in ("read_csv", "read_parquet", "read_feather", "read_pickle") and not call.args[1:]
    if not (
        is_plain_read and call.raw(None, "index_col") in (None, 0) and options.keys() <= {"parse_dates", "low_memory"}
    ):
        return state.then(blocked(call.site, stand_in=state.recipe))
    recipe = step("as_reloaded", state.recipe, call.last_name, for_replay(call.kwargs, call), site=call.site)
    return state.then(replace(recipe, stand_in=state.recipe))


def _with_gaps(state: FrameState, missing_codes: dict[Hashable, Value], call: Call) -> FrameState:
    columns = dict(state.columns)
    options = {name: value for name, value in state.recipe.kwargs.items() if name != "na_values"}
    as_stored = replace(state.recipe, kwargs=options) if "na_values" in state.recipe.kwargs else blocked(call.site)
    for name, codes in missing_codes.items():
        if not all(isinstance(code, str) for code in names_in(codes)):
            trace = state.column_state(name)
            evidence = step("makes_gaps", *(step("column", table, name, None) for table in (as_stored, state.recipe)))
            gap = Filter(coarse([trace.lineage]), f"na_values of {name}", call.site, explicit=False, evidence=evidence)
            columns[name] = trace._replace(missing_when=(gap,))
    return replace(state, columns=columns)


def _filtered(state: FrameState, conditions: Value, call: Call) -> FrameState:
    """Parquet's `filters`: a list of (column, comparison, value), or a list of such lists as alternatives."""
    conditions = call.evaluator.attempt(call, call.plain, conditions)
    if not (isinstance(conditions, list) and conditions):
        return with_unread_rows(state, call.unknown("has filters that are not understood"))

    def spelled(name: str, comparison: str, value: Value) -> str:
        value = list(value) if isinstance(value, set | tuple) else value
        test = f"`{name}` {'==' if comparison == '=' else comparison} {value!r}"
        return f"{test} and `{name}`.notna()" if comparison == "!=" else test

    alternatives = [conditions] if isinstance(conditions[0][0], str) else conditions
    query = " or ".join(" and ".join(call.really(spelled, *each) for each in part) for part in alternatives)
    kept = choose_rows(state, Frame(evaluate_query(state, call, query)), "loc", call)
    return as_state(ops.call_method(Frame(kept), "reset_index", call.given(drop=True)), call)


def _only(state: FrameState, wanted: Value, call: Call) -> FrameState:
    if isinstance(wanted, Function):
        names = list(state.listed().columns)
        return state.select([name for name in names if ops.truth(call.run(wanted, name), call)], call.site)
    if isinstance(wanted, str):
        raise call.not_understood()
    wanted = call.given(ops.elements(wanted, call)).names(0)
    if call.last_name in ("read_parquet", "read_feather", "read_stata"):
        return state.select(wanted, call.site)
    if state.origin and state.origin.header is None and all(isinstance(name, str) for name in wanted):
        return state.select(wanted, call.site)
    names = list(state.listed().columns)
    chosen = [names[key] if isinstance(key, int) else key for key in wanted]
    # pandas keeps the file's order.
    return state.select(sorted(chosen, key=lambda name: names.index(name) if name in names else 0), call.site)

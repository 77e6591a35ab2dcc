"""Excel workbooks that are opened once, or read with all their sheets."""

from dataclasses import replace

from auditor.model.lineage import Unknown
from auditor.model.recipe import step
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.loading import load
from auditor.readers.python.frames.table_files import table_in
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Library, Value
from auditor.records import record


@record
class Workbook:
    """What `pd.ExcelFile` gives."""

    file: Value


@function("pandas.ExcelFile")
def _open(call: Call) -> Workbook:
    return Workbook(call.raw(0, "path_or_buffer"))


@ops.call_method.register
def _method(book: Workbook, name: str, call: Call) -> Value:
    if name == "parse":
        return call.run(Library("pandas.read_excel"), book, *call.args, **call.kwargs)
    return None if name == "close" else call.unknown()


@ops.attribute.register
def _attribute(book: Workbook, name: str, at: Call) -> Value:
    return _sheet_names(book.file, at) if name == "sheet_names" else ops.bound_method(book, name)


def _sheet_names(file: Value, at: Call) -> list[str] | Unknown:
    count = len(at.context.origins)
    whole = table_in(file, {}, replace(at, name="pandas.read_excel")).recipe
    # This is no table of the script's.
    del at.context.origins[count:]
    names = at.context.view.peek(step("sheet_names", *whole.args)) if whole.operation == "pandas.read_excel" else None
    return at.unknown("needs the sheets of a workbook that cannot be read") if names is None else list(names)


@function("pandas.read_excel")
def _read(call: Call) -> Value:
    given, sheets = call.raw(0, "io"), call.raw(1, "sheet_name", default=0)
    file = given.file if isinstance(given, Workbook) else given
    options = {name: value for name, value in call.kwargs.items() if name not in ("io", "sheet_name")}

    def sheet(name: Value) -> Frame:
        chosen = {"sheet_name": name} if name != 0 else {}
        return Frame(load(replace(call, args=(file,), kwargs=options | chosen)))

    if call.args[2:] or "**" in options:
        return Frame(load(call))
    names = _sheet_names(file, call) if sheets is None else sheets
    return {name: sheet(name) for name in call.plain(names)} if isinstance(names, list) else sheet(sheets)

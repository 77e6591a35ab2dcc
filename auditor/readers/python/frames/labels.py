"""`frame.columns`: a list with the few methods of an Index that choose among names."""

from typing import Any

from auditor.model.lineage import Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.builtin_functions import require_quick_pattern
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Library, names_in


class Labels(list[Any]):
    pass


class _LabelText(Labels):
    """`frame.columns.str`"""


@ops.attribute.register
def _attribute(labels: Labels, name: str, at: Call) -> Any:
    if name == "values":
        return Labels(labels)
    return _LabelText(labels) if name == "str" else ops.bound_method(labels, name)


@ops.call_method.register
def _method(labels: Labels, name: str, call: Call) -> Any:
    if name in ("tolist", "to_list"):
        return list(labels)
    if name in ("copy", "to_numpy", "unique", "astype"):
        return Labels(labels)
    if name == "map":
        return Labels(call.known([call.run(call.raw(0), label) for label in labels]))
    other = names_in(call.get(0))
    match name:
        case "drop":
            return Labels(label for label in labels if label not in other)
        case "difference":
            remaining = [label for label in labels if label not in other]
            return Labels(remaining if call.get(1, "sort") is False else sorted(remaining))
        case "intersection":
            return Labels(label for label in labels if label in other)
        case "union":
            return Labels(sorted({*labels, *other}))
        case "isin":
            return Labels(label in other for label in labels)
        case "get_loc" | "index":
            return labels.index(other[0])
    raise call.not_understood()


@ops.call_method.register
def _text_method(labels: _LabelText, name: str, call: Call) -> Any:
    options = dict(call.kwargs)
    is_pattern = options.pop("regex", name in ("contains", "match"))
    if options:
        raise call.not_understood()
    if is_pattern:
        require_quick_pattern(call.get(0), labels, call)
        search = Library({"contains": "re.search", "match": "re.match", "replace": "re.sub"}[name])
        results = call.known([call.run(search, *call.args, label) for label in labels])
        return Labels(results if name == "replace" else map(bool, results))
    if name == "contains":
        return Labels(call.get(0) in label for label in labels)
    return Labels(ops.call_method(label, name, call.given(*call.args)) for label in labels)


@ops.item.register
def _item(labels: Labels, key: Any, at: Call) -> Any:
    key = at.known(key)
    if not isinstance(key, list):
        return Labels(labels[key]) if isinstance(key, slice) else labels[key]
    if all(isinstance(part, bool) for part in key):
        return Labels(label for label, keep in zip(labels, key, strict=True) if keep)
    return Labels(labels[position] for position in key)


@ops.set_item.register
def _set_item(labels: Labels, key: Any, new: Any, at: Call) -> None:
    at.context.unknown = at.unknown("renames a column behind its frame's back")
    raise Unreadable(at.context.unknown)


@ops.operate.register
def _operate(labels: Labels, name: str, operands: tuple[Any, ...], at: Call) -> Any:
    first, last = at.known(operands)[0], operands[-1]
    if name == "invert":
        return Labels(not flag for flag in labels)
    if name in ("eq", "ne") and isinstance(last, str):
        return Labels((label == last) == (name == "eq") for label in labels)
    if name in ("and_", "or_"):
        return Labels((all if name == "and_" else any)(pair) for pair in zip(first, last, strict=True))
    if name in ("add", "iadd"):
        raise at.not_understood()
    return MISSING

"""`frame.columns`: a list with the few methods of an Index that choose among names."""

from typing import Any

from auditor.model.lineage import Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.builtin_functions import require_quick_pattern
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import require_countable
from auditor.readers.python.interpreter.values import MISSING, Library, Value


class Labels(list[Any]):
    """The names of a frame's columns, or a test of each."""


class _LabelText(Labels):
    """`frame.columns.str`"""


@ops.attribute.register
def _attribute(labels: Labels, name: str, at: Call) -> Value:
    if name in ("values", "array"):
        return Labels(labels)
    return _LabelText(labels) if name == "str" else ops.bound_method(labels, name)


@ops.call_method.register
def _method(labels: Labels, name: str, call: Call) -> Value:
    if name in ("tolist", "to_list"):
        return list(labels)
    if name in ("copy", "to_numpy", "unique", "astype"):
        return Labels(labels)
    if name == "duplicated" and not (call.args or call.kwargs):
        return Labels(label in labels[:position] for position, label in enumerate(labels))
    if name == "map":
        return Labels(call.known([call.run(call.raw(0), label) for label in labels]))
    other = call.names(0)
    match name:
        case "drop":
            return Labels(label for label in labels if label not in other)
        case "difference":
            remaining = [label for label in labels if label not in other]
            return Labels(remaining if call.get(1, "sort") is False else call.really(sorted, remaining))
        case "intersection":
            return Labels(label for label in labels if label in other)
        case "union":
            return Labels(call.really(sorted, dict.fromkeys([*labels, *other])))
        case "isin":
            return Labels(label in other for label in labels)
        case "get_loc" | "index":
            return labels.index(other[0])
    raise call.not_understood()


@ops.call_method.register
def _text_method(labels: _LabelText, name: str, call: Call) -> Value:
    options = dict(call.kwargs)
    is_pattern = options.pop("regex", name in ("contains", "match"))
    if options:
        raise call.not_understood()
    if is_pattern:
        require_quick_pattern(call.text(0), labels, call)
        search = Library({"contains": "re.search", "match": "re.match", "replace": "re.sub"}[name])
        results = call.known([call.run(search, *call.args, label) for label in labels])
        return Labels(results if name == "replace" else map(bool, results))
    if name == "len":
        return Labels(len(str(label)) for label in labels)
    if name == "contains":
        return Labels(call.text(0) in str(label) for label in labels)
    return Labels(ops.call_method(label, name, call.given(*call.args)) for label in labels)


@ops.item.register
def _item(labels: Labels, key: Value, at: Call) -> Value:
    key = at.plain(ops.as_key(key, at))
    require_countable(labels, key)
    if not isinstance(key, list):
        chosen = at.really(labels.__getitem__, key)
        return Labels(chosen) if isinstance(key, slice) else chosen
    if all(isinstance(part, bool) for part in key):
        return Labels(label for label, keep in zip(labels, key, strict=True) if keep)
    return Labels(at.really(labels.__getitem__, position) for position in key)


@ops.set_item.register
def _set_item(labels: Labels, key: Value, new: Value, at: Call) -> None:
    at.context.unknown = at.unknown("renames a column behind its frame's back")
    raise Unreadable(at.context.unknown)


@ops.operate.register
def _operate(labels: Labels, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    first, last = at.known(operands)[0], operands[-1]
    if name == "invert":
        return Labels(not flag for flag in labels)
    if name in ("eq", "ne") and isinstance(last, str | int):
        return Labels((label == last) == (name == "eq") for label in labels)
    if name in ("and_", "or_"):
        return Labels(
            (all if name == "and_" else any)(pair)
            for pair in zip(ops.elements(first, at), ops.elements(last, at), strict=True)
        )
    if name in ("add", "iadd"):
        raise at.not_understood()
    return MISSING

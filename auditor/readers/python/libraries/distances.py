"""Trees and distance matrices, with which a script finds its own matches."""

from functools import partial

from auditor.model.recipe import blocked, step
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.matching.neighbours import compared, nearest_row, nearest_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Instance, Native, Value
from auditor.readers.python.libraries.adapter import not_a_fit

# Under these, a row is near those whose values are near its own.
_METRICS = ("euclidean", "sqeuclidean", "minkowski", "manhattan", "cityblock", "l1", "l2", "mahalanobis", "seuclidean")


def _compares(count: int, call: Call) -> bool:
    """Whether a call is given just this many tables, and a metric that is known."""
    if len(call.args) < count or not all(isinstance(each, Frame) for each in call.args[:count]):
        return False
    is_plain_call = len(call.args) <= count + 1 and call.kwargs.keys() <= {"metric", "VI", "leafsize", "leaf_size"}
    return is_plain_call and call.raw(count, "metric", default="euclidean") in _METRICS


def tree(call: Call) -> Value:
    """`KDTree` or `BallTree`."""
    if not _compares(1, call):
        return not_a_fit(call)
    query = partial(_query, as_state(call.args[0], call), call.name.startswith("scipy"))
    return Instance({"query": Native(query)})


def _query(known: FrameState, is_scipy: bool, call: Call) -> Value:
    if len(call.args) > 2 or call.kwargs.keys() - {"k", "return_distance"}:
        raise call.not_understood()
    asked, count = as_state(call.raw(0), call), call.plain(call.raw(1, "k", default=1))
    if is_scipy and count == 1:
        return nearest_row(known, asked, call)
    found = nearest_rows(known, asked, blocked(call.site, stand_in=step("value", count)), call)
    return found if call.plain(call.raw(None, "return_distance", default=True)) else found[1]


def matrix(call: Call) -> Value:
    """`cdist` or `pairwise_distances`."""
    if not _compares(2, call):
        return not_a_fit(call)
    asked, known = (as_state(each, call) for each in call.args[:2])
    metric = blocked(call.site, stand_in=step("value", "euclidean"))
    return compared(known, asked, step("distances", asked.recipe, known.recipe, metric, site=call.site), call)


def nearest(call: Call) -> Value:
    """`pairwise_distances_argmin`, with or without `_min`."""
    if not _compares(2, call):
        return not_a_fit(call)
    distances, positions = nearest_row(as_state(call.args[1], call), as_state(call.args[0], call), call)
    return (positions, distances) if call.last_name.endswith("_min") else positions

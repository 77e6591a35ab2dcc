"""Cross-validation's splitters, and resampling. A loop over folds is read once, with all the rows on either side."""

from dataclasses import replace

from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.resampling import note_sample, one_fold
from auditor.readers.python.frames.rows import keep_rows
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, Handler
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries.models import fitted_quantity
from auditor.records import record


@record
class Splitter:
    """Something that divides rows into folds."""

    covers_all: bool
    """Whether every row is held out in some fold."""


def splitters(names: str, *, covers_all: bool) -> dict[str, Handler]:
    """The handlers for classes of splitters."""
    return dict.fromkeys(names.split(), lambda call: Splitter(covers_all))


@ops.call_method.register
def _splitter_method(splitter: Splitter, name: str, call: Call) -> Value:
    if name != "split":
        return fitted_quantity(call)
    return [one_fold(as_state(call.raw(0, "X"), call), call, covers_all=splitter.covers_all)]


def resample(call: Call) -> Value:
    """The same random rows of each table."""
    if not call.args or call.kwargs.keys() - {"replace", "n_samples", "random_state", "stratify"}:
        raise call.not_understood()
    states = [as_state(part, call) for part in call.args]
    numbers = step("row_numbers", states[0].recipe)
    replaces = call.last_name == "resample" and call.raw(None, "replace") is not False
    options = {"frac": 1, "replace": replaces, "random_state": call.evaluator.draws}
    positions = blocked(call.site, stand_in=Step(".sample", (numbers,), options))
    note_sample(states[0], positions, call, is_resample=replaces)
    identity = object()
    drawn = (keep_rows(each, positions, [], call, sort_keys=(), order=(each.rows.order, positions)) for each in states)
    frames = [Frame(replace(each, rows=replace(each.rows, identity=identity))) for each in drawn]
    return frames[0] if len(frames) == 1 else frames

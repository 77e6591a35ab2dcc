"""Rows that chance picks: resamples, and the folds of a cross-validation."""

from dataclasses import replace

from auditor.model.recipe import Step, step
from auditor.readers.python.frames.frame import Frame, sourceless
from auditor.readers.python.frames.state import Fold, FrameState, RowState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.repetition import enters_loop


def note_sample(state: FrameState, positions: Step, at: Call, *, is_resample: bool) -> None:
    """Note a random sample of the rows. A resample stands for the whole table, and any other sample for itself."""
    at.evaluator.draws += 1
    if is_resample:
        at.context.usage.resamples[positions] = step("row_numbers", state.recipe)


def one_fold(state: FrameState, at: Call, *, covers_all: bool) -> tuple[Frame, Frame]:
    """The positions that a model learns from and those held out. Over all the folds, either side has every row."""
    positions = sourceless(step("numpy.arange", step("len", state.recipe), site=at.site))
    learning, held_out = (
        Frame(replace(positions, rows=RowState(fold=Fold(covers_all=is_whole)), logic=("fold", ())))
        for is_whole in (False, covers_all)
    )
    return learning, held_out


@enters_loop.register
def _enters_loop(frame: Frame) -> bool:
    if frame.state.logic != ("fold", ()) or frame.state.rows.fold is None:
        return False
    frame.state.rows.fold.is_in_loop = True
    return True

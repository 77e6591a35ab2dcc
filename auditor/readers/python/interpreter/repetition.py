"""Loops that repeat one computation, as a bootstrap or a simulation does. They are not followed turn by turn."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, singledispatch
from typing import TypeVar

from auditor.model.lineage import Unknown
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.values import Instance, Value, contents
from auditor.redaction import shortened

_MOST_TURNS = 10
"""A repetition with no more turns than this is followed to its end."""
_MOST_STEPS, _MOST_UNSURE_STEPS = 30_000, 3000
"""What the rest of any other loop over numbers may take."""
_STEPS_OF_A_FIT = 250
T = TypeVar("T")


@singledispatch
def enters_loop(value: Value) -> bool:
    """Note that a loop gives its variable this value. True if the value stands for each of several folds."""
    return False


class Repetition:
    """What the turns of one loop have done so far."""

    def __init__(self, at: Call, draws_before: int) -> None:
        self._at, self._steps, self._draws = at, at.evaluator.steps, draws_before
        self._branches, self._fits = at.evaluator.undo_log.branches, len(at.context.fits)
        self.is_of_estimates = False
        """Whether a turn has estimated something on rows or values that were drawn at random."""

    def noted(self, turn: Callable[[], T]) -> T:
        """Follow a turn. If chance has a part in the loop, its estimates are replicates."""
        context = self._at.context
        fits, summaries = len(context.fits), len(context.usage.summaries)
        resamples = len(context.usage.resamples)
        result = turn()
        if self._at.evaluator.draws > self._draws:
            made = [fit.identity for fit in context.fits[fits:]]
            if len(context.usage.summaries) > summaries:
                made += list(context.usage.summaries)[summaries:]
            context.usage.replicates.update(made, list(context.usage.resamples)[resamples:])
            self.is_of_estimates |= bool(made)
        return result

    def is_worth_following(self, done: int, left: int) -> bool:
        """Whether the turns that are left should each be read."""
        if not done or left <= _MOST_TURNS:
            return True
        evaluator = self._at.evaluator
        steps = evaluator.steps - self._steps + _STEPS_OF_A_FIT * (len(evaluator.context.fits) - self._fits)
        # A turn whose way is not known is slow to follow, and what it changes is in doubt anyway.
        allowed = _MOST_UNSURE_STEPS if evaluator.undo_log.branches > self._branches else _MOST_STEPS
        return not self.is_of_estimates and steps / done * left < allowed

    def rest(self) -> Unknown:
        """What stands for all that the loop changes in the turns that are not followed."""
        return self._at.unknown("has too many turns to follow one by one")


@contextmanager
def in_turn(target: ast.expr, value: Value, at: Call) -> Iterator[None]:
    """Bind a loop's target, and let the fits of this turn know of it."""
    at.evaluator.assign(target, value, at.scope)
    at.evaluator.turns.append((target, value))
    try:
        yield
    finally:
        at.evaluator.turns.pop()


def turn_text(target: ast.expr, value: Value) -> str:
    """A turn by the first name, number or list of names in it. Empty if it has none."""
    if isinstance(target, ast.Tuple | ast.List) and isinstance(value, tuple | list):
        parts = list(zip(target.elts, value, strict=False))
        # The counter of `enumerate` says less than a name does.
        texts = (turn_text(*part) for part in sorted(parts, key=lambda part: isinstance(part[1], int)))
        return next(filter(None, texts), "")
    if isinstance(value, Instance | dict):
        members = (value.attributes if isinstance(value, Instance) else value).values()
        value = next((each for each in members if isinstance(each, str)), value)
    is_simple = all(
        isinstance(each, str | int | float) for each in (value if isinstance(value, list | tuple) else [value])
    )
    return shortened(f"{ast.unparse(target)}={value!r}", 60) if is_simple else ""


def turns(
    iterable: Value,
    turn: Callable[[Value], T],
    repeatedly: Callable[[Callable[[], T], Unknown], T],
    at: Call,
    *,
    draws_before: int,
) -> Iterator[Callable[[], T]]:
    """A loop's turns. The last may stand for all that are left, which `repeatedly` follows as one."""
    repetition = Repetition(at, draws_before)
    values = at.evaluator.attempt(at, ops.elements, iterable, at)
    if isinstance(values, Unknown):
        yield partial(repetition.noted, partial(repeatedly, lambda: turn(ops.any_element(iterable, at)), values))
        return
    # A list that its own loop edits is walked as Python walks it, skipped elements and all.
    values = iterable if type(iterable) is list else values
    is_of_numbers = all(isinstance(value, int | float) for value in values)
    # A loop over folds has one turn, which stands for them all.
    folds = sum(map(enters_loop, contents(values))) if len(values) == 1 else 0
    at.evaluator.draws += folds
    is_of_draws = is_of_numbers or at.evaluator.draws > draws_before
    for done, value in enumerate(values):
        if is_of_numbers and not repetition.is_worth_following(done, len(values) - done):
            number = ops.any_element(range(len(values)), at)
            yield partial(repetition.noted, partial(repeatedly, partial(turn, number), repetition.rest()))
            return
        # A loop over specifications makes several models, whatever it draws.
        yield partial(repetition.noted, partial(turn, value)) if is_of_draws else partial(turn, value)

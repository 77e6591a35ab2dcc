"""The recipe of a function that branches on statistics of its argument, so that each group may go its own way."""

from collections.abc import Callable
from dataclasses import dataclass, field

from auditor.model.lineage import Unreadable
from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.frame import for_replay
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Halt, Value

_MOST_WAYS, _MOST_TESTS = 32, 12


@dataclass(eq=False, repr=False)
class Way:
    """The answers to give to one run's tests. Any further test is taken to hold."""

    answers: list[bool]
    tests: list[Step] = field(default_factory=list)

    def __call__(self, value: Value) -> None:
        """It stands among the watchers, as a sign that statistics are not of the whole table."""

    def decide(self, test: Step) -> bool:
        if len(self.tests) == _MOST_TESTS:
            raise Unreadable("has too many tests to follow each way")
        self.tests.append(test)
        self.answers += [True] * (len(self.tests) - len(self.answers))
        return self.answers[len(self.tests) - 1]


def by_each_way(run: Callable[[], Value], at: Call) -> Step:
    """What `run` gives, as a choice among its ways. It is followed once for each, and what that changes is undone."""
    evaluator, fits = at.evaluator, at.context.fits
    before, ways = (len(fits), evaluator.draws), 0

    def follow(answers: list[bool]) -> Step:
        nonlocal ways
        if (ways := ways + 1) > _MOST_WAYS:
            return blocked(at.site)
        way = Way(list(answers))
        recipe = _result(run, way, at)
        for place in reversed(range(len(answers), len(way.tests))):
            recipe = step("choice", way.tests[place], recipe, follow([*way.answers[:place], False]), site=at.site)
        return recipe

    # With predictions about, each run's summaries would pass for further estimates.
    recipe = blocked(at.site) if at.context.usage.predicted else follow([])
    is_exact = before == (len(fits), evaluator.draws)
    del fits[before[0] :]
    return recipe if is_exact else blocked(at.site)


def _result(run: Callable[[], Value], way: Way, at: Call) -> Step:
    undo_log = at.evaluator.undo_log
    undo_log.open()
    at.evaluator.watchers.append(way)
    branches = undo_log.branches
    try:
        value = run()
        # A test that is no statistic leaves the way itself in doubt.
        return step("value", for_replay(value, at)) if undo_log.branches == branches else blocked(at.site)
    except Halt:
        return blocked(at.site)
    finally:
        at.evaluator.watchers.pop()
        for container in undo_log.close().mutated.values():
            undo_log.invalidate(container, at.unknown())

"""The steps of a search for the nearest candidate: distances, a caliper, and the pick."""

from dataclasses import replace

from auditor.model.lineage import Derived, Kind
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.elementwise import as_array
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.indexing import index_of
from auditor.readers.python.frames.matching.neighbours import nearest_row
from auditor.readers.python.frames.matching.values import (
    Assumed,
    Caliper,
    Distance,
    Each,
    Few,
    Place,
    Pool,
    refusal,
)
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import Value

_MOST_NEIGHBOURS = 10
_WIDEST_CALIPER = 0.25
_CANDIDATES_FOR_EACH = 2
_FORMS = {
    ("signed", "abs"): "absolute",
    ("signed", "square"): "squared",
    ("absolute", "square"): "squared",
    ("squared", "sqrt"): "absolute",
}


def as_pool(value: Value) -> Pool:
    """Rows that are the same in every turn are a pool too."""
    if isinstance(value, Frame):
        return Pool(value.state)
    if isinstance(value, Pool):
        return value
    raise refusal()


def each(state: FrameState, at: Call) -> Each:
    """Values go by position, since a row and its match have different labels."""
    return Each(replace(as_array(state, at), logic=state.logic) if state.series and not state.array else state)


def of_match(state: FrameState, at: Call) -> FrameState:
    """Labels or positions that pick the rows of pairs, and so are no condition on the population."""
    lineage = Derived(Kind.MATCH, (state.only.lineage,), at.site)
    return replace(state, columns={None: state.only._replace(lineage=lineage)})


def reshaped(distance: Distance, name: str, axis: Value = None) -> Distance:
    """A distance after a function that keeps its order, or that makes one distance of several columns."""
    if form := _FORMS.get((distance.form, name)):
        return replace(distance, form=form)
    if distance.is_by_column and axis == 1 and name == ("norm" if distance.form == "signed" else "sum"):
        return replace(distance, form="absolute" if name == "norm" else distance.form, is_by_column=False)
    raise refusal()


class Search:
    """The searches of one loop."""

    def __init__(self, at: Call) -> None:
        self._at = at
        self._found: list[tuple[Distance, tuple[Frame, Frame]]] = []
        self.has_caliper = self.uses_up = False

    @property
    def has_matched(self) -> bool:
        return bool(self._found)

    @property
    def may_run_out(self) -> bool:
        """Without replacement or a caliper, the last rows get whatever is left of a small pool."""
        if self.has_caliper or not self.uses_up:
            return False
        sizes = ((step("len", one.pool.state.recipe), step("len", one.own.recipe)) for one, _ in self._found)
        tests = (step("operator.lt", pool, step("operator.mul", own, _CANDIDATES_FOR_EACH)) for pool, own in sizes)
        return any(self._at.context.view.roughly(test) for test in tests)

    def _nearest(self, distance: Distance) -> tuple[Frame, Frame]:
        caliper = distance.pool.caliper
        if distance.form == "signed" or distance.is_by_column or (caliper and not _same(caliper.distance, distance)):
            raise refusal()
        if not distance.pool.state.rows.beyond(distance.own.rows):
            # The row is among its own candidates, which only untied values would show.
            raise refusal()
        found = next((found for other, found in self._found if _same(other, distance)), None)
        if found is None:
            found = nearest_row(distance.pool.state, distance.own, self._at)
            self._found.append((distance, found))
        return found

    def least(self, distance: Distance) -> Each:
        least, positions = self._nearest(distance)
        if distance.pool.is_used_up:
            least = Frame(least.state.then(step("unless_taken", least.state.recipe, positions.state.recipe)))
        return self.operated("pow", least, 2) if distance.form == "squared" else Each(least.state)

    def position(self, distance: Distance) -> Each | Place:
        positions = self._nearest(distance)[1].state
        return Place(distance.pool, positions) if distance.pool.thinning else Each(positions)

    def row(self, table: FrameState, distance: Distance) -> Each:
        """The match's entry in a table or column that has the pool's rows."""
        if table.rows.identity is not distance.pool.state.rows.identity:
            raise refusal()
        return each(choose_rows(table, self._nearest(distance)[1], "iloc", self._at), self._at)

    def label(self, distance: Distance) -> Each:
        if distance.pool.state.array:
            raise refusal()
        return self.row(index_of(distance.pool.state, self._at), distance)

    def is_least(self, distance: Distance, value: Value) -> bool:
        """Whether a lookup in the distances is one of the match's own entry."""
        positions = self._nearest(distance)[1].state
        found = value.positions if isinstance(value, Place) else value.state if isinstance(value, Each) else None
        return found is positions

    def is_label(self, distance: Distance, value: Value) -> bool:
        return isinstance(value, Each) and _same_steps(value.state.recipe, self.label(distance).state.recipe)

    def any_left(self, pool: Pool) -> Each | Assumed:
        if pool.caliper is None:
            return Assumed(True)
        return self.operated("le", Frame(self.least(pool.caliper.distance).state), pool.caliper.width)

    def note_caliper(self, width: Value) -> None:
        self.has_caliper |= not (isinstance(width, int | float) and width > _WIDEST_CALIPER)

    def operated(self, name: str, *operands: Value) -> Each:
        """An operator on single values."""
        result = apply_operator(name, operands, self._at)
        if not (isinstance(result, Frame) and result.state.series):
            raise refusal()
        return Each(result.state)


def few(first: Value, count: Value) -> Few:
    """The mean of a few neighbours is as sound as the nearest. That of many is not."""
    if not (isinstance(count, int) and 0 < count <= _MOST_NEIGHBOURS):
        raise refusal()
    return Few(first, count)


def within(pool: Pool, caliper: Caliper) -> Pool:
    """The candidates inside a caliper."""
    if pool.caliper or pool.state.rows.identity is not caliper.distance.pool.state.rows.identity:
        raise refusal()
    return replace(pool, thinning=object(), caliper=caliper)


def _same(first: Distance, second: Distance) -> bool:
    return _same_steps(*([one.pool.state.recipe, one.own.recipe] for one in (first, second)))


def _same_steps(first: object, second: object) -> bool:
    if first is second:
        return True
    if isinstance(first, Step) and isinstance(second, Step):
        is_alike = first.operation == second.operation != "blocked" and first.kwargs == second.kwargs
        return is_alike and _same_steps(first.args, second.args)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_same_steps, first, second))
    return first == second

"""Operators, brackets, attributes and calls on what differs by turn. Whatever is not listed is refused."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.model.lineage import Derived, Kind, ancestry
from auditor.model.recipe import step
from auditor.readers.python.frames.frame import Frame, Statistic, as_state
from auditor.readers.python.frames.indexing import Indexer, index_of
from auditor.readers.python.frames.matching.search import Search, as_pool, each, few, of_match, reshaped, within
from auditor.readers.python.frames.matching.values import (
    Assumed,
    Caliper,
    Distance,
    Each,
    Few,
    Indexed,
    Place,
    Pool,
    Taken,
    Unused,
    refusal,
)
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value

_ALL = slice(None)
_SAME_VALUES = ("copy", "to_numpy", "tolist", "to_list", "array", "asarray", "list")
_SYNONYMS = {"absolute": "abs", "fabs": "abs", "nanargmin": "argmin", "nanmin": "min", "flatten": "ravel"}
_COMPARISONS = ("lt", "le", "gt", "ge")
_TESTS = (*_COMPARISONS, "eq", "ne", "and_", "or_", "invert", "is_repeated")


def is_of_match(state: FrameState) -> bool:
    """Whether the values or the rows come of a search for neighbours."""
    pasts = [*(column.lineage for column in state.columns.values()), *(one.test for one in state.rows.filters)]
    return any(isinstance(one, Derived) and one.kind is Kind.MATCH for past in pasts for one in ancestry(past))


class Operations:
    """Each gives, for all turns at once, what the script's own step gives in one."""

    def __init__(self, at: Call) -> None:
        self._at, self.search = at, Search(at)

    def operator(self, name: str, *operands: Value) -> Value:
        match name, operands:
            case "sub", (Each(own), Frame() | Pool() as other) | (Frame() | Pool() as other, Each(own)):
                pool = as_pool(other)
                return Distance(pool, own, is_by_column=not pool.state.series)
            case "pow", (Distance() as distance, 2):
                return reshaped(distance, "square")
            case "lt" | "le", (Distance() as distance, int() | float() | Statistic(scalar=True) as width):
                self.search.note_caliper(width)
                return Caliper(distance, width)
            case "invert", (Unused(holds),):
                return Unused(not holds)
            case "not_", (test,):
                test = self.truth(test)
                return Assumed(not test.holds) if isinstance(test, Assumed) else self.operator("invert", test)
            case "contains", (Taken(), Each(state)) if state.logic == ("index", ()) or is_of_match(state):
                return Each(of_match(state.then(step("is_repeated", state.recipe)), self._at))
            case "and_" | "or_", (Assumed(holds), other) | (other, Assumed(holds)) if holds == (name == "and_"):
                return other
            case "gt" | "ne" | "eq", (Indexed(kind="size") as size, 0):
                return self.operator("not_", size) if name == "eq" else self.truth(size)
        return self._of_single_values(name, operands)

    def _of_single_values(self, name: str, operands: Sequence[Value]) -> Each:
        for part in operands:
            is_single = part.state.series if isinstance(part, Each) else isinstance(part, Statistic) and part.scalar
            if not (is_single or isinstance(part, int | float | str)):
                raise refusal()
        if name in _COMPARISONS and isinstance(first := operands[0], Each) and is_of_match(first.state):
            self.search.note_caliper(operands[1])
        return self.search.operated(name, *(Frame(one.state) if isinstance(one, Each) else one for one in operands))

    def truth(self, value: Value) -> Each | Assumed:
        match value:
            case Assumed():
                return value
            case Each(state) if state.recipe.operation.removeprefix("operator.") in _TESTS:
                return value
            case Indexed(Pool() as pool, "size") | Indexed(Distance(pool), "size"):
                return self.search.any_left(pool)
        raise refusal()

    def attribute(self, owner: Value, name: str) -> Value:
        match owner, name:
            case Few(Each(state), count), "index" if not state.array:
                return Few(self.attribute(Each(state), "name"), count)
            case Few(Indexed(Distance() as distance, "least"), count), "index":
                return Few(self.search.label(distance), count)
            case Few(Each(state)), "values" if not state.series:
                raise refusal()
            case Few() | Each(), "values":
                return owner
            case Pool() | Distance(), "empty":
                return self.operator("not_", Indexed(owner, "size"))
            case Pool() | Distance() | Few(), "loc" | "at" | "iloc" | "index":
                return Indexed(owner, "loc" if name == "at" else name)
            case Pool(), "values":
                return replace(owner, state=as_state(ops.attribute(Frame(owner.state), name, self._at), self._at))
            case Each(state), "name" | "Index" if not (state.series or state.array or state.has(name)):
                return each(index_of(state, self._at), self._at)
            case Each() | Pool() | Few(), _ if name not in ("name", "index", "size", "shape", "T"):
                return self.item(owner, name)
        raise refusal()

    def item(self, owner: Value, key: Value) -> Value:
        match owner, key:
            case list() | tuple() | dict(), int() | str():
                return ops.item(owner, key, self._at)
            case Indexer(frame, kind), _:
                return self._looked_up(Pool(frame.state), kind, key)
            case Indexed(Pool() as pool, "index"), _:
                return self._looked_up(replace(pool, state=index_of(pool.state, self._at)), "iloc", key)
            case Indexed(Pool() as pool, "loc" | "iloc" as kind), _:
                return self._looked_up(pool, kind, key)
            case Pool(distances=added), str() if key in added:
                return replace(added[key], pool=replace(owner, state=added[key].pool.state, distances={}))
            case Pool(state), str() | [str(), *_] if not state.series:
                return replace(owner, state=self._columns(state, key), distances={})
            case Frame() | Pool(), _:
                pool = as_pool(owner)
                if pool.state.series or pool.state.array or isinstance(key, Caliper | Unused):
                    is_by_position = pool.state.array or pool.state.logic == ("index", ())
                    return self._looked_up(pool, "iloc" if is_by_position else "loc", key)
            case Distance(), _:
                return self._distance_at(owner, "iloc" if owner.pool.state.array else "loc", key)
            case Indexed(Distance() as distance, "order"), slice(start=None | 0, stop=count, step=None):
                return few(self.search.position(distance), count)
            case Indexed(Distance() as distance, "loc" | "iloc" | "index" as kind), _:
                return self._distance_at(distance, kind, key)
            case Indexed(Few(first), "iloc"), 0:
                return self._known(first)
            case Few(Each(state) as first, count), str() if not state.series:
                return Few(self.item(first, key), count)
            case Few(first), 0 if not isinstance(first, Indexed):
                return first
            case Few(Each() as first), (0, 0):
                return self.item(first, 0)
            case Few(first, 0), slice(start=None | 0, stop=count, step=None):
                return few(first, count)
            case Each(state), str() | [str(), *_] if not (state.series or state.array):
                return each(self._columns(state, key), self._at)
            case Each(state), int() if state.series:
                return Each(as_state(ops.item(Frame(state), (_ALL, key), self._at), self._at))
        raise refusal()

    def _known(self, first: Value) -> Value:
        return (
            self.search.least(first.owner)
            if isinstance(first, Indexed) and isinstance(first.owner, Distance)
            else first
        )

    def _columns(self, table: FrameState, key: Value) -> FrameState:
        site = self._at.site
        return table.column(key, site) if isinstance(key, str) else table.select(self._at.given(key).names(0), site)

    def _distance_at(self, distance: Distance, kind: str, key: Value) -> Value:
        if isinstance(key, Caliper | Unused):
            return replace(distance, pool=as_pool(self._looked_up(distance.pool, kind, key)))
        if self.search.is_label(distance, key) if kind == "loc" else self.search.is_least(distance, key):
            return self.search.label(distance) if kind == "index" else self.search.least(distance)
        raise refusal()

    def _looked_up(self, pool: Pool, kind: str, key: Value) -> Value:
        state = pool.state
        match key:
            case tuple((rows, str() as name)) if kind == "loc":
                if name in pool.distances:
                    return self._distance_at(pool.distances[name], kind, rows)
                return self.item(self._looked_up(pool, kind, rows), name)
            case tuple((rows, columns)) if state.array or columns == _ALL:
                found = self._looked_up(pool, kind, rows)
                return found if columns == _ALL else self.item(found, columns)
            case list((row,)) | Few(row, 1):
                return Few(self._looked_up(pool, kind, row))
            case Few(row, count):
                return Few(self._looked_up(pool, kind, row), count)
            case Caliper():
                return within(pool, key)
            case Unused(True):
                self.search.uses_up = True
                return replace(pool, thinning=object(), is_used_up=True)
            case Place(other, positions) if kind == "iloc" and _has_same_rows(pool, other):
                row = each(choose_rows(state, Frame(positions), kind, self._at), self._at)
                return self._with_distances(row, pool, key)
            case Each(_, counts) if kind == "iloc" and _is_counted(pool, counts):
                return each(state, self._at)
            case Each(keys) if keys.series and not (kind == "iloc" and pool.thinning):
                row = each(choose_rows(state, Frame(keys), kind, self._at), self._at)
                return self._with_distances(row, pool, key, kind)
        raise refusal()

    def called(self, name: str, owner: Value, call: Call) -> Value:
        """A method, or the function of numpy's or Python's that does the same."""
        name, search = _SYNONYMS.get(name, name), self.search
        match owner, name, call.args, call.kwargs:
            case Distance() as distance, "sum" | "norm", (), {"axis": axis, **others} if not others:
                return reshaped(distance, name, axis)
            case _, _, _, options if options.keys() - {"columns", "by", "n"}:
                raise refusal()
            case Distance() as distance, _, _, _:
                return self._of_distance(distance, name, call)
            case Pool() as pool, "nsmallest" | "sort_values", _, _:
                is_sort = name == "sort_values"
                key = self.item(pool, call.text(0 if is_sort else 1, "by", "columns"))
                if isinstance(key, Distance) and len(call.args) <= 2 - is_sort:
                    first = self._with_distances(search.row(pool.state, key), pool, search.position(key))
                    return Few(first, 0) if is_sort else few(first, call.raw(0, "n"))
            case Few(first, 0), "head", (count,), _:
                return few(first, count)
            case Pool() | Frame(), "drop", (Taken(),), _:
                return self._looked_up(as_pool(owner), "loc", Unused(True))
            case Indexed(Pool(), "index") | Frame(state=FrameState(logic=("index", ()))), "isin", (Taken(),), _:
                return Unused(False)
            case Pool(), "len", (), _:
                return Indexed(owner, "size")
            case Few(Each(state) as first, count), "mean" | "item" | "float", (), _ if state.series and count:
                return first
            case Few(Each(state), 1), "ravel", (), _ if state.series:
                return owner.first
            case Each(state), "reshape", (1, -1), _:
                return Few(owner)
            case Each(state), "abs" | "argmin" | "min" | "mean", (), _ if state.series:
                across = {} if name == "abs" else {"axis": 1}
                return Each(as_state(ops.call_method(Frame(state), name, call.given(**across)), self._at))
            case Each(state), "float" | "item", (), _ if state.series:
                return owner
            case Each(state), "int", (), _ if state.logic == ("index", ()):
                return owner
            case Each(state), "to_dict", (), _ if not state.series:
                return owner
            case Each() | Few() | Pool(), _, (), _ if name in _SAME_VALUES and not call.kwargs:
                return owner if name == "copy" else self.attribute(owner, "values")
        raise refusal()

    def _with_distances(self, row: Each, pool: Pool, key: Value, kind: str = "iloc") -> Each:
        """A pool's row has the columns that the turn has added, which are known for the match alone."""
        for name, distance in pool.distances.items():
            least = self._distance_at(replace(distance, pool=replace(pool, state=distance.pool.state)), kind, key)
            assert isinstance(least, Each)
            recipe = step("assign", row.state.recipe, name, least.state.recipe, site=self._at.site)
            row = Each(row.state.with_columns({name: least.state.only}, recipe))
        return row

    def _of_distance(self, distance: Distance, name: str, call: Call) -> Value:
        search = self.search
        match name, [*call.args, *call.kwargs.values()]:
            case "idxmin", []:
                return search.label(distance)
            case "argmin", []:
                return search.position(distance)
            case "min", []:
                return search.least(distance)
            case "len", []:
                return Indexed(distance, "size")
            case "nsmallest", [count]:
                return few(Indexed(distance, "least"), count)
            case "sort_values", []:
                return Few(Indexed(distance, "least"), 0)
            case "argsort", []:
                return Few(search.position(distance), 0) if distance.pool.state.array else Indexed(distance, "order")
            case "ravel", [] if not distance.is_by_column:
                return distance
            case _, []:
                return reshaped(distance, name)
        raise refusal()


def _is_counted(pool: Pool, counts: FrameState | None) -> bool:
    is_whole = not (pool.thinning or pool.distances)
    return is_whole and counts is not None and counts.rows.identity is pool.state.rows.identity


def _has_same_rows(first: Pool, second: Pool) -> bool:
    return first.thinning is second.thinning and first.state.rows.identity is second.state.rows.identity

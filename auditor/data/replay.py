"""Following a recipe in real pandas and numpy. Only what the table of operations lists can be called."""

import copy
import operator
import pkgutil
import shlex
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from auditor.data import unmade
from auditor.data.packed import unpacking
from auditor.data.replay_limits import Allowance
from auditor.data.replay_steps import STEPS, facts_of
from auditor.data.replay_steps.groups import positions_in_groups
from auditor.data.replay_steps.guards import widened, within_size
from auditor.errors import AuditError, CannotFit
from auditor.model.operations import Shape, replayed
from auditor.model.places import Site
from auditor.model.recipe import REDUCTIONS, Step, Template, step, steps_behind, steps_in

_WAY_OUT = "Use --run, or save the prepared table and audit it with --data and --formula."
_MOST_GROUPS = 20_000
_LOSE_ROWS = ("take", ".dropna", ".drop")
_PLAIN_STATISTICS = (".mean", ".median", ".std", ".var", ".min", ".max", ".sum", ".count")
# pandas looks these methods' string arguments up as method names.
_DISPATCHING_METHODS = {"agg", "aggregate", "transform"}
_TYPES: dict[str, Any] = {
    **{f"builtins.{kind.__name__}": kind for kind in (int, float, str, bool, object)},
    **{f"numpy.{kind}{bits}": getattr(np, f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{
        f"numpy.{kind}": getattr(np, kind)
        for kind in ("float16", "float32", "float64", "number", "integer", "floating", "bool_")
    },
    **{f"numpy.{kind.__name__}": kind for kind in (int, float, str, bool, object)},
}
# Options that could reach the network, or write into a value that other steps share.
_NEVER_REPLAYED = {"storage_options", "inplace", "out"}
_resolve = cache(pkgutil.resolve_name)


class Replay:
    """Evaluates each step once. With `changes`, the steps that depend on them are evaluated afresh."""

    def __init__(
        self, changes: Mapping[Step, Step] | None = None, base: "Replay | None" = None, hold_facts: bool = False
    ) -> None:
        self._changes = changes or {}
        self._base = base
        self._hold_facts = hold_facts
        self._values: dict[Step, Any] = {}
        self._affected: dict[Step, bool] = {}
        self._allowance: Allowance = copy.copy(base._allowance) if base else Allowance()

    def changed(self, changes: Mapping[Step, Step], hold_facts: bool = False) -> "Replay":
        """`hold_facts` keeps means, knots and the like as they were, as an intervention must."""
        return Replay(changes, self, hold_facts)

    def is_changed(self, recipe: Step) -> bool:
        self.value(recipe)
        return recipe in self._values

    def value(self, recipe: Step) -> Any:
        if isinstance(value := self._outcome(recipe), CannotFit):
            raise value
        unmade.require_all(value)
        return value

    def _outcome(self, recipe: Step) -> Any:
        """The value, or why there is none."""
        pending = [recipe]
        while pending:
            current = pending[-1]
            if current in self._values or current in self._affected:
                pending.pop()
                continue
            source = self._in_place_of(current)
            is_held = self._hold_facts and current.factual
            needed = [] if is_held else list(steps_in((source.args, source.kwargs)))
            if waiting := [part for part in needed if part not in self._values and part not in self._affected]:
                pending += waiting
            elif self._base and source is current and not any(part in self._values for part in needed):
                self._affected[current] = False
            else:
                self._values[current] = self._perform(source, current)
        return self._lookup(recipe)

    def _in_place_of(self, recipe: Step) -> Step:
        return self._changes.get(recipe, recipe)

    def _lookup(self, recipe: Step) -> Any:
        return self._values[recipe] if recipe in self._values or not self._base else self._base._outcome(recipe)

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, Step):
            return self._lookup(value)
        if isinstance(value, dict):
            return {self._resolved(key): self._resolved(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return (tuple if isinstance(value, tuple) else list)(map(self._resolved, value))
        return str(value) if isinstance(value, str) else value

    def _failure_among(self, needed: object) -> CannotFit | None:
        return next((each for each in map(self._lookup, steps_in(needed)) if isinstance(each, CannotFit)), None)

    def _perform(self, source: Step, current: Step) -> Any:
        """A column that cannot be made costs only the steps that look at it."""
        if source.operation == "choice":
            # The way that is not taken may fail.
            test, *ways = source.args
            return self._failure_among(test) or self._resolved(ways[not self._resolved(test)])
        if failure := self._failure_among((source.args, source.kwargs)):
            if source.operation == "assign" and not self._failure_among(source.args[:2]):
                return unmade.assigned(self._resolved(source.args[0]), self._resolved(source.args[1]), failure)
            return failure
        try:
            return self._call(source, current)
        except CannotFit as problem:
            return problem

    def _call(self, source: Step, current: Step) -> Any:
        args, kwargs = self._resolved(source.args), self._resolved(dict(source.kwargs))
        site = source.site or current.site
        place = site.place if site else (None, None)
        if source.operation == "absent":
            option = " ".join(["--data", *map(shlex.quote, args[1:])])
            raise CannotFit(f"{args[0]}. Give the table with {option}{'' if args[1:] else '.'}", *place)
        action = _allowed(source.operation, args, kwargs)
        if action is None:
            what = args[0] if source.operation == "blocked" and args[0] else _named(site)
            raise NotReplayable(f"{what} cannot be replayed. {_WAY_OUT}", *place)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                self._allowance.before(source.operation, args, kwargs)
                unmade.require_types(source.operation, args, kwargs)
                result = action(*args, **kwargs)
                unmade.require_column(result)
                self._allowance.after(source.operation, result)
                return result
        except AuditError:
            raise
        except Exception as error:
            problem = f"{_named(site)} fails on this data ({type(error).__name__})"
            raise CannotFit(f"{problem}. {_WAY_OUT}", *place, excerpt=str(error)) from None


class ApproximateReplay(Replay):
    """For checks on the data, which need neither the exact rows nor every column.

    It prefers a step's stand-in, keeps all the rows where their choice cannot be replayed, as after a split with no
    seed, and leaves out a column that cannot be made. Without `keeps_all_rows` it gives up on such a choice.
    """

    def __init__(self, changes: Mapping[Step, Step] | None = None, *, keeps_all_rows: bool = True) -> None:
        super().__init__(changes)
        self._forgiven = ("take", "assign") if keeps_all_rows else ("assign",)

    def _in_place_of(self, recipe: Step) -> Step:
        if recipe.stand_in and recipe not in self._changes:
            return step("value", recipe.stand_in)
        return super()._in_place_of(recipe)

    def _perform(self, source: Step, current: Step) -> Any:
        if source.operation != "choice" and (failure := self._failure_among((source.args, source.kwargs))):
            table = self._resolved(source.args[0]) if source.operation in self._forgiven else failure
            if source.operation == "assign" and isinstance(table, pd.DataFrame):
                return table.drop(columns=[source.args[1]], errors="ignore")
            return table if isinstance(failure, NotReplayable) else failure
        return super()._perform(source, current)


class NotReplayable(CannotFit):
    """A step that only running the script can make."""


def _named(site: Site | None) -> str:
    return f"`{site.brief}`" if site and site.text else "a step"


def _allowed(operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[..., Any] | None:
    """What performs a step, if anything may."""
    package, _, name = operation.rpartition(".")
    if operation in STEPS:
        return STEPS[operation].perform
    if operation == "each_group":
        return _each_group
    if operation == "each_result":
        return _each_result
    if operation == "constant":
        return _TYPES.__getitem__ if args[0] in _TYPES else None
    row = replayed(operation)
    if row is None or kwargs.keys() & _NEVER_REPLAYED:
        return None
    if kwargs.get("engine") == "numba" or not _names_only_reductions(_aggregations(name, args, kwargs), {}):
        return None
    if operation.startswith("@"):
        return operator.attrgetter(operation[1:])
    if not package:
        if name in _DISPATCHING_METHODS and not _names_only_reductions(args[1:], kwargs):
            return None
        return lambda owner, *rest, **options: getattr(owner, name)(*rest, **options)
    function: Callable[..., Any] = _resolve(operation)
    if operation.startswith("pandas.read_"):
        return unpacking(function)
    if package == "operator":
        return widened(name, function)
    return within_size(function) if package == "numpy" and row.shape is Shape.SOURCE else function


def _each_group(template: Template, groups: Any, values: Any, *shared: Any) -> Any:
    """A row that is in no group gets a gap."""
    if all(map(np.isscalar, shared)) and (changes := _for_all_at_once(template, groups)):
        given = (step("value", each) for each in (values.reset_index(drop=True), *shared))
        with suppress(CannotFit):
            result = Replay(changes | dict(zip(template.inputs, given, strict=True))).value(template.result)
            return result.where(groups.ngroup().notna().to_numpy()).set_axis(values.index)
    parts = [
        _filled_in(template, values.iloc[positions], *shared).set_axis(positions) for positions in _rows_of_each(groups)
    ]
    return pd.concat(parts).reindex(range(len(values))).set_axis(values.index)


def _for_all_at_once(template: Template, groups: Any) -> dict[Step, Step] | None:
    """The changes that give each row its own group's statistics, where the other steps look at one row only."""
    numbers, changes = step("value", groups.ngroup().to_numpy()), {}
    for each in steps_behind([template.result], ends=template.inputs):
        facts, given = facts_of(each.operation), (*each.args, *each.kwargs.values())
        if each.operation in _PLAIN_STATISTICS and len(given) == 1:
            changes[each] = step("of_own_group", each.args[0], numbers, each.operation[1:])
            continue
        is_of_one_row = each.operation == "like" or (facts and facts.row_wise and each.operation not in _LOSE_ROWS)
        # A statistic in a list, as for `isin`, cannot become a column.
        if not is_of_one_row or list(steps_in([part for part in given if not isinstance(part, Step)])):
            return None
    return changes


def _each_result(template: Template, groups: Any, *shared: Any) -> list[Any]:
    """What a template makes of the positions of each group's rows."""
    return [_filled_in(template, positions, *shared) for positions in _rows_of_each(groups)]


def _rows_of_each(groups: Any) -> list[Any]:
    if groups.ngroups > _MOST_GROUPS:
        raise MemoryError(f"more than {_MOST_GROUPS:,} groups")
    return positions_in_groups(groups)


def _filled_in(template: Template, *inputs: Any) -> Any:
    given = (step("value", each) for each in inputs)
    return Replay(dict(zip(template.inputs, given, strict=True))).value(template.result)


def _aggregations(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """The `aggfunc` of a cross-table, which pandas looks up as a method's name too."""
    position = {"pivot_table": 4, "crosstab": 5}.get(name)
    given = (*args[position : position + 1], kwargs.get("aggfunc")) if position else ()
    return tuple(each for each in given if each is not None)


def _names_only_reductions(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    requested = [*(args[0].values() if args and isinstance(args[0], dict) else args)]
    requested += [value[-1] if isinstance(value, tuple) else value for value in kwargs.values()]
    names = (name for each in requested for name in (each if isinstance(each, list) else [each]))
    return all(isinstance(name, str) and name in REDUCTIONS for name in names)

"""Replaying an estimate on made-up rows, with made-up predictions in place of its models' own.

A model that adjusts for the confounder is given predictions that make full use of it. Whether the estimate then comes
out right shows whether the script uses those predictions in a form that adjusts, however it spells that form.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.data import made_up
from auditor.data.made_up import EFFECT, MadeUpReplay, World
from auditor.errors import CannotFit
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.two_step.parts import forms_comparison, response_of
from auditor.model.lineage import Filter, Lineage, Raw, ancestry
from auditor.model.recipe import Step, step, steps_after, steps_behind
from auditor.model.snapshot import History, Snapshot, traced
from auditor.model.spec import Column, ModelSpec, Score
from auditor.results.common import Estimand

# Five strata of the score leave a twentieth of the bias here, three a seventh, and a rounded score a third.
_TOLERATED = 0.08
# Bins of a covariate count as coarsened, as they do in a regression.
_TOLERATED_OF_A_COLUMN = 0.002
_RANDOMISED = World(is_randomised=True)
_HIDDEN = Step("hidden")
_MATCHING = ("nearest_rows", "distances", ".argmin")
_MAX_KEPT = 30


class Knowledge(NamedTuple):
    """Who has the confounder."""

    models: frozenset[object] = frozenset()
    """The identities of the fits that adjust for it."""
    node: str | None = None
    """The node whose columns hold it, for an estimate that stratifies or matches on them."""


Estimator = Callable[[Knowledge], Step]


def as_computed(recipe: Step) -> Estimator:
    """An estimate whose last step is the script's own, and has no terms."""
    return lambda _: recipe


class NotComputable(Exception):
    """The estimate cannot be replayed on made-up rows."""


class Probe:
    """The made-up rows take the place of the last table that the whole estimate comes from."""

    def __init__(
        self,
        columns: Sequence[Column],
        recipes: Sequence[Step],
        scores: Sequence[Score],
        question: tuple[str, str],
        resolver: ColumnResolver,
    ) -> None:
        self._columns, self._scores, self._resolver = columns, scores, resolver
        self._exposure, self._outcome = question
        responses = [score.model.response for score in scores if score.model.response]
        self._recipes = [*recipes, *(score.rows.recipe for score in scores), *(each.recipe for each in responses)]
        self._filters = [each for column in (*columns, *responses) for each in (*column.filters, *column.missing_when)]

    def response_to_effect(self, estimator: Estimator, knowledge: Knowledge) -> float | None:
        """How far a unit of effect moves the number. None if it is no contrast of the arms, as an arm's mean is not."""
        null = self._value(estimator, World(is_randomised=True, effect=0), knowledge)
        response = self._value(estimator, _RANDOMISED, knowledge) - null
        raised = self._value(estimator, World(is_randomised=True, effect=0, baseline=0.5), knowledge) - null
        return response / EFFECT if abs(response) > 1e-5 and abs(raised) < 2 * _TOLERATED * abs(response) else None

    def is_zero(self, estimator: Estimator) -> bool:
        """Whether the number is zero although there is an effect."""
        return abs(self._value(estimator, _RANDOMISED, Knowledge())) < 1e-5

    def is_unbiased(self, estimator: Estimator, knowledge: Knowledge) -> bool:
        """Whether the estimate is the same under confounding, either way round, as in a randomised trial."""
        truth = self._value(estimator, _RANDOMISED, knowledge)
        effect = truth - self._value(estimator, World(is_randomised=True, effect=0), knowledge)
        tolerance = (_TOLERATED_OF_A_COLUMN if knowledge.node else _TOLERATED) * abs(effect)
        for world in (World(is_randomised=False, confounding=sign) for sign in (1, -1)):
            if abs(self._value(estimator, world, knowledge) - truth) >= tolerance:
                if self._replay(world, knowledge).has_guessed_rows:
                    raise NotComputable
                return False
        return True

    def estimand(self, estimator: Estimator, knowledge: Knowledge) -> Estimand | None:
        """Whose effects it averages, by how much two bands of the confounder count. A caliper leaves both whole."""
        bands = range(3), range(3, 6)
        null = self._value(estimator, World(is_randomised=False, effect=0), knowledge)
        low, high = (self._value(estimator, World(False, responding=band), knowledge) - null for band in bands)
        first, second = (made_up.chance(np.mean(band)) for band in bands)
        expected: dict[Estimand, float] = {"ate": 1, "att": second / first, "atu": (1 - second) / (1 - first)}
        return next(
            (name for name, ratio in expected.items() if abs(high - ratio * low) < _TOLERATED * abs(high)), None
        )

    def is_right_as_instrumented(self, estimator: Estimator, knowledge: Knowledge) -> bool:
        """Whether a second stage gives the effect, where what is otherwise the confounder is an instrument."""
        return abs(self._value(estimator, World(is_randomised=False), knowledge) / EFFECT - 1) < _TOLERATED

    def inverts(self, weights: Column) -> bool:
        """Whether the weights are divided by the product of the scores, and depend on them in no other way."""
        everyone = Knowledge(frozenset(score.model.identity for score in self._scores))
        try:
            varied, even = (self._replay(_RANDOMISED, each).value(weights.recipe) for each in (everyone, Knowledge()))
            levels = self._replay(_RANDOMISED, everyone).value(self._on_rows(weights.history, "confounder"))
        except CannotFit:
            raise NotComputable from None
        product = np.asarray(varied) / np.asarray(even) * made_up.chance(np.asarray(levels)) ** len(everyone.models)
        return bool(np.nanstd(product) < _TOLERATED * np.nanmean(product))

    def regression(self, fit: ModelSpec, exposed: Column, plain: ModelSpec) -> Estimator:
        """A fit's coefficient for one of its columns. `plain` is the fit with its residuals as what they are of."""
        assert fit.response is not None
        response, resolver = fit.response, self._resolver
        as_plain = dict(zip(fit.factors, plain.factors, strict=False))
        made = [
            column
            for column, *rest in fit.terms
            if not rest and column is not exposed and resolver.of_factor(as_plain[column]).predictions
        ]
        slopes = [each.recipe for each in made if not each.has_levels]
        levels = [each.recipe for each in made if each.has_levels]

        def estimate(knowledge: Knowledge) -> Step:
            own = [self._on_rows(response.history, "confounder")] if fit.identity in knowledge.models else []
            has_predictions = resolver.of_factor(response).predictions
            outcome = response.recipe if has_predictions else self._on_rows(response.history, "outcome")
            return step("slope", outcome, exposed.recipe, slopes, [*levels, *own], fit.weights and fit.weights.recipe)

        return estimate

    def _value(self, estimator: Estimator, world: World, knowledge: Knowledge) -> float:
        try:
            values = np.asarray(self._replay(world, knowledge).value(estimator(knowledge)), dtype=float)
        except (CannotFit, TypeError, ValueError):
            raise NotComputable from None
        values = values[~np.isnan(values)]
        if not values.size or not math.isfinite(mean := float(values.mean())):
            raise NotComputable
        return mean

    def _replay(self, world: World, knowledge: Knowledge) -> MadeUpReplay:
        """The steps of one estimate are replayed once for all its parts."""
        bypassed = frozenset(filter(self._is_bypassed, self._filters))
        key = (self._table.recipe, tuple(self._scores), bypassed, self._exposure, self._outcome, world, knowledge)
        replays = self._resolver.made_up_replays
        if key not in replays:
            if len(replays) == _MAX_KEPT:
                del replays[next(iter(replays))]
            replays[key] = MadeUpReplay(self._changes(world, knowledge))
        return replays[key]

    def _changes(self, world: World, knowledge: Knowledge) -> dict[Step, Step]:
        changes = {old: new for each in self._filters if self._is_bypassed(each) for old, new in each.bypass.items()}
        changes[self._table.recipe] = step("value", self._made_up_table(world, knowledge.node))
        changes[_HIDDEN] = step(
            "value", pd.DataFrame({"confounder": made_up.confounder(), "outcome": made_up.outcome(world)})
        )
        return changes | {score.recipe: self._prediction(score, knowledge) for score in self._scores}

    def _is_bypassed(self, condition: Filter) -> bool:
        """A condition on the population means nothing for made-up values. The judge holds it against the DAG."""
        return not forms_comparison(condition, self._outcome, self._resolver)

    def _on_rows(self, history: History, name: str) -> Step:
        """The made-up confounder or outcome, on the rows that a history leads to."""
        values = step("column", _HIDDEN, name, None)
        found = traced(history, lambda table: values if table.recipe is self._table.recipe else None)
        if found is None:
            raise NotComputable
        return found

    def _prediction(self, score: Score, knowledge: Knowledge) -> Step:
        model, resolver = score.model, self._resolver
        assert model.response is not None
        keys = [self._on_rows(history, "confounder") for history in (model.response.history, score.rows.history)]
        known, asked = ([key if model.identity in knowledge.models else step("operator.mul", key, 0)] for key in keys)
        for column in dict.fromkeys(each for factor in model.factors for each in factor.reads):
            mapping = resolver.of_factor(column)
            if mapping.node == self._exposure or (mapping.predictions and not mapping.own):
                known.append(column.recipe)
                asked.append(score.read(column))
        response = model.response.recipe
        if resolver.of_factor(model.response).node == self._outcome:
            response = self._on_rows(model.response.history, "outcome")
        elif response_of(model, resolver) not in (self._exposure, self._outcome):
            response = step("chance", known[0])
        is_of_exposure = response_of(model, resolver) == self._exposure
        options = {
            "of_classes": score.is_of_classes and is_of_exposure,
            "first_is_event": model.traits.first_level_is_event,
        }
        means = Step("cell_means", (response, known, asked), options)
        return step("relabelled_like", means, step("row_numbers", score.rows.recipe))

    @cached_property
    def _table(self) -> Snapshot:
        """The latest that holds no part of the estimate yet, and through which alone that gets at its data."""
        tables = list(_tables_behind(self._columns[0].history))
        starts = {table.origin.recipe for table in tables if table.origin}
        predictions = {score.recipe for score in self._scores}
        question = {self._exposure, self._outcome}
        mappings = {each: self._resolver.of(each) for column in self._columns for each in ancestry(column.lineage)}
        mixtures = {each for each, mapping in mappings.items() if mapping.own_nodes & question and not mapping.base}
        steps = steps_behind(each.recipe for each in tables)
        late = steps_after((each for each in steps if each in predictions or each.operation.endswith(_MATCHING)), steps)
        for table in (each for each in tables if each.columns is not None and each.origin and each.recipe not in late):
            if any(column.lineage in mixtures for column in (table.columns or {}).values()):
                continue
            before = steps_behind([table.recipe])
            if (starts & before.keys()).isdisjoint(steps_behind(self._recipes, [table.recipe])):
                return table
        raise NotComputable

    @cached_property
    def _lineages(self) -> dict[object, Lineage]:
        table = self._table
        assert table.origin is not None and table.columns is not None
        unlisted = () if table.is_complete else table.origin.requested
        loaded: dict[object, Lineage] = {name: Raw(name, table.origin) for name in unlisted}
        return loaded | {name: state.lineage for name, state in table.columns.items()}

    def _made_up_table(self, world: World, confounder: str | None) -> pd.DataFrame:
        columns, bystander = {}, made_up.bystander()
        for name, lineage in self._lineages.items():
            mapping = self._resolver.of(lineage)
            if mapping.node == self._exposure:
                columns[name] = self._levels(name)[made_up.exposure(world)]
            elif mapping.node == self._outcome:
                columns[name] = made_up.outcome(world)
            elif mapping.node and mapping.node == confounder and not mapping.loss:
                columns[name] = made_up.confounder()
            elif self._identifies_rows(name):
                columns[name] = np.arange(len(bystander))
            else:
                columns[name] = bystander
        return pd.DataFrame(columns)

    @cached_property
    def _looked_up(self) -> list[object]:
        keys = (each.args[0] for each in steps_behind(self._recipes) if each.operation == ".isin")
        return [key.args[1] for key in keys if isinstance(key, Step) and key.operation == "column"]

    def _identifies_rows(self, name: object) -> bool:
        """Whether the estimate looks rows up by this column, and the table shows that no two rows share a value."""
        if name not in self._looked_up:
            return False
        assert self._table.origin is not None
        repeats = step(".any", step(".duplicated", step("column", self._table.recipe, name, None)))
        return self._table.origin.shows(repeats) is False

    def _levels(self, name: object) -> np.ndarray:
        """The exposure's own two values, where the table shows them."""
        assert self._table.origin is not None
        known, table = self._resolver.exposure_levels, self._table
        if (table.recipe, name) not in known:
            levels = self._table.origin.view.levels(step("column", table.recipe, name, None), self._table.origin)
            known[table.recipe, name] = np.array(levels if levels and len(levels) == 2 else [0, 1])
        return known[table.recipe, name]


def _tables_behind(history: History) -> Iterator[Snapshot]:
    """The tables that a column came through, and then those that were joined or stacked into them."""
    pending, seen = [history], set[Step]()
    while pending:
        for table in pending.pop(0)(True):
            if table.recipe in seen:
                break
            seen.add(table.recipe)
            yield table
            pending += [*table.stacked, *(other for other, _ in table.joined)]

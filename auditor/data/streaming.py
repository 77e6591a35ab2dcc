"""Replaying a large table a chunk at a time, where every step of the recipe looks at one row only."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.chunks import Chunks
from auditor.data.replay import Replay
from auditor.data.replay_steps import facts_of
from auditor.data.sources import chunks_of
from auditor.errors import CannotFit
from auditor.model.recipe import Step, step, steps_in
from auditor.model.sources import DataSource
from auditor.records import record

_SAMPLED_ROWS = 50_000
_SAMPLED_CELLS = 5_000_000
_READS_BY_NAME = {"column", "columns", "row_numbers"}


def _is_row_by_row(recipe: Step, users: list[Step]) -> bool:
    operation, options = recipe.operation, (*recipe.args[1:], *recipe.kwargs.values())
    match operation:
        case "@index":
            # As a column, a row's label would differ from chunk to chunk.
            return all(
                user.operation == "is_kept" or (user.operation == "take" and user.args[1] is recipe) for user in users
            )
        case "pick":
            return options[0] != "iloc" and isinstance(options[1], Step)
        case "categorical":
            return options == (None, None)
        case "lookup" | ".isin":
            return not any(steps_in(options))
        case ".fillna":
            return not recipe.kwargs.keys() & {"method", "limit"}
        case ".drop":
            return "columns" in recipe.kwargs and "index" not in recipe.kwargs
        case ".reset_index":
            return recipe.kwargs.get("drop") is True
        case ".astype":
            # As text, a whole number reads "1.0" in a chunk that has gaps.
            return all(map(_is_numeric_type, options))
    facts = facts_of(operation)
    return operation == "constant" or bool(facts and facts.row_wise)


def _is_numeric_type(option: Any) -> bool:
    name = option.args[0] if isinstance(option, Step) else option
    return isinstance(name, str) and any(kind in name.lower() for kind in ("int", "float", "bool"))


@record
class Stream:
    chunks: Chunks
    columns: list[str]
    loader: Step
    """Stands for the chunk, in recipes that `detached` gives."""
    detached: Callable[[Step], Step]
    """The same recipe with no reference to the whole table."""

    def total(self, visit: Callable[[Replay, int], Any], join: Callable[[Any, Any], Any]) -> Any:
        loader = self.loader

        def visit_chunk(frame: Any, number: int) -> Any:
            return visit(Replay({loader: step("value", frame)}), number)

        return self.chunks.total(visit_chunk, join, self.columns)

    def are_true_of_some_row(self, tests: Sequence[Step]) -> list[bool | None]:
        """The answer to each test, or None for one that cannot be replayed."""
        recipes = [self.detached(test) for test in tests]

        def answer(replay: Replay, recipe: Step) -> float:
            try:
                return float(replay.value(recipe))
            except CannotFit:
                return np.nan

        answers = self.total(lambda replay, _: [answer(replay, recipe) for recipe in recipes], np.maximum)
        return [None if np.isnan(each) else bool(each) for each in answers]


def stream_for(recipes: Iterable[Step], origin: DataSource | None) -> Stream | None:
    """None when the table is small or cannot be read in chunks, or when a step needs all its rows."""
    if origin is None or (chunks := chunks_of(origin)) is None or not chunks.is_large:
        return None
    users = _users(recipes, origin.recipe)
    if origin.recipe not in users or not all(
        _is_row_by_row(each, users[each]) for each in users if each is not origin.recipe
    ):
        return None
    copies = {origin.recipe: step("chunk")}
    for recipe in users:
        if recipe not in copies:
            copies[recipe] = replace(recipe, args=_copied(recipe.args, copies), kwargs=_copied(recipe.kwargs, copies))
    return Stream(chunks, _columns_read(users[origin.recipe], chunks), copies[origin.recipe], copies.__getitem__)


def random_rows(recipes: Iterable[Step], origin: DataSource) -> pd.DataFrame:
    """A seeded sample of a large table's rows, from all its chunks, with the columns that the recipes read."""
    chunks = chunks_of(origin)
    assert chunks is not None
    columns = _columns_read(_users(recipes, origin.recipe).get(origin.recipe, []), chunks) or chunks.stored_names
    share = min(_SAMPLED_ROWS, _SAMPLED_CELLS / len(columns)) / max(chunks.rows, 1)

    def sample(chunk: pd.DataFrame, number: int) -> list[pd.DataFrame]:
        return [chunk[np.random.default_rng(number).random(len(chunk)) < share]]

    samples: list[pd.DataFrame] = chunks.total(sample, operator.add, columns)
    return pd.concat(samples, ignore_index=True)


def _users(recipes: Iterable[Step], loader: Step) -> dict[Step, list[Step]]:
    """Each step, after all that it needs, with the steps that use it."""
    users: dict[Step, list[Step]] = {}
    pending = list(recipes)
    while pending:
        current = pending[-1]
        needed = [] if current is loader else list(steps_in((current.args, current.kwargs)))
        if waiting := [part for part in needed if part not in users]:
            pending += waiting
        elif pending.pop() not in users:
            users[current] = []
            for part in needed:
                users[part].append(current)
    return users


def _copied(value: Any, copies: dict[Step, Step]) -> Any:
    if isinstance(value, Step):
        return copies[value]
    if isinstance(value, dict):
        return {key: _copied(part, copies) for key, part in value.items()}
    return type(value)(_copied(part, copies) for part in value) if type(value) in (list, tuple) else value


def _columns_read(users: list[Step], chunks: Chunks) -> list[str]:
    if not all(user.operation in _READS_BY_NAME for user in users):
        return chunks.stored_names
    asked = [user.args[1] for user in users if user.operation != "row_numbers"]
    names = {name for each in asked for name in (each if isinstance(each, list) else [each])}
    return [name for name in chunks.stored_names if chunks.spelling.get(name, name) in names]

"""The rows that were not selected, from the model's own table or from a sample of the population."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from auditor.data.replay_steps.columns import with_dates
from auditor.data.table import Table
from auditor.errors import CannotFit
from auditor.estimators.shared.cases import are_counts, repeated
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData, columns_of
from auditor.estimators.shared.identification import AnswersAnotherQuestion, Inputs
from auditor.estimators.shared.selection_model import Selection
from auditor.fitting.columns import ColumnReader
from auditor.fitting.sample import Sample
from auditor.fitting.values import ColumnValues, Values, as_values, stacked
from auditor.graph.dag import Nodes
from auditor.model.recipe import step
from auditor.model.snapshot import Snapshot
from auditor.model.spec import Column
from auditor.names import listed
from auditor.stats import design
from auditor.stats.regression import is_binary
from auditor.stats.rows import Floats, Indices, Part


def with_selection(context: EstimationContext, inputs: Inputs) -> tuple[EstimationData, Selection]:
    """The outcome's equation on the selected rows, and the causes of selection on all the rows."""
    (node,), causes = inputs["selection"], inputs["selection_causes"]
    data, _, sample, rows = context.prepare(inputs["covariates"], causes)
    is_weighted = data.part.weights is not None or data.part.size != sample.part.size
    if context.population and is_weighted:
        raise AnswersAnotherQuestion(
            "The rows have weights, and the sample of the population has none. Keep the unselected rows in the table."
        )
    if context.population:
        frame, factors = _as_loaded(sample, causes)
        own = _read(sample, factors, causes)
        selected = _flags(sample, frame, node)
        values = stacked(own, _of_population(context, context.population, causes))
        others = len(next(iter(values.values())).array) - len(selected)
        usable = np.append(selected == 1, np.ones(others, dtype=bool))
        selected = np.append(selected, np.zeros(others))
    else:
        frame, factors, selected = _with_unselected_rows(sample, node, causes)
        values, usable = _read(sample, factors, causes), ~np.isnan(selected)
    complete = usable & ~np.any([each.missing for each in values.values()], axis=0)
    if (lost := (usable & ~complete)[selected == 0].sum()) > (usable & (selected == 0)).sum() / 2:
        raise CannotFit(f"{lost:,} of the rows that were not selected lack one of {listed(sorted(causes))}.")
    places = sample.places_in(frame)
    weights = _weights(sample, frame, places, complete) if is_weighted else None
    if weights is not None:
        complete &= weights > 0
    if len(np.unique(places)) < len(places):
        raise CannotFit("some rows of the table are fitted more than once.")
    kept = np.flatnonzero(complete[places] & (selected[places] == 1))
    selection = Selection(
        selected[complete],
        _matrix(values, complete),
        (np.cumsum(complete) - 1)[places[kept]],
        share=context.selected_share if context.population else None,
    )
    selection = replace(selection, clusters=_clusters(sample, frame, complete))
    # Each fitted row once, although frequency weights may have repeated it.
    data = data.take(np.searchsorted(rows, kept))
    if weights is None:
        return data, selection
    if are_counts(sample.part):
        return selection.take(data, repeated(weights[complete].round()))
    return data, replace(selection, weights=weights[complete] / weights[complete].mean())


def _weights(sample: Sample, frame: Snapshot, places: Indices, usable: np.ndarray) -> Floats:
    """The fitted rows' weights, for all the rows of an earlier frame."""
    factor, own = sample.plan.fit.weights, sample.part.weights
    assert factor is not None and own is not None
    if factor.name in (frame.columns or {}):
        recipe = step("column", frame.recipe, factor.name, None)
        values = ColumnReader(factor.name, recipe, factor.place).read(sample.replay).settled()
        if not values.levels and np.allclose(values.array[places], own) and (values.array[usable] >= 0).all():
            return values.array
    raise AnswersAnotherQuestion(
        f"The model of selection needs the weights ({factor.name}) as a column, for the unselected rows too."
    )


def _with_unselected_rows(sample: Sample, node: str, causes: Nodes) -> tuple[Snapshot, dict[str, list[Column]], Floats]:
    for frame, factors in sample.plan.available.earlier(causes | {node}):
        selected = _flags(sample, frame, node)
        if (selected == 0).any():
            return frame, factors, selected
    raise CannotFit(
        f"the table has no rows with {node} = 0. Keep them in it, or give a sample of the population "
        "with --population-data and --selected-share."
    )


def _as_loaded(sample: Sample, causes: Nodes) -> tuple[Snapshot, dict[str, list[Column]]]:
    """The frame as it was loaded, whose columns are in the same units as the population's."""
    frames = list(sample.plan.available.earlier(causes))
    if not frames:
        raise CannotFit(f"no one frame has all of {listed(sorted(causes))}.")
    return frames[-1]


def _flags(sample: Sample, frame: Snapshot, node: str) -> Floats:
    """The selection node's column. Without one, every row is selected."""
    factors = next(
        (
            found[node]
            for state, found in sample.plan.available.earlier(frozenset({node}))
            if state.recipe is frame.recipe
        ),
        None,
    )
    if factors is None:
        return np.ones(len(sample.replay.value(frame.recipe)))
    values = ColumnReader.of(factors[0]).read(sample.replay).settled()
    if values.levels or not is_binary(values.array[~values.missing]):
        raise CannotFit(f"the selection column {node} must hold 0 and 1, or yes and no.")
    return values.array


def _read(sample: Sample, factors: dict[str, list[Column]], causes: Nodes) -> ColumnValues:
    return {
        (node, position): ColumnReader.of(factor).read(sample.replay)
        for node in sorted(causes)
        for position, factor in enumerate(factors[node])
    }


def _of_population(context: EstimationContext, table: Table, causes: Nodes) -> ColumnValues:
    found: dict[Hashable, Values] = {}
    for node in sorted(causes):
        names = context.plan.resolver.columns.of_node(node, table.header())
        if not names:
            raise CannotFit(f"{table.name} has no column for {node}, a cause of selection.")
        for position, name in enumerate(names):
            if name in table.problems:
                raise table.problems[name]
            found[node, position] = as_values(with_dates(table.frame()[name]), name)
    return found


def _matrix(values: ColumnValues, rows: np.ndarray) -> Floats:
    settled = {key: each.take(rows).settled() for key, each in values.items()}
    terms = [
        design.DesignTerm(str(key), (design.DesignFactor(key, each.width, bool(each.levels)),))
        for key, each in settled.items()
    ]
    return columns_of(terms, Part(int(rows.sum()), {key: each.array for key, each in settled.items()}, {})).matrix


def _clusters(sample: Sample, frame: Snapshot, rows: np.ndarray) -> Indices | None:
    """A row of the population's sample, or one with no label, is a cluster of its own."""
    if (factor := sample.plan.cluster) is None:
        return None
    if factor.name not in (frame.columns or {}):
        raise CannotFit(f"the rows that were not selected have no column {factor.name} to cluster by.")
    recipe = step("column", frame.recipe, factor.name, None)
    codes = ColumnReader(factor.name, recipe, factor.place, is_label=True).read(sample.replay).array
    codes = np.pad(codes, (0, len(rows) - len(codes)), constant_values=-1)
    return np.unique(np.where(codes >= 0, codes, -1 - np.arange(len(rows)))[rows], return_inverse=True)[1]

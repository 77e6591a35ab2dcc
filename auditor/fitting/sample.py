"""The rows that some models share, and their terms as a design."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from auditor.data.replay import Replay
from auditor.data.sources import table_of
from auditor.data.streaming import stream_for
from auditor.errors import CannotFit
from auditor.fitting.columns import EXTRA, WEIGHTLESS, Batch, ColumnReader, ColumnSummary, Reader, Slope
from auditor.fitting.exposure import exposure_of, rebuilt
from auditor.fitting.parts import TARGET, Coding, Streamed
from auditor.fitting.plan import Plan
from auditor.fitting.values import Values, stacked
from auditor.judge.row_filters import weights_count_rows
from auditor.model.snapshot import Snapshot
from auditor.model.spec import Column, Role, Term
from auditor.stats.design import INTERCEPT, DesignFactor, DesignMatrix, DesignTerm
from auditor.stats.families import Family
from auditor.stats.instrumented import two_stage
from auditor.stats.regression import Regression, is_binary, regress
from auditor.stats.rows import (
    EXPOSURE,
    OUTCOME,
    ROW,
    TYPICAL_ROWS,
    Floats,
    Indices,
    InMemory,
    Part,
    Rows,
    add,
)
from auditor.stats.survival import Survival
from auditor.stats.uncertainty import Sampling

AnyFamily = Family | Survival
AS_WRITTEN = None
"""The key, among the counts of gaps, of the rows that the proposed model alone would lose."""


class Sample:
    """A large table is streamed where it can be, unless the rows are wanted `at_once`.

    One that is `as_written` takes frequency weights at the script's word.
    """

    def __init__(
        self, plan: Plan, replay: Replay, terms: Sequence[Term], at_once: bool = False, *, as_written: bool = False
    ) -> None:
        self.plan, self.replay = plan, replay
        self._factors = list(dict.fromkeys(factor for term in terms for factor in term))
        self.script_terms = list(terms)
        times = plan.follow_up.columns if plan.follow_up else ()
        read = dict.fromkeys((plan.target, *self._factors, *filter(None, [plan.fit.weights, *times])))
        self._keys = {factor: key for key, factor in enumerate(read)}
        self._reader = self._reader_of_columns()
        self._stream = None
        # A panel's checks need all its rows anyway, and each pass over a stream would number its many units again.
        is_panel = plan.resolver.dag.unit and plan.resolver.dag.time
        if not (at_once or times or is_panel) and not any(self._made_beforehand(node) for node in plan.exposures):
            self._stream = stream_for(self._reader.recipes, plan.target.origin)
        self.summary = self._summarise()
        self._require_rows()
        levels = {key: values.present_levels for key, values in self.summary.example_rows.items() if values.levels}
        self._example_rows = {key: values.settled() for key, values in self.summary.example_rows.items()}
        self.exposures = [
            exposure_of(node, keys, self._example_rows, self.summary)
            for node, keys in zip(plan.exposures, self._reader.exposures, strict=True)
        ]
        self._require_outcome()
        has_counts = (
            plan.fit.traits.has_counts and plan.fit.weights is not None and (as_written or self._has_alike_cases())
        )
        self._coding = Coding(levels, self.exposures, self._weights(), self._clusters(levels), has_counts)
        self._terms = {term: self._term(term) for term in terms}
        # Without an intercept, a category has a column for each level. One of yes and no has a single column here.
        has_constant = INTERCEPT in self._terms.values() or any(map(self.is_yes_or_no, plan.proposed))
        self.has_own_intercept = plan.fit.intercept or not plan.fit.traits.refittable or has_constant
        self._models: dict[
            tuple[frozenset[DesignTerm], AnyFamily, str, frozenset[DesignTerm]], Regression | CannotFit
        ] = {}

    @cached_property
    def design(self) -> DesignMatrix:
        """The columns of all its terms."""
        return DesignMatrix([INTERCEPT, *self._terms.values()], self._rows(), centred=self.has_own_intercept)

    @property
    def sampling(self) -> Sampling:
        """How many rows and clusters it has."""
        return Sampling.of(self.design)

    @property
    def target(self) -> Values:
        """Enough of the outcome's values to show its levels and its range."""
        return self._example_rows[TARGET]

    def terms(self, terms: Iterable[Term], intercept: bool = True) -> list[DesignTerm]:
        """The design's terms for these, each once."""
        return list(dict.fromkeys([*([INTERCEPT] if intercept else []), *(self._terms[term] for term in terms)]))

    def regress(
        self,
        terms: Iterable[DesignTerm],
        family: AnyFamily,
        response: str = OUTCOME,
        offsets: Iterable[DesignTerm] = (),
    ) -> Regression:
        """The regression on some of the design's terms, fitted once however often it is asked for."""
        key = (frozenset(terms).difference(offsets), family, response, frozenset(offsets))
        if key not in self._models:
            chosen = [term for term in self.design.terms if term in key[0]]
            try:
                if isinstance(family, Survival):
                    self._models[key] = family.fit(self.design, chosen, key[3])
                else:
                    self._models[key] = regress(self.design, chosen, family, response, key[3])
            except CannotFit as problem:
                self._models[key] = problem
        if isinstance(model := self._models[key], CannotFit):
            raise model
        return model

    def as_recommended(self, terms: Iterable[DesignTerm], family: AnyFamily) -> Regression:
        """Any model but the script's own. It has the offsets that the fix leaves."""
        return self.regress(terms, family, offsets=self.terms(((each,) for each in self.plan.offsets), intercept=False))

    def as_proposed(self, family: AnyFamily) -> Regression:
        """The script's own model: with its offsets, and without an intercept if it has none."""
        if instruments := self.terms(self.plan.instruments, intercept=False):
            endogenous = self.terms(self.plan.fit.terms_in(Role.ENDOGENOUS), intercept=False)
            return two_stage(
                self.design, self.terms(self.plan.proposed, self.has_own_intercept), endogenous, instruments
            )
        offsets = self.terms(((column,) for column in self.plan.fit.columns(Role.OFFSETS)), intercept=False)
        return self.regress(self.terms(self.plan.proposed, self.has_own_intercept), family, offsets=offsets)

    def exposure_model(self, terms: Iterable[DesignTerm], family: Family | None = None) -> Regression:
        """The first exposure on those of the terms that are free of it: a logit for its first contrast, or OLS."""
        usual: Family = "binomial" if self.exposures[0].is_discrete else "gaussian"
        return self.regress((term for term in terms if not term.has_exposure), family or usual, EXPOSURE)

    def key_of(self, factor: Column) -> int:
        """The key of one of its columns in a `Part`."""
        return self._keys[factor]

    def levels_of(self, factor: Column) -> dict[str, int]:
        """Each level of a category as text, with the number that it has in a `Part`."""
        written = self.summary.example_rows[self._keys[factor]].present_levels
        numbers = Values(np.arange(len(written)), written).settled(written).array
        return {name: int(number) for name, number in zip(written, numbers, strict=True)}

    def is_yes_or_no(self, term: Term) -> bool:
        """Whether a term is a category in the script, and 0 or 1 here."""
        key = self._keys.get(term[0]) if len(term) == 1 else None
        return key is not None and bool(self.summary.example_rows[key].levels) and not self._example_rows[key].levels

    def starts_at_yes(self, factor: Column) -> bool:
        """Whether the script made yes the baseline of a column in which it counts as 1 here."""
        written = self.summary.example_rows[self._keys[factor]]
        first = Values(np.zeros(1, dtype=np.intp), written.present_levels).settled(written.present_levels)
        return bool(written.levels and not first.levels and first.array[0] == 1)

    def family(self, wanted: Family | None) -> Family:
        """The family that is wanted, if the outcome allows it; or else a logit for 0 and 1, and least squares."""
        response, name = self.target.array, self.plan.target.name
        if wanted == "binomial" and (response.min() < 0 or response.max() > 1):
            raise CannotFit(f"a logit needs an outcome from 0 to 1, and {name} is not. Use another --family.")
        if wanted == "poisson" and response.min() < 0:
            raise CannotFit(f"a Poisson model needs counts, and {name} has negative values. Use another --family.")
        return wanted or ("binomial" if is_binary(response) else "gaussian")

    def own_factors(self, node: str) -> list[Column]:
        """Those of its columns that are a version of an exposure."""
        factors = [factor for factor in self._factors if self.plan.resolver.of_factor(factor).node == node]
        if not factors:
            raise CannotFit(f"{node} appears only inside other columns. Give it a term of its own.")
        return factors

    def input_of(self, node: str) -> Column | None:
        """The column that an exposure's terms are made of."""
        resolver = self.plan.resolver
        inputs = [column for factor in self.own_factors(node) for column in factor.reads]
        inputs = [column for column in inputs if resolver.of(column.lineage).node == node]
        named = (column for column in inputs if resolver.columns.source(str(column.name)).name == node)
        return next(named, inputs[0] if inputs else None)

    def _made_of_input(self, node: str) -> list[Column]:
        column = self.input_of(node)
        return [
            factor
            for factor in self.own_factors(node)
            if all(column and each.recipe is column.recipe for each in factor.reads)
        ]

    def _made_beforehand(self, node: str) -> list[Column]:
        plain = self._made_of_input(node)
        return [factor for factor in self._factors if self.plan.involves(factor, node) and factor not in plain]

    def _reader_of_columns(self) -> Reader:
        plan, keys = self.plan, self._keys
        columns = list(map(ColumnReader.of, keys))
        tallies: dict[Hashable, set[int]] = defaultdict(set)
        for factor, key in keys.items():
            tallies[plan.resolver.of_factor(factor).node or factor.name].add(key)
            if not columns[key].is_label:
                self._require_numbers_read(factor)
        own = (
            plan.target,
            plan.fit.weights,
            *plan.fit.columns(Role.EVENT),
            *plan.fit.columns(Role.ENTRY),
            *(factor for term in (*plan.proposed, *plan.instruments) for factor in term),
        )
        tallies[AS_WRITTEN] = {keys[factor] for factor in own if factor in keys}
        tallies["a weight above zero"] = {WEIGHTLESS}
        if plan.cluster:
            tallies[plan.resolver.of_factor(plan.cluster).node or plan.cluster.name].add(len(columns))
            columns.append(replace(ColumnReader.of(plan.cluster), is_label=True))
        slopes = tuple(
            Slope(node, self._as_stored(column), tuple(keys[factor] for factor in self._made_of_input(node)))
            for node in plan.exposures
            if (column := self.input_of(node))
        )
        exposures = tuple(tuple(keys[factor] for factor in self.own_factors(node)) for node in plan.exposures)
        watched = {key for factor, key in keys.items() if not plan.nodes((factor,)) or factor is plan.fit.weights}
        frozen = {name: frozenset(members) for name, members in tallies.items()}
        extras = tuple(map(ColumnReader.of, plan.tested))
        ranges, weights = (
            frozenset({TARGET}).union(watched, *exposures),
            keys[plan.fit.weights] if plan.fit.weights else None,
        )
        return Reader(tuple(columns), slopes, exposures, ranges, frozen, extras, weights)

    def _as_stored(self, column: Column) -> ColumnReader:
        return ColumnReader(column.name, column.recipe, self.plan.fit.site.place)

    def _require_numbers_read(self, factor: Column) -> None:
        for raw in self.plan.resolver.of_factor(factor).raws:
            table = table_of(raw.origin)
            if table and raw.origin.header and raw.name in table.problems:
                raise table.problems[raw.name]

    @cached_property
    def _batch(self) -> Batch:
        return self._reader.batch(self.replay)

    def _summarise(self) -> ColumnSummary:
        seed = self.plan.seed
        if self._stream is None:
            share = TYPICAL_ROWS / max(int(self._batch.complete.sum()), 1)
            return self._reader.summary(self.replay, self._batch, share, [seed])
        reader, share = self._reader.following(self._stream.detached), TYPICAL_ROWS / max(self._stream.chunks.rows, 1)

        def visit(replay: Replay, number: int) -> ColumnSummary:
            return reader.summary(replay, reader.batch(replay), share, [seed, number])

        return self._stream.total(visit, add)  # type: ignore[no-any-return]

    def _require_rows(self) -> None:
        summary = self.summary
        if summary.rows < 3:
            gaps = [(name, count) for name, count in summary.gaps.most_common() if name is not AS_WRITTEN]
            cause = " {} is missing in {:,}.".format(*gaps[0]) if gaps else ""
            raise CannotFit(f"{summary.rows} of {summary.total:,} rows are complete, which is too few to fit.{cause}")

    def _require_outcome(self) -> None:
        factor, values = self.plan.target, self.target
        if len(values.levels) > 2 or values.array.ndim > 1:
            raise CannotFit(f"the outcome {factor.name} is neither a number nor a choice of two.", *factor.place)
        if values.array.min() == values.array.max():
            raise CannotFit(f"the outcome {factor.name} has the same value in every fitted row.", *factor.place)

    def _weights(self) -> int | None:
        if (factor := self.plan.fit.weights) is None:
            return None
        values = self._example_rows[self._keys[factor]]
        if values.levels or values.array.ndim > 1 or (values.array <= 0).any():
            message = f"the weights ({factor.name}) must be numbers, and none may be negative."
            raise CannotFit(message, *factor.place)
        return self._keys[factor]

    def _has_alike_cases(self) -> bool:
        """A row that holds a mean or a share has lost the spread of its cases, so it counts as one."""
        fit = self.plan.fit
        is_share = fit.traits.family == "binomial" and not is_binary(self.target.array)
        return not is_share and not (weights_count_rows(fit) and self.plan.resolver.of_factor(self.plan.target).loss)

    def _clusters(self, levels: Mapping[Hashable, tuple[str, ...]]) -> int | None:
        if self.plan.cluster is None:
            return None
        if len(levels.get(len(self._keys), ())) < 2:
            raise CannotFit(f"{self.plan.cluster.name} has one value, so it cannot serve as clusters.")
        return len(self._keys)

    def _term(self, term: Term) -> DesignTerm:
        nodes, values = self.plan.nodes(term), [self._example_rows[self._keys[factor]] for factor in term]
        if not nodes and len(term) == 1 and values[0].array.min() == values[0].array.max() != 0:
            return INTERCEPT
        # In a product, a category of yes and no may need a column for each, as one of any two levels would.
        factors = tuple(
            DesignFactor(self._keys[factor], 2, has_levels=True)
            if len(term) > 1 and self.is_yes_or_no((factor,))
            else DesignFactor(self._keys[factor], each.width, bool(each.levels))
            for factor, each in zip(term, values, strict=True)
        )
        label = ":".join(factor.name for factor in term)
        return DesignTerm(label, factors, nodes.difference(self.plan.exposures), self.plan.has_exposure(term))

    def _rows(self) -> Rows:
        if self._stream is None:
            return InMemory(self.part)
        coding = self._coding
        clusters = None if coding.clusters is None else len(coding.levels[coding.clusters])
        typical = coding.part(stacked(self.summary.example_rows, self.summary.drawn))
        reader = self._reader.following(self._stream.detached)
        return Streamed(self._stream, reader, coding, self.summary.rows, clusters, typical)

    @cached_property
    def part(self) -> Part:
        """All the rows at once."""
        part = self._coding.part(self._batch.values)
        values = {**part.values, ROW: np.arange(part.size)}
        for exposure in self.exposures:
            for factor in self._made_beforehand(exposure.node):
                if ((key := self._keys[factor]), exposure.settings[0]) not in values:
                    values |= rebuilt(key, factor.name, exposure, values, list(self._partners(factor, exposure.node)))
        return replace(part, values=values)

    def _partners(self, factor: Column, exposure: str) -> Iterator[Floats]:
        """The columns, free of the exposure, that `factor` may have been made with."""
        resolver = self.plan.resolver
        others = resolver.of_factor(factor).nodes - {exposure}
        for column in (*self._factors, *factor.reads):
            if (nodes := resolver.of(column.lineage).nodes) and nodes <= others:
                values = self.values_of(self._as_stored(column)).settled()
                yield np.eye(values.width)[values.array] if values.levels else values.array

    def values_of(self, column: ColumnReader) -> Values:
        """A further column on all the rows."""
        return column.read(self.replay).take(self._batch.complete)

    @cached_property
    def drawn_part(self) -> Part:
        """Its own columns on a random share of the rows."""
        return self._coding.part(self.summary.drawn)

    def places_in(self, earlier: Snapshot) -> Indices:
        """Each row's position in a frame that the fitted one came from."""
        return np.asarray(self.replay.value(earlier.places))[self._batch.complete]

    def drawn(self) -> tuple[dict[Column, Values], Indices | None]:
        """The plan's tested columns that could be read, and the clusters, on a random share of the rows."""
        drawn, clusters = self.summary.drawn, self._coding.clusters
        values = {
            factor: drawn[key]
            for position, factor in enumerate(self.plan.tested)
            if (key := (EXTRA, position)) in drawn
        }
        return values, None if clusters is None else drawn[clusters].array

"""What in a fit's own form could spoil a right list of variables. The data decide, in `fitting.form`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from auditor.graph.dag import Nodes
from auditor.judge import screens
from auditor.judge.available_columns import AvailableColumns
from auditor.judge.binding import Binder, Binding, falling_short
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.two_step.parts import response_of
from auditor.model.lineage import Derived, Dummy, Lineage, Raw, ancestry
from auditor.model.sources import Cell, DataSource
from auditor.model.spec import Column, ModelSpec, Role, Traits
from auditor.rules.context import Shift, Shortfall

_CONSTANTS = {"const", "constant", "intercept", "ones"}
_IDENTIFIER = re.compile(r"(?i)_(id|code)$")


class Form:
    """The doubts about one fit that can be told without refitting it."""

    def __init__(self, binding: Binding, resolver: ColumnResolver) -> None:
        self.binding, self.fit, self._resolver = binding, binding.fit, resolver
        self._alone: dict[str | None, list[Column]] = defaultdict(list)
        for term in self.fit.terms:
            if len(term) == 1:
                self._alone[resolver.of_factor(term[0]).node].append(term[0])
        response = resolver.of_factor(self.fit.response).node if self.fit.response else None
        is_own = not self.fit.summary and not any(resolver.of_factor(each).predictions for each in self._ends)
        self.is_of_outcome = is_own and response not in binding.exposures
        """Whether the fit is itself a model of the outcome on the exposure, and no other part of an estimate."""
        self.is_linear = is_own and self.fit.traits.linear and not self.fit.traits.censored

    def columns_of(self, node: str) -> list[Column]:
        """A node's versions that are terms by themselves."""
        return self._alone.get(node, [])

    @cached_property
    def has_table(self) -> bool:
        """Whether the tables behind the fit can be read."""
        origins = {raw.origin for column in self.fit.used for raw in _raws(column)}
        return bool(origins) and all(origin.header is not None for origin in origins)

    @cached_property
    def constraints(self) -> dict[str, Shortfall]:
        """The nodes, and the exposures, whose coefficients are shrunk or fixed."""
        fit, proposal = self.fit, self.binding.proposal
        if not self.is_linear:
            return {}
        found: dict[str, Shortfall] = {}
        # Under an L1 penalty no covariate counts as adjusted, and the exposure is shrunk as well.
        if fit.traits.ridge and self.is_of_outcome and (fit.traits.ridge.l1 or not fit.traits.penalised):
            found |= dict.fromkeys([*sorted(proposal.adjusted), *self.binding.exposures], "ridge")
        fixed: dict[Role, Shortfall] = {Role.OFFSETS: "offset", Role.RANDOM_INTERCEPTS: "random"}
        for node in sorted(proposal.adjusted):
            columns = self.columns_of(node)
            for role, shortfall in fixed.items():
                if columns and set(columns) <= set(fit.columns(role)) and self.is_of_outcome:
                    found[node] = shortfall
        return found

    @cached_property
    def numbered(self) -> Nodes:
        """The nodes whose levels have numbers, over which the fit draws one line. For parts, see `stand_in`."""
        if not self.is_linear or self.binding.parts:
            return frozenset()
        identifiers = (node for node in self.binding.proposal.adjusted if self.is_identifier(self.columns_of(node)))
        return self.scored_words.union(identifiers)

    def identifiers_by_name(self) -> Nodes:
        """Without a table: the nodes that have one slope, although their names suggest labels."""
        models = [each for each in (self.fit, *self.binding.parts) if each.traits.linear and not each.summary]
        plain = (each for model in models for each in model.factors if isinstance(each.lineage, Raw))
        named = (each for each in plain if _IDENTIFIER.search(each.name) and not each.has_levels)
        unseen = (each for each in named if _raws(each)[0].origin.header is None)
        return frozenset(filter(None, (self._resolver.of_factor(each).node for each in unseen)))

    @cached_property
    def scored_words(self) -> Nodes:
        """The categories that the script has numbered, where a refit can show whether that matters."""
        if not (self.is_linear and self.is_of_outcome) or self.binding.parts:
            return frozenset()
        numbered = (node for node, why in self.binding.proposal.partial.items() if why == "numbered")
        return frozenset(node for node in numbered if screens.repeats_words(self._as_loaded(self.columns_of(node))[1]))

    def is_identifier(self, columns: Sequence[Column]) -> bool:
        """Whether these versions of a node take whole numbers for a quantity, where they seem to be labels."""
        if not columns or any(each.has_levels or self._resolver.of_factor(each).is_indicator for each in columns):
            return False
        if any(isinstance(step, Dummy) for column in columns for step in ancestry(column.lineage)):
            return False
        origin, numbers = self._as_loaded(columns)
        if not (origin and numbers and screens.has_whole_numbers(numbers)):
            return False
        ends = self._ends
        raw_ends = {(raw.origin, raw.name): raw for column in ends for raw in _raws(column)}.values()
        if all(raw.origin is origin for raw in raw_ends):
            responses = list(filter(None, map(self._cells, raw_ends)))
        else:
            # The tables are joined, so only the fitted rows have them side by side.
            recipes = [column.recipe for column in (columns[0], *ends)]
            fitted, *responses = origin.view.preview_of(recipes) or [[]]
            if any(isinstance(cell, str) for cell in fitted):
                return False
            ranks = {cell: float(rank) for rank, cell in enumerate(sorted(filter(_is_present, set(fitted))))}  # type: ignore[type-var]
            numbers = fitted if screens.has_whole_numbers(fitted) else list(map(ranks.get, fitted))
        return screens.repeats_whole_numbers(numbers) and any(
            screens.jumps_between_numbers(numbers, response) for response in responses
        )

    @cached_property
    def may_lack_constant(self) -> bool:
        """Whether only the data can show that the columns span a constant."""
        is_refitted = self.is_of_outcome and bool(self._exposure_columns or not self.binding.parts)
        return self.is_linear and is_refitted and _shows_no_constant(self.fit)

    def parts_without_constant(self) -> Iterator[ModelSpec]:
        """The earlier fits of an estimate, such as a propensity model, that the data show to have no intercept."""
        for part in filter(_shows_no_constant, self.binding.parts):
            origin, recipes = part.response and part.response.origin, [column.recipe for column in part.factors]
            if not (part.traits.linear and origin and origin.header and len(recipes) == len(part.terms) > 0):
                continue
            if screens.needs_constant(origin.view.preview_of(recipes) or ()):
                yield part

    @property
    def lacks_constant_beside_scores(self) -> bool:
        """Whether a fit has no constant beside a first stage's predictions, or beside all strata but one."""
        fit, mapping = self.fit, self._resolver.of_factor
        if not (self.binding.parts and _shows_no_constant(fit)) or fit.summary:
            return False
        # Neither of those is ever centred.
        predicted = [column.lineage for column in fit.factors if mapping(column).predictions]
        lacks_stratum = predicted and all(isinstance(each, Dummy) and not each.spare for each in predicted)
        if not (self.binding.proposal.instruments or lacks_stratum):
            return False
        origin = fit.response and fit.response.origin
        exposure = () if self.has_every_dummy else self._exposure_columns
        others = [each.recipe for each in fit.factors if not (mapping(each).predictions or each in exposure)]
        columns = origin.view.preview_of(others) if origin and others else ()
        return columns is not None and not screens.spans_constant(columns)

    @cached_property
    def stand_in(self) -> "Form | None":
        """For an estimate with parts: a plain regression on all that they adjust for, on the table as loaded."""
        binding, resolver = self.binding, self._resolver
        models = [each for each in (self.fit, *binding.parts) if not each.summary]
        adjusted = binding.proposal.adjusted.union(binding.propensity.adjusted if binding.propensity else ())
        # An instrument needs no control, and a lasso leaves none that counts.
        adjusted |= binding.proposal.features if binding.proposal.instruments else frozenset()
        if not (binding.parts and (adjusted or binding.proposal.instruments) and models[-1].response):
            return None
        available = AvailableColumns(models[-1], resolver, may_load=False)
        tables = list(available.earlier(adjusted.union(binding.exposures, [binding.outcome])))
        if not tables:
            return None
        columns = tables[-1][1]
        response = columns.pop(binding.outcome)[0]
        terms = tuple((column,) for node in sorted(columns) for column in columns[node])
        fit = ModelSpec(self.fit.site, "the regression", response, terms, traits=Traits(linear=True))
        return Form(Binder(fit, binding.exposures, resolver).bind(binding.outcome), resolver)

    def penalised_stand_ins(self) -> "Iterator[tuple[Form, Nodes]]":
        """For each ridge penalty in an estimate with parts: a regression under it, and the nodes that it shrinks."""
        if partialled := self._partialling_stand_in():
            yield partialled, partialled.binding.proposal.adjusted
        if not (plain := self.stand_in):
            return
        if self.fit.traits.ridge and (held := frozenset(self.under_ridge)):
            yield plain._under_penalty_of(self.fit, held, shares=1), held
        adjusted, arms = self.binding.proposal.adjusted, self._arms
        for arm in {each.traits.ridge: each for each in arms if each.traits.ridge and adjusted}.values():
            yield plain._under_penalty_of(arm, adjusted, shares=len(arms)), adjusted

    @property
    def under_ridge(self) -> list[str]:
        """The nodes, and the exposures, that the fit's own ridge penalty shrinks."""
        fit = self.fit
        if fit.traits.ridge and fit.traits.linear and not (self.is_linear or fit.summary):
            # On residuals, the covariates have been taken out already.
            return list(self.binding.exposures)
        return [node for node, why in self.constraints.items() if why == "ridge"]

    def _partialling_stand_in(self) -> "Form | None":
        """For residuals from two ridge regressions: one such regression, with the exposure free of the penalty."""
        binding, resolver = self.binding, self._resolver
        by_response = {resolver.of_factor(each.response).node: each for each in binding.parts if each.response}
        of_outcome, of_exposure = by_response.get(binding.outcome), by_response.get(binding.exposures[0])
        if not (of_outcome and of_exposure and of_exposure.response and of_exposure.traits.ridge):
            return None
        if not (ridge := of_outcome.traits.ridge) or ridge.has_intercept:
            return None
        traits = replace(of_outcome.traits, ridge=replace(ridge, by_column=(0, *[1] * len(of_outcome.terms))))
        fit = replace(of_outcome, terms=((of_exposure.response,), *of_outcome.terms), traits=traits)
        return Form(Binder(fit, binding.exposures, resolver).bind(binding.outcome), resolver)

    def _under_penalty_of(self, model: ModelSpec, shrunk: Nodes, shares: int) -> "Form":
        """This regression under the ridge of `model`, one of `shares` models that split the rows between them."""
        resolver, ridge = self._resolver, model.traits.ridge
        assert ridge is not None

        def strength(column: Column) -> float:
            node = resolver.of_factor(column).node
            fitted = [each for each in model.factors if resolver.of_factor(each).node == node]
            return (1 if ridge.per_row else shares) * _variance_ratio(column, fitted) if node in shrunk else 0

        by_column = tuple(strength(column) for (column,) in self.fit.terms)
        traits = replace(self.fit.traits, ridge=replace(ridge, by_column=by_column, has_intercept=False))
        return Form(replace(self.binding, fit=replace(self.fit, traits=traits)), resolver)

    @property
    def _arms(self) -> Sequence[ModelSpec]:
        """The arms' models, unless a model of the exposure makes up for what they miss."""
        parts, outcome = self.binding.parts, self.binding.outcome
        are_arms = all(response_of(each, self._resolver) == outcome and not each.traits.penalised for each in parts)
        return parts if self.fit.summary and len(parts) > 1 and are_arms else ()

    def has_one_slope_throughout(self, node: str) -> bool:
        """Whether no part of the estimate can tell a node's numbers apart, other than along a line."""
        return all(
            model.traits.linear and _is_one_slope(column)
            for model in (self.fit, *self.binding.parts)
            for column in model.factors
            if not model.summary and self._resolver.of_factor(column).node == node
        )

    @cached_property
    def has_every_dummy(self) -> bool:
        """Whether an exposure has a dummy for each of its levels."""
        dummies = (each for column in self._exposure_columns for each in ancestry(column.lineage))
        return self.is_linear and any(isinstance(each, Dummy) and each.spare > 0 for each in dummies)

    @cached_property
    def may_be_collinear(self) -> bool:
        """Whether the other columns might add up to one of the exposure's."""
        if not (self.is_linear and self.is_of_outcome) or self.fit.traits.penalised:
            return False
        if self.has_every_dummy or self.binding.proposal.from_exposure:
            return True
        if any(len(self.columns_of(node)) > 1 for node in self.binding.exposures):
            return True
        # A random intercept leaves room for an exposure that is the same throughout each group.
        random = self.fit.columns(Role.RANDOM_INTERCEPTS)
        covariates = (each for node in self.binding.proposal.adjusted for each in self.columns_of(node))
        others = {(raw.origin, raw.name): raw for each in covariates if each not in random for raw in _raws(each)}
        for raw in (raw for column in self._exposure_columns for raw in _raws(column)):
            beside = [self._cells(each) for each in others.values() if each.origin is raw.origin]
            if beside and screens.may_be_collinear(self._cells(raw) or [], list(filter(None, beside))):
                return True
        return False

    @cached_property
    def imputations(self) -> list[Derived]:
        """The steps that fill the outcome's gaps from its other values."""
        columns = [each.response for each in (self.fit, *self.binding.parts) if each.response]
        summary = (self.binding.stands_in_for or self.fit).summary
        columns += summary.columns if summary else ()
        steps = dict.fromkeys(step for column in columns for step in ancestry(column.lineage))
        fillings = (step for step in steps if isinstance(step, Derived) and step.imputes_if)
        return [step for step in fillings if self._resolver.of(step).node == self.binding.outcome]

    @property
    def _exposure_columns(self) -> list[Column]:
        return [column for node in self.binding.exposures for column in self.columns_of(node)]

    @property
    def _ends(self) -> list[Column]:
        return [*self._exposure_columns, *filter(None, [self.fit.response])]

    def _as_loaded(self, columns: Sequence[Column]) -> tuple[DataSource | None, Sequence[Cell]]:
        """The table and a preview of the one column that some versions of a node were made from."""
        raws = {(raw.origin, raw.name): raw for column in columns for raw in _raws(column)}
        nodes = {self._resolver.of_factor(column).node for column in columns}
        own = [raw for raw in raws.values() if len(raws) == 1 or self._resolver.of(raw).node in nodes]
        return (own[0].origin, self._cells(own[0]) or ()) if len(own) == 1 else (None, ())

    def _cells(self, raw: Raw) -> Sequence[Cell] | None:
        return raw.origin.preview({raw.name, *self._names_used[raw.origin]})[raw.name] or None

    @cached_property
    def _names_used(self) -> Mapping[DataSource, set[str]]:
        names = defaultdict(set)
        for raw in (raw for column in self.fit.used for raw in _raws(column)):
            names[raw.origin].add(raw.name)
        return names


def imputations_of(lineage: Lineage) -> Iterator[Derived]:
    """The steps that fill a column's own gaps with a statistic."""
    while len(lineage.parts) == 1 or (isinstance(lineage, Derived) and lineage.parts):
        if isinstance(lineage, Derived) and lineage.imputes_if:
            yield lineage
        lineage = lineage.parts[0]


def _shows_no_constant(fit: ModelSpec) -> bool:
    if fit.intercept or any(all(column.has_levels for column in term) for term in fit.terms):
        return False
    return not any(column.name.lower() in _CONSTANTS and not _raws(column) for column in fit.factors)


def _variance_ratio(loaded: Column, fitted: Sequence[Column]) -> float:
    """How much harder a penalty bears on a column for having been rescaled. 1 where that cannot be seen."""
    if len(fitted) != 1 or not loaded.origin:
        return 1
    previews = (loaded.origin.view.preview_of([each.recipe]) or () for each in (loaded, *fitted))
    before, after = (screens.variance(columns[0]) if len(columns) == 1 else 0 for columns in previews)
    return before / after if before and after else 1


def _is_one_slope(column: Column) -> bool:
    """Whether a column holds one number a row, and is not taken as categories."""
    if column.has_levels or not column.origin or any(isinstance(each, Dummy) for each in ancestry(column.lineage)):
        return False
    blocks = column.origin.view.preview_of([column.recipe])
    if blocks is None:
        return isinstance(column.lineage, Raw)
    return len(blocks) == 1 and not any(isinstance(cell, str) for cell in blocks[0])


def _is_present(cell: Cell) -> bool:
    return cell is not None


def _raws(column: Column) -> list[Raw]:
    return [each for each in ancestry(column.lineage) if isinstance(each, Raw)]


def with_levels_trusted(binding: Binding, words: Nodes) -> Binding:
    """The binding with these numbered categories counted in full, until the data say otherwise."""
    proposal = binding.proposal
    if not words:
        return binding
    adjusted = proposal.adjusted | words
    proposal = replace(
        proposal,
        adjusted=adjusted,
        partial={node: shortfall for node, shortfall in proposal.partial.items() if node not in words},
        derived={
            label: nodes
            for label, nodes in proposal.derived.items()
            if label in proposal.from_exposure or not nodes <= adjusted
        },
    )
    return replace(binding, proposal=proposal)


def with_shortfalls(binding: Binding, shortfalls: dict[str, Shortfall], shift: Shift | None) -> Binding:
    """The binding with these nodes blocking nothing, and doing their harm as before."""
    proposal = replace(falling_short(binding.proposal, shortfalls), shift=shift)
    return replace(binding, proposal=proposal)

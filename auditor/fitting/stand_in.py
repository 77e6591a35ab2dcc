"""One regression in place of an estimate that the script puts together by weighting, matching or predicting."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice

from auditor.errors import CannotFit
from auditor.judge.available_columns import AvailableColumns
from auditor.judge.binding import Binding, exposures_in
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.two_step.last_step import LastStep
from auditor.judge.two_step.parts import forms_comparison, models_of
from auditor.judge.verdict import Judgement
from auditor.model.lineage import Dummy, Filter, ancestry
from auditor.model.recipe import Step, steps_behind
from auditor.model.snapshot import Snapshot
from auditor.model.spec import Column, ModelSpec, Role, Term, Traits
from auditor.names import listed

_MOST_TABLES = 12
_IN_THE_ARITHMETIC = ("prediction", "score", "altered", "stage")


def has_stand_in(judgement: Judgement, resolver: ColumnResolver) -> bool:
    """Whether the estimate has several steps. Weights for selection are no part that a regression could replace."""
    binding = judgement.binding
    is_of_one_arm = not exposures_in(binding.fit, resolver) and not binding.fit.instruments
    is_matched = any(resolver.of(each.test).is_match for each in binding.fit.filters)
    return bool(binding.parts or binding.fit.summary or is_of_one_arm or is_matched) and not binding.reweighted


def stand_ins(judgement: Judgement, resolver: ColumnResolver) -> Iterator[Judgement]:
    """The same judgement of a regression, on each table that may hold the whole study, latest first."""
    binding = judgement.binding
    own = binding.stands_in_for or binding.fit
    if misused := sorted(node for node, why in judgement.case.proposal.partial.items() if why in _IN_THE_ARITHMETIC):
        raise CannotFit(f"no regression would repeat what the script's own steps lose of {listed(misused)}.")
    last = LastStep(own, resolver, binding.outcome)
    if last.first_stage:
        fit = replace(last.plain, estimator="the script's two stages", traits=Traits("gaussian", linear=True))
        yield replace(judgement, binding=replace(binding, fit=fit))
        return
    models = [each for each in (own, *binding.parts) if not each.summary and each.response]
    hosts = [*(own.summary.columns if own.summary else ()), *filter(None, (each.response for each in models))]
    filters = dict.fromkeys(
        [*last.filters, *(each for model in (*models, *models_of(last.scores)) for each in model.filters)]
    )
    shared = set.intersection(*(set(steps_behind([host.recipe])) for host in hosts)) if len(hosts) > 1 else set()
    comparing = {each for each in filters if _picks_arm_or_match(each, shared, binding.outcome, resolver)}
    tables = {table.recipe: (host, table) for host in reversed(hosts) for table in host.history(True)}
    latest_first = sorted(tables.values(), key=lambda each: -len(steps_behind([each[1].recipe])))
    whole = (
        (host, table)
        for host, table in latest_first
        if table.columns is not None and _is_whole_study(table, filters, comparing)
    )
    for host, table in islice(whole, _MOST_TABLES):
        blank = ModelSpec(
            own.site,
            _estimator(own, binding, resolver),
            _on_rows_of(table, host),
            sites=own.sites,
            identity=own.identity,
        )
        available = AvailableColumns(blank, resolver, may_load=True)
        if regression := _regression(blank, models, table, available, judgement):
            yield replace(judgement, binding=replace(binding, fit=regression), available=available)


def _estimator(own: ModelSpec, binding: Binding, resolver: ColumnResolver) -> str:
    if own.summary:
        return own.estimator
    if not binding.parts and not exposures_in(own, resolver):
        return "the script's model of one arm, which by itself estimates no effect"
    return "the script's estimate in several steps"


def _picks_arm_or_match(condition: Filter, shared: set[Step], outcome: str, resolver: ColumnResolver) -> bool:
    """Dropping the exposure's gaps is no such choice, nor is a test of it in a step that all parts have `shared`."""
    mapping = resolver.of(condition.test)
    is_shared = not shared.isdisjoint(condition.bypass)
    is_of_population = (condition.incidental or is_shared) and not (mapping.scores or mapping.is_match)
    return forms_comparison(condition, outcome, resolver) and not is_of_population


def _is_whole_study(table: Snapshot, filters: dict[Filter, None], comparing: set[Filter]) -> bool:
    """Whether the table has passed each condition on the population, and none that picks an arm or a match."""
    behind = steps_behind([table.recipe])
    for each in (each for each in filters if each.bypass):
        has_passed = any(mask in behind for mask in each.bypass)
        if has_passed == (each in comparing):
            return False
    choices = (each.args[1] for each in behind if each.operation == "take" and isinstance(each.args[1], Step))
    return not any(each.operation == "nearest_rows" for each in steps_behind(choices))


def _on_rows_of(table: Snapshot, later: Column) -> Column:
    """A column whose history ends at one of the tables that it came through."""

    def history(may_load: bool) -> Iterator[Snapshot]:
        for each in dropwhile(lambda each: each.recipe is not table.recipe, later.history(may_load)):
            yield replace(each, positions=each.positions[: len(each.positions) - len(table.positions)])

    return replace(later, history=history)


def _regression(
    blank: ModelSpec, models: list[ModelSpec], table: Snapshot, available: AvailableColumns, judgement: Judgement
) -> ModelSpec | None:
    """The outcome on the exposure and on the models' features: by their own terms, where those have these rows."""
    binding, mapping = judgement.binding, available.resolver.of_factor
    assert blank.response is not None
    same_rows = {each.recipe for each in blank.response.history(False) if not each.positions}

    def has_these_rows(column: Column) -> bool:
        return any(each.recipe in same_rows and not each.positions for each in column.history(False))

    def is_covariate(column: Column) -> bool:
        nodes = mapping(column).nodes
        return bool(nodes) and nodes <= features and not mapping(column).predictions

    proposals = list(filter(None, (binding.proposal, binding.propensity)))
    features = frozenset[str]().union(*(each.features for each in proposals)).difference(binding.exposures)
    adjusted = frozenset[str]().union(*(each.adjusted for each in proposals))
    terms: list[Term] = []
    covered = frozenset[str]()
    for model in reversed(models):
        usable = (term for term in model.terms if all(is_covariate(each) and has_these_rows(each) for each in term))
        terms += [term for term in usable if not all(mapping(each).nodes <= covered for each in term)]
        covered = frozenset[str]().union(*(mapping(each).nodes for term in terms for each in term))
    columns = {
        node: available.factors(node) for node in (binding.outcome, *binding.exposures, *sorted(features - covered))
    }
    if not all(columns.values()) or not features <= covered | adjusted:
        return None
    (response, *_), factors = columns.pop(binding.outcome), [each for model in models for each in model.factors]
    as_levels = {mapping(each).node for each in factors if each.has_levels or _is_dummy(each)} - {*binding.exposures}
    main = [(replace(each, categorical=node in as_levels),) for node in columns for each in columns[node]]
    traits = Traits(linear=all(each.traits.linear for each in models))
    fit = replace(blank, response=response, terms=(*main, *terms), traits=traits)
    for role in (Role.CLUSTERS, Role.WEIGHTS):
        # Weights that owe anything to the exposure are the estimate's own way of adjusting.
        given = (each for model in models for each in model.columns(role) if not mapping(each).predictions)
        column = next((each for each in given if mapping(each).nodes.isdisjoint(binding.exposures)), None)
        if column and (column.name in (table.columns or ()) or not table.is_complete):
            fit = fit.with_role(role, available.named(column.name, categorical=role is Role.CLUSTERS))
    return fit


def _is_dummy(column: Column) -> bool:
    return any(isinstance(each, Dummy) for each in ancestry(column.lineage))

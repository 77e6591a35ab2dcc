"""The earlier models that an estimate is made from."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from auditor.judge.column_mapping import ColumnMapping, ColumnResolver
from auditor.model.lineage import Filter, Lineage
from auditor.model.spec import Column, ModelSpec, Score


def response_of(model: ModelSpec, resolver: ColumnResolver) -> str | None:
    """The node that a model predicts, even if it is given that node's residuals or pseudo-outcomes."""
    if model.response is None:
        return None
    mapping = resolver.of_factor(model.response)
    nodes = (
        mapping.own_nodes - resolver.exposures if mapping.predictions and len(mapping.own) > 1 else mapping.own_nodes
    )
    return mapping.node or (min(nodes) if len(nodes) == 1 else None)


def scores_in(mappings: Iterable[ColumnMapping], resolver: ColumnResolver) -> list[Score]:
    """The predictions in these columns, and those that went into their models, earliest first."""
    found: dict[Score, None] = {}
    pending = [score for mapping in mappings for score in mapping.predictions]
    searched: set[ModelSpec] = set()
    while pending:
        if (score := pending.pop()) not in found and response_of(score.model, resolver) not in resolver.dag.selection:
            found[score] = None
            columns = () if score.model in searched else score.model.used
            searched.add(score.model)
            pending += [each for column in columns for each in resolver.of_factor(column).predictions]
    return sorted(found, key=lambda score: score.model.site.line)


def models_of(scores: Iterable[Score]) -> list[ModelSpec]:
    """Each model once."""
    return list({score.model.identity: score.model for score in scores}.values())


def is_arm(condition: Filter, resolver: ColumnResolver) -> bool:
    """Whether a filter looks at the exposure alone, and not merely for gaps in it."""
    if condition.incidental:
        return False
    mapping = resolver.of(condition.test)
    return bool(mapping.sources) and _only_exposures(mapping, resolver) and not mapping.predictions


def forms_comparison(condition: Filter, outcome: str, resolver: ColumnResolver) -> bool:
    """Whether a filter is a part of the estimator, as arms, matches and strata are, and not of the population."""
    mapping = resolver.of(condition.test)
    return outcome not in mapping.nodes and bool(
        mapping.scores or mapping.is_match or mapping.own_nodes & resolver.exposures
    )


def _only_exposures(mapping: ColumnMapping, resolver: ColumnResolver) -> bool:
    return all(source.declared and source.name in resolver.exposures for source in mapping.own)


def version_of(node: str, lineages: Iterable[Lineage], resolver: ColumnResolver) -> Lineage | None:
    """The node's own column, among all that went into these."""
    return next((each for each in _ancestry(lineages) if _is_only(resolver.of(each), node)), None)


def _is_only(mapping: ColumnMapping, node: str) -> bool:
    return mapping.node == node and len(mapping.sources) == 1 and not mapping.predictions


def _ancestry(lineages: Iterable[Lineage]) -> Iterator[Lineage]:
    pending, seen = list(lineages), set()
    while pending:
        if (lineage := pending.pop()) not in seen:
            seen.add(lineage)
            yield lineage
            pending += lineage.parts
            if isinstance(lineage, Score) and lineage.model.response:
                pending.append(lineage.model.response.lineage)


def plain_column(column: Column, resolver: ColumnResolver) -> Column:
    """A residual as the column that it is the residual of. Filters that only choose arms or matches are left out."""

    def is_kept(condition: Filter) -> bool:
        mapping = resolver.of(condition.test)
        return bool(mapping.unknowns or condition.unknown) or not _only_exposures(mapping, resolver)

    filters, gaps = (tuple(filter(is_kept, each)) for each in (column.filters, column.missing_when))
    column, mapping = replace(column, filters=filters, missing_when=gaps), resolver.of_factor(column)
    if len(mapping.own) != 1 or not mapping.own_nodes or not mapping.predictions:
        return column
    (node,) = mapping.own_nodes
    is_residual = all(response_of(score.model, resolver) == node for score in mapping.predictions)
    lineage = version_of(node, [column.lineage], resolver) if is_residual else None
    return replace(column, lineage=lineage) if lineage else column


def plain_model(model: ModelSpec, resolver: ColumnResolver) -> ModelSpec:
    """The model with each of its columns made plain."""
    plain = {column: plain_column(column, resolver) for column in model.used}
    return replace(
        model,
        response=model.response and plain[model.response],
        terms=tuple(tuple(plain[column] for column in term) for term in model.terms),
        roles={role: tuple(plain.get(each, each) for each in columns) for role, columns in model.roles.items()},
    )

"""Multiple imputation: the analysis model is judged as any other, and the draws are held to that model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from auditor import rules
from auditor.judge.binding import Binding
from auditor.judge.column_mapping import ColumnResolver
from auditor.model.imputation import Drawn, drawn_in
from auditor.model.lineage import Raw, ancestry
from auditor.model.places import Place
from auditor.model.spec import ModelSpec
from auditor.names import listed
from auditor.results import Finding, ModelResult
from auditor.rules import imputation, imputed_outcome

_WITHOUT_HEADER = "Any imputed values are missing at random, and are drawn from all of the model's variables."


def imputed_in(*fits: ModelSpec) -> list[Drawn]:
    """The drawn columns that these fits use, less those that the table shows to have no gaps."""

    def has_gaps(drawn: Drawn) -> bool:
        origin = next((each.origin for each in ancestry(drawn) if isinstance(each, Raw)), None)
        return origin is None or origin.shows(drawn.has_gaps) is not False

    return list(filter(has_gaps, drawn_in(column.lineage for fit in fits for column in fit.used)))


def names_of(drawn: Sequence[Drawn], resolver: ColumnResolver) -> list[str]:
    """The DAG's names for them."""
    return sorted({resolver.of(each).node or str(each.name) for each in drawn})


def with_imputation(
    result: ModelResult, binding: Binding, fits: Sequence[ModelSpec], resolver: ColumnResolver
) -> ModelResult:
    """The result with what its draws assume, and with any warnings. `fits` are all of the file's."""
    if binding.unknown:
        return result
    if not (drawn := imputed_in(binding.fit, *binding.parts)):
        origin = binding.fit.response and binding.fit.response.origin
        return result.assuming(_WITHOUT_HEADER) if origin and origin.header is None else result
    names = listed(names_of(drawn, resolver))
    assumed = f"Values of {names} are missing at random, given the columns that the imputer has."
    findings = rules.in_order([*result.findings, *_findings(result, binding, drawn, fits, resolver)])
    return replace(result, findings=findings).assuming(assumed)


def _findings(
    result: ModelResult, binding: Binding, drawn: Sequence[Drawn], fits: Sequence[ModelSpec], resolver: ColumnResolver
) -> Iterator[Finding]:
    needed = {*result.exposure, result.outcome, *result.features, *result.propensity_features}
    lacking: dict[tuple[Place, frozenset[str]], list[Drawn]] = {}
    for each in drawn:
        present = (resolver.of(lineage).nodes for lineage in (each, *each.predictors))
        if missing := frozenset(needed.difference(*present)):
            lacking.setdefault(((each.site or binding.fit.site).place, missing), []).append(each)
    for (place, missing), columns in lacking.items():
        yield imputation.left_out(place, names_of(columns, resolver), missing)
    # Until its first update, `MICEData` has each column's mean in the gaps.
    for each in drawn:
        if each.site and not each.imputer.draws and resolver.of(each).node == result.outcome:
            yield imputed_outcome.finding(each.site.place, result.outcome, each.site.brief)
    if not _is_repeated(binding.fit, drawn, fits):
        yield imputation.single((drawn[0].site or binding.fit.site).place, names_of(drawn, resolver))


def _is_repeated(fit: ModelSpec, drawn: Sequence[Drawn], fits: Sequence[ModelSpec]) -> bool:
    """Whether the same model is fitted on tables with different draws."""
    if any(each.imputer.is_pooled for each in drawn):
        return True
    names = [column.name for column in fit.used]
    alike = [each for each in fits if [column.name for column in each.used] == names]
    imputers = {each.imputer for each in drawn_in(column.lineage for other in alike for column in other.used)}
    return len(alike) > 1 and len({draw for imputer in imputers for draw in imputer.draws}) > 1

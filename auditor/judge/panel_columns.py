"""The columns that a panel's marks give a meaning to: a product that is the exposure, event times, and lags."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from auditor.graph.keys import determined_by
from auditor.judge.question import ColumnMatcher, NodeRef
from auditor.model.lineage import Derived, Filter, Kind, Lineage, Named, Unknown, ancestry
from auditor.model.recipe import Step, step, steps_behind
from auditor.model.spec import Column, ModelSpec, Term

if TYPE_CHECKING:
    from auditor.judge.column_mapping import ColumnMapping

Resolve = Callable[[Lineage], "ColumnMapping"]


def with_products_as_columns(fit: ModelSpec, resolve: Resolve) -> ModelSpec:
    """The same fit, with one column in the place of each `a:b` that is marked as a node."""
    made: dict[frozenset[Column], Column] = {}

    def restated(term: Term) -> Term:
        pairs = ((first, second) for place, first in enumerate(term) for second in term[place + 1 :])
        for pair in pairs:
            product = made.get(frozenset(pair)) or _product(*pair)
            node = resolve(product.lineage).base
            if node and node not in (resolve(each.lineage).base for each in pair) and all(map(_is_coded_plainly, pair)):
                made[frozenset(pair)] = product
                return (product, *(each for each in term if each not in pair))
        return term

    terms = tuple(map(restated, fit.terms))
    return replace(fit, terms=terms) if made else fit


def _is_coded_plainly(column: Column) -> bool:
    """With another baseline, the product would be that of the other group or the other period."""
    is_rebased = column.recipe.operation == "categorical" and any(each is not None for each in column.recipe.args[1:])
    return not (column.is_recoded or is_rebased)


def _product(first: Column, second: Column) -> Column:
    recipe = step("operator.mul", *(step("as_number", each.recipe) for each in (first, second)), site=first.recipe.site)
    return replace(
        first,
        name=f"{first.name}:{second.name}",
        lineage=Derived(Kind.COARSE, (first.lineage, second.lineage), is_product=True),
        recipe=recipe,
        missing_when=(*first.missing_when, *second.missing_when),
        unknown=first.unknown or second.unknown,
        inputs=(),
        expression=None,
        categorical=False,
    )


def is_made_from_keys(exposure: str, inner: "ColumnMapping", columns: ColumnMatcher) -> bool:
    """Whether nothing went into a column but the exposure's ancestors, the panel's keys and what those determine."""
    dag = columns.dag
    allowed = dag.arrows.ancestors([exposure]).union(*(determined_by(dag, key) for key in dag.keys))
    later = dag.arrows.descendants([exposure]) - {exposure}
    return bool(inner.sources) and inner.nodes <= allowed - later and not inner.predictions


def shift_behind(named: Named) -> Derived | None:
    """The last `shift` that went into a column."""
    return next((each for each in ancestry(named.inner) if isinstance(each, Derived) and each.shift), None)


def doubt_on_lag(
    lag: str, shift: Derived, inner: "ColumnMapping", columns: ColumnMatcher, resolve: Resolve
) -> Unknown | Filter | None:
    """Why a shifted column may not be the lag of its name; or the step that is taken on trust, if there is no table."""
    dag, site, recipe = columns.dag, shift.site, shift.shift
    assert site is not None and recipe is not None

    def doubt(reason: str) -> Unknown:
        return Unknown(f"`{site.brief}` is taken for {lag}, but {reason}", site)

    values, groups = resolve(shift.inputs[0]), list(map(resolve, shift.within))
    earlier = {dag.lag_of[lag], *(node for node, of in dag.lag_of.items() if of == dag.lag_of[lag] and node != lag)}
    if not shift.is_lag:
        return doubt("it does not look back")
    if not (dag.unit and dag.time):
        return doubt("the DAG lacks the [role=unit] and [role=time] to check that by")
    if values.node not in earlier or values.loss or inner.lag is not shift or len(inner.sources) > 1:
        return doubt(f"it is not {dag.lag_of[lag]} alone")
    keys = frozenset[NodeRef]().union(*(each.sources for each in groups))
    grouping = _grouping_behind(recipe)
    if grouping is None or keys != {NodeRef(dag.unit)} or any(each.loss for each in groups):
        return doubt(f"it is not made within each {dag.unit}")
    origins = [raw.origin for raw in sorted(values.raws, key=lambda raw: raw.name)]
    if not origins or origins[0].header is None:
        sorts = (each for each in steps_behind([grouping]) if each.operation in (".sort_values", ".sort_index"))
        if any(each.kwargs.get("ascending", True) is not True for each in sorts):
            return doubt("the rows are sorted backwards")
        return Filter(shift, site.brief, site, explicit=False)
    header = [str(name) for name in origins[0].header]
    names = [dag.time, *(columns.of_node(dag.time, header) or ())]
    runs_forward = origins[0].shows(step("runs_forward", grouping, names))
    if runs_forward is None:
        return doubt("the order of its rows cannot be checked")
    return None if runs_forward else doubt(f"the rows of a {dag.unit} are not in the order of {dag.time}")


def _grouping_behind(shift: Step) -> Step | None:
    """The `groupby` that a shift is called on, before any choice of columns."""
    recipe: Step = shift.args[0]
    while recipe.operation == "operator.getitem":
        recipe = recipe.args[0]
    return recipe if recipe.operation == ".groupby" else None

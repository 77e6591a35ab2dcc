"""The columns that a panel's marks give a meaning to: a product that is the exposure, event times, and lags."""

from dataclasses import replace

from auditor.graph.keys import determined_by
from auditor.judge.column_mapping import ColumnMapping, ColumnResolver, as_node, by_name
from auditor.judge.question import NodeRef
from auditor.model.lineage import Derived, Filter, Kind, Named, Unknown, ancestry
from auditor.model.recipe import Step, step, steps_behind
from auditor.model.spec import Column, ModelSpec, Term


class PanelResolver(ColumnResolver):
    """It also knows a lag, an event time or an exposure that the script makes, and that the marks account for."""

    def _named(self, named: Named, inner: ColumnMapping) -> ColumnMapping:
        node = self.columns.source(named.name)
        if not node.declared:
            return super()._named(named, inner)
        shift = next((each for each in ancestry(named.inner) if isinstance(each, Derived) and each.shift), None)
        if shift and node.name in self.dag.lag_of and inner.base != node:
            return self._lag(node, shift, inner)
        is_event_time = self.columns.is_event_time(named.name)
        is_new_exposure = node.name in self.exposures and node not in inner.sources
        if (is_event_time or is_new_exposure) and self._is_made_from_keys(node.name, inner):
            return replace(as_node(node, inner), is_event_time=is_event_time)
        return super()._named(named, inner)

    def _is_made_from_keys(self, exposure: str, inner: ColumnMapping) -> bool:
        """Whether no node went into a column but the exposure's ancestors, the keys and what those determine."""
        dag = self.dag
        allowed = dag.arrows.ancestors([exposure]).union(*(determined_by(dag, key) for key in dag.keys))
        later = dag.arrows.descendants([exposure]) - {exposure}
        return bool(inner.sources) and inner.nodes <= allowed - later and not inner.predictions

    def _lag(self, node: NodeRef, shift: Derived, inner: ColumnMapping) -> ColumnMapping:
        """The node alone if it is shifted as a lag must be. Otherwise it goes by its name, in doubt."""
        site, grouping = shift.site, shift.shift and _grouping_behind(shift.shift)
        assert site is not None
        fault = self._fault_of_shift(node.name, shift, inner) or self._fault_of_order(grouping, inner)
        if fault:
            return by_name(node, inner, Unknown(f"`{site.brief}` is taken for {node.name}, but {fault}", site))
        has_table = all(raw.origin.header is not None for raw in inner.raws)
        on_trust = () if has_table else (Filter(shift, site.brief, site, explicit=False),)
        return replace(as_node(node, inner), on_trust=on_trust)

    def _fault_of_shift(self, lag: str, shift: Derived, inner: ColumnMapping) -> str | None:
        dag, values, groups = self.dag, self.of(shift.inputs[0]), list(map(self.of, shift.within))
        present = dag.lag_of[lag]
        versions = {present, *(node for node, of in dag.lag_of.items() if of == present and node != lag)}
        if not shift.is_lag:
            return "it does not look back"
        if not (dag.unit and dag.time):
            return "the DAG lacks the [role=unit] and [role=time] to check that by"
        if values.node not in versions or values.loss or inner.lag is not shift or len(inner.sources) > 1:
            return f"it is not {present} alone"
        if [each.node for each in groups] != [dag.unit] or groups[0].loss:
            return f"it is not made within each {dag.unit}"
        return None

    def _fault_of_order(self, grouping: Step | None, inner: ColumnMapping) -> str | None:
        unit, time = self.dag.unit, str(self.dag.time)
        origin = next((raw.origin for raw in inner.raws), None)
        if grouping is None or origin is None:
            return "the order of its rows cannot be checked"
        if origin.header is None:
            sorts = (each for each in steps_behind([grouping]) if each.operation in (".sort_values", ".sort_index"))
            is_reversed = any(each.kwargs.get("ascending", True) is not True for each in sorts)
            return "the rows may be sorted backwards" if is_reversed else None
        names = [time, *(self.columns.of_node(time, list(map(str, origin.header))) or ())]
        runs_forward = origin.shows(step("runs_forward", grouping, names))
        if runs_forward is None:
            return "the order of its rows cannot be checked"
        return None if runs_forward else f"the rows of a {unit} are not in the order of {time}"


def in_terms_of_marks(fit: ModelSpec, resolver: ColumnResolver, *, is_list: bool) -> ModelSpec:
    """The same fit, with the columns that the marks speak of. In a mere list of features, a key means its effects."""
    fit = _with_products_as_columns(fit, resolver)
    if is_list:
        keys = [each for each in fit.factors if resolver.of_factor(each).node in resolver.dag.keys]
        levels = {each: replace(each, categorical=True) for each in keys}
        fit = replace(fit, terms=tuple(tuple(levels.get(each, each) for each in term) for term in fit.terms))
    own = [each for each in fit.factors if resolver.of_factor(each).node in resolver.exposures]
    if own and all(_is_slope_in_event_time(each, resolver) for each in own):
        reason = f"one slope in {own[0].name} is not the exposure's effect. Give it levels, as in C({own[0].name})"
        return replace(fit, unknown=Unknown(reason, fit.site))
    return _with_controls_at_baseline(fit, resolver)


def _is_slope_in_event_time(column: Column, resolver: ColumnResolver) -> bool:
    mapping, origin = resolver.of_factor(column), column.origin
    if not mapping.is_event_time or column.has_levels or mapping.is_indicator or mapping.loss:
        return False
    return not (origin and origin.header and origin.shows(step("has_levels", column.recipe)))


def _with_controls_at_baseline(fit: ModelSpec, resolver: ColumnResolver) -> ModelSpec:
    """In an event study, the units that never adopt belong with the reference period.

    A script puts them there by a level of their own, which the unit effects absorb, or by a product with a flag.
    """
    dag, node_of = resolver.dag, {each: resolver.of_factor(each).node for each in fit.factors}
    units = next((term[0] for term in fit.terms if [node_of[each] for each in term] == [dag.unit]), None)
    terms = [term for term in fit.terms if any(resolver.of_factor(each).is_event_time for each in term)]
    if not (dag.unit and units and units.has_levels and len(terms) == 1):
        return fit
    times, *flags = sorted(terms[0], key=lambda each: not resolver.of_factor(each).is_event_time)
    causes = determined_by(dag, dag.unit) & dag.arrows.ancestors(resolver.exposures) - resolver.exposures
    if (
        not times.has_levels
        or times.is_recoded
        or any(each.has_levels or node_of[each] not in causes for each in flags)
    ):
        return fit
    recipe = step("controls_at_baseline", times.recipe, units.recipe, *(each.recipe for each in flags))
    merged = replace(times, recipe=replace(recipe, site=times.recipe.site), categorical=True)
    return replace(fit, terms=tuple((merged,) if term is terms[0] else term for term in fit.terms))


def _with_products_as_columns(fit: ModelSpec, resolver: ColumnResolver) -> ModelSpec:
    """The same fit, with one column in the place of each `a:b` that is marked as a node."""
    made: dict[frozenset[Column], Column] = {}

    def restated(term: Term) -> Term:
        pairs = ((first, second) for place, first in enumerate(term) for second in term[place + 1 :])
        for pair in pairs:
            product = made.get(frozenset(pair)) or _product(*pair)
            node = resolver.of(product.lineage).base
            if (
                node
                and node not in (resolver.of(each.lineage).base for each in pair)
                and all(map(_is_coded_plainly, pair))
            ):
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


def _grouping_behind(shift: Step) -> Step | None:
    """The `groupby` that a shift is called on, before any choice of columns."""
    recipe: Step = shift.args[0]
    while recipe.operation == "operator.getitem":
        recipe = recipe.args[0]
    return recipe if recipe.operation == ".groupby" else None

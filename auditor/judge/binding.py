"""A fit in the DAG's terms: what it adjusts for, what it selects on, and what the DAG does not know."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field, replace
from typing import NamedTuple

from auditor.graph.dag import Nodes
from auditor.judge.censoring import is_time_at_risk
from auditor.judge.column_mapping import ColumnMapping, ColumnResolver, has_all_dummies
from auditor.judge.products import descends_from_exposure
from auditor.judge.question import NodeRef
from auditor.judge.retention import has_table, retained
from auditor.judge.row_filters import RowJudge, weights_count_rows
from auditor.model.lineage import Filter, Presumption, Unknown
from auditor.model.places import Place, Site
from auditor.model.spec import Column, ModelSpec, Role, Term
from auditor.records import record
from auditor.results.common import Purpose
from auditor.rules.context import Proposal, RowFilter, Shortfall
from auditor.rules.undeclared_feature import AS_FEATURE


class Unchecked(NamedTuple):
    """A step that is taken to keep a node."""

    site: Site
    unknown: Unknown | None
    """Why it cannot be taken on trust, as it can be where there is merely no table."""


@record
class Binding:
    """One model in the DAG's terms."""

    fit: ModelSpec
    exposures: tuple[str, ...]
    outcome: str
    proposal: Proposal
    filters: dict[str, list[Filter]] = field(default_factory=dict)
    """The reader's filters behind each of the proposal's."""
    weights_filter: str | None = None
    propensity: Proposal | None = None
    """The model of the exposure whose scores this one uses."""
    reweighted: Nodes = frozenset()
    undeclared: dict[str, tuple[str, Place]] = field(default_factory=dict)
    unknown: Unknown | None = None
    """Why the terms cannot be told."""
    doubts: tuple[Unknown, ...] = ()
    """Steps that may have changed the rows or the columns, which leave the terms to be judged by name."""
    parts: tuple[ModelSpec, ...] = ()
    """The earlier fits that are judged with it."""
    stands_in_for: ModelSpec | None = None
    """The script's own estimate, where `fit` is one of its parts."""
    unchecked: dict[str, Unchecked] = field(default_factory=dict)
    """The adjusted nodes that a step may have lost, where the data cannot say."""
    unchecked_rows: tuple[Filter, ...] = ()
    """The steps that are taken to change no row, since there is no table."""
    purpose: Purpose | None = None
    mediator_fits: tuple[ModelSpec, ...] = ()
    """In a mediation analysis: what the fit is for and, with the outcome's, the file's fits of the mediators."""


def exposures_in(fit: ModelSpec, resolver: ColumnResolver) -> tuple[str, ...]:
    mappings = map(resolver.of_factor, fit.columns(Role.TREATMENTS) or fit.factors)
    used = {node for mapping in mappings for node in ({mapping.node} if mapping.base else mapping.nodes)}
    return tuple(sorted(resolver.exposures & used))


class Binder:
    def __init__(self, fit: ModelSpec, exposures: tuple[str, ...], resolver: ColumnResolver) -> None:
        self.fit, self.exposures, self.resolver = fit, frozenset(exposures), resolver
        self.dag = resolver.dag
        self.full: set[NodeRef] = set()
        self.recoded: dict[NodeRef, list[Column]] = defaultdict(list)
        self.unchecked: dict[str, Unchecked] = {}
        self.partial: dict[str, Shortfall] = {}
        self.mixtures: dict[Nodes, str] = {}
        self.from_exposure: dict[str, Nodes] = {}
        self.places: dict[str, Place] = {}
        self.columns: dict[str, str] = {}
        self.undeclared: dict[str, tuple[str, Place]] = {}
        self.unknown = fit.unknown
        self.doubts = [column.unknown for column in fit.used if column.unknown]
        self.scores: set[ModelSpec] = set()
        self.row_filters: dict[str, RowFilter] = {}
        self.filters: dict[str, list[Filter]] = defaultdict(list)
        self.pinned: set[str] = set()
        self.unchecked_rows: list[Filter] = []

    def bind(self, outcome: str) -> Binding:
        fit = self.fit
        for term in fit.terms:
            if not (fit.columns(Role.OFFSETS) and is_time_at_risk(term[0], fit, self.resolver)):
                self._term(term)
        adjusted = self._adjusted()
        if fit.response:
            self._require_intact(fit.response)
        weights_filter = self._weights(fit.weights) if fit.weights and not weights_count_rows(fit) else None
        helpers = [
            Binder(helper, tuple(self.exposures), self.resolver).bind(outcome)
            for helper in sorted(self.scores, key=lambda helper: helper.site.line)
            if helper.response and self.resolver.of_factor(helper.response).node in self.dag.selection
        ]
        self._select_rows(adjusted, outcome)
        instruments = self._instruments(adjusted)
        self._check_endogenous()
        reweighted = frozenset[str]()
        for helper in helpers:
            self.undeclared |= helper.undeclared
            self.unchecked |= helper.unchecked
            self.unchecked_rows += helper.unchecked_rows
            self.doubts += helper.doubts
            self.unknown = self.unknown or helper.unknown
            reweighted |= helper.proposal.adjusted & adjusted
        proposal = Proposal(
            fit.site.place,
            adjusted,
            {node: shortfall for node, shortfall in self.partial.items() if node not in adjusted},
            {self._unused_name(label): nodes for nodes, label in self.mixtures.items() if not nodes <= adjusted}
            | {label: nodes - self.exposures for label, nodes in self.from_exposure.items()},
            self.row_filters,
            frozenset(self.pinned) - self.exposures,
            instruments,
            self.places,
            self.columns,
            from_exposure={label: nodes & self.exposures for label, nodes in self.from_exposure.items()},
        )
        exposures = tuple(sorted(self.exposures))
        return Binding(
            fit,
            exposures,
            outcome,
            proposal,
            filters=self.filters,
            weights_filter=weights_filter,
            parts=tuple(helper.fit for helper in helpers),
            reweighted=reweighted,
            undeclared=self.undeclared,
            unknown=self.unknown,
            doubts=tuple(dict.fromkeys(self.doubts)),
            unchecked=self.unchecked,
            unchecked_rows=tuple(self.unchecked_rows),
        )

    def _require_intact(self, column: Column) -> None:
        """A step that was not understood may have done anything to the exposure or the outcome."""
        mapping = self.resolver.of_factor(column)
        self.doubts += mapping.unknowns
        if mapping.unread and not retained([column], self.resolver, linear=False):
            self.doubts += mapping.unread

    def _unused_name(self, label: str) -> str:
        return f"{label} (as used)" if label in self.dag.variables else label

    def _note(self, mapping: ColumnMapping, use: str, place: Place) -> None:
        self.doubts += mapping.unknowns
        for source in sorted(mapping.sources):
            if not source.declared:
                is_behind = use == AS_FEATURE and mapping.node and source != mapping.base
                self.undeclared.setdefault(source.name, (f"a source of {mapping.node}" if is_behind else use, place))

    def _instruments(self, adjusted: Nodes) -> Nodes:
        """A control in a product with an instrument, as `a` in `z + z:a`, stays a control."""
        terms = [
            frozenset[str]().union(*(self._use(factor, "an instrument").nodes for factor in term))
            for term in self.fit.terms_in(Role.INSTRUMENTS)
        ]
        if any(term & self.exposures for term in terms):
            reason = "an instrument is made from the exposure itself, as a mean of other rows is, which is not judged"
            self.doubts.append(Presumption(reason, self.fit.site))
            terms = [term - self.exposures for term in terms]
        alone = {term for term in terms if not term & adjusted}
        return frozenset[str]().union(*(term for term in terms if not (term & adjusted and term - adjusted in alone)))

    def _use(self, factor: Column, use: str = AS_FEATURE) -> ColumnMapping:
        mapping = self.resolver.of_factor(factor)
        outcome = self.fit.response and self.resolver.of_factor(self.fit.response).node
        self.unchecked_rows += mapping.on_trust
        if mapping.lag and (outcome in mapping.nodes or self.dag.unit):
            # An earlier value of the outcome, or of anything in a panel, is another variable than its present one.
            mapping = ColumnMapping(frozenset({NodeRef(factor.name, declared=False)}))
        if mapping.base is None:
            self._presume(mapping, f"the term {factor.name}")
        self._note(mapping, use, factor.place)
        if mapping.node in self.exposures:
            self._require_intact(factor)
        self.scores |= mapping.scores
        for node in mapping.nodes - self.places.keys():
            self.places[node] = factor.place
            if node not in factor.name and factor.name != "None":
                self.columns[node] = factor.name
        return mapping

    def _presume(self, mapping: ColumnMapping, what: str) -> None:
        """What cannot be told of one term leaves the others to be judged, and the model with no verdict."""
        if cause := mapping.unknown:
            cause = cause.root or cause
            self.doubts.append(Presumption(f"{cause.reason}. So {what} cannot be judged", cause.site, root=cause))

    def _term(self, term: Term) -> None:
        mappings = {factor: self._use(factor) for factor in term}
        label = ":".join(factor.name for factor in term)
        with_exposure = any(mapping.node in self.exposures for mapping in mappings.values())
        nodes = frozenset[str]().union(*(mapping.nodes for mapping in mappings.values()))
        if any(descends_from_exposure(factor.lineage, self.resolver) for factor in term):
            self.from_exposure[self._unused_name(label)] = nodes
            return
        if nodes - self.exposures:
            self.mixtures.setdefault(nodes - self.exposures, label)
        for factor, mapping in mappings.items():
            base = mapping.base
            if base is None and len(mapping.nodes - self.exposures) == 1 and mapping.nodes & self.exposures:
                self.partial.setdefault(min(mapping.nodes - self.exposures), "interaction")
            if base is None or not base.declared or base.name in self.exposures:
                continue
            # A slope for each level of a category includes the slope itself.
            stands_alone = not with_exposure and all(other.has_levels for other in term if other is not factor)
            if self.fit.traits.penalised or mapping.loss == "droppable":
                self.partial.setdefault(base.name, "droppable")
            elif not stands_alone:
                self.partial.setdefault(base.name, "interaction")
            elif mapping.loss or (mapping.check and not mapping.unknown):
                self.recoded[base].append(factor)
            else:
                self.full.add(base)

    def _shortfall(self, node: str, columns: list[Column]) -> Shortfall | None:
        """Why these versions of a node cannot stand for it, if they cannot."""
        mappings = [self.resolver.of_factor(column) for column in columns]
        is_whole = has_all_dummies(mappings)
        check = next((each.check for each in mappings if each.check and (is_whole or not each.loss)), None)
        if is_whole and not check:
            return None
        is_retained = retained(columns, self.resolver, linear=self.fit.traits.linear)
        # Dummies that are picked by name may be all but one, where there is no table to count the levels in.
        uncounted = next((each.dummy for each in mappings if each.dummy and each.dummy.site), None)
        if is_retained is None and (step := check or uncounted):
            site = step.site or self.fit.site
            unknown = next((each.unread[0] for each in mappings if each.unread), None)
            if not unknown and has_table(columns, self.resolver):
                unknown = Unknown(f"`{site.brief}` may lose {node}, and its result cannot be replayed to see", site)
            self.unchecked[node] = Unchecked(site, unknown)
        elif not is_retained:
            return "numbered" if check and retained(columns, self.resolver, linear=False) else "coarse"
        return None

    def _adjusted(self) -> Nodes:
        for source, columns in self.recoded.items():
            if source not in self.full and (shortfall := self._shortfall(source.name, columns)):
                self.partial[source.name] = shortfall
            else:
                self.full.add(source)
        adjusted = set()
        for source in self.full:
            parts = self.dag.variables[source.name].columns if source.part else ()
            if all(source._replace(part=part) in self.full for part in parts):
                adjusted.add(source.name)
            else:
                self.partial[source.name] = "incomplete"
        return frozenset(adjusted)

    def _weights(self, weights: Column) -> str | None:
        if self.fit.weights_are_optional and not all(
            source.declared for source in self.resolver.of_factor(weights).sources
        ):
            return None
        mapping = self.resolver.of_factor(weights)
        # Weights that cannot be read may be what adjusts.
        self._presume(mapping, "the weights")
        self._note(mapping, "a source of the weights", weights.place)
        self.scores |= mapping.scores
        # Inverse-probability weights depend on the exposure or on selection by design.
        parents = mapping.nodes - (self.exposures | self.dag.selection if mapping.scores else frozenset())
        return self._add_filter(f"weights={weights.name}", parents, weights.place, listed=False)

    def _select_rows(self, adjusted: Nodes, outcome: str) -> None:
        rows = RowJudge(self.fit, self.exposures, outcome, self.resolver).judge(adjusted, frozenset(self.places))
        self.pinned |= rows.pinned
        self.doubts += rows.doubts
        self.unchecked_rows += rows.unchecked
        for condition, mapping, parents in rows.selections:
            self._note(mapping, f"which `{condition.text}` selects rows by", condition.site.place)
            is_listed = condition.explicit and not mapping.scores
            if name := self._add_filter(condition.text, parents, condition.site.place, is_listed):
                self.filters[name].append(condition)
                self.row_filters[name] = self.row_filters[name]._replace(fix=condition.fix)

    def _add_filter(self, text: str, parents: Nodes, place: Place, listed: bool) -> str | None:
        if parents <= self.dag.selection:
            return None
        name = self._unused_name(text)
        if name in self.row_filters and self.row_filters[name].parents != parents:
            name += f" on {', '.join(sorted(parents))}"
        while name in self.row_filters and self.row_filters[name].parents != parents:
            name += "'"
        self.row_filters.setdefault(name, RowFilter(parents, place, listed))
        return name

    def _check_endogenous(self) -> None:
        instrumented = [self.resolver.of_factor(factor).nodes for factor in self.fit.columns(Role.ENDOGENOUS)]
        if instrumented and not (
            all(nodes & self.exposures for nodes in instrumented)
            and self.exposures <= frozenset[str]().union(*instrumented)
        ):
            reason = "the fit instruments other variables than exactly the exposure, which is not judged"
            self.unknown = self.unknown or Unknown(reason, self.fit.site)


def falling_short(proposal: Proposal, lost: Mapping[str, Shortfall]) -> Proposal:
    """A feature whose use does not adjust blocks nothing, and still does its harm."""
    lost = {node: lost[node] for node in sorted(proposal.adjusted.intersection(lost))}
    return replace(
        proposal,
        adjusted=proposal.adjusted.difference(lost),
        partial={**proposal.partial, **lost},
        derived={**proposal.derived, **{f"{node} (as used)": frozenset({node}) for node in lost}},
    )


def joined(first: Proposal, second: Proposal) -> Proposal:
    """One proposal with the features of both."""
    adjusted = first.adjusted | second.adjusted
    return replace(
        first,
        adjusted=adjusted,
        partial={node: why for node, why in {**second.partial, **first.partial}.items() if node not in adjusted},
        derived={**second.derived, **first.derived},
        from_exposure={**second.from_exposure, **first.from_exposure},
        filters={**{name: each._replace(listed=False) for name, each in second.filters.items()}, **first.filters},
        places={**second.places, **first.places},
        columns={**second.columns, **first.columns},
    )

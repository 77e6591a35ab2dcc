"""What a column's past means in the DAG: which node it stands for, and whose harm it does."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from auditor.graph.dag import Nodes
from auditor.judge.question import ColumnMatcher, NodeRef
from auditor.model.lineage import Derived, Dummy, Filter, Kind, Lineage, Named, Raw, Unknown, ancestry
from auditor.model.spec import Column, ModelSpec, Score
from auditor.names import listed
from auditor.records import record

if TYPE_CHECKING:
    import numpy as np

    from auditor.data.made_up import MadeUpReplay

Loss = Literal["coarse", "droppable"]


@record
class ColumnMapping:
    """One column in the DAG's terms."""

    sources: frozenset[NodeRef] = frozenset()
    base: NodeRef | None = None
    """The one source that the column is a version of, if there is one."""
    loss: Loss | None = None
    raws: frozenset[Raw] = frozenset()
    dummy: Dummy | None = None
    pins_when: bool | None = None
    """For a mask, the truth value that leaves a single value of `base`."""
    scores: frozenset[ModelSpec] = frozenset()
    """The models of the exposure, or of selection, whose predictions it is made of."""
    predictions: frozenset[Score] = frozenset()
    """The predictions of any model that it is made of."""
    own: frozenset[NodeRef] = frozenset()
    """The sources that reach it other than as the features of a model."""
    is_match: bool = False
    """Whether it comes from a search for the nearest rows."""
    unknowns: tuple[Unknown, ...] = ()
    """What went into it that could not be read."""
    unread: tuple[Unknown, ...] = ()
    """Steps on the way that were not understood, beyond having no other sources."""
    is_as_measured: bool = False
    """Whether it is `base` in that column's own unit."""
    is_indicator: bool = False
    """Whether it holds only yes and no, which survive any change of type."""
    check: Derived | None = None
    """The first step on the way that may have lost `base`, as only the data can show."""
    lag: Derived | None = None
    """The `shift` that makes it an earlier value of a column."""
    on_trust: tuple[Filter, ...] = ()
    """The steps that are taken to misplace no row, since there is no table."""
    is_event_time: bool = False
    """Whether it counts the periods since `base` began."""

    @property
    def unknown(self) -> Unknown | None:
        return self.unknowns[0] if self.unknowns else None

    @property
    def nodes(self) -> Nodes:
        return frozenset(source.name for source in self.sources if source.declared)

    @property
    def own_nodes(self) -> Nodes:
        return frozenset(source.name for source in self.own if source.declared)

    @property
    def node(self) -> str | None:
        return self.base.name if self.base and self.base.declared else None


def _mixture(parts: Sequence[ColumnMapping]) -> ColumnMapping:
    return ColumnMapping(
        sources=frozenset[NodeRef]().union(*(part.sources for part in parts)),
        raws=frozenset[Raw]().union(*(part.raws for part in parts)),
        scores=frozenset[ModelSpec]().union(*(part.scores for part in parts)),
        predictions=frozenset[Score]().union(*(part.predictions for part in parts)),
        own=frozenset[NodeRef]().union(*(part.own for part in parts)),
        is_match=any(part.is_match for part in parts),
        unknowns=tuple(dict.fromkeys(each for part in parts for each in part.unknowns)),
        unread=tuple(dict.fromkeys(each for part in parts for each in part.unread)),
        on_trust=tuple(dict.fromkeys(each for part in parts for each in part.on_trust)),
        is_event_time=any(part.is_event_time for part in parts),
    )


class ColumnResolver:
    def __init__(self, columns: ColumnMatcher, exposures: Sequence[str]) -> None:
        self.columns = columns
        self.dag = columns.dag
        self.exposures = frozenset(exposures)
        self._known: dict[Lineage, ColumnMapping] = {}
        self._in_models: dict[ModelSpec, Nodes] = {}
        self._by_name: dict[Lineage, ColumnMapping] = {}
        self._of_factors: dict[Column, ColumnMapping] = {}
        self.retention: dict[Hashable, bool | None] = {}
        """The checks on real or made-up data that have been made."""
        self.made_up_replays: dict[Hashable, MadeUpReplay] = {}
        self.exposure_levels: dict[Hashable, np.ndarray] = {}

    def of_factor(self, factor: Column) -> ColumnMapping:
        if factor not in self._of_factors:
            self._of_factors[factor] = self._of_factor(factor)
        return self._of_factors[factor]

    def _of_factor(self, factor: Column) -> ColumnMapping:
        mapping = self.of(factor.lineage)
        if exposure := self._exposure_by_name(factor, mapping):
            return exposure
        if mapping.base or not mapping.unknown or mapping.predictions or len(factor.reads) > 1:
            return mapping
        # What could not be read is taken by its name. It stays in doubt, and does the harm of its known sources.
        source = self.columns.source(factor.reads[0].name)
        if not source.declared:
            return mapping
        return replace(mapping, base=source, sources=mapping.sources | {source}, own=mapping.own | {source})

    def nodes_in(self, model: ModelSpec) -> Nodes:
        """Those behind a model's terms and its filters."""
        if model not in self._in_models:
            mappings = (*map(self.of_factor, model.factors), *(self.of(each.test) for each in model.filters))
            self._in_models[model] = frozenset[str]().union(*(each.nodes for each in mappings))
        return self._in_models[model]

    def has_exposure_in_name_only(self, model: ModelSpec) -> bool:
        """Whether the script has made the model's exposure from what the DAG does not tie to it."""
        return any(self._exposure_by_name(each, self.of(each.lineage)) for each in model.used)

    def _exposure_by_name(self, factor: Column, mapping: ColumnMapping) -> ColumnMapping | None:
        """A column that the script builds under the exposure's name is audited, whatever it is built from."""
        source = self.columns.source(factor.reads[0].name)
        if (
            source.name not in self.exposures
            or len(factor.reads) > 1
            or not isinstance(factor.reads[0].lineage, Named | Derived)
        ):
            return None
        if mapping.nodes & self.exposures or mapping.predictions or mapping.unknown:
            return None
        site = next((each.site for each in ancestry(factor.lineage) if isinstance(each, Derived) and each.site), None)
        site = site or factor.recipe.site
        if site is None:
            return None
        made_of = listed(sorted(each.name for each in mapping.sources)) or "no column"
        reason = f"the script makes its own {source.name} from {made_of}, which is taken for the DAG's exposure"
        return self._by_name.setdefault(factor.lineage, by_name(source, mapping, Unknown(reason, site)))

    def of(self, lineage: Lineage) -> ColumnMapping:
        # A column may have thousands of steps behind it, so this does not recurse.
        pending = [lineage]
        while pending:
            current = pending[-1]
            if waiting := [part for part in current.parts if part not in self._known]:
                pending += waiting
            elif pending.pop() not in self._known:
                self._known[current] = self._mapping(current, [self._known[part] for part in current.parts])
        return self._known[lineage]

    def _mapping(self, lineage: Lineage, parts: list[ColumnMapping]) -> ColumnMapping:
        match lineage:
            case Unknown():
                return ColumnMapping(unknowns=(lineage,))
            case Raw():
                source = self._source(lineage)
                return ColumnMapping(
                    frozenset({source}),
                    source,
                    raws=frozenset({lineage}),
                    own=frozenset({source}),
                    pins_when=True,
                    is_as_measured=True,
                    is_event_time=self.columns.is_event_time(lineage.name),
                )
            case Named():
                return self._named(lineage, parts[0]) if self._is_by_name(lineage) else _in_doubt(parts[1], parts[0])
            case Dummy() if lineage.unless_declared and parts[1].node:
                return parts[1]
            case Dummy():
                is_whole = lineage.level is None and lineage.spare >= 0
                loss = parts[0].loss or (None if is_whole else "coarse")
                dummy = None if parts[0].loss or is_whole else lineage
                return replace(
                    parts[0],
                    loss=loss,
                    is_as_measured=False,
                    is_indicator=True,
                    dummy=dummy,
                    pins_when=True if dummy else None,
                )
            case Score():
                return self._score(lineage, _mixture(parts))
        assert isinstance(lineage, Derived)
        if lineage.is_product and not lineage.divides and (node := self.columns.product_of(_measured(parts))):
            return as_node(NodeRef(node), _mixture(parts))
        return parts[0] if lineage.alias else _derived(lineage, parts)

    def _score(self, score: Score, inputs: ColumnMapping) -> ColumnMapping:
        """A score of the exposure or of selection is judged with its model. Any other has its features as sources."""
        response = self.of_factor(score.model.response) if score.model.response else ColumnMapping()
        own, predictions = response.own if score.is_residual else frozenset(), frozenset({score})
        if response.node in self.exposures or response.node in self.dag.selection:
            return ColumnMapping(
                own, scores=frozenset({score.model}), predictions=predictions, own=own, unknowns=inputs.unknowns
            )
        return replace(inputs, predictions=predictions, own=own)

    def _source(self, raw: Raw) -> NodeRef:
        source = self.columns.source(raw.name)
        if source.declared and not self.columns.is_exact(raw.name):
            # `Age` is not the node `age` when the table has that column too.
            rivals = [name for name in raw.origin.header or () if self.columns.source(str(name)) == source]
            if len(rivals) > 1:
                return NodeRef(raw.name, declared=False)
        return source

    def _named(self, named: Named, inner: ColumnMapping) -> ColumnMapping:
        """A new column under a declared name is that node, if nothing but its ancestors went into it."""
        source = self.columns.source(named.name)
        if named.is_melted and inner.sources and not (inner.nodes or inner.unknown):
            # The wide table's columns are its own names for one variable.
            whole = NodeRef(named.name, declared=False)
            inner = replace(inner, sources=frozenset({whole}), base=whole, own=frozenset({whole}))
        if source.declared and inner.unknown and not inner.sources:
            # What could not be read is taken by its name, and stays in doubt.
            return ColumnMapping(frozenset({source}), source, own=frozenset({source}), unknowns=inner.unknowns)
        if not source.declared or not inner.sources or inner.base == source or source in inner.own:
            return inner
        header = (named.may_overwrite and named.may_overwrite.header) or ()
        existing = (*header, *(raw.name for raw in inner.raws))
        overwrites = any(self.columns.source(str(name)) == source for name in existing)
        if overwrites or not self._comes_from_ancestors(source, inner):
            return inner if overwrites else self._despite_sources(named, source, inner)
        loss = inner.loss if inner.loss == "droppable" else None
        return ColumnMapping(
            frozenset({source}) | self._hidden(source, inner),
            source,
            loss,
            raws=inner.raws,
            own=frozenset({source}),
            pins_when=True,
            unknowns=inner.unknowns,
            is_as_measured=True,
        )

    def _despite_sources(self, named: Named, node: NodeRef, inner: ColumnMapping) -> ColumnMapping:
        """A lag, or a label for each part of a table, is no copy of its sources. It goes by its name, in doubt."""
        if inner.lag and inner.lag.site:
            reason = f"`{inner.lag.site.brief}` is taken for {node.name}, which needs each unit's rows in time order"
            if len(shifted := self.of(inner.lag.inputs[0]).nodes) == 1:
                reason += f" (to have that checked, mark it [lag_of={min(shifted)}] beside [role=unit] and [role=time])"
            return by_name(node, inner, Unknown(reason, inner.lag.site))
        if named.label_at and inner.nodes.isdisjoint(self.dag.arrows.descendants(self.exposures)):
            chosen_by = listed(sorted(inner.nodes))
            reason = f"{named.name} labels parts that are chosen by {chosen_by}, which the DAG does not tie to it"
            return by_name(node, inner, Unknown(reason, named.label_at))
        return inner

    def _is_by_name(self, named: Named) -> bool:
        """A column that a branch may have written goes by its name if the DAG has that, and else by its sources."""
        return named.likely is None or self.columns.source(named.name).declared

    def _comes_from_ancestors(self, node: NodeRef, inner: ColumnMapping) -> bool:
        """What the script builds on the way from the table's own columns adds nothing to them."""
        ancestors = self.dag.arrows.ancestors([node.name])
        if inner.nodes <= ancestors:
            return True
        loaded = [self._source(raw) for raw in inner.raws]
        is_traced = bool(loaded) and not (inner.predictions or inner.unknowns)
        return is_traced and all(each.declared and each.name in ancestors for each in loaded)

    def _hidden(self, node: NodeRef, inner: ColumnMapping) -> frozenset[NodeRef]:
        """The undeclared columns in a control, other than the table's own name for it. Any may be a collider."""
        undeclared = frozenset(source for source in inner.sources if not source.declared and source != inner.base)
        is_control = bool(undeclared) and node.name not in self.dag.arrows.descendants(self.exposures)
        return undeclared if is_control else frozenset()


def _in_doubt(likely: ColumnMapping, unread: ColumnMapping) -> ColumnMapping:
    return replace(likely, unknowns=(*unread.unknowns, *likely.unknowns))


def _measured(parts: Sequence[ColumnMapping]) -> list[NodeRef | None]:
    return [part.base if part.is_as_measured and len(part.sources) == 1 else None for part in parts]


def as_node(node: NodeRef, inner: ColumnMapping) -> ColumnMapping:
    """That node alone, whatever it was made from."""
    alone = frozenset({node})
    return ColumnMapping(
        alone, node, raws=inner.raws, own=alone, pins_when=True, unknowns=inner.unknowns, is_as_measured=True
    )


def by_name(node: NodeRef, inner: ColumnMapping, doubt: Unknown) -> ColumnMapping:
    """The node of a column's name, where the DAG does not show that its sources make it so."""
    return replace(as_node(node, inner), pins_when=None, unknowns=(*inner.unknowns, doubt))


def _derived(lineage: Derived, parts: list[ColumnMapping]) -> ColumnMapping:
    """A lag stays one through steps that use no other column."""
    carriers = [part for part in parts if part.sources]
    lag = carriers[0].lag if len({part.lag for part in carriers}) == 1 else None
    mapping = _transformed(lineage, parts)
    return replace(mapping, lag=lineage if lineage.is_lag else lag) if lineage.is_lag or lag else mapping


def _transformed(lineage: Derived, parts: list[ColumnMapping]) -> ColumnMapping:
    mixed, kind = _mixture(parts), lineage.kind
    if kind is Kind.SHIFTED and lineage.site:
        reason = f"`{lineage.site.brief}` gives each row the values of other rows"
        mixed = replace(mixed, unread=(*mixed.unread, Unknown(reason, lineage.site)))
    if lineage.unknown:
        mixed = replace(mixed, unread=(*mixed.unread, lineage.unknown))
    if kind is Kind.MATCH:
        return replace(mixed, is_match=True)
    if kind is Kind.DROPPABLE:
        return replace(mixed, base=parts[0].base, loss="droppable", is_as_measured=parts[0].is_as_measured)
    if kind is Kind.FILLED:
        main = parts[0]
        return replace(
            mixed,
            base=main.base,
            loss=main.loss,
            dummy=main.dummy,
            is_as_measured=main.is_as_measured,
            check=main.check,
        )
    carriers = [part for part in parts if part.sources or part.scores]
    bases = {part.base for part in carriers}
    if len(bases) != 1 or None in bases:
        return mixed
    first = carriers[0]
    if lineage.keeps_unit and first.is_indicator:
        return first
    losses = {part.loss for part in carriers}
    may_keep_all = kind in (Kind.ONE_TO_ONE, Kind.CHECK)
    loss: Loss | None = None if may_keep_all and losses == {None} else "coarse"
    checks = [*(part.check for part in carriers), lineage if kind is Kind.CHECK else None]
    pins_when = first.pins_when if lineage.keeps_unit else {Kind.EQUALS: True, Kind.DIFFERS: False}.get(kind)
    return replace(
        mixed,
        base=first.base,
        loss="droppable" if "droppable" in losses else loss,
        dummy=first.dummy if may_keep_all and len(parts) == 1 else None,
        pins_when=None if first.loss else pins_when,
        is_as_measured=lineage.keeps_unit and first.is_as_measured,
        is_indicator=kind in (Kind.THRESHOLD, Kind.EQUALS, Kind.DIFFERS),
        check=next(filter(None, checks), None),
    )


def has_all_dummies(parts: Sequence[ColumnMapping]) -> bool:
    """Whether these include the indicators of all but one of a column's levels."""
    levels: dict[Lineage, set[str | None]] = defaultdict(set)
    for dummy in (part.dummy for part in parts if part.dummy):
        levels[dummy.inner].add(dummy.level)
        if dummy.levels and len(levels[dummy.inner]) >= dummy.levels - 1:
            return True
    return False

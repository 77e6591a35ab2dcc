"""What a column's past means in the DAG: which node it stands for, and whose harm it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from auditor.graph.dag import Nodes
from auditor.judge.question import ColumnMatcher, NodeRef
from auditor.model.lineage import Derived, Dummy, Kind, Lineage, Named, Raw, Unknown
from auditor.model.recipe import step
from auditor.model.spec import Column, ModelSpec, Score


@dataclass(frozen=True)
class ColumnMapping:
    sources: frozenset[NodeRef] = frozenset()
    base: NodeRef | None = None
    """The one source that the column is a version of, if there is one."""
    loss: Literal["coarse", "droppable"] | None = None
    raws: frozenset[Raw] = frozenset()
    key: Callable[[Any], Any] | None = None
    """The column's value for each raw value of `base`, where that is known."""
    dummy: Dummy | None = None
    pins_when: bool | None = None
    """For a mask, the truth value that leaves a single value of `base`."""
    scores: frozenset[ModelSpec] = frozenset()
    """The models of the exposure, or of selection, whose predictions it is made of."""
    whole_scores: frozenset[ModelSpec] = frozenset()
    """Those that reach it other than through a threshold."""
    unknown: Unknown | None = None
    is_as_measured: bool = False
    """Whether it is `base` in that column's own unit."""
    is_numbered: bool = False
    """Whether it is made from numbers that an encoder gave to the levels of `base`."""
    is_capped: bool = False

    @property
    def nodes(self) -> Nodes:
        return frozenset(source.name for source in self.sources if source.declared)

    @property
    def node(self) -> str | None:
        return self.base.name if self.base and self.base.declared else None


def _identity(value: Any) -> Any:
    return value


def _mixture(parts: Sequence[ColumnMapping]) -> ColumnMapping:
    return ColumnMapping(
        sources=frozenset[NodeRef]().union(*(part.sources for part in parts)),
        raws=frozenset[Raw]().union(*(part.raws for part in parts)),
        scores=frozenset[ModelSpec]().union(*(part.scores for part in parts)),
        whole_scores=frozenset[ModelSpec]().union(*(part.whole_scores for part in parts)),
        unknown=next(filter(None, (part.unknown for part in parts)), None),
    )


class ColumnResolver:
    def __init__(self, columns: ColumnMatcher, exposures: Sequence[str]) -> None:
        self.columns = columns
        self.dag = columns.dag
        self.exposures = frozenset(exposures)
        self._known: dict[Lineage, ColumnMapping] = {}

    def of_factor(self, factor: Column) -> ColumnMapping:
        return self.of(factor.lineage)

    def puts_words_on_a_line(self, factor: Column) -> bool:
        """Whether the data shows three or more words, numbered, and still a single column of numbers when fitted."""
        mapping = self.of_factor(factor)
        for raw in mapping.raws if mapping.is_numbered and not factor.categorical else ():
            levels = raw.origin.levels(raw.name) or []
            if len(levels) > 2 and isinstance(levels[0], str):
                return bool(raw.origin.view.peek(step("is_a_scale", factor.recipe)))
        return False

    def is_flattened(self, factor: Column) -> bool:
        """Whether the data shows that replacing values lost too much. A streamed table is not loaded to see."""
        mapping, values = self.of_factor(factor), factor
        if not mapping.is_capped or len(mapping.raws) != 1:
            return False
        (raw,), first = mapping.raws, list(values.history(False))[-1]
        if first.origin is not raw.origin or raw.origin.view.is_large(raw.origin):
            return False
        before = step("take", step("column", raw.origin.recipe, raw.name, None), first.places)
        return bool(raw.origin.view.peek(step("is_flattened", before, values.recipe)))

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
                return ColumnMapping(unknown=lineage)
            case Raw():
                source = self._source(lineage)
                return ColumnMapping(
                    frozenset({source}),
                    source,
                    raws=frozenset({lineage}),
                    key=_identity,
                    pins_when=True,
                    is_as_measured=True,
                )
            case Named():
                return self._named(lineage, parts[0])
            case Dummy():
                is_whole = lineage.level is None and lineage.spare >= 0
                loss = parts[0].loss or (None if is_whole else "coarse")
                dummy = None if parts[0].loss or is_whole else lineage
                return replace(
                    parts[0],
                    loss=loss,
                    key=None,
                    is_as_measured=False,
                    is_numbered=False,
                    dummy=dummy,
                    pins_when=True if dummy else None,
                )
            case Score():
                target = self.of_factor(lineage.model.response).node if lineage.model.response else None
                if target in self.exposures or target in self.dag.selection:
                    fits = frozenset({lineage.model})
                    return ColumnMapping(scores=fits, whole_scores=fits, unknown=_mixture(parts).unknown)
                return _mixture(parts)
        assert isinstance(lineage, Derived)
        return parts[0] if lineage.alias else _derived(lineage, parts)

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
        if not source.declared or not inner.sources or inner.base == source:
            return inner
        if not inner.nodes <= self.dag.arrows.ancestors([source.name]):
            return inner
        header = (named.may_overwrite and named.may_overwrite.header) or ()
        existing = (*header, *(raw.name for raw in inner.raws))
        if any(self.columns.source(str(name)) == source for name in existing):
            return inner
        loss = inner.loss if inner.loss == "droppable" else None
        return ColumnMapping(
            frozenset({source}), source, loss, pins_when=True, unknown=inner.unknown, is_as_measured=True
        )


def _derived(lineage: Derived, parts: list[ColumnMapping]) -> ColumnMapping:
    mixed, kind = _mixture(parts), lineage.kind
    if kind is Kind.THRESHOLD:
        mixed = replace(mixed, whole_scores=frozenset())
    if kind in (Kind.FILLED, Kind.DROPPABLE):
        main = parts[0]
        loss = "droppable" if kind is Kind.DROPPABLE else main.loss
        return replace(
            mixed,
            base=main.base,
            loss=loss,
            key=main.key,
            dummy=main.dummy if kind is Kind.FILLED else None,
            is_as_measured=main.is_as_measured,
            is_numbered=main.is_numbered,
            is_capped=main.is_capped,
        )
    carriers = [part for part in parts if part.sources or part.scores or part.unknown]
    bases = {part.base for part in carriers}
    if len(bases) != 1 or None in bases:
        return mixed
    losses = {part.loss for part in carriers}
    is_lossless = kind in (Kind.TRANSFORM, Kind.NUMBERED, Kind.CAPPED)
    loss = "droppable" if "droppable" in losses else None if is_lossless and losses == {None} else "coarse"
    keys, compute = [part.key for part in parts], lineage.compute
    key = (lambda value: compute(*(each(value) for each in keys if each))) if compute and all(keys) else None
    only = carriers[0]
    pins_when = {Kind.EQUALS: True, Kind.DIFFERS: False}.get(kind) if not only.loss else None
    dummy = only.dummy if is_lossless and len(parts) == 1 else None
    is_numbered = kind is Kind.NUMBERED or (is_lossless and only.is_numbered)
    return replace(
        mixed,
        base=only.base,
        loss=loss,
        key=key,
        dummy=dummy,
        pins_when=pins_when,
        is_numbered=is_numbered,
        is_capped=kind is Kind.CAPPED or only.is_capped,
    )


def separates_all_levels(parts: Sequence[ColumnMapping], filters: Sequence[tuple[ColumnMapping, bool]]) -> bool:
    """Whether some coarse versions of one column tell, together, all its levels apart."""
    dummies = [part.dummy for part in parts if part.dummy and part.dummy.levels]
    for dummy in dummies:
        if len({other.level for other in dummies if other.inner is dummy.inner}) >= (dummy.levels or 0) - 1:
            return True
    keyed = [part for part in parts if part.key and part.loss == "coarse"]
    raw = next((raw for part in keyed for raw in part.raws if len(part.sources) == 1), None)
    raw = raw or next((raw for part in keyed for raw in part.raws if part.base and raw.name == part.base.name), None)
    levels = raw.origin.levels(raw.name) if raw else None
    if not levels:
        return False
    tests = [(test.key, holds) for test, holds in filters if test.key and test.base == parts[0].base]
    try:
        kept = [level for level in levels if all(bool(key(level)) == holds for key, holds in tests)]
        return len({tuple(part.key(level) for part in keyed if part.key) for level in kept}) == len(kept)
    except (TypeError, ValueError, ArithmeticError, RecursionError):
        return False

"""Why a set of features fails the criterion: each fault, with a path that shows it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.instruments import exclusion_criterion
from auditor.graph.relax import Relaxation, relax
from auditor.graph.repair import Edits, repair
from auditor.graph.walk import DirectedPaths, Path, connected, open_path
from auditor.records import record

_WITNESS_BUDGET = 1_500_000


class Cause(Enum):
    """What kind of fault a path shows."""

    MEDIATOR = auto()
    EFFECT_OF_OUTCOME = auto()
    OPENED_BY_FEATURE = auto()
    BACK_DOOR = auto()
    INDIRECT = auto()
    REVERSED = auto()
    UNBLOCKABLE = auto()
    RECANTING = auto()
    SELECTION = auto()
    NOT_REPRESENTATIVE = auto()
    NOT_EXCLUDED = auto()
    NOT_RELEVANT = auto()


@dataclass(frozen=True)
class Fault:
    """One way in which the criterion fails, with a path that shows it."""

    cause: Cause
    path: Path
    culprits: Nodes = frozenset()
    """The conditioned nodes that do the harm."""
    closers: Nodes = frozenset()
    """The nodes to add, or to measure, that would close the path."""
    open_now: bool = True
    """False when the path opens only once the other edits are made."""


@record
class Diagnosis:
    """All the faults of a set of features, and the edits that mend them."""

    relaxation: Relaxation
    edits: Edits
    """The repair or, when no set is valid, the edits that would be the repair for the relaxed question."""
    faults: tuple[Fault, ...]


class CausalPaths:
    """Witnesses for forbidden nodes. Three searches serve any number of them."""

    def __init__(self, criterion: Criterion) -> None:
        self._criterion = criterion

    @cached_property
    def from_exposure(self) -> DirectedPaths:
        """Shortest directed paths from the exposures."""
        criterion = self._criterion
        return DirectedPaths(criterion.graph.children, criterion.exposures)

    @cached_property
    def _around_outcome(self) -> DirectedPaths:
        criterion = self._criterion
        return DirectedPaths(criterion.graph.children, criterion.exposures, avoiding={criterion.outcome})

    @cached_property
    def _to_outcome(self) -> DirectedPaths:
        criterion = self._criterion
        return DirectedPaths(criterion.graph.parents, [criterion.outcome], avoiding=criterion.exposures)

    @cached_property
    def _from_outcome(self) -> DirectedPaths:
        return DirectedPaths(self._criterion.graph.children, [self._criterion.outcome])

    @cached_property
    def _from_mediators(self) -> DirectedPaths:
        return DirectedPaths(self._criterion.graph.children, self._criterion.causal)

    def fault(self, node: str) -> Fault:
        """Why a forbidden node is forbidden: it follows from the outcome, or from a mediator, or is one."""
        if node in self._from_outcome:
            return Fault(Cause.EFFECT_OF_OUTCOME, self._through_outcome(node), frozenset({node}))
        if node in self._criterion.causal:
            rest = self._to_outcome.down_from(node)
        else:
            rest = self._from_mediators.down_to(node)
        return Fault(Cause.MEDIATOR, self.from_exposure.down_to(rest.nodes[0]).then(rest), frozenset({node}))

    def _through_outcome(self, node: str) -> Path:
        below = self._from_outcome.down_to(node)
        if node in self._around_outcome:
            beside = self._around_outcome.down_to(node)
            if set(beside.nodes) & set(below.nodes) == {node}:
                return beside.then(below.reversed())
        if self._criterion.causal:
            return self.from_exposure.down_to(below.nodes[0]).then(below)
        return below


def diagnose(criterion: Criterion, features: Nodes, reluctance: Mapping[str, int] | None = None) -> Diagnosis:
    """The faults of a set of measured features. There is at least one whenever the criterion fails."""
    relaxation = relax(criterion)
    features -= criterion.given
    edits = repair(relaxation.criterion, features, reluctance)
    causal_paths = CausalPaths(criterion)
    # That a key holds the exposure itself has a finding of its own.
    held = features | (criterion.held(features) - criterion.given - criterion.exposures)
    faults = [causal_paths.fault(node) for node in sorted(held & criterion.forbidden)]
    faults += open_paths(criterion, relaxation, features, edits)
    for node in sorted(relaxation.forbidden_selection):
        faults.append(Fault(Cause.SELECTION, causal_paths.fault(node).path, frozenset({node})))
    if criterion.selection_link and all(fault.cause is not Cause.SELECTION for fault in faults):
        faults.append(_not_representative(criterion, criterion.selection_link, causal_paths))
    diagnosis = Diagnosis(relaxation, edits, tuple(faults))
    return _with_witnesses(diagnosis, criterion) if criterion.mediators else diagnosis


def _with_witnesses(diagnosis: Diagnosis, criterion: Criterion) -> Diagnosis:
    """A recanting witness is one fault, whether it is held or left out. Removing it mends nothing."""
    from auditor.graph.mediation import paths_through_witnesses, recanting_witnesses

    witnesses = recanting_witnesses(criterion)

    def is_explained(fault: Fault) -> bool:
        if fault.cause is Cause.UNBLOCKABLE:
            return not fault.closers and not witnesses.isdisjoint(fault.path.nodes)
        return fault.cause is Cause.MEDIATOR and fault.culprits <= witnesses

    faults = [Fault(Cause.RECANTING, path, frozenset({node})) for node, path in paths_through_witnesses(criterion)]
    faults += [each for each in diagnosis.faults if not is_explained(each)]
    edits = diagnosis.edits._replace(remove=diagnosis.edits.remove - witnesses)
    return replace(diagnosis, edits=edits, faults=tuple(faults))


def diagnose_instruments(criterion: Criterion, instruments: Nodes, features: Nodes) -> Diagnosis:
    """The faults of an instrumental-variable fit with these controls. It is valid when there are none."""
    causal_paths = CausalPaths(criterion)
    harmful = (features | criterion.given) & criterion.forbidden
    faults = [causal_paths.fault(node) for node in sorted(harmful - criterion.given)]
    faults += [replace(causal_paths.fault(node), cause=Cause.SELECTION) for node in sorted(harmful & criterion.given)]
    controls = (features | criterion.given) - harmful
    exclusion = exclusion_criterion(criterion, instruments - criterion.forbidden)
    edits = repair(exclusion, features) if exclusion.identifiable else Edits(frozenset(), harmful & features)
    unusable = set()
    for node in sorted(instruments):
        path = open_path(criterion.backdoor_graph, {node}, {criterion.outcome}, controls | instruments - {node})
        if node in criterion.forbidden:
            path = causal_paths.fault(node).path
        if path:
            closers = edits.add.intersection(path.non_colliders)
            faults.append(Fault(Cause.NOT_EXCLUDED, path, frozenset({node}), closers))
            unusable |= {node} if node in criterion.forbidden or not exclusion.identifiable else set()
    relevant = connected(criterion.graph, criterion.exposures, controls) - criterion.graph.descendants(
        criterion.exposures
    )
    if len(relevant & instruments - controls) < len(criterion.exposures) and not unusable:
        unusable = set(instruments)
        faults.append(Fault(Cause.NOT_RELEVANT, Path((), ()), instruments))
    if criterion.selection_link and not faults:
        faults.append(_not_representative(criterion, criterion.selection_link, causal_paths))
    return Diagnosis(Relaxation(criterion), edits._replace(remove=edits.remove | unusable), tuple(faults))


def open_paths(criterion: Criterion, relaxation: Relaxation, features: Nodes, edits: Edits) -> Iterator[Fault]:
    """One witness for each edit: the path that is open when that edit alone is undone."""
    relaxed = relaxation.criterion
    repaired = (features | edits.add) - edits.remove
    conditioned = criterion.held(features)

    def fault(path: Path, otherwise: Cause, closers: Nodes, openers: Nodes = frozenset()) -> Fault:
        below = criterion.backdoor_graph.descendants(path.colliders)
        below |= criterion.keys.holding(below) if criterion.keys else frozenset()
        if not any(path.forward):
            cause = Cause.REVERSED
        elif all(path.forward):
            cause = Cause.INDIRECT
        elif openers & below:
            cause = Cause.OPENED_BY_FEATURE
        elif criterion.given & below:
            cause, openers = Cause.SELECTION, criterion.given
        else:
            cause = otherwise
        return Fault(cause, path, openers & below, closers, path.is_open(criterion.backdoor_graph, conditioned))

    def one_by_one(nodes: Nodes) -> list[Nodes]:
        """Where there are very many, the last witness stands for all the rest."""
        names, most = sorted(nodes), criterion.graph.walks_within(_WITNESS_BUDGET)
        return [frozenset({name}) for name in names[:most]] + [frozenset(names[most:])] * (len(names) > most)

    for nodes in one_by_one(edits.remove - criterion.forbidden):
        if path := relaxed.biasing_path(repaired | nodes):
            yield fault(path, Cause.BACK_DOOR, frozenset(), openers=nodes)
    for nodes in one_by_one(edits.add):
        if path := relaxed.biasing_path(repaired - nodes):
            yield fault(path, Cause.BACK_DOOR, nodes, openers=features & repaired)
    for nodes in one_by_one(relaxation.to_measure):
        if path := relaxed.with_given(relaxed.given - nodes).biasing_path(repaired):
            yield fault(path, Cause.UNBLOCKABLE, nodes)
    for path in relaxation.unblockable:
        yield fault(path, Cause.UNBLOCKABLE, frozenset())


def _not_representative(criterion: Criterion, link: Path, causal_paths: CausalPaths) -> Fault:
    """The link from outcome to selection, entered from the exposure where it leaves the causal paths."""
    culprits = frozenset(link.nodes[-1:])
    if criterion.causal and criterion.exposures.isdisjoint(link.nodes):
        last = max(index for index, node in enumerate(link.nodes) if node in criterion.causal)
        link = causal_paths.from_exposure.down_to(link.nodes[last]).then(Path(link.nodes[last:], link.forward[last:]))
    return Fault(Cause.NOT_REPRESENTATIVE, link, culprits)

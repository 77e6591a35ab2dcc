"""Whether the DAG allows effects within the levels of a variable, and what to adjust for there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from auditor.errors import AuditError
from auditor.graph.dag import Nodes
from auditor.graph.diagnosis import CausalPaths, diagnose
from auditor.graph.relax import best_available
from auditor.judge.question import ColumnMatcher, node_named
from auditor.judge.verdict import Judgement
from auditor.model.dag_file import DagFile
from auditor.results import Finding
from auditor.rules import invalid_subgroup


class Subgrouping(NamedTuple):
    """What the DAG says of splitting one model's rows by a node."""

    node: str
    recommended: Nodes | None
    """The best set that holds the node. None if there are no such effects to estimate."""
    finding: Finding | None = None


def subgroup_node(name: str, columns: ColumnMatcher, file: DagFile, exposures: Sequence[str]) -> str:
    """The node that `--by` names. Raises `AuditError` unless it is measured, and is no exposure."""
    node = node_named(name, "--by variable", columns, file)
    if node in file.dag.unmeasured or node in file.dag.selection or node in exposures:
        raise AuditError(f"--by needs a measured variable other than the exposure, and {node} is not one.", file.file)
    return node


def subgrouping(judgement: Judgement, node: str) -> Subgrouping:
    """Effects by a node are allowed if it does not follow from the exposure, and some valid set holds it."""
    case, criterion, usual = judgement.case, judgement.within_rows, frozenset(judgement.result.recommended)
    if node in criterion.graph.descendants(criterion.exposures):
        cause = CausalPaths(criterion).from_exposure.down_to(node)
        return Subgrouping(node, None, invalid_subgroup.after_exposure(case, node, cause))
    within = criterion.with_given(criterion.given | {node})
    if node in criterion.forbidden or (criterion.identifiable and not within.identifiable):
        return Subgrouping(node, None, invalid_subgroup.beyond_repair(case, node, within.biasing_path(usual)))
    at_hand = replace(within, unmeasured=within.unmeasured | judgement.available.absent(within.usable))
    recommended = usual if node in usual else best_available(at_hand if at_hand.identifiable else within) | {node}
    own, features = case.criterion.with_given(case.criterion.given | {node}), case.proposal.conditioned - {node}
    if not case.criterion.holds(case.proposal.conditioned) or own.holds(features):
        return Subgrouping(node, recommended)
    edits = diagnose(own, features).edits
    path = own.biasing_path(features)
    return Subgrouping(
        node, recommended, invalid_subgroup.needs_more(case, node, path, sorted(edits.add), sorted(edits.remove))
    )

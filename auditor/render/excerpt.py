"""Which of a DAG's variables and arrows are drawn, and a true account of the rest."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from auditor.graph.dag import Digraph
from auditor.names import listed
from auditor.results import DagResult, Finding, ModelResult

MAX_NODES = 60
# The findings' paths are drawn even past MAX_NODES, up to what a file of limited size can hold.
_MAX_ON_PATHS = 250
_MAX_LINKS = 200
# On a very large graph, one finding names all the variables that got no witness of their own.
_MAX_LIT_VARIABLES = 14

Link = tuple[str, str, bool]
"""Tail, head, and whether it has an arrowhead at both ends."""


@dataclass(frozen=True)
class Witness:
    """What lights up when a finding is chosen."""

    finding: Finding
    nodes: Collection[str]
    links: set[Link]


@dataclass(frozen=True)
class Excerpt:
    """The part of a DAG that is drawn, with the nodes that the model adds to it."""

    nodes: list[str]
    links: list[Link]
    witnesses: list[Witness]
    """Those that are drawn whole."""
    omissions: str
    """What is not drawn, in sentences. Empty if all is."""


def excerpt_of(dag: DagResult, model: ModelResult) -> Excerpt:
    """The question and the findings' paths, and then as much else as there is room for, the nearest first."""
    declared = set(dag.nodes)
    ends = [node for node in (*model.exposure, model.outcome) if node in declared]
    parents = Digraph.of(dag.nodes, dag.edges).parents
    witnesses = [_witness(finding, parents) for finding in model.findings]
    needed, too_long = dict.fromkeys(ends), 0
    for witness in (each for each in witnesses if each.finding.path):
        if len(needed.keys() | witness.nodes) <= _MAX_ON_PATHS:
            needed |= dict.fromkeys(witness.nodes)
        else:
            too_long += 1
    ranked = dict.fromkeys(chain(needed, (node for node in _by_interest(dag, model, ends) if node in declared)))
    shown = dict.fromkeys(islice(ranked, max(len(needed), MAX_NODES + len(needed.keys() - declared))))

    every = [(tail, head, False) for tail, head in dag.edges] + [(*pair, True) for pair in dag.bidirected]
    among = [link for link in every if link[0] in shown and link[1] in shown]
    among.sort(key=lambda link: link[0] not in ends and link[1] not in ends)
    witnesses = [each for each in witnesses if each.nodes and all(node in shown for node in each.nodes)]
    links = dict.fromkeys(chain(among[:_MAX_LINKS], *(sorted(each.links) for each in witnesses)))

    sentences = []
    if left_out := [dag.labels.get(node, node) for node in dag.nodes if node not in shown]:
        count = f"{len(declared) - len(left_out):,} of the {len(declared):,} variables are drawn"
        paths = "" if too_long or not any(each.links for each in witnesses) else ", with every finding's path"
        sentences.append(f"{count}{paths}. Left out, with their arrows: {listed(left_out)}.")
    if unlinked := sum(link not in links for link in among):
        sentences.append(f"The drawing omits {unlinked:,} of the {len(among):,} arrows among the variables shown.")
    if too_long:
        which = "one finding" if too_long == 1 else f"{too_long:,} findings"
        sentences.append(f"There is no room for the whole path of {which}.")
    if sentences:
        sentences.append("The verdict uses the whole diagram.")
    return Excerpt(list(shown), list(links), witnesses, " ".join(sentences))


def _by_interest(dag: DagResult, model: ModelResult, ends: Sequence[str]) -> Iterable[str]:
    yield from (node for finding in model.findings for node in finding.variables)
    yield from (*model.instruments, *dag.selection)
    for role in ("confounder", "mediator"):
        yield from (node for node, roles in model.roles.items() if role in roles)
    yield from (*model.features, *model.propensity_features, *model.recommended)
    yield from (node for edge in (*dag.edges, *dag.bidirected) if edge[0] in ends or edge[1] in ends for node in edge)
    if len(dag.nodes) <= MAX_NODES:
        yield from dag.nodes


def _witness(finding: Finding, parents: Mapping[str, Sequence[str]]) -> Witness:
    links: set[Link] = set()
    for first, second, arrow in zip(finding.path, finding.path[1:], finding.links, strict=False):
        if arrow == "<->":
            links.add((min(first, second), max(first, second), True))
        else:
            links.add((first, second, False) if arrow == "->" else (second, first, False))
    nodes = [*finding.path, *(node for node in finding.variables[:_MAX_LIT_VARIABLES] if node in parents)]
    # A variable opens a path without being on it if it follows from one of the path's colliders.
    corners = zip(finding.path[1:], finding.links, finding.links[1:], strict=False)
    if colliders := {node for node, before, after in corners if before.endswith(">") and after.startswith("<")}:
        for node in nodes[len(finding.path) :]:
            descent = _descent(colliders, node, parents) if node not in finding.path else []
            nodes += descent
            links |= {(tail, head, False) for tail, head in pairwise(descent)}
    return Witness(finding, dict.fromkeys(nodes), links)


def _descent(sources: Collection[str], node: str, parents: Mapping[str, Sequence[str]]) -> list[str]:
    """A shortest directed path from one of the sources to the node. Empty if there is none."""
    child_of: dict[str, str | None] = {node: None}
    pending = [node]
    for current in pending:
        if current in sources:
            path = [current]
            while (child := child_of[path[-1]]) is not None:
                path.append(child)
            return path
        found = [parent for parent in parents[current] if parent not in child_of]
        child_of |= dict.fromkeys(found, current)
        pending += found
    return []

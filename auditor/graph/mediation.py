"""What a graph says of splitting an effect into the part through some mediators and the rest."""

from collections.abc import Collection, Iterator

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.walk import DirectedPaths, Path


def on_mediators(criterion: Criterion) -> list[Criterion]:
    """The criterion for the exposure's total effect on each mediator."""
    return [criterion.for_total_effect_on(mediator) for mediator in sorted(criterion.mediators)]


def identifies_natural_effects(criterion: Criterion, features: Collection[str]) -> bool:
    """Whether one set is valid both for the mediators and for the outcome (Shpitser and VanderWeele 2011)."""
    covariates = frozenset(features) - criterion.mediators
    return criterion.holds(features) and all(each.holds(covariates) for each in on_mediators(criterion))


def recanting_witnesses(criterion: Criterion) -> Nodes:
    """The effects of the exposure that cause a mediator, and also reach the outcome around the mediators.

    Avin, Shpitser and Pearl (2005).
    """
    if not criterion.mediators:
        return frozenset()
    return criterion.joint.causal & criterion.graph.ancestors(criterion.mediators)


def paths_through_witnesses(criterion: Criterion) -> Iterator[tuple[str, Path]]:
    """Each recanting witness, with a back door from a mediator to the outcome that it lies on."""
    parents = criterion.graph.parents
    to_mediator = DirectedPaths(parents, criterion.mediators)
    to_outcome = DirectedPaths(parents, [criterion.outcome], avoiding=criterion.joint.exposures)
    for witness in sorted(recanting_witnesses(criterion)):
        first, second = to_mediator.down_from(witness), to_outcome.down_from(witness)
        # Where the two paths meet again, that node is a witness too, and the nearer one.
        if set(first.nodes) & set(second.nodes) == {witness}:
            yield witness, first.reversed().then(second)

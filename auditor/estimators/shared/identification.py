"""What the DAG gives a method to work with, and whether it justifies the method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from auditor.estimators.shared.graph_context import GraphContext
from auditor.graph.dag import Nodes
from auditor.results.numbers import MethodResult

Inputs = Mapping[str, Nodes]
"""The nodes in each of a method's roles, such as `covariates` or `instruments`."""


class DoesNotApply(Exception):
    """The DAG, or the kind of exposure, gives a method nothing to work with."""


class AnswersAnotherQuestion(DoesNotApply):
    """A method could run, but not for the estimand or with the weights that the question has."""


@dataclass(frozen=True)
class Identification:
    """A method's inputs, and whether its estimate from them is the wanted effect if the DAG is right."""

    inputs: Inputs
    justified: bool = False
    why: str = ""
    review: Callable[[MethodResult], MethodResult] = lambda result: result
    """Adds what the DAG says of the choices that the method made, which may decide `justified`."""


def of_total_effect(graph: GraphContext, inputs: Inputs, why: str, *, unselected: bool = False) -> Identification:
    """Justified for the reason `why`, unless the direct effect is wanted or the selection of rows does harm.

    A criterion that holds only for `unselected` rows also fails where the selection opens any collider.
    """
    criterion = graph.criterion
    after_exposure = criterion.graph.descendants(criterion.exposures)
    causes = criterion.graph.ancestors(criterion.given) if unselected else ()
    opens_collider = any(len(criterion.graph.parents[node]) > 1 for node in causes)
    if graph.question.effect == "direct" and criterion.causal - {criterion.outcome}:
        return Identification(
            inputs, justified=False, why="It estimates the total effect, and the direct one was asked for."
        )
    if criterion.selection_link or criterion.given & after_exposure or opens_collider:
        return Identification(inputs, justified=False, why="It does not correct for the selection of rows.")
    return Identification(inputs, justified=True, why=why)

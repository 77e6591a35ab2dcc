"""The record that each method's file defines as `ESTIMATOR`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import AnswersAnotherQuestion, Identification, Inputs
from auditor.estimators.shared.remarks import WHOSE
from auditor.results.numbers import MethodResult


@dataclass(frozen=True, kw_only=True)
class Estimator:
    """One method: what it needs of the DAG, how it estimates, and how its result is worded."""

    name: str
    """The file's name, with hyphens."""
    title: str
    identify: Callable[[GraphContext], Identification]
    """Chooses the inputs from the DAG. Raises `DoesNotApply` if it offers none."""
    estimate: Callable[[EstimationContext, Inputs], MethodResult]
    """May raise `DoesNotApply` or `CannotFit`, or return `justified=False` where the data rules the method out."""
    remarks: Callable[[MethodResult], Iterable[str]] = lambda result: ()
    """Sentences about the result's `details`."""
    compare_with_fit: bool = False
    """Whether to show beside it what BIC and a lasso on the outcome would have picked."""
    aims_at_one_arm: bool = False
    """Whether it can estimate the effect on the treated, and that on the untreated."""
    streams: bool = False
    """Whether it can do without all the rows in memory."""
    is_diagnostic: bool = False
    """Whether it only examines the recommended model, so that its estimate is no other way to the effect."""

    def run(self, context: EstimationContext, inputs: Inputs) -> MethodResult:
        """The estimate, unless it would be for other rows than the estimand's."""
        if (estimand := context.plan.estimand) in WHOSE and not self.aims_at_one_arm:
            raise AnswersAnotherQuestion(
                f"The question is about {WHOSE[estimand]}. For that, use ipw, aipw, matching or subclassification."
            )
        return self.estimate(context, inputs)

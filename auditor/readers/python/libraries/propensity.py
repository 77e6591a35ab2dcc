"""The model of the exposure inside a library's causal estimator, and the scores and weights that it gives out."""

from collections.abc import Iterable
from dataclasses import replace

from auditor.model.lineage import Derived, Kind, Named, Unreadable, has_sources
from auditor.model.spec import Column, ModelSpec, Role, Score, Traits
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries.columns import droppable, fingerprint
from auditor.readers.python.libraries.estimators import Estimator, models_of, nuisance_learner
from auditor.readers.python.libraries.meanings import with_traits
from auditor.readers.python.libraries.signature import Arguments, Reach, meaning

LOGIT = Traits("binomial", linear=True)


def model_of_treatment(spec: ModelSpec, columns: Iterable[Column] = (), traits: Traits = LOGIT) -> ModelSpec:
    """A model of the estimate's one treatment on these columns."""
    (treatment,) = spec.columns(Role.TREATMENTS)
    return ModelSpec(spec.site, spec.estimator, treatment, tuple((each,) for each in columns), traits=traits)


def with_propensity(spec: ModelSpec, model: ModelSpec) -> ModelSpec:
    """The estimate with an earlier fit as its model of the treatment."""
    if model.unknown:
        raise Unreadable(model.unknown)
    (treatment,) = spec.columns(Role.TREATMENTS)
    if model.response is None or sources(model.response) != sources(treatment):
        raise Unreadable("takes its scores from a model of something other than its treatment")
    return replace(spec, propensity=model)


def sources(column: Column) -> frozenset[str]:
    """The loaded columns that a column was made from."""
    return fingerprint(column)[1]


def covariates(spec: ModelSpec) -> list[Column]:
    """The columns of the terms, other than the treatments and a constant."""
    return [each for each in spec.factors if each not in spec.columns(Role.TREATMENTS) and has_sources(each.lineage)]


def treatments_alone(spec: ModelSpec) -> ModelSpec:
    """The estimate with no model of the outcome."""
    return replace(spec, terms=tuple((each,) for each in spec.columns(Role.TREATMENTS)), intercept=True)


def adjusting_only(spec: ModelSpec, kept: Iterable[Column]) -> ModelSpec:
    """The model in which a covariate blocks nothing unless one of these columns holds it too."""
    held = {name for column in kept for name in sources(column)}
    weakened = {each: droppable(each) for each in covariates(spec) if not sources(each) <= held}
    return replace(spec, terms=tuple(tuple(weakened.get(each, each) for each in term) for term in spec.terms))


def model_behind(scores: Value, arguments: Arguments) -> ModelSpec | None:
    """The fit whose own predictions these are, with its columns as the predicted rows have them."""
    lineage = arguments.column(scores).lineage
    while not isinstance(lineage, Score):
        is_same = isinstance(lineage, Named) or (isinstance(lineage, Derived) and lineage.kind is Kind.ONE_TO_ONE)
        if not (is_same and len(lineage.parts) == 1):
            return None
        lineage = lineage.parts[0]
    model = lineage.model
    if lineage.is_residual or lineage.altered or lineage.fixed:
        return None
    if model.has_formula:
        return model
    terms = tuple(tuple(replace(each, recipe=lineage.read(each)) for each in term) for term in model.terms)
    return replace(model, terms=terms)


@meaning(Reach.ROWS)
def sole_learner(spec: ModelSpec, learner: Value, arguments: Arguments) -> ModelSpec:
    """A learner that has no second model to make up for what its penalty drops."""
    spec, table = nuisance_learner.effect(spec, learner, arguments), arguments.data.response
    if table is None or not isinstance(learner, Estimator):
        return spec
    column = Frame(table if table.series else table.column(spec.used[0].reads[0].name, arguments.call.site))
    models = models_of(learner, Arguments(arguments.call, {"X": column, "y": column}))
    return with_traits(spec, penalised=True) if any(each.traits.penalised for each in models) else spec


def balancing_weights(treatment: Value, scores: Value, at: Call, target: str = "population") -> Value:
    """The weights that make both arms like the whole population, the `exposed`, the `unexposed` or the `overlap`."""

    def computed(operator: str, *operands: Value) -> Value:
        frame = next(each for each in operands if isinstance(each, Frame))
        return ops.operate(frame, operator, operands, at)

    treatment, scores = Frame(as_state(treatment, at)), Frame(as_state(scores, at))
    others = computed("sub", 1, scores)
    is_untreated = computed("sub", 1, treatment)
    inverse = computed("add", computed("truediv", treatment, scores), computed("truediv", is_untreated, others))
    tilt = {"population": 1, "exposed": scores, "unexposed": others, "overlap": computed("mul", scores, others)}
    return computed("mul", inverse, tilt[target])

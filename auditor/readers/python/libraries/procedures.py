"""Causal estimators that a script sets up by several calls. Each is one model, however often it is evaluated."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace

from auditor.model.lineage import Unknown, Unreadable, has_sources
from auditor.model.spec import ModelSpec, Role, Traits
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import count_columns, receives_data, record_fit, unknown_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Output, Value
from auditor.readers.python.libraries.columns import fingerprint
from auditor.readers.python.libraries.models import fitted_quantity
from auditor.readers.python.libraries.signature import Arguments, FitData, Reach, Signature, doubted
from auditor.records import record
from auditor.results.common import Estimand

CONSTRUCTOR = "__init__"
_ONLY_SHOW = ("plot", "summary")
_DOUBT = "doubt"

Result = Callable[["Procedure", Call], Value]


@record
class ProcedureClass:
    """An estimator's class. Its model follows from the latest call of each step, and then from the estimate's own."""

    signature: Signature
    estimates: Mapping[str, Signature]
    """The methods that estimate an effect."""
    steps: Mapping[str, Signature] = field(default_factory=dict)
    """Those that bear on later estimates, in the order in which their arguments apply."""
    traits: Traits = field(default_factory=Traits)
    estimand: Estimand | None = "ate"
    """Whose effects it averages, unless an argument says otherwise. None if it takes the effect to be constant."""
    has_data: bool = True
    """Whether the constructor is given the data. If not, its arguments apply last."""
    finish: Callable[[ModelSpec, Arguments], ModelSpec] = lambda spec, arguments: spec
    """Gives the model that one method of estimating makes of all the arguments."""
    methods: Mapping[str, Result] = field(default_factory=dict)
    attributes: Mapping[str, Result] = field(default_factory=dict)
    """These two give scores, weights or rows, which the script may go on to use."""
    harmless: str = ""
    """The methods that change nothing, and the attributes that may be set."""

    def __call__(self, call: Call) -> "Procedure":
        return Procedure(call.last_name, self, {CONSTRUCTOR: _as_now(self.signature, call)})


@dataclass(eq=False, repr=False)
class Procedure:
    """An instance of a `ProcedureClass`."""

    name: str
    kind: ProcedureClass
    state: dict[str, Value]
    """The arguments of each step so far, and whatever else its adapter keeps."""
    models: dict[Hashable, ModelSpec] = field(default_factory=dict)
    """Its different estimates so far."""

    def kept(self, name: str) -> Value:
        """A part of its state, or None. Raises if that is not known."""
        if isinstance(value := self.state.get(name), Unknown):
            raise Unreadable(value)
        return None if value is MISSING else value

    def keep(self, name: str, value: Value, at: Call) -> None:
        """Change a part of its state."""
        # Without an earlier value, one that is set under an unknown condition would be taken as certain.
        self.state.setdefault(name, None)
        at.evaluator.undo_log.write(self.state, name, value)

    def step(self, name: str) -> Arguments:
        """The arguments of a step that it must have had."""
        if not isinstance(arguments := self.kept(name), Arguments):
            raise Unreadable(f"comes before any call of `{name}` that was seen")
        return arguments

    @property
    def doubt(self) -> Unknown | None:
        """Something that was done to it, and is not understood."""
        doubt = self.state.get(_DOUBT)
        return doubt if isinstance(doubt, Unknown) else None


def _as_now(signature: Signature, call: Call) -> Arguments:
    values = signature.bind(call)
    return Arguments(
        call, {name: Frame(each.state) if isinstance(each, Frame) else each for name, each in values.items()}
    )


def _model(procedure: Procedure, method: str, call: Call) -> ModelSpec:
    kind = procedure.kind
    names = [name for name in kind.steps if procedure.kept(name)]
    calls = {name: (kind.steps[name], procedure.step(name)) for name in names}
    calls[method] = kind.estimates[method], _as_now(kind.estimates[method], call)
    made = {CONSTRUCTOR: (kind.signature, procedure.step(CONSTRUCTOR))}
    calls = made | calls if kind.has_data else calls | made
    data = FitData(procedure=procedure)
    data.steps = {name: replace(arguments, data=data) for name, (_, arguments) in calls.items()}
    spec = ModelSpec(call.site, procedure.name, traits=replace(kind.traits, estimand=kind.estimand))
    for name, (signature, _) in calls.items():
        spec = signature.apply(spec, data.steps[name])
    spec = replace(spec, sites=tuple(each.call.site for each in data.steps.values()))
    return spec if spec.unknown else kind.finish(spec, data.steps[method])


def _what_it_adjusts_for(spec: ModelSpec) -> Hashable:
    """What two estimates share if one verdict serves for both."""
    treatments = set(map(fingerprint, spec.columns(Role.TREATMENTS)))
    sides = (
        (frozenset(fingerprint(each) for each in model.factors if has_sources(each.lineage)) - treatments, model)
        for model in filter(None, (spec, spec.propensity))
    )
    covariates = frozenset((columns, model.traits.penalised) for columns, model in sides if columns)
    others = frozenset(fingerprint(each) for each in spec.used if each not in spec.factors) - treatments
    doubt = spec.first_unknown and spec.first_unknown.site
    return covariates, frozenset(treatments), others, frozenset(each.site for each in spec.filters), doubt


def _estimate(procedure: Procedure, method: str, call: Call) -> None:
    spec = call.evaluator.attempt(call, _model, procedure, method, call)
    if isinstance(spec, Unknown):
        spec = ModelSpec(call.site, procedure.name, unknown=spec)
    elif procedure.doubt:
        spec = doubted(spec, procedure.doubt, Reach.ROWS)
    if spec.response is None and not spec.unknown:
        return
    key = _what_it_adjusts_for(spec)
    earlier = procedure.models.get(key)
    if earlier and any(each.identity is earlier.identity for each in call.context.fits):
        spec = replace(earlier, sites=(*earlier.sites, *spec.sites))
    procedure.models[key] = spec = record_fit(spec, call, revises=True)
    call.context.usage.consulted.add(spec.identity)


@ops.call_method.register
def _procedure_method(procedure: Procedure, name: str, call: Call) -> Value:
    kind, call = procedure.kind, replace(call, name=name)
    if name in kind.steps:
        procedure.keep(name, _as_now(kind.steps[name], call), call)
    if name in kind.estimates:
        _estimate(procedure, name, call)
    if name in kind.methods:
        return kind.methods[name](procedure, call)
    if name in kind.steps or name == "fit":
        return procedure
    if any(word in name for word in _ONLY_SHOW):
        return Output()
    if name not in kind.estimates and name not in kind.harmless.split():
        ops.invalidate(procedure, call.unknown("is a method whose effect on the estimator is not known"), call)
        return unknown_fit(call) if receives_data(call) else call.unknown()
    return fitted_quantity(call)


@ops.attribute.register
def _procedure_attribute(procedure: Procedure, name: str, at: Call) -> Value:
    kind = procedure.kind
    if name in {*kind.steps, *kind.estimates, *kind.methods}:
        return ops.bound_method(procedure, name)
    return kind.attributes[name](procedure, at) if name in kind.attributes else fitted_quantity(at)


@ops.set_attribute.register
def _set_procedure_attribute(procedure: Procedure, name: str, new: Value, at: Call) -> None:
    if name not in procedure.kind.harmless.split():
        ops.invalidate(procedure, at.unknown("changes the estimator in a way that is not known"), at)


@ops.invalidate.register
def _invalidate_procedure(procedure: Procedure, unknown: Unknown, at: Call) -> None:
    procedure.keep(_DOUBT, procedure.doubt or unknown, at)


@ops.truth.register
def _procedure_is_true(procedure: Procedure, at: Call) -> bool:
    return True


@count_columns.register
def _columns_of_procedure(procedure: Procedure) -> int:
    return 2 if procedure.kind.has_data and not procedure.models else 0

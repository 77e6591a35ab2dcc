"""The meanings that the gradient-boosting libraries share."""

from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning, unread

earlier_model = unread(Reach.ROWS, "goes on from an earlier model")
preprocessing = unread(Reach.ROWS, "lets a function change each fold")
ranking = unread(Reach.ROWS, "ranks rows within groups, which is not read")

_COUNTS = {"poisson", "count:poisson", "Poisson"}
_CENSORED = {"survival:cox", "survival:aft", "Cox", "SurvivalAft"}


def trainer(name: str, signature: Signature) -> ModelClass:
    """A function that trains trees on the library's own container of data."""
    return ModelClass(signature, Traits(), intercept=True, is_fitted=True, name=name)


@meaning(Reach.NUMBERS)
def objective(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    """The loss, which decides what regression can stand in."""
    if not isinstance(name, str):
        return spec
    return meanings.with_traits(spec, family="poisson" if name in _COUNTS else None, censored=name in _CENSORED)


@meaning(Reach.ROWS)
def balanced_classes(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    """Weights that make the outcome's levels count alike."""
    is_wanted = arguments.plain(value) not in (False, "false", "None")
    return meanings.class_weights.effect(spec, "balanced", arguments) if is_wanted else spec

"""A `fit(X, y)` of an estimator that is not known is presumed to mean what it does in scikit-learn."""

from auditor.model.spec import ModelSpec
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.external_calls import UNKNOWN_ESTIMATOR, record_fit
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.signature import Arguments, Signature

_FIT = Signature("X y", y=meanings.response, X=meanings.terms)


def presume_learner(call: Call) -> None:
    """Put a model of `y` on `X` in the place of the unknown fit that this call has just made."""
    fits = call.context.fits
    if not fits or (fits[-1].site, fits[-1].estimator) != (call.site, UNKNOWN_ESTIMATOR):
        return
    match call.args:
        case [Frame() as features, Frame() as target] if target.state.series and not features.state.series:
            fits.pop()
            record_fit(_FIT.apply(ModelSpec(call.site, "an estimator"), Arguments(call, _FIT.bind(call))), call)

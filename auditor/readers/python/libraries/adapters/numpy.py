"""The fits among numpy's functions. What it does to columns is read in `frames`."""

from auditor.model.spec import Traits
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter, deferred, if_given_data, not_a_fit
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Signature

_POLYNOMIAL = Signature(
    "x y deg rcond full w cov", harmless="deg rcond full cov", y=meanings.response, x=meanings.terms, w=meanings.weights
)

ADAPTER = Adapter(
    fits={
        "polyfit": if_given_data(
            ModelClass(_POLYNOMIAL, Traits("gaussian", linear=True), intercept=True, is_fitted=True)
        ),
        **dict.fromkeys(("inv", "pinv"), deferred("least_squares", "inverse")),
        "lstsq": if_given_data(deferred("least_squares", "lstsq")),
        "solve": deferred("least_squares", "solve"),
    },
    otherwise=not_a_fit,
)

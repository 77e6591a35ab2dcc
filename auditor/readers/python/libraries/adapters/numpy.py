"""The fits among numpy's functions. What it does to columns is read in `frames`."""

from auditor.model.spec import Traits
from auditor.readers.python.interpreter.external_calls import unknown_fit
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter, if_given_data, not_a_fit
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
        **dict.fromkeys(("lstsq", "solve", "inv", "pinv"), if_given_data(unknown_fit)),
    },
    otherwise=not_a_fit,
)

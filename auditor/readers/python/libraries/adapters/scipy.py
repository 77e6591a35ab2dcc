"""The fits among scipy's functions."""

from auditor.model.spec import Traits
from auditor.readers.python.interpreter.external_calls import unknown_fit
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter, deferred, if_given_data, not_a_fit
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Signature

_LINE = Signature(
    "x y alternative", harmless="alternative axis nan_policy keepdims", y=meanings.response, x=meanings.terms
)

ADAPTER = Adapter(
    fits={
        "linregress": if_given_data(
            ModelClass(_LINE, Traits("gaussian", linear=True, refittable=True), intercept=True, is_fitted=True)
        ),
        **dict.fromkeys(("inv", "pinv"), deferred("least_squares", "inverse")),
        "solve": deferred("least_squares", "solve"),
        "lstsq": if_given_data(deferred("least_squares", "lstsq")),
        **dict.fromkeys(("lsq_linear", "nnls", "curve_fit", "theilslopes", "siegelslopes"), if_given_data(unknown_fit)),
    },
    helpers={
        **dict.fromkeys(("KDTree", "cKDTree"), deferred("distances", "tree")),
        "cdist": deferred("distances", "matrix"),
    },
    otherwise=not_a_fit,
)

"""pingouin. Most of it is tests and summaries, which leave their tables as they are."""

from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.interpreter.external_calls import unknown_fit
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter, not_a_fit
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning

_OUTPUT = "coef_only alpha as_dataframe remove_na"
_LEAST_SQUARES = Traits("gaussian", linear=True, refittable=True)


@meaning(Reach.ROWS)
def _penalty(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    is_sparse = arguments.plain(name) in ("l1", "elasticnet")
    return meanings.with_traits(spec, penalised=is_sparse, refittable=name == "none")


def _regression(signature: Signature, traits: Traits) -> ModelClass:
    return ModelClass(signature, traits, intercept=True, is_fitted=True)


ADAPTER = Adapter(
    fits={
        "linear_regression": _regression(
            Signature(
                f"X y add_intercept weights {_OUTPUT} relimp",
                harmless=f"{_OUTPUT} relimp",
                y=meanings.response,
                X=meanings.terms,
                add_intercept=meanings.intercept,
                weights=meanings.weights,
            ),
            _LEAST_SQUARES,
        ),
        "logistic_regression": _regression(
            Signature(
                f"X y {_OUTPUT}",
                harmless=f"{_OUTPUT} solver max_iter tol random_state",
                y=meanings.response,
                X=meanings.terms,
                fit_intercept=meanings.intercept,
                class_weight=meanings.class_weights,
                penalty=_penalty,
            ),
            Traits("binomial", linear=True, refittable=True),
        ),
        "ancova": _regression(
            Signature(
                "data dv between covar effsize",
                harmless="effsize",
                data=meanings.table,
                dv=meanings.response,
                between=meanings.strata,
                covar=meanings.terms,
            ),
            Traits("gaussian", linear=True),
        ),
        "mediation_analysis": unknown_fit,
    },
    otherwise=not_a_fit,
)

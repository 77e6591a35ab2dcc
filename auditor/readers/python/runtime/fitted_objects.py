"""A statsmodels or scikit-learn model that has been fitted already, read as the call that made it."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.values import Library, is_plain
from auditor.readers.python.libraries.regressions import GlmFamily
from auditor.readers.python.libraries.transformers import Estimator
from auditor.readers.python.proposals import StatedModel
from auditor.readers.reading import Reading

_WEIGHTS, _CLUSTERS, _OFFSET = "weights", "clusters", "offset"


def from_fitted(fitted: Any, data: Table | None, outcome_column: Callable[[], str]) -> Reading:
    if type(fitted).__module__.startswith("statsmodels") and hasattr(fitted, "model"):
        return _from_statsmodels(fitted, data)
    if hasattr(fitted, "get_params"):
        return _from_scikit_learn(fitted, data, outcome_column())
    raise AuditError(
        "the model must be a path, a formula, a list of features, or a fitted statsmodels or "
        f"scikit-learn model, not {type(fitted).__name__}."
    )


def _from_statsmodels(results: Any, data: Table | None) -> Reading:
    model = results.model
    formula = getattr(model, "formula", None)
    rows = model.data.row_labels
    if isinstance(formula, str):
        frame = model.data.frame
        frame = frame.loc[rows] if frame.index.is_unique and rows is not None else frame
    else:
        frame = pd.DataFrame(model.exog, columns=model.exog_names, index=rows)
        frame = frame.loc[:, frame.nunique() > 1].assign(**{model.endog_names: model.endog})
        frame = _with_other_columns(frame, data)
    # Arrays that the model holds without a name. A call would have named their columns.
    weights = next((getattr(model, name) for name in ("weights", "var_weights") if hasattr(model, name)), 1)
    unnamed = {
        _WEIGHTS: weights if pd.Series(weights).nunique() > 1 else None,
        _CLUSTERS: (getattr(results, "cov_kwds", None) or {}).get("groups"),
        _OFFSET: next(
            (value for name in ("offset", "exposure") if (value := getattr(model, name, None)) is not None), None
        ),
        "groups": getattr(model, "groups", None),
    }
    names = {}
    for role, values in unnamed.items():
        if values is not None:
            frame, names[role] = _with_column(frame, values, role)

    proposal = StatedModel("", Table(frame, ()))
    call, whole = proposal.call, Frame(proposal.data)
    options: dict[str, Any] = {role: ops.item(whole, name, call) for role, name in names.items() if role != _CLUSTERS}
    if family := getattr(model, "family", None):
        options["family"] = GlmFamily(type(family).__name__.lower(), type(family.link).__name__.lower())
    kind = f"statsmodels.{type(model).__name__}"
    if isinstance(formula, str):
        read = call.run(Library(f"{kind}.from_formula"), formula=formula, data=whole, **options)
    else:
        predictors = [name for name in model.exog_names if name in frame]
        read = call.run(
            Library(kind), ops.item(whole, model.endog_names, call), ops.item(whole, predictors, call), **options
        )
        read.fit.intercept = len(predictors) < len(model.exog_names)
    if _CLUSTERS in names:
        ops.call_method(read, "fit", call.given(cov_kwds={"groups": ops.item(whole, names[_CLUSTERS], call)}))
    return proposal.reading


def _with_other_columns(frame: pd.DataFrame, data: Table | None) -> pd.DataFrame:
    """The model's own rows, widened from `data` for the recommended model."""
    if data is None:
        return frame
    wider = data.frame()
    shared = [name for name in frame if name in wider and wider[name].dtype.kind in "biuf"]
    is_aligned = wider.index.is_unique and frame.index.isin(wider.index).all()
    if not shared or not is_aligned or not (wider.loc[frame.index, shared] == frame[shared]).all(axis=None):
        raise AuditError("data= does not hold the rows that the model was fitted on, under the same index.")
    return frame.join(wider.drop(columns=frame.columns, errors="ignore"))


def _with_column(frame: pd.DataFrame, values: Any, role: str) -> tuple[pd.DataFrame, str]:
    if len(values) != len(frame):
        raise AuditError(f"the model's {role} do not match its rows. Drop the incomplete rows before fitting.")
    column = pd.Series(list(values), index=frame.index)
    name = next((name for name in frame if (frame[name] == column).all()), None)
    return (frame, str(name)) if name is not None else (frame.assign(**{role: column}), role)


def _from_scikit_learn(estimator: Any, data: Table | None, outcome: str) -> Reading:
    if not hasattr(estimator, "feature_names_in_"):
        raise AuditError("the estimator has no feature names. Fit it on a DataFrame, or pass the list of features.")
    proposal = StatedModel("", data)
    call, whole = proposal.call, Frame(proposal.data)
    features = ops.item(whole, list(map(str, estimator.feature_names_in_)), call)
    ops.call_method(_described(estimator, proposal), "fit", call.given(features, ops.item(whole, outcome, call)))
    return proposal.reading


def _described(value: Any, proposal: StatedModel) -> Any:
    """An estimator as its constructor's call."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        defaults = type(value).__init__.__kwdefaults__ or {}
        given = {
            name: part for name, part in value.get_params(deep=False).items() if part is not defaults.get(name, ...)
        }
        return Estimator(type(value).__name__, (), _described(given, proposal))
    if isinstance(value, dict):
        return {name: _described(part, proposal) for name, part in value.items()}
    if isinstance(value, list | tuple | pd.Index):
        return [_described(part, proposal) for part in value]
    return value if is_plain(value) else proposal.call.unknown(f"has a setting that cannot be read: {value!r}")

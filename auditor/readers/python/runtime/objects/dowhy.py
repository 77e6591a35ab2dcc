"""A DoWhy estimator keeps the set that it adjusted for, whether a graph or a list gave it."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import Invocation, not_kept

_ADDED_COLUMNS = ["propensity_score"]


def calls(fitted: Any) -> list[Invocation]:
    """For an estimate, or for each estimate that a `CausalModel` has made."""
    estimators = (
        [fitted.estimator] if hasattr(fitted, "estimator") else getattr(fitted, "_estimator_cache", {}).values()
    )
    if not estimators or not hasattr(fitted, "_data"):
        raise not_kept(fitted, "an estimate: pass what `estimate_effect` returns")
    has_made_scores = any(
        hasattr(getattr(each, "propensity_score_model", None), "n_features_in_") for each in estimators
    )
    data = fitted._data.drop(columns=_ADDED_COLUMNS, errors="ignore") if has_made_scores else fitted._data
    return [call for each in estimators for call in _of_estimator(each, data)]


def _of_estimator(estimator: Any, data: Any) -> list[Invocation]:
    estimand = estimator._target_estimand
    method = type(estimator).__module__.rpartition(".")[2].removesuffix("_estimator")
    method = type(estimator.estimator).__module__ if method == "econml" else method
    made = {
        "data": data,
        "treatment": estimand.treatment_variable,
        "outcome": estimand.outcome_variable,
        "common_causes": list(estimand.get_adjustment_set() or ()) if estimand.identifier_method != "iv" else [],
        "instruments": list(getattr(estimator, "estimating_instrument_names", ())),
        "effect_modifiers": list(getattr(estimator, "_effect_modifier_names", None) or ()),
    }
    if method.startswith("econml"):
        made["common_causes"] = list(estimator._observed_common_causes_names)
    route = "backdoor" if estimand.identifier_method == "general_adjustment" else estimand.identifier_method
    estimate = {"method_name": f"{route}.{method}", "target_units": getattr(estimator, "_target_units", None) or "ate"}
    return [Invocation("dowhy.CausalModel", made), Invocation("estimate_effect", estimate)]

"""A linearmodels result keeps its matrices."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.readers.python.runtime.objects.kept import Invocation


def calls(results: Any) -> list[Invocation]:
    model = getattr(results, "model", None)
    if not hasattr(model, "dependent"):
        return []
    assert model is not None

    def frame(part: Any) -> Any:
        return part.dataframe if hasattr(part, "dataframe") else part.pandas

    parts = {
        name: frame(getattr(model, name))
        for name in ("dependent", "exog", "endog", "instruments", "weights")
        if hasattr(model, name)
    }
    arguments = {name: part for name, part in parts.items() if part.shape[1]}
    if (weights := arguments.pop("weights").iloc[:, 0]).nunique() > 1:
        arguments["weights"] = weights.rename(None)
    if hasattr(model, "entity_effects"):
        effects = parts["dependent"].index.to_frame().loc[:, [model.entity_effects, model.time_effects]]
        effects = effects.join(frame(model._other_effect_cats)) if model.other_effects else effects
        arguments |= {"other_effects": effects} if effects.shape[1] else {}
    if type(model).__name__ == "AbsorbingLS":
        absorbed = model._absorb
        arguments |= {} if absorbed is None else {"absorb": absorbed}
        arguments |= {"interactions": True} if model._interaction_list else {}
    name = "IV2SLS" if type(model).__name__ == "_OLS" else type(model).__name__
    return [Invocation(f"linearmodels.{name}", arguments), _fit_call(results, parts["dependent"].index)]


def _fit_call(results: Any, rows: pd.Index) -> Invocation:
    """A panel's result keeps its covariance's settings only in the object that will compute it."""
    estimator = getattr(getattr(results, "_deferred_cov", None), "__self__", None)
    if estimator is None:
        name, debiased, clusters = results.cov_type, results.debiased, results.cov_config.get("clusters")
    else:
        name, debiased, clusters = estimator.name, estimator._debiased, getattr(estimator, "_clusters", None)
    options = {"cov_type": name, "debiased": debiased, "group_debias": getattr(estimator, "_group_debias", False)}
    if clusters is not None:
        options["clusters"] = pd.DataFrame(np.asarray(clusters), index=rows).add_prefix("cluster ")
    return Invocation("fit", options)

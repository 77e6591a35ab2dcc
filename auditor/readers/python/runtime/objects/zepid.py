"""zEpid's estimators keep their table and most of their formulas."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import Invocation, not_kept, path_of

# For each step, the attributes in which one class or another keeps its formula.
_FORMULAS = {
    "treatment_model": ("_IPTW__mdenom",),
    "exposure_model": ("_exp_model", "_g_model", "_a_covariates", "_treatment_model"),
    "outcome_model": ("_out_model", "_q_model", "_y_covariates"),
    "marginal_structural_model": ("ms_model",),
    "structural_nested_model": ("_snm_",),
}


def calls(fitted: Any) -> list[Invocation]:
    kept = vars(fitted)
    formulas = {step: kept[name] for step, names in _FORMULAS.items() for name in names if kept.get(name)}
    if "gf" in kept and kept.get("_outcome_model"):
        formulas["outcome_model"] = fitted._outcome_model.model.formula
    if not formulas:
        raise not_kept(fitted, "the formulas of its models")
    if "treatment_model" in formulas:
        _require_harmless_numerator(fitted)
    exposure = "treatment" if "treatment" in kept else "exposure"
    made = {"df": _table(fitted), exposure: kept[exposure], "outcome": fitted.outcome}
    if weights := kept.get("_weight_") or kept.get("_weights"):
        made["weights"] = weights
    steps = (
        Invocation(step, {_first_parameter(fitted, step): text.rpartition("~")[2]}) for step, text in formulas.items()
    )
    return [Invocation(path_of(fitted), made), *steps, Invocation("fit", {})]


def _first_parameter(fitted: Any, step: str) -> str:
    name: str = getattr(fitted, step).__code__.co_varnames[1]
    return name


def _table(fitted: Any) -> Any:
    """Without its own working columns. A TMLE has scaled its outcome to lie just inside 0 and 1."""
    table = fitted.gf if hasattr(fitted, "gf") else fitted.df
    table = table[[name for name in table if not (str(name).startswith("_") and str(name).endswith("_"))]]
    if getattr(fitted, "_cb", 0):
        scaled, bound = table[fitted.outcome], fitted._cb
        scaled = scaled.mask(scaled <= bound, 0).mask(scaled >= 1 - bound, 1)
        low, high = fitted._continuous_min, fitted._continuous_max
        return table.assign(**{fitted.outcome: low + scaled * (high - low)})
    return table


def _require_harmless_numerator(fitted: Any) -> None:
    """Weights do not balance what their numerator holds, unless the structural model holds it too."""
    import numpy as np
    import patsy

    numerator = fitted.df["__numer__"].to_numpy(float)
    if np.ptp(numerator) > 1e-9:
        terms = np.asarray(patsy.dmatrix(fitted.ms_model or "1", fitted.df, NA_action="raise"))
        odds = np.log(numerator / (1 - numerator))
        if not np.allclose(terms @ np.linalg.lstsq(terms, odds)[0], odds, atol=1e-6):
            raise not_kept(fitted, "the formula of its weights' numerator")

"""A statsmodels result keeps its formula and its table, or else its matrices."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from auditor.readers.python.libraries.adapters.statsmodels import ADAPTER
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.runtime.objects.kept import EXPOSURE, Invocation, TableColumns


def calls(results: Any) -> list[Invocation]:
    if hasattr(effect := getattr(results, "teff", results), "model_pool"):
        return _treatment_effect(effect, getattr(results, "method", None))
    model = getattr(results, "model", None)
    if getattr(model, "exog_names", None) is None:
        return []
    return [_made(model), _fit_call(results)]


def _treatment_effect(effect: Any, method: str | None) -> list[Invocation]:
    """A result names its method. Without one, each model has to be right by itself."""
    selection = None if method == "RA" else getattr(effect, "results_select", None)
    made = {"model": _made(effect.model_pool), "treatment": EXPOSURE}
    if selection is not None:
        made |= {"treatment": TableColumns([selection.model.endog_names]), "results_select": _made(selection.model)}
    methods = [re.sub(r"\W", "_", method.lower())] if method else ["ra", "ipw"] if selection else ["ra"]
    return [Invocation("statsmodels.TreatmentEffect", made), *(Invocation(each, {}) for each in methods)]


def _made(model: Any) -> Invocation:
    name, arguments = type(model).__name__, dict(_kept_arguments(model))
    path = f"statsmodels.{name}.from_formula" if "formula" in arguments else f"statsmodels.{name}"
    return Invocation(path, arguments)


def _kept_arguments(model: Any) -> Iterator[tuple[str, object]]:
    """The arguments of a model's constructor, from what it keeps of them."""
    data, rows = model.data, model.data.row_labels
    # The names of a second equation's coefficients come first, and those of other parameters last.
    names = model.exog_names[getattr(model, "k_inflate", 0) :][: model.exog.shape[1]]
    exog = pd.DataFrame(model.exog, columns=names, index=rows)
    design = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    if isinstance(getattr(model, "formula", None), str):
        table = data.frame
        yield "data", table.loc[rows] if table.index.is_unique and rows is not None else table
        yield "formula", _formula_as_fitted(model.formula, design)
        if dropped := [name for name in getattr(design, "column_names", ()) if name not in exog]:
            yield "drop_cols", dropped
    else:
        endog = pd.DataFrame(data.orig_endog).set_axis(exog.index)
        yield "endog", endog.set_axis(np.atleast_1d(model.endog_names), axis=1)
        yield "exog", exog
    reader = ADAPTER.fits.get(type(model).__name__)
    takes = reader.signature.meanings.keys() if isinstance(reader, ModelClass) else set()
    if "family" in takes:
        family = model.family
        link = Invocation(f"statsmodels.links.{type(family.link).__name__}", {})
        options = {name: getattr(family, name) for name in ("alpha", "var_power") if hasattr(family, name)}
        yield "family", Invocation(f"statsmodels.families.{type(family).__name__}", {"link": link, **options})
    if "loglike_method" in takes:
        yield "loglike_method", model.loglike_method
    for name in ("weights", "var_weights", "freq_weights", "offset", "exposure", "groups", "strata", "sigma"):
        values: Any = getattr(model, name, None) if name in takes else None
        if np.ndim(values) == 1 and pd.Series(values).nunique() > 1:
            yield name, pd.Series(np.exp(values) if name == "exposure" else values)
    if "status" in takes:
        yield from (("status", pd.Series(model.status)), ("ties", model.ties))
        yield from [] if model.entry is None else [("entry", pd.Series(model.entry))]
    if "instrument" in takes:
        yield "instrument", pd.DataFrame(getattr(data, "orig_instrument", model.instrument))
    if "exog_infl" in takes and not model._no_exog_infl:
        yield (
            "exog_infl",
            pd.DataFrame(
                model.exog_infl,
                columns=[name.removeprefix("inflate_") for name in model.exog_names[: model.k_inflate]],
                index=rows,
            ),
        )
    if hasattr(model, "seasonal_order"):
        yield from ((name, getattr(model, name)) for name in ("order", "seasonal_order", "trend"))
    if "exog_re" in takes and model.k_re:
        slopes = pd.DataFrame(model.exog_re, columns=data.exog_re_names, index=rows)
        yield "exog_re", slopes
    for name, is_used in (("exog_vc", getattr(model, "k_vc", 0)), ("constraint", getattr(model, "constraint", None))):
        if is_used:
            yield name, True


def _formula_as_fitted(text: str, design: Any) -> str:
    """`drop_cols` takes terms out of the design, and leaves the formula's text as it was."""
    if not hasattr(design, "term_names"):
        return text
    terms = ["1" if name == "Intercept" else name for name in design.term_names]
    return f"{text.partition('~')[0]}~ {' + '.join(['0', *terms])}"


def _fit_call(results: Any) -> Invocation:
    """A result does not keep its penalty's strength. Its class shows that it has one, and a ridge never iterates."""
    kind = type(getattr(results, "_results", results)).__name__
    if kind.startswith(("L1", "Regularized")) or getattr(results, "regularized", False):
        is_ridge = kind == "RegularizedResults" and not hasattr(results, "converged") and all(results.params != 0)
        return Invocation("fit_regularized", {"alpha": math.inf, "L1_wt": int(not is_ridge)})
    if hasattr(results, "constraints"):
        return Invocation("fit_constrained", {"constraints": True})
    kept, name = getattr(results, "cov_kwds", None) or {}, getattr(results, "cov_type", "nonrobust")
    options = {key: kept[key] for key in ("maxlags", "use_correction") if key in kept}
    if name == "cluster" and kept.get("groups") is not None:
        groups = pd.DataFrame(kept["groups"])
        options["groups"] = groups.iloc[:, 0].rename(None)
        options |= {"further_groups": True} if groups.shape[1] > 1 else {}
    is_rescaled = getattr(getattr(results, "model", None), "scaletype", None) is not None
    scale = {"scale": results.model.scaletype} if is_rescaled else {}
    return Invocation("fit", {"cov_type": name, "cov_kwds": options, "use_t": bool(results.use_t), **scale})

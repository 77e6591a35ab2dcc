"""A lifelines regression keeps its formula, or else the names of its columns."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import WHOLE_TABLE, Invocation, not_kept, path_of


def calls(fitted: Any) -> list[Invocation]:
    if type(fitted).__name__ != "CoxPHFitter" or not hasattr(fitted, "params_"):
        raise not_kept(fitted, "one list of covariates")
    made = {"penalizer": fitted.penalizer, "l1_ratio": fitted.l1_ratio}
    formula = fitted.formula or " + ".join(f"`{name}`" for name in fitted.params_.index)
    names = {
        name: getattr(fitted, name)
        for name in ("duration_col", "event_col", "entry_col", "strata", "weights_col", "cluster_col", "robust")
    }
    data = {"df": WHOLE_TABLE, "formula": formula} | {name: each for name, each in names.items() if each}
    return [Invocation(path_of(fitted), made), Invocation("fit", data)]

"""A DoubleML model keeps its data object and its learners."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import Invocation


def calls(model: Any) -> list[Invocation]:
    if (data := getattr(model, "_dml_data", None)) is None:
        return []
    names = ("data", "y_col", "d_cols", "x_cols", "z_cols", "cluster_cols", "use_other_treat_as_covariate")
    held = Invocation("doubleml.DoubleMLData", {name: getattr(data, name, None) for name in names})
    learners = getattr(model, "_learner", {})
    return [Invocation(f"doubleml.{type(model).__name__}", {"obj_dml_data": held, **learners}), Invocation("fit", {})]

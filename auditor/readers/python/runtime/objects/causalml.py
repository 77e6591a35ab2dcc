"""CausalML keeps no data. Where it was given a frame, its learners keep the names of the covariates."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import (
    EXPOSURE,
    Invocation,
    TableColumns,
    learned_names,
    not_kept,
    path_of,
    settings_of,
)

_TREATMENT = "_w"


def calls(fitted: Any) -> list[Invocation]:
    names = [name for name in next(learned_names(fitted), []) if name != _TREATMENT]
    if not names:
        raise not_kept(fitted, "the names of its covariates")
    if hasattr(fitted, "model_p") and not getattr(fitted, "propensity_model", None):
        raise not_kept(fitted, "the model behind the scores that it was given")
    data = {"X": TableColumns(names), "treatment": EXPOSURE, "y": TableColumns(None)}
    return [Invocation(path_of(fitted), settings_of(fitted)), Invocation("fit", data)]

"""CausalPy's experiments keep their arguments."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import Invocation, not_kept, path_of, settings_of


def calls(experiment: Any) -> list[Invocation]:
    if not hasattr(experiment, "formula"):
        raise not_kept(experiment, "a formula")
    given = settings_of(experiment) | {"data": getattr(experiment, "_original_data", experiment.data)}
    if not hasattr(model := experiment.model, "get_params"):
        priors = getattr(model, "_user_priors", None)
        given["model"] = Invocation(path_of(model), {"priors": True} if priors else {})
    if "instruments_formula" in given:
        # It fills in weak priors of its own, which cannot be told from the user's.
        given = {name: value for name, value in given.items() if name not in ("priors", "vs_hyperparams")}
    return [Invocation(path_of(experiment), given)]

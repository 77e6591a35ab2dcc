"""causallib keeps no data. Its learners keep the names of the covariates."""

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


def calls(fitted: Any) -> list[Invocation]:
    if not (names := _covariates(fitted)):
        raise not_kept(fitted, "the names of its covariates")
    data = {"X": TableColumns(names), "a": EXPOSURE, "y": TableColumns(None)}
    return [_made(fitted), Invocation("fit", data), Invocation("estimate_population_outcome", data)]


def _is_own(part: object) -> bool:
    return type(part).__module__.startswith("causallib.")


def _made(fitted: object) -> Invocation:
    settings = settings_of(fitted)
    if isinstance(learners := settings.get("learner"), dict):
        settings["learner"] = next(iter(learners.values()))
    return Invocation(
        path_of(fitted), {name: _made(each) if _is_own(each) else each for name, each in settings.items()}
    )


def _covariates(fitted: Any) -> list[str]:
    """Those of the whole `X`, without the columns that the estimator adds for its own learners."""
    if hasattr(fitted, "weight_model"):
        if fitted.weight_covariates is None:
            return _covariates(fitted.weight_model)
        of_outcome = (
            _covariates(fitted.outcome_model) if fitted.outcome_covariates is None else fitted.outcome_covariates
        )
        return list(dict.fromkeys([*of_outcome, *fitted.weight_covariates]))
    if hasattr(fitted, "encode_treatment"):
        encoder = getattr(fitted, "treatment_encoder_", None)
        return next(learned_names(fitted.learner), [])[len(encoder.categories_[0]) if encoder else 1 :]
    if hasattr(fitted, "treatment_model"):
        parts = (fitted.outcome_model, fitted.treatment_model)
        found = (_covariates(each) if _is_own(each) else next(learned_names(each), []) for each in parts)
        return list(dict.fromkeys(name for names in found for name in names))
    return next(learned_names(getattr(fitted, "propensity_transform", None) or fitted), [])

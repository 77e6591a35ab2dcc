"""A linearmodels result keeps its matrices."""

from typing import Any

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
    return [Invocation(f"linearmodels.{name}", arguments)]

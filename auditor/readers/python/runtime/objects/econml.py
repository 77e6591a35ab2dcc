"""EconML keeps the names of `Y`, `T` and `X`. It keeps `W` and `Z` as arrays, and only with `cache_values=True`."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import EXPOSURE, Invocation, TableColumns, Unnamed, not_kept, path_of

_NAMES = {"Y": "output_names", "T": "treatment_names", "X": "feature_names"}


def calls(fitted: Any) -> list[Invocation]:
    if not hasattr(fitted, "_d_w"):
        raise not_kept(fitted, "the names of all its columns")
    cached, data = fitted._cached_values, dict[str, object](Y=TableColumns(None), T=EXPOSURE)
    for part in ("Y", "T", "X", "W", "Z"):
        names = fitted._input_names.get(_NAMES.get(part))
        is_named = names and names != [f"{part}{number}" for number in range(len(names))] and names != ["None"]
        if is_named and not (part == "T" and fitted.transformer):
            data[part] = TableColumns(names)
        elif part not in data and getattr(fitted, f"_d_{part.lower()}"):
            if cached is None:
                raise not_kept(fitted, f"the columns of {part}, unless it is fitted with cache_values=True")
            data[part] = Unnamed(getattr(cached, part))
    return [Invocation(path_of(fitted), {}), Invocation("fit", data)]

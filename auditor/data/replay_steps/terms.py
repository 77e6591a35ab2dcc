"""Steps that code columns as a formula or a transformer does."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.guards import LARGEST_MADE_ARRAY
from auditor.data.replay_steps.registry import own_step
from auditor.data.replay_steps.rows import like
from auditor.model.recipe import TRANSFORMERS

_MOST_NEIGHBOURS = 50_000


@own_step(row_wise=True)
def product(*blocks: Any) -> Any:
    def crossed(left: Any, right: Any) -> Any:
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)

    return reduce(crossed, (np.asarray(block, dtype=float).reshape(len(block), -1) for block in blocks))


@own_step()
def categorical(values: Any, reference: Any, levels: Any) -> Any:
    """The values as categories, with the reference level first."""
    result = pd.Categorical(values, categories=levels)
    order = list(result.categories)
    if reference is not None:
        order.insert(0, order.pop(order.index(reference) if reference in order else reference))
    return like(values, result.reorder_categories(order))


@own_step()
def learn_basis(name: str, values: Any, *args: Any, **options: Any) -> Callable[[Any], Any]:
    from formulaic.transforms import TRANSFORMS

    observed = np.asarray(values, dtype=float)
    sizes = [part for part in (*args, *options.values()) if isinstance(part, int)]
    if name in ("bs", "cr", "cc", "poly") and max(sizes[:1], default=0) * len(observed) > LARGEST_MADE_ARRAY:
        raise MemoryError("the basis is too large")
    if name == "bs":
        options["extrapolation"] = "extend"
    state: dict[str, Any] = {}

    def basis(new: Any) -> Any:
        new = np.asarray(new, dtype=float)
        present = np.isfinite(new)
        parts = TRANSFORMS[name](new[present], *args, **options, _state=state)
        block = np.column_stack([parts[key] for key in parts]) if name in ("bs", "cr", "cc") else np.asarray(parts)
        result = np.full((len(new), *block.shape[1:]), np.nan)
        result[present] = block
        return result

    basis(observed)
    return basis


@own_step()
def apply_basis(basis: Callable[[Any], Any], values: Any) -> Any:
    return basis(values)


def _trained(name: str, args: tuple[Any, ...], options: dict[str, Any], training: Any) -> Any:
    from sklearn import impute, preprocessing

    if name not in TRANSFORMERS:
        raise TypeError(f"{name} is not replayed")
    learner = getattr(impute if name.endswith("Imputer") else preprocessing, name)(*args, **options)
    draws = options.get("strategy") == "kmeans" or len(training) > (getattr(learner, "subsample", None) or np.inf)
    if draws and not isinstance(options.get("random_state"), int):
        raise ValueError("it draws at random, with no random_state")
    if name == "KNNImputer" and len(training) > _MOST_NEIGHBOURS:
        raise MemoryError("too many rows to compare each with every other")
    return learner.fit(_shaped(name, training))


def _shaped(name: str, values: Any) -> Any:
    return values if name.startswith("Label") else np.asarray(values).reshape(len(values), -1)


@own_step()
def transformer(name: str, args: tuple[Any, ...], options: dict[str, Any], training: Any, data: Any) -> Any:
    result = _trained(name, args, options, training).transform(_shaped(name, data))
    return result.toarray() if hasattr(result, "toarray") else np.asarray(result)


@own_step()
def names_out(name: str, options: dict[str, Any], training: Any, column: str) -> tuple[list[str], int | None]:
    """The columns that a transformer makes of one, and for an encoder, how many levels that has."""
    learner = _trained(name, (), options, training)
    levels = len(learner.categories_[0]) if hasattr(learner, "categories_") else None
    return learner.get_feature_names_out([column]).tolist(), levels

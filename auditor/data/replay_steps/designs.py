"""The matrices that a formula makes. patsy codes them from columns that are already computed, and evaluates nothing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.replay_steps.registry import own_step

_MOST_CELLS = 200_000_000
Factors = Mapping[str, Any]


@own_step()
def first_columns(rows: "pd.Series[Any]", factors: Factors) -> pd.DataFrame:
    """One column for each factor, which has a gap wherever the factor has one."""
    columns = {name: np.asarray(values).reshape(len(rows), -1)[:, 0] for name, values in factors.items()}
    return pd.DataFrame(columns, index=rows.index)


@own_step()
def learn_design(factors: Factors, terms: Sequence[Sequence[str]], by_degree: bool) -> Any:
    """patsy's description of the matrix. With `by_degree`, it comes with the columns in formulaic's order."""
    import patsy

    values = _for_patsy(factors)
    widths = {name: _width(each) for name, each in values.items()}
    rows = max(map(len, values.values()), default=0)
    if rows * sum(math.prod(widths[name] for name in term) for term in terms) > _MOST_CELLS:
        raise MemoryError("the matrix is too large")
    listed = [patsy.Term([patsy.LookupFactor(name) for name in term]) for term in terms]
    (design,) = patsy.design_matrix_builders([listed], lambda: iter([values]), patsy.EvalEnvironment([]))
    return design.subset(sorted(listed, key=lambda term: len(term.factors))) if by_degree else design


@own_step()
def apply_design(design: Any, rows: "pd.Series[Any]", factors: Factors) -> pd.DataFrame:
    """The matrix of these rows."""
    import patsy

    if not design.factor_infos:
        return pd.DataFrame(1.0, index=rows.index, columns=design.column_names)
    values = _for_patsy(factors)
    for factor, found in design.factor_infos.items():
        if found.type == "categorical":
            values[factor.name()] = pd.Categorical(values[factor.name()], categories=list(found.categories))
    (matrix,) = patsy.build_design_matrices([design], values, NA_action="raise")
    return pd.DataFrame(np.asarray(matrix), index=rows.index, columns=design.column_names)


def _for_patsy(factors: Factors) -> dict[str, Any]:
    def converted(values: Any) -> Any:
        if np.ndim(values) == 2 or pd.Series(values).dtype.kind in "iuf":
            return np.asarray(values, dtype=float)
        is_boolean = pd.Series(values).dtype.kind == "b"
        return pd.Categorical(values, categories=[False, True] if is_boolean else None)

    return {name: converted(values) for name, values in factors.items()}


def _width(values: Any) -> int:
    return len(values.categories) if isinstance(values, pd.Categorical) else math.prod(values.shape[1:])

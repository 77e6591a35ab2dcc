"""A script's own coefficient under a link or a distribution that only statsmodels fits."""

import warnings
from collections.abc import Sequence

import numpy as np

from auditor.model.spec import Likelihood
from auditor.stats.covariance import Covariance
from auditor.stats.regression import Regression
from auditor.stats.rows import OUTCOME, Floats, Indices

_MAX_CELLS = 20_000_000
_COVARIANCES = {"classical": "nonrobust", "robust": "HC0"}


def printed_by_statsmodels(
    nearest: Regression, likelihood: Likelihood, covariance: Covariance | None, clusters: Sequence[Indices]
) -> dict[int, tuple[float, float | None]]:
    """Each coefficient and its standard error, by its column, for the terms of `nearest`. Empty if it fails."""
    design, kept = nearest.design, nearest.bread.kept
    if design.absorbed or design.rows * len(kept) > _MAX_CELLS:
        return {}
    import statsmodels.api as sm

    matrix = design.by_row(lambda block: block.matrix) + design.shift
    outcome = design.by_row(lambda block: block.part.responses[OUTCOME])
    arguments: dict[str, object] = dict(likelihood.options)
    if likelihood.family:
        link = getattr(sm.families.links, likelihood.link)()
        weights = design.by_row(lambda block: block.weights)
        arguments = {
            "family": getattr(sm.families, likelihood.family)(link, **arguments),
            "freq_weights" if design.has_counts else "var_weights": weights,
        }
    if nearest.offsets:
        arguments["offset"] = matrix[:, design.columns_of(nearest.offsets)].sum(axis=1)
    options = _covariance_options(covariance, clusters)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            model = getattr(sm, likelihood.model)(outcome, matrix[:, kept], **arguments)
            result = model.fit(disp=False, **(options or {}))
        except (ValueError, np.linalg.LinAlgError):
            return {}
    # Where the search stops short, the script's own may have stopped anywhere.
    if not getattr(result, "converged", None) and not getattr(result, "mle_retvals", {}).get("converged"):
        return {}
    errors: Floats = np.where(options is not None, result.bse, np.nan)
    return {
        int(column): (float(value), float(error) if np.isfinite(error) else None)
        for column, value, error in zip(kept, result.params, errors, strict=False)
    }


def _covariance_options(covariance: Covariance | None, clusters: Sequence[Indices]) -> dict[str, object] | None:
    if covariance is None or covariance.quantile != "normal":
        return None
    if covariance.kind == "Pearson":
        return {"scale": "X2"}
    if covariance.kind == "clustered" and clusters:
        groups = np.column_stack(clusters)
        return {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": covariance.less_one}}
    return {"cov_type": _COVARIANCES[covariance.kind]} if covariance.kind in _COVARIANCES else None

"""A pyfixest result keeps its formula and its table."""

from collections.abc import Sequence
from typing import Any

from auditor.readers.python.runtime.objects.kept import Invocation


def calls(fitted: Any) -> list[Invocation]:
    if "_data" not in vars(fitted):
        return []
    method, covariance, clusters, arguments = (_settings if "options" in vars(fitted) else _settings_before_0_70)(
        fitted
    )
    name, _, family = method.partition("-")
    arguments |= {
        "data": fitted._data,
        "family": family or None,
        "vcov": {covariance: "+".join(clusters)} if clusters else covariance,
    }
    return [Invocation(f"pyfixest.{name.partition('_')[0]}", arguments)]


def _settings(fitted: Any) -> tuple[str, str, Sequence[str], dict[str, object]]:
    """The estimator's name, its kind of covariance, its clusters, and its other arguments."""
    model, options, split = fitted.model, fitted.options, fitted.model.sample_split
    arguments = {name: getattr(options, name) for name in ("weights", "weights_type", "offset", "drop_intercept")}
    arguments |= {
        "fml": str(model.parsed_formula),
        "fixef_rm": "singleton" if options.drop_singletons else "none",
        "split": split.var if split and split.value is not None else None,
    }
    arguments["ssc"] = None if options.ssc == type(options.ssc)() else True
    covariance = fitted.variance_covariance.spec
    return model.method, covariance.vcov_type_detail, covariance.clustervar, arguments


def _settings_before_0_70(fitted: Any) -> tuple[str, str, Sequence[str], dict[str, object]]:
    arguments = {
        "fml": fitted._fml,
        "weights": fitted._weights_name,
        "weights_type": fitted._weights_type,
        "offset": getattr(fitted, "_offset_name", None),
        "drop_intercept": fitted._drop_intercept,
        "fixef_rm": "singleton" if fitted._drop_singletons else "none",
        "split": fitted._sample_split_var if fitted._sample_split_value != "all" else None,
        # Earlier releases have other defaults.
        "ssc": True,
    }
    return fitted._method, fitted._vcov_type_detail, fitted._clustervar, arguments

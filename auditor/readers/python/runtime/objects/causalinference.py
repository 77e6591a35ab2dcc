"""causalinference keeps bare arrays, and an estimate under the name of each method that was used."""

import math
from typing import Any

from auditor.readers.python.runtime.objects.kept import Invocation, Unnamed, not_kept


def calls(study: Any) -> list[Invocation]:
    if not (hasattr(study, "old_data") and study.estimates.keys()):
        raise not_kept(study, "an estimate")
    found = [Invocation("causalinference.CausalModel", {name: Unnamed(study.old_data[name]) for name in "YDX"})]
    if study.propensity:
        found.append(Invocation("est_propensity", {"lin": list(study.propensity["lin"])}))
    if study.raw_data["N"] < study.old_data["N"]:
        found.append(Invocation("trim", {}))
    for method in study.estimates.keys():  # noqa: SIM118
        is_crude = method in ("ols", "blocking") and math.isclose(study.estimates[method]["ate"], _crude(study, method))
        found.append(Invocation(f"est_via_{method}", {"adj": 0} if is_crude else {}))
    return found


def _crude(study: Any, method: str) -> float:
    """What the method gives with `adj=0`."""
    parts = [each.summary_stats for each in (study.strata if method == "blocking" else [study])]
    return float(sum(each["N"] * each["rdiff"] for each in parts) / study.raw_data["N"])

"""The covariance that each library's arguments ask for. None is one that is not reproduced."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from auditor.model.spec import ModelSpec, Role
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, meaning
from auditor.stats.covariance import Covariance, Kind

_ROBUST = ("HC0", "HC1", "HC2", "HC3")
_KNOWN_OPTIONS = {"groups", "use_correction", "maxlags", "use_t", "cov_type"}


def _reader(read: Callable[[ModelSpec, Arguments], Covariance | None]) -> Meaning:
    @meaning(Reach.PRINTED)
    def apply(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
        return replace(spec, covariance=read(spec, arguments))

    return apply


def _statsmodels(name: str, options: Mapping[str, Value], *, use_t: bool, is_linear: bool) -> Covariance | None:
    name, lags, is_corrected = name.upper(), options.get("maxlags"), options.get("use_correction")
    plain = Covariance(counted="all" if is_linear else "none", quantile="t" if use_t else "normal")
    if not _KNOWN_OPTIONS.issuperset(options) or not isinstance(is_corrected, bool | None):
        return None
    if name == "NONROBUST":
        return plain
    if name in _ROBUST:
        # Outside least squares, all four are HC0.
        kinds: dict[str, Kind] = {"HC2": "HC2", "HC3": "HC3"} if is_linear else {}
        return replace(plain, kind=kinds.get(name, "robust"), counted=plain.counted if name == "HC1" else "none")
    if name == "HAC" and isinstance(lags, int):
        return replace(plain, kind="HAC", lags=lags, counted="all" if is_corrected else "none")
    if name != "CLUSTER":
        return None
    clustered = Covariance("clustered", "none", "t by clusters" if use_t else "normal")
    return clustered if is_corrected is False else replace(clustered, counted="all", less_one=True, groups="each")


def _of_fit(spec: ModelSpec, arguments: Arguments, *, is_linear: bool) -> Covariance | None:
    name, options = arguments.setting("cov_type", "nonrobust"), arguments.get("cov_kwds", {})
    use_t = arguments.setting("use_t", options.get("use_t", is_linear and name == "nonrobust"))
    found = _statsmodels(name, options, use_t=bool(arguments.plain(use_t)), is_linear=is_linear)
    scale = arguments.setting("scale")
    # Its clustered errors take a row's frequency weight by the square root.
    if found is None or (found.kind in ("clustered", "HAC") and spec.traits.has_counts):
        return None
    if found.kind != "classical":
        return found
    if str(scale).lower() == "x2" or (scale is None and spec.traits.family == "gaussian"):
        return replace(found, kind="classical" if spec.traits.family == "gaussian" else "Pearson", counted="all")
    return found if scale is None else None


least_squares = _reader(lambda spec, arguments: _of_fit(spec, arguments, is_linear=True))
likelihood = _reader(lambda spec, arguments: _of_fit(spec, arguments, is_linear=False))


@_reader
def revised_least_squares(spec: ModelSpec, arguments: Arguments) -> Covariance | None:
    """`get_robustcov_results` keeps the quantile of the result that it revises."""
    if spec.covariance is None:
        return None
    use_t = arguments.setting("use_t", spec.covariance.quantile != "normal")
    return _statsmodels(arguments.setting("cov_type", "HC1"), arguments.values, use_t=bool(use_t), is_linear=True)


@_reader
def proportional_hazards(spec: ModelSpec, arguments: Arguments) -> Covariance | None:
    """A Cox model's inverse information, or the sandwich of Lin and Wei (1989) with no correction."""
    plain = Covariance("classical", "none", "normal", orders_ties=spec.estimator == "CoxPHFitter")
    if spec.columns(Role.CLUSTERS):
        return replace(plain, kind="clustered")
    return replace(plain, kind="robust") if arguments.setting("robust", False) else plain


@_reader
def pyfixest(spec: ModelSpec, arguments: Arguments) -> Covariance | None:
    """With its default small-sample corrections."""
    if any(each.raw("ssc") is not None for each in (arguments, arguments.earlier) if each):
        return None
    name, is_linear = arguments.setting("vcov", "iid"), spec.estimator == "feols"
    plain = Covariance(quantile="t" if is_linear else "normal")
    if isinstance(name, dict):
        clustered = Covariance("clustered", "unless nested", "t by clusters", less_one=True, groups="fewest")
        return replace(clustered, quantile=clustered.quantile if is_linear else "normal") if "CRV1" in name else None
    if name == "iid":
        return replace(plain, less_one=spec.traits.family != "gaussian")
    return replace(plain, kind=name if name in ("HC2", "HC3") else "robust") if name in (*_ROBUST, "hetero") else None


_LINEARMODELS: dict[str, Kind] = {
    **dict.fromkeys(("unadjusted", "homoskedastic", "conventional"), "classical"),
    **dict.fromkeys(("robust", "heteroskedastic"), "robust"),
    **dict.fromkeys(("clustered", "one-way"), "clustered"),
}


def _kind(spec: ModelSpec, arguments: Arguments, default: str) -> Kind | None:
    kind = _LINEARMODELS.get(arguments.setting("cov_type", default).lower())
    # With no clusters named, each row is one.
    return "robust" if kind == "clustered" and not spec.columns(Role.CLUSTERS) else kind


@_reader
def linearmodels_panel(spec: ModelSpec, arguments: Arguments) -> Covariance | None:
    """It counts the fixed effects, unless there is one set of them and that is nested in the clusters."""
    kind = _kind(spec, arguments, "unadjusted")
    if kind is None or not all(arguments.setting(name, True) for name in ("debiased", "auto_df")):
        return None
    has_constant = spec.covariance is None or spec.covariance.has_constant
    groups = arguments.setting("group_debias", False) and kind == "clustered"
    return Covariance(
        kind, "unless one is nested", less_one=groups, groups="each" if groups else "none", has_constant=has_constant
    )


@_reader
def linearmodels_instrumental(spec: ModelSpec, arguments: Arguments) -> Covariance | None:
    """It makes no correction unless it is asked to."""
    if (kind := _kind(spec, arguments, "robust")) is None:
        return None
    if not arguments.setting("debiased", False):
        return Covariance(kind, "none", "normal")
    # How AbsorbingLS counts what it absorbs differs between releases.
    return None if spec.estimator == "AbsorbingLS" else Covariance(kind, less_one=kind == "clustered", groups="each")

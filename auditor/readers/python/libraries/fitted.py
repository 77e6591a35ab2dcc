"""What a script does with a model once it has one: completing it, and taking predictions from it."""

from dataclasses import dataclass, field
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Kind, Unreadable
from auditor.model.recipe import blocked
from auditor.model.spec import Score
from auditor.readers.python.frames.frame import Frame, Statistic
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Output, contents
from auditor.readers.python.libraries.design import amend, one_column, record
from auditor.readers.python.libraries.fit import Factor, Fit

_PREDICTS = {"predict", "predict_proba", "decision_function", "predict_log_proba", "effect", "fittedvalues"}


@dataclass(eq=False)
class Model:
    fit: Fit
    data: FrameState | None = None
    declared_instruments: list[Factor] = field(default_factory=list)
    """DoWhy's, which count only if an IV method is chosen."""


def scores(fit: Fit, rows: Any, call: Call, residual: bool = False, as_classes: bool = False) -> Any:
    """A fit's predictions, for `rows` or for its own."""
    if fit.target is None:
        return fit.unknown or call.unknown()
    state = rows.state if isinstance(rows, Frame) else fit.target.values
    used = [*fit.factors, *([fit.target] if residual else [])]
    inputs = (*(factor.values.only.lineage for factor in used), *filter(None, [fit.unknown]))
    score = Score(fit.spec(), inputs)
    columns = {None: ColumnState(Derived(Kind.THRESHOLD, (score,)) if as_classes else score)}
    recipe = blocked(call.site, "a model's predictions")
    return Frame(state.then(recipe, columns=columns, series=True, array=True, unlisted=None))


def result_of(call: Call) -> Statistic:
    return Statistic(blocked(call.site), (call.unknown("comes from a fitted model"),))


@ops.attribute.register
def _model_attribute(model: Model, name: str, at: Call) -> Any:
    if name in _PREDICTS or name.startswith("resid") or name == "mu":
        return scores(model.fit, None, at, residual=name.startswith("resid"))
    return model if name == "model" else result_of(at)


@ops.call_method.register
def _model_method(model: Model, name: str, call: Call) -> Any:
    fit = model.fit
    if name in _PREDICTS or name == "resid":
        return scores(fit, call.raw(0, "exog", "newdata", "data"), call, residual=name == "resid")
    if name in ("fit", "fit_regularized", "fit_constrained", "get_robustcov_results", "vcov", "estimate_effect"):
        fit.sites.append(call.site)
        amend(fit, call, lambda: _complete(model, name, call))
        return model
    return Output()


def _complete(model: Model, name: str, call: Call) -> None:
    fit = model.fit
    if name == "fit_constrained":
        raise Unreadable("constrains the coefficients, which may take a feature out")
    if name == "fit_regularized":
        fit.refittable = False
        fit.penalised = call.get(None, "L1_wt", default=1) != 0
    if name == "estimate_effect":
        method = call.get(1, "method_name", default="backdoor")
        if method.startswith("iv"):
            fit.instruments, fit.endogenous = model.declared_instruments, list(fit.terms[0])
        elif not method.startswith("backdoor"):
            raise Unreadable(f"uses the method {method}, which is not judged")
    set_cluster(model, call)


def set_cluster(model: Model, call: Call) -> None:
    options = call.raw(None, "cov_kwds", "vcov") or (call.raw(0) if isinstance(call.raw(0), dict) else call.kwargs)
    keys = ("groups", "clusters", "CRV1", "CRV3", "cluster")
    groups = next((options[key] for key in keys if key in options), None) if isinstance(options, dict) else None
    if groups is not None:
        # How errors are clustered bears on the interval only, so a doubt here must not reach the verdict.
        model.fit.cluster = call.evaluator.attempt(call, one_column, groups, model.data, call)


@ops.truth.register
def _model_is_true(model: Model, at: Call) -> bool:
    return True


@function("<unknown fit>", "numpy.linalg.lstsq", "scipy.linalg.lstsq")
def _unknown_fit(call: Call) -> Any:
    """Something that looks like a fit is reported, since a model that is overlooked would pass."""
    frames = [part.state for part in contents((call.args, call.kwargs)) if isinstance(part, Frame)]
    unknown = call.unknown("is a kind of fit that is not read")
    if call.name == "pandas.fit" or len(frames) > 1 or any(not state.series for state in frames):
        record(Fit(call.site, "an unknown estimator", unknown=unknown), call, lambda: None)
    return unknown

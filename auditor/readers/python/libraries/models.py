"""Models that are given their data when they are made, as statsmodels' are, and what a script takes from them."""

import ast
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace

from auditor.model.lineage import Unknown
from auditor.model.recipe import blocked
from auditor.model.spec import ModelSpec, Role, Traits
from auditor.readers.python.frames.frame import Frame, Statistic
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import count_columns, record_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Output, Value
from auditor.readers.python.libraries.columns import fingerprint
from auditor.readers.python.libraries.predictions import Form, predictions
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, doubted
from auditor.records import record

_PREDICTIONS = {"predict", "fittedvalues", "fitted_values", "mu"}
_RESIDUALS = {
    **dict.fromkeys(("resid", "resids", "resid_response", "idiosyncratic"), Form.RESIDUAL),
    **dict.fromkeys(("wresid", "wresids", "resid_pearson", "resid_deviance", "resid_dev"), Form.SCALED_RESIDUAL),
    **dict.fromkeys(("resid_working", "resid_anscombe", "resid_generalized"), Form.SCALED_RESIDUAL),
}


@record
class ModelClass:
    """A class or a function that takes a model's data. Calling it is a fit, which its methods may then complete."""

    signature: Signature
    traits: Traits
    methods: Mapping[str, Signature] = field(default_factory=dict)
    """Those that fit the model, or revise its fit."""
    settings: Mapping[str, Signature] = field(default_factory=dict)
    """Methods that bear on its later fits."""
    harmless_methods: str = ""
    """Those that leave a model as it is until it is fitted. After that, every other method does."""
    intercept: bool = False
    """Whether it fits a constant that no formula or column gives it."""
    is_fitted: bool = False
    """Whether the call itself returns the result."""
    variants: Callable[[Arguments], list[Arguments]] = lambda arguments: [arguments]
    """The fits that one call makes."""
    method_variants: Callable[[Arguments], list[Arguments]] = lambda arguments: [arguments]
    """Those that one call of a method may make."""
    fitted_values: Form = Form.MEAN
    name: str | None = None
    """What results call it, if not by its own name."""

    def __call__(self, call: Call) -> Value:
        name = self.name or call.name.removesuffix(".from_formula").rpartition(".")[2]
        blank = ModelSpec(call.site, name, traits=self.traits, intercept=self.intercept)
        given = Arguments(call, self.signature.bind(call))
        variants = call.evaluator.attempt(call, self.variants, given)
        if isinstance(variants, Unknown):
            blank, variants = replace(blank, unknown=variants), [given]
        models = []
        for arguments in variants:
            spec = record_fit(self.signature.apply(replace(blank, identity=object()), arguments), call)
            estimates = [spec] if self.is_fitted else []
            models.append(Model(self, spec, arguments, estimates, is_fitted=self.is_fitted))
        return models[0] if len(models) == 1 else Output()


@dataclass(eq=False, repr=False)
class Model:
    """A model, or the result of fitting one."""

    kind: ModelClass
    spec: ModelSpec
    arguments: Arguments
    estimates: list[ModelSpec]
    """The different fits of it so far. A model shares this with its results."""
    is_fitted: bool
    unfitted: "Model | None" = None


@dataclass(eq=False, repr=False)
class Setting(Output):
    """What a method that bears on later fits returns, which the script may pass on to them."""

    arguments: Arguments


@ops.call_method.register
def _setting_method(setting: Setting, name: str, call: Call) -> Value:
    if name.startswith("set_"):
        _change_setting(setting, name, None, call)
    return Output()


@ops.set_attribute.register(Setting)
@ops.set_item.register(Setting)
def _change_setting(setting: Setting, key: Value, new: Value, at: Call) -> None:
    at.evaluator.undo_log.invalidate(setting, at.unknown("changes what a fit is given in a way that is not read"))


def structure(spec: ModelSpec) -> Hashable:
    """What two fits share if they use the same columns in the same way, whatever their estimators and intervals."""
    terms = tuple(tuple(map(fingerprint, term)) for term in spec.terms)
    roles = {role: tuple(map(fingerprint, columns)) for role, columns in spec.roles.items() if columns}
    roles.pop(Role.CLUSTERS, None)
    return terms, frozenset(roles.items()), spec.first_unknown and spec.first_unknown.site


@ops.call_method.register
def _model_method(model: Model, name: str, call: Call) -> Value:
    if name in _PREDICTIONS or name in _RESIDUALS:
        rows = call.raw(0, "exog", "newdata", "data")
        form = _RESIDUALS.get(name, Form.MEAN)
        if call.raw(None, "linear") or call.raw(None, "which") == "linear":
            form = Form.LINK
        if isinstance(rows, Frame):
            return predictions(model.spec, rows.state, call, form, keeps_labels=True)
        return predictions(model.spec, model.arguments.data.response, call, form, keeps_labels=name != "predict")
    if signature := model.kind.methods.get(name):
        variants = model.kind.method_variants(model.arguments.then(call, signature.bind(call)))
        first, *_ = [_fitted(model, signature.apply(model.spec, each), call) for each in variants]
        return first
    if signature := model.kind.settings.get(name):
        arguments = model.arguments.then(call, signature.bind(call))
        call.evaluator.undo_log.write(vars(model), "spec", signature.apply(model.spec, arguments))
        return Setting(arguments)
    if model.is_fitted or name in model.kind.harmless_methods.split():
        call.context.usage.consulted.add(model.spec.identity)
        return Output()
    _invalidate_model(model, call.unknown("is a method whose effect on the model is not known"), call)
    return _fitted(model, model.spec, call)


def _fitted(model: Model, spec: ModelSpec, call: Call) -> Model:
    """The first fit completes the model's record. A later one has its own, unless only its interval differs."""
    alike = (each for each in model.estimates if each.traits == spec.traits and structure(each) == structure(spec))
    if same := next(alike, None):
        model.estimates.remove(same)
        spec = replace(spec, site=same.site, sites=same.sites, identity=same.identity)
    elif model.estimates:
        spec = replace(spec, site=call.site, identity=object())
    model.estimates.append(spec := record_fit(spec, call, revises=True))
    return replace(model, spec=spec, is_fitted=True, unfitted=model.unfitted or model)


@ops.attribute.register
def _model_attribute(model: Model, name: str, at: Call) -> Value:
    if name in model.kind.methods or name == "predict":
        return ops.bound_method(model, name)
    if name in _PREDICTIONS or name in _RESIDUALS:
        form = _RESIDUALS.get(name, model.kind.fitted_values)
        return predictions(model.spec, model.arguments.data.response, at, form, keeps_labels=name != "mu")
    at.context.usage.consulted.add(model.spec.identity)
    return (model.unfitted or model) if name == "model" else fitted_quantity(at)


@ops.computed.register
def _model_is_named(model: Model, at: Call) -> None:
    if model.is_fitted and not isinstance(at.site.node, ast.Call):
        at.context.usage.consulted.add(model.spec.identity)


@ops.invalidate.register
def _invalidate_model(model: Model, unknown: Unknown, at: Call) -> None:
    if not model.is_fitted:
        at.evaluator.undo_log.write(vars(model), "spec", doubted(model.spec, unknown, Reach.ROWS))


@ops.invalidated.register
def _spec_in_doubt(spec: ModelSpec, unknown: Unknown) -> ModelSpec:
    return doubted(spec, unknown, Reach.ROWS)


@ops.truth.register
def _model_is_true(model: Model, at: Call) -> bool:
    return True


@count_columns.register
def _columns_of_model(model: Model) -> int:
    return 0 if model.is_fitted else len(model.spec.used)


@count_columns.register
def _columns_of_frame(frame: Frame) -> int:
    return 1 if frame.state.series else 2


def fitted_quantity(call: Call) -> Statistic:
    """A coefficient, a score or the like. It may hold a value for each row, until one is picked out."""
    return Statistic(blocked(call.site), (call.unknown("comes from a fitted model"),), scalar=False)

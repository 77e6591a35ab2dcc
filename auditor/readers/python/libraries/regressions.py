"""Libraries whose fits are one call: a table says where each keeps its formula, its matrix and its weights."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from auditor.model.lineage import Unreadable
from auditor.model.places import built_from
from auditor.model.recipe import step
from auditor.readers.formula import Formula, expand_stepwise
from auditor.readers.python.frames.combining import side_by_side
from auditor.readers.python.frames.frame import Frame, as_state, sourceless
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import FUNCTIONS, Call, function
from auditor.readers.python.interpreter.values import Output
from auditor.readers.python.libraries.design import (
    fill_from_formula,
    index_factor,
    matrix_factors,
    one_column,
    parsed,
    record,
)
from auditor.readers.python.libraries.fit import Fit
from auditor.readers.python.libraries.fitted import Model, set_cluster
from auditor.stats.families import Family


@dataclass(frozen=True)
class Entry:
    family: Family | None = "gaussian"
    refittable: bool = False
    """Whether the auditor's regression of that family is this very estimator."""
    matrix: tuple[str, ...] = ("endog", "exog")
    """The arguments of the matrix form, in order."""
    formula: tuple[str, ...] = ("formula", "data")
    implied_intercept: bool = True
    groups_are_terms: bool = False


_PANEL = Entry(matrix=("dependent", "exog"), implied_intercept=False)
_IV = replace(_PANEL, matrix=("dependent", "exog", "endog", "instruments"))
_FIXEST = Entry(refittable=True, formula=("fml", "data", "vcov"))

# Each class is read as `Class(...)`, `Class.from_formula(...)` and, in lower case, the formula function.
CLASSES = {
    "statsmodels": {
        "OLS": Entry(refittable=True, formula=("formula", "data", "subset")),
        "WLS": Entry(refittable=True, matrix=("endog", "exog", "weights")),
        "GLM": Entry(refittable=True, matrix=("endog", "exog", "family")),
        "Logit": Entry("binomial", refittable=True),
        "Poisson": Entry("poisson", refittable=True),
        "Probit": Entry("binomial"),
        "NegativeBinomial": Entry("poisson"),
        "MixedLM": Entry(matrix=("endog", "exog", "groups"), groups_are_terms=True),
        "GEE": Entry(matrix=("endog", "exog", "groups"), formula=("formula", "groups", "data")),
        "IV2SLS": Entry(matrix=("endog", "exog", "instrument")),
        **dict.fromkeys(("GLS", "GLSAR", "RLM", "QuantReg"), Entry()),
        **dict.fromkeys(("MNLogit", "OrderedModel", "PHReg"), Entry(None)),
    },
    "linearmodels": {
        **dict.fromkeys(("IV2SLS", "IVLIML", "IVGMM"), _IV),
        **dict.fromkeys(("PanelOLS", "PooledOLS", "RandomEffects", "BetweenOLS"), _PANEL),
    },
}
FORMULA_FUNCTIONS = {
    "pyfixest.*.feols": _FIXEST,
    "pyfixest.*.fepois": replace(_FIXEST, family="poisson"),
    "pyfixest.*.feglm": replace(_FIXEST, family=None, refittable=False),
    "bambi.*.Model": Entry(None),
}
# A family's class or name, the regression nearest to it, and the link under which that is the same model.
_FAMILIES: dict[str, tuple[Family, str | None]] = {
    "gaussian": ("gaussian", "identity"),
    "binomial": ("binomial", "logit"),
    "bernoulli": ("binomial", "logit"),
    "poisson": ("poisson", "log"),
    **dict.fromkeys(("gamma", "negativebinomial", "tweedie", "inversegaussian"), ("poisson", None)),
}


@dataclass(frozen=True)
class GlmFamily:
    name: str
    link: str | None


def _glm_family(call: Call) -> Any:
    link = call.get(0, "link")
    return GlmFamily(call.last_name.lower(), link and link.name.split(".")[-1].lower())


def _named_arguments(order: tuple[str, ...], call: Call) -> Call:
    return replace(call, args=(), kwargs=dict(zip(order, call.args, strict=False)) | call.kwargs)


def _new_fit(entry: Entry, call: Call) -> Fit:
    return Fit(call.site, call.name.removesuffix(".from_formula").split(".")[-1], entry.family, entry.refittable)


def _read_formula_call(entry: Entry, call: Call) -> Any:
    call = _named_arguments(entry.formula, call)
    models: list[Model] = []

    def start(complete: Any) -> None:
        models.append(Model(_new_fit(entry, call)))
        record(models[-1].fit, call, partial(complete, models[-1]))

    def fill(formula: Formula, text: str, data: FrameState, model: Model) -> None:
        model.data = data
        fill_from_formula(model.fit, formula, text, data, call)
        _read_options(entry, model, call)

    def read() -> None:
        data, text = as_state(call.raw(None, "data"), call), call.get(None, entry.formula[0])
        if (subset := call.raw(None, "subset")) is not None:
            data = choose_rows(data, subset, "loc", call)
        is_fixest = call.name.startswith("pyfixest") and isinstance(text, str)
        for variant in expand_stepwise(text) if is_fixest else [text]:
            formula = parsed(variant, data, call, entry.implied_intercept)
            each_target = [[target] for target in formula.targets] if is_fixest else [formula.targets]
            for targets in each_target:
                start(partial(fill, replace(formula, targets=targets), built_from(variant, [text]), data))

    if unknown := call.evaluator.attempt(call, read):
        start(lambda model: None)
        models[-1].fit.unknown = unknown
    return models[0] if len(models) == 1 else Output()


def _read_matrix_call(entry: Entry, call: Call) -> Any:
    call = _named_arguments(entry.matrix, call)
    model = Model(_new_fit(entry, call))
    fit = model.fit

    def read() -> None:
        fit.target = one_column(call.raw(None, entry.matrix[0]), None, call)
        model.data = fit.target.values
        exog = call.raw(None, "exog")
        factors = [] if exog is None else matrix_factors(exog, call)
        if "instruments" in entry.matrix and call.raw(None, "endog") is not None:
            fit.endogenous = matrix_factors(call.raw(None, "endog"), call)
            fit.instruments = matrix_factors(call.raw(None, "instruments"), call)
            factors += fit.endogenous
        elif (every := call.raw(None, "instrument")) is not None:
            first_stage = matrix_factors(every, call)
            fit.endogenous = [each for each in factors if each.name not in {other.name for other in first_stage}]
            fit.instruments = [each for each in first_stage if each.name not in {other.name for other in factors}]
        fit.terms, fit.intercept = [(factor,) for factor in factors], False
        _read_options(entry, model, call)

    record(fit, call, read)
    return model


def _read_options(entry: Entry, model: Model, call: Call) -> None:
    fit, data = model.fit, model.data
    if "**" in call.kwargs or call.kwargs.keys() & {"split", "fsplit", "drop_cols", "vc_formula"}:
        raise call.not_understood()
    if (weights := call.raw(None, "weights", "var_weights", "freq_weights")) is not None:
        fit.weights = one_column(weights, data, call)
        fit.refittable &= "freq_weights" not in call.kwargs
    for name in ("offset", "exposure", "other_effects"):
        if (extra := call.raw(None, name)) is not None:
            fit.terms.append((one_column(extra, data, call, categorical=name == "other_effects"),))
            fit.refittable = False
    if entry.groups_are_terms:
        fit.terms.append((one_column(call.raw(None, "groups"), data, call, categorical=True),))
    for level, name in enumerate(("entity_effects", "time_effects")):
        if data and call.get(None, name):
            fit.terms.append((index_factor(data, level, call),))
    if (family := call.get(None, "family")) is not None:
        chosen = GlmFamily(family, None) if isinstance(family, str) else family
        fit.family, usual_link = _FAMILIES.get(getattr(chosen, "name", ""), (None, None))
        fit.refittable &= usual_link is not None and chosen.link in (None, usual_link)
    set_cluster(model, call)


@function("statsmodels.*.add_constant")
def _add_constant(call: Call) -> Any:
    state = as_state(call.raw(0, "data"), call)
    if state.rows.unknown:
        return Frame(state)
    ones = replace(sourceless(step("like", step("row_numbers", state.recipe), 1.0), "const"), array=False)
    first = call.get(1, "prepend", default=True)
    recipe = step("add_constant", state.recipe, first, site=call.site)
    return Frame(replace(side_by_side([ones, state] if first else [state, ones], recipe, call), array=state.array))


@function("patsy.*.dmatrices", "formulaic.*.model_matrix")
def _design_matrices(call: Call) -> Any:
    raise Unreadable("builds matrices outside the fit; give the formula to the fit itself, or use --formula")


for _package, _classes in CLASSES.items():
    for _name, _entry in _classes.items():
        FUNCTIONS[f"{_package}.*.{_name}"] = partial(_read_matrix_call, _entry)
        FUNCTIONS[f"{_package}.{_name}.from_formula"] = partial(_read_formula_call, _entry)
        FUNCTIONS[f"{_package}.*.{_name.lower()}"] = partial(_read_formula_call, _entry)
for _name, _entry in FORMULA_FUNCTIONS.items():
    FUNCTIONS[_name] = partial(_read_formula_call, _entry)
for _name in ("Gaussian", "Binomial", "Poisson", "Gamma", "NegativeBinomial", "Tweedie", "InverseGaussian"):
    FUNCTIONS[f"statsmodels.families.{_name}"] = FUNCTIONS[f"statsmodels.family.{_name}"] = _glm_family

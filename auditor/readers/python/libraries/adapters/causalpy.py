"""CausalPy. Making an experiment fits its model, so those that regress on a formula are read as that regression."""

from dataclasses import replace

from auditor.model.lineage import Unreadable
from auditor.model.spec import ModelSpec, Role, Traits
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.snippets import evaluate_query
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Value
from auditor.readers.python.libraries import meanings, propensity
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import Estimator
from auditor.readers.python.libraries.formulas import PATSY, FormulaReader, formula
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Arguments, FitData, Meaning, Reach, Signature, meaning, unread

_REGRESSIONS = ("LinearRegression", "PropensityScore", "InstrumentalVariableRegression")
_SAMPLER = Signature("sample_kwargs", harmless="sample_kwargs")


def _new_regression(call: Call) -> Library:
    """With its default priors, which are weak."""
    _SAMPLER.checked(call)
    return Library(call.name)


@meaning(Reach.ROWS)
def _model(spec: ModelSpec, model: Value, arguments: Arguments) -> ModelSpec:
    if isinstance(arguments.call.known(model), Estimator):
        return propensity.sole_learner.effect(spec, model, arguments)
    if not (isinstance(model, Library) and model.name.endswith(_REGRESSIONS)):
        raise Unreadable("has a model that is not a plain regression")
    return spec


def _window(centre: str, comparison: str) -> Meaning:
    """A bound on the distance from the threshold."""

    @meaning(Reach.ROWS)
    def narrow(spec: ModelSpec, bound: Value, arguments: Arguments) -> ModelSpec:
        call, table, bound = arguments.call, arguments.data.table, arguments.plain(bound)
        if table and 0 < bound < float("inf"):
            distance = f"abs(`{arguments.setting('running_variable_name', 'x')}` - {arguments.setting(centre)})"
            mask = evaluate_query(table, call, f"{distance} {comparison} {bound}")
            arguments.data.table = choose_rows(table, Frame(mask), "loc", call)
        return spec

    return narrow


@meaning(Reach.TERMS)
def _formula_of_treatment(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    model = formula(PATSY).effect(replace(spec, response=None, traits=propensity.LOGIT), text, arguments)
    assert model.response is not None
    spec = meanings.with_terms(spec, [model.response], Role.TREATMENTS)
    return replace(spec, intercept=True, propensity=replace(model, identity=object()))


@meaning(Reach.TERMS)
def _first_stage(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    """Its terms that the second stage lacks are the instruments. A control counts only if both stages have it."""
    table = as_state(arguments.raw("instruments_data"), arguments.call)
    reader = FormulaReader(text, PATSY, replace(arguments, data=FitData(table)))
    first = reader.with_right_side(reader.with_left_side(replace(spec, terms=())))
    assert first.response is not None
    endogenous = [each for each in spec.factors if propensity.sources(each) == propensity.sources(first.response)]
    held = {name for each in spec.factors for name in propensity.sources(each)}
    instruments = [each for each in first.factors if not propensity.sources(each) <= held]
    if not (endogenous and instruments):
        raise Unreadable("has a first stage that gives the second no instrument")
    spec = propensity.adjusting_only(spec, [*endogenous, *first.factors])
    return spec.with_role(Role.ENDOGENOUS, *endogenous).with_role(Role.INSTRUMENTS, *instruments)


@meaning(Reach.TERMS)
def _demeaned(spec: ModelSpec, method: Value, arguments: Arguments) -> ModelSpec:
    """With dummies, the formula has to name the units and the times itself."""
    if arguments.plain(method) == "dummies":
        return spec
    names = [arguments.setting("unit_fe_variable"), arguments.setting("time_fe_variable")]
    return meanings.strata.effect(spec, list(filter(None, names)), arguments)


def _experiment(positional: str, rows: dict[str, Meaning] | None = None, **others: Meaning) -> ModelClass:
    meant = {"data": meanings.table, **(rows or {}), "formula": formula(PATSY), **others, "model": _model}
    return ModelClass(Signature(positional, meant, harmless=positional), Traits(linear=True), is_fitted=True)


_PRIORS = unread(Reach.ROWS, "has priors of its own, which may shrink a control away")

ADAPTER = Adapter(
    fits={
        "DifferenceInDifferences": _experiment(
            "data formula time_variable_name group_variable_name post_treatment_variable_name model"
        ),
        "PrePostNEGD": _experiment("data formula group_variable_name pretreatment_variable_name model"),
        "PanelRegression": _experiment(
            "data formula unit_fe_variable time_fe_variable fe_method model", fe_method=_demeaned
        ),
        "RegressionDiscontinuity": _experiment(
            "data formula treatment_threshold model running_variable_name epsilon bandwidth donut_hole",
            {"bandwidth": _window("treatment_threshold", "<="), "donut_hole": _window("treatment_threshold", ">=")},
        ),
        "RegressionKink": _experiment(
            "data formula kink_point model running_variable_name epsilon bandwidth",
            {"bandwidth": _window("kink_point", "<=")},
        ),
        "InversePropensityWeighting": _experiment(
            "data formula outcome_variable weighting_scheme model",
            formula=_formula_of_treatment,
            outcome_variable=meanings.response,
        ),
        "InstrumentalVariable": _experiment(
            """instruments_data data instruments_formula formula model priors vs_prior_type vs_hyperparams
                binary_treatment""",
            instruments_formula=_first_stage,
            priors=_PRIORS,
            vs_prior_type=_PRIORS,
        ),
    },
    helpers={
        **dict.fromkeys(_REGRESSIONS, _new_regression),
        "create_causalpy_compatible_class": lambda call: call.raw(0, "estimator"),
    },
    harmless="load_data data plot_correlations plot_utils",
)

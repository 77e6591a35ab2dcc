"""DoWhy. Which of a model's variables an estimate uses depends on its method."""

from dataclasses import replace
from typing import Any

from auditor.model.lineage import Unreadable
from auditor.model.spec import Column, ModelSpec, Role, Traits
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import nuisance_learner
from auditor.readers.python.libraries.meanings import with_terms, with_traits
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning, unread

_REGRESSIONS = {"backdoor.linear_regression", "backdoor.generalized_linear_model", "backdoor.doubly_robust"}
_BY_SCORE = {f"backdoor.propensity_score_{name}" for name in ("matching", "stratification", "weighting")}


def _declared(arguments: Arguments, name: str) -> tuple[Column, ...]:
    """The columns that the estimate names, or else those that the model does."""
    assert arguments.earlier is not None
    names = arguments.get(name)
    names = arguments.earlier.get(name) if names is None else names
    return arguments.columns(names) if names else ()


@meaning(Reach.TERMS)
def _method(spec: ModelSpec, name: Any, arguments: Arguments) -> ModelSpec:
    name, treatments = arguments.plain(name).replace(".dowhy.", "."), spec.columns(Role.TREATMENTS)
    if name in _REGRESSIONS:
        # A modifier has no term of its own, only its product with the treatment.
        modifiers = _declared(arguments, "effect_modifiers")
        return replace(spec, terms=(*spec.terms, *((each, other) for each in treatments for other in modifiers)))
    if name in _BY_SCORE and arguments.data.table and arguments.data.table.has("propensity_score"):
        raise Unreadable("takes its scores from the table's propensity_score column, and not from the common causes")
    if name in _BY_SCORE or name == "backdoor.distance_matching":
        return spec
    if name == "iv.instrumental_variable":
        spec = replace(spec, terms=tuple((each,) for each in treatments))
    elif name.startswith(("backdoor.econml.", "iv.econml.")):
        held = {column.name for column in spec.factors}
        modifiers = tuple(each for each in _declared(arguments, "effect_modifiers") if each.name not in held)
        spec = with_traits(with_terms(spec, modifiers), linear=False)
    else:
        raise Unreadable(f"uses the method {name}, which is not judged")
    if name.startswith("backdoor") and ".iv." not in name:
        return spec
    return spec.with_role(Role.ENDOGENOUS, *treatments).with_role(
        Role.INSTRUMENTS, *_declared(arguments, "instruments")
    )


def _one_of(*usual: Value, reason: str) -> Meaning:
    """An argument that is harmless with these values."""

    @meaning(Reach.ROWS)
    def check(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
        if arguments.plain(value) not in usual:
            raise Unreadable(reason)
        return spec

    return check


@meaning(Reach.TERMS)
def _chosen_instruments(spec: ModelSpec, names: Value, arguments: Arguments) -> ModelSpec:
    return spec.with_role(Role.INSTRUMENTS, *arguments.columns(names)) if spec.instruments else spec


_METHOD_PARAMETERS = Signature(
    harmless="""weighting_scheme min_ps_score max_ps_score num_strata clipping_threshold distance_metric
        num_matches_per_unit p V VI w glm_family predict_score num_simulations num_null_simulations
        sample_size_fraction confidence_level need_conditional_estimates num_quantiles_to_discretize_cont_cols""",
    iv_instrument_name=_chosen_instruments,
    exact_match_cols=meanings.strata,
    propensity_score_model=nuisance_learner,
    init_params=nuisance_learner,
    fit_params=meanings.keywords(
        Signature(harmless="inference cache_values", sample_weight=meanings.weights, exact_match_cols=meanings.strata)
    ),
)


_ESTIMAND = _one_of("nonparametric-ate", reason="asks for another estimand than the total effect")
_ESTIMATE: dict[str, Any] = {"method_name": _method, "method_params": meanings.keywords(_METHOD_PARAMETERS)}
_MODEL = ModelClass(
    Signature(
        """data treatment outcome graph common_causes instruments effect_modifiers estimand_type
            proceed_when_unidentifiable missing_nodes_as_confounders identify_vars""",
        harmless="proceed_when_unidentifiable missing_nodes_as_confounders identify_vars logging_level",
        consulted="instruments effect_modifiers",
        graph=unread(Reach.TERMS, "leaves the choice of features to DoWhy's own graph; audit that graph with --dag"),
        data=meanings.table,
        outcome=meanings.response,
        treatment=meanings.treatments,
        common_causes=meanings.terms,
        estimand_type=_ESTIMAND,
    ),
    Traits(linear=True),
    {
        "estimate_effect": Signature(
            """identified_estimand method_name control_value treatment_value test_significance evaluate_effect_strength
                confidence_intervals target_units effect_modifiers fit_estimator method_params""",
            harmless="""identified_estimand control_value treatment_value test_significance evaluate_effect_strength
                confidence_intervals fit_estimator""",
            consulted="effect_modifiers",
            target_units=_one_of("ate", "att", "atc", reason="chooses its target rows by a rule that is not read"),
            **_ESTIMATE,
        ),
        "do": Signature(
            "x identified_estimand method_name fit_estimator method_params",
            harmless="x identified_estimand fit_estimator",
            **_ESTIMATE,
        ),
    },
    harmless_methods="""refute_estimate refute_graph view_model interpret summary get_common_causes get_effect_modifiers
        get_instruments get_estimator""",
    settings={
        "identify_effect": Signature(
            "estimand_type method_name proceed_when_unidentifiable optimize_backdoor",
            harmless="proceed_when_unidentifiable optimize_backdoor",
            estimand_type=_ESTIMAND,
            method_name=_one_of("default", "minimal-adjustment", reason="may adjust for more than the common causes"),
        ),
    },
    intercept=True,
    name="DoWhy's estimator",
)

ADAPTER = Adapter(fits={"CausalModel": _MODEL}, harmless="datasets plotter utils")

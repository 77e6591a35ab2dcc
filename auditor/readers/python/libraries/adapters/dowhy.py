"""DoWhy. Which of a model's variables an estimate uses depends on its method."""

from dataclasses import replace
from typing import Any

from auditor.graph.dag import Dag, Digraph, Nodes, Variable
from auditor.model.dag_file import DagFile
from auditor.model.lineage import Unknown, Unreadable
from auditor.model.spec import Column, ModelSpec, Role, Traits
from auditor.readers.formula import MAX_TERMS
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Opaque, Value, names_in
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.dowhy_choice import Choice
from auditor.readers.python.libraries.estimators import nuisance_learner
from auditor.readers.python.libraries.graphs import graph_in
from auditor.readers.python.libraries.meanings import with_terms, with_traits
from auditor.readers.python.libraries.models import ModelClass, Setting, fitted_quantity
from auditor.readers.python.libraries.propensity import treatments_alone
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, doubted, meaning

_REGRESSIONS = {"backdoor.linear_regression", "backdoor.generalized_linear_model", "backdoor.doubly_robust"}
_BY_SCORE = {f"backdoor.propensity_score_{name}" for name in ("matching", "stratification", "weighting")}


_CHOICE = "which_set"
_MOST_TIED = 8


def _choice(made: Arguments) -> Choice:
    """What DoWhy makes of the script's graph. It takes a node to be observed if the table has its column."""
    call, table = made.call, made.data.table
    assert table is not None
    dag = graph_in(made.raw("graph"), call).dag
    treatments, (outcome,) = (list(map(str, names_in(made.setting(name)))) for name in ("treatment", "outcome"))
    if lacking := [name for name in (*treatments, outcome) if name not in dag.variables]:
        raise Unreadable(f"has a graph without {lacking[0]}")
    nodes, edges = list(dag.variables), list(dag.edges)
    if made.setting("missing_nodes_as_confounders"):
        further = [str(name) for name in table.listed().columns if name not in dag.variables]
        nodes += further
        edges += [(name, end) for name in further for end in (*treatments, outcome)]
    found = {name: table.has(name) for name in nodes}
    observed = (name for name, is_found in found.items() if (name not in dag.latent if is_found is None else is_found))
    return Choice(Digraph.of(nodes, edges), frozenset(treatments), outcome, frozenset(observed))


@meaning(Reach.TERMS)
def _graph(spec: ModelSpec, graph: Value, arguments: Arguments) -> ModelSpec:
    """Until there is an estimate, the model has the first of the sets that DoWhy would choose by default."""
    choice, place = _choice(arguments), arguments.call.site.place
    nodes = choice.graph.parents
    edges = frozenset((tail, head) for head, tails in nodes.items() for tail in tails)
    dag = Dag(dict.fromkeys(nodes, Variable()), edges, latent=frozenset(nodes) - choice.observed)
    marks = tuple(sorted(choice.treatments)), (choice.outcome,), ()
    own = DagFile(dag, place.file, *marks, dict.fromkeys(nodes, place.line), is_scripts_own=True)
    arguments.call.context.usage.graphs.append(own)
    return _adjusting(spec, next(iter(choice.adjustment_sets("default")), frozenset()), arguments)


def _adjusting(spec: ModelSpec, nodes: Nodes, arguments: Arguments) -> ModelSpec:
    return with_terms(treatments_alone(spec), arguments.columns(sorted(nodes)))


def _made(arguments: Arguments) -> Arguments:
    assert arguments.earlier is not None
    return arguments.earlier


def _has_graph(arguments: Arguments) -> bool:
    return _made(arguments).raw("graph") is not None


def _adjustment_sets(arguments: Arguments) -> list[Nodes]:
    estimand = arguments.get("identified_estimand")
    if not isinstance(estimand, Setting) or estimand.arguments.earlier is not arguments.earlier:
        raise Unreadable("is given an estimand that does not come from its own model")
    if estimand.arguments.setting("optimize_backdoor"):
        raise Unreadable("lets DoWhy choose its features by `optimize_backdoor`, which is not followed")
    choice = _choice(_made(arguments))
    if not choice.has_effect:
        raise Unreadable("has a graph in which the treatment has no effect, so DoWhy answers 0 and fits nothing")
    sets = choice.adjustment_sets(estimand.arguments.setting("method_name", "default"))
    if len(sets) > _MOST_TIED:
        raise Unreadable(f"leaves DoWhy to choose by chance among {len(sets)} sets of features")
    return sets


def _for_each_set(arguments: Arguments) -> list[Arguments]:
    """Among equally good sets, DoWhy's choice changes from run to run, so each is a model."""
    call = arguments.call
    sets = call.evaluator.attempt(call, _adjustment_sets, arguments) if _has_graph(arguments) else []
    count = 1 if isinstance(sets, Unknown) else max(len(sets), 1)
    return [replace(arguments, values={**arguments.values, _CHOICE: place}) for place in range(count)]


def _by_graph(spec: ModelSpec, arguments: Arguments) -> ModelSpec:
    if sets := _adjustment_sets(arguments):
        return _adjusting(spec, sets[arguments.get(_CHOICE)], arguments)
    unknown = arguments.call.unknown("gives no estimate: DoWhy finds no set to adjust for in its graph")
    return doubted(treatments_alone(spec), unknown, Reach.ROWS)


def _declared(arguments: Arguments, name: str) -> tuple[Column, ...]:
    """The columns that the estimate names, or else those that the model or its graph does."""
    names = arguments.get(name)
    if names is None and _has_graph(arguments):
        choice = _choice(_made(arguments))
        names = sorted(choice.instruments & choice.observed if name == "instruments" else choice.modifiers)
    names = _made(arguments).get(name) if names is None else names
    return arguments.columns(names) if names else ()


@meaning(Reach.TERMS)
def _method(spec: ModelSpec, name: Any, arguments: Arguments) -> ModelSpec:
    name, treatments = arguments.plain(name).replace(".dowhy.", "."), spec.columns(Role.TREATMENTS)
    # The estimand holds the set that is adjusted for, even where there is no graph.
    arguments.get("identified_estimand")
    if _has_graph(arguments):
        spec = _by_graph(spec, arguments) if name.startswith("backdoor") else treatments_alone(spec)
    if name in _REGRESSIONS:
        # A modifier has no term of its own, only its product with the treatment.
        modifiers = _declared(arguments, "effect_modifiers")
        spec = with_traits(spec, estimand=None)
        return replace(spec, terms=(*spec.terms, *((each, other) for each in treatments for other in modifiers)))
    if "DML" not in name or _declared(arguments, "effect_modifiers"):
        spec = with_traits(spec, estimand=spec.traits.estimand or "ate")
    if name in _BY_SCORE and arguments.data.table and arguments.data.table.has("propensity_score"):
        raise Unreadable("takes its scores from the table's propensity_score column, and not from the common causes")
    if name in _BY_SCORE or name == "backdoor.distance_matching":
        return spec
    if name == "iv.instrumental_variable":
        spec = replace(spec, terms=tuple((each,) for each in treatments))
    elif name.startswith(("backdoor.econml.", "iv.econml.", "backdoor.causalml.")):
        held = {column.name for column in spec.factors}
        modifiers = tuple(each for each in _declared(arguments, "effect_modifiers") if each.name not in held)
        spec = with_traits(with_terms(spec, modifiers), linear=False)
    else:
        raise Unreadable(f"uses the method {name}, which is not judged")
    if name.startswith("backdoor") and ".iv." not in name:
        return spec
    if not (instruments := _declared(arguments, "instruments")):
        raise Unreadable("gives no estimate: DoWhy finds no instrument")
    return spec.with_role(Role.ENDOGENOUS, *treatments).with_role(Role.INSTRUMENTS, *instruments)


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


@meaning(Reach.TERMS)
def _common_causes(spec: ModelSpec, names: Value, arguments: Arguments) -> ModelSpec:
    """Beside a graph, they are ignored."""
    return meanings.terms.effect(spec, names, arguments) if arguments.raw("graph") is None else spec


@meaning(Reach.ROWS)
def _search(spec: ModelSpec, method: Value, arguments: Arguments) -> ModelSpec:
    if not _has_graph(arguments) and arguments.plain(method) not in (
        "default",
        "minimal-adjustment",
        "exhaustive-search",
    ):
        raise Unreadable("may adjust for more than the common causes")
    return spec


_UNITS = meanings.estimand_by({"att": "att", "atc": "atu"})


@meaning(Reach.ROWS)
def _target_units(spec: ModelSpec, units: Value, arguments: Arguments) -> ModelSpec:
    """A table only gives the modifiers' values at which EconML evaluates the effect."""
    if not isinstance(units, Frame) and arguments.plain(units) not in ("ate", "att", "atc"):
        raise Unreadable("chooses its target rows by a rule that is not read")
    return spec if isinstance(units, Frame) else _UNITS.effect(spec, units, arguments)


_METHOD_PARAMETERS = Signature(
    harmless="""weighting_scheme min_ps_score max_ps_score num_strata clipping_threshold distance_metric
        num_matches_per_unit p V VI w glm_family predict_score num_simulations num_null_simulations
        sample_size_fraction confidence_level need_conditional_estimates num_quantiles_to_discretize_cont_cols
        recalculate_propensity_score""",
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
        harmless="proceed_when_unidentifiable identify_vars logging_level",
        consulted="instruments effect_modifiers missing_nodes_as_confounders",
        data=meanings.table,
        outcome=meanings.response,
        treatment=meanings.treatments,
        common_causes=_common_causes,
        graph=_graph,
        estimand_type=_ESTIMAND,
    ),
    Traits(linear=True),
    {
        "estimate_effect": Signature(
            """identified_estimand method_name control_value treatment_value test_significance evaluate_effect_strength
                confidence_intervals target_units effect_modifiers fit_estimator method_params""",
            harmless="""control_value treatment_value test_significance evaluate_effect_strength
                confidence_intervals fit_estimator""",
            consulted=f"identified_estimand effect_modifiers {_CHOICE}",
            target_units=_target_units,
            **_ESTIMATE,
        ),
        "do": Signature(
            "x identified_estimand method_name fit_estimator method_params",
            harmless="x fit_estimator",
            consulted=f"identified_estimand {_CHOICE}",
            **_ESTIMATE,
        ),
    },
    harmless_methods="""refute_estimate refute_graph view_model interpret summary get_common_causes get_effect_modifiers
        get_instruments get_estimator""",
    settings={
        "identify_effect": Signature(
            "estimand_type method_name proceed_when_unidentifiable optimize_backdoor",
            harmless="proceed_when_unidentifiable",
            consulted="optimize_backdoor",
            estimand_type=_ESTIMAND,
            method_name=_search,
        ),
    },
    method_variants=_for_each_set,
    intercept=True,
    name="DoWhy's estimator",
)

_LINEAR_DATA = Signature(
    "beta num_common_causes num_samples num_instruments num_effect_modifiers num_treatments num_frontdoor_variables",
    otherwise=Reach.NOTHING,
)


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(min(count, MAX_TERMS))]


def _linear_dataset(call: Call) -> Value:
    """A simulated table, with the names of its columns and the graph that it was drawn from."""
    given = _LINEAR_DATA.checked(call)
    if given.setting("one_hot_encode") or given.setting("num_frontdoor_variables"):
        raise call.not_understood()
    treatments = _numbered("v", given.setting("num_treatments", len(names_in(given.get("beta")))))
    causes, instruments, modifiers = (
        _numbered(prefix, given.setting(f"num_{kind}", 0))
        for prefix, kind in (("W", "common_causes"), ("Z", "instruments"), ("X", "effect_modifiers"))
    )
    into_treatments = f"{{{' '.join([*causes, *instruments])}}} -> {{{' '.join(treatments)}}}"
    graph = f"digraph {{ {into_treatments}; {{{' '.join([*treatments, *causes, *modifiers])}}} -> y }}"
    return {
        "df": Opaque(call.name),
        "treatment_name": treatments,
        "outcome_name": "y",
        "common_causes_names": causes,
        "instrument_names": instruments,
        "effect_modifier_names": modifiers,
        **dict.fromkeys(("dot_graph", "gml_graph"), graph),
        "ate": fitted_quantity(call),
    }


def _xy_dataset(call: Call) -> Value:
    return {
        "df": Opaque(call.name),
        "treatment_name": "Treatment",
        "outcome_name": "Outcome",
        "common_causes_names": _numbered("w", call.plain(call.raw(2, "num_common_causes", default=1))),
        "time_val": "s",
        **dict.fromkeys(("instrument_names", "dot_graph", "gml_graph", "ate")),
    }


ADAPTER = Adapter(
    fits={"CausalModel": _MODEL},
    helpers={"linear_dataset": _linear_dataset, "xy_dataset": _xy_dataset},
    harmless="datasets plotter utils",
)

"""pyfixest. One call may make many fits: of several outcomes, of steps in its formula, and of groups of rows."""

import re
from dataclasses import replace
from typing import Any

from auditor.model.lineage import Unreadable
from auditor.model.places import built_from
from auditor.model.spec import ModelSpec, Role, Traits
from auditor.readers.formula import expand_stepwise, parse_formula
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import covariances, meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.formulas import FIXEST, FormulaReader, formula
from auditor.readers.python.libraries.meanings import with_traits
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning

_SLOPES = re.compile(r"(\w+)(\[\[?)([\w ,]+)\]\]?")


def _with_slopes_as_terms(text: str) -> str:
    """Among the fixed effects, `g[x]` is an intercept and a slope for each level, and `g[[x]]` the slope alone."""
    terms, bar, rest = text.partition("|")
    for group, _, names in _SLOPES.findall(rest):
        terms += "".join(f" + C({group}):{name}" for name in names.split(","))
    rest = _SLOPES.sub(lambda match: match[1] if match[2] == "[" else "1", rest)
    return terms + bar + rest


def _variants(arguments: Arguments) -> list[Arguments]:
    call, text = arguments.call, arguments.setting("fml")
    formulas = []
    for step in expand_stepwise(_with_slopes_as_terms(text) if isinstance(text, str) else text):
        targets = parse_formula(step, FIXEST.grammar).targets
        several = [f"{':'.join(target)} ~{step.partition('~')[2]}" for target in targets]
        formulas += several if len(several) > 1 else [step]
    tables = [] if arguments.setting("split") else [arguments.raw("data")]
    if key := arguments.setting("split") or arguments.setting("fsplit"):
        groups = ops.call_method(Frame(as_state(arguments.raw("data"), call)), "groupby", call.given(key))
        tables.append(ops.item(ops.any_element(groups, call), 1, call))
    return [arguments.changed(fml=built_from(each, [text]), data=table) for table in tables for each in formulas]


@meaning(Reach.INTERVAL)
def _covariance(spec: ModelSpec, kind: Value, arguments: Arguments) -> ModelSpec:
    if not isinstance(kind := arguments.plain(kind), dict):
        return spec.with_role(Role.CLUSTERS)
    (names,) = kind.values()
    return meanings.clusters.effect(spec, [name.strip() for name in names.split("+")], arguments)


@meaning(Reach.ROWS)
def _weights(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    are_counts = arguments.setting("weights_type") == "fweights"
    return (meanings.frequency_weights if are_counts else meanings.weights).effect(spec, name, arguments)


@meaning(Reach.NUMBERS)
def _singletons(spec: ModelSpec, which: Value, arguments: Arguments) -> ModelSpec:
    return spec.with_role(Role.WITHOUT_SINGLETONS) if arguments.plain(which) == "none" else spec


@meaning(Reach.NUMBERS)
def _drop_intercept(spec: ModelSpec, is_dropped: Value, arguments: Arguments) -> ModelSpec:
    has_fixed_effects = any(column.categorical for column in spec.factors)
    return replace(spec, intercept=False) if arguments.plain(is_dropped) and not has_fixed_effects else spec


@meaning(Reach.NUMBERS)
def _family(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    name = arguments.call.given(name).text(0)
    family = {"gaussian": "gaussian", "logit": "binomial", "probit": "binomial", "poisson": "poisson"}[name]
    return with_traits(spec, family=family, refittable=spec.traits.refittable and name != "probit")


@meaning(Reach.ROWS)
def _context(spec: ModelSpec, context: Any, arguments: Arguments) -> ModelSpec:
    """A number lets the formula see the script's names. A table could give them other meanings."""
    names = context if isinstance(arguments.call.known(context), dict) else {}
    if changed := [name for name, value in names.items() if arguments.call.scope.find(name) is not value]:
        raise Unreadable(f"gives `{changed[0]}` another meaning in its formula")
    return spec


@meaning(Reach.ROWS)
def _copy_data(spec: ModelSpec, copies: Value, arguments: Arguments) -> ModelSpec:
    if copies is not True and "copy_data" in arguments.values:
        ops.invalidate(arguments.raw("data"), arguments.call.unknown("may change its table in place"), arguments.call)
    return spec


_SOLVER = "solver demeaner demeaner_backend fixef_tol fixef_maxiter"
_STORAGE = "drop_intercept copy_data store_data lean"


def _estimator(traits: Traits, positional: str, **options: Meaning) -> ModelClass:
    signature = Signature(
        positional,
        {"data": meanings.table, "fml": formula(FIXEST), **options},
        harmless=f"""vcov_kwargs ssc collin_tol store_data lean use_compression reps seed iwls_tol iwls_maxiter
            accelerate separation_check quantile method multi_method tol maxiter {_SOLVER}""",
        overall=covariances.pyfixest,
        consulted="split fsplit weights_type",
        vcov=_covariance,
        fixef_rm=_singletons,
        drop_intercept=_drop_intercept,
        context=_context,
        copy_data=_copy_data,
    )
    vcov = Signature(
        "vcov vcov_kwargs data",
        harmless="vcov_kwargs data",
        otherwise=Reach.INTERVAL,
        overall=covariances.pyfixest,
        vcov=_covariance,
    )
    return ModelClass(signature, traits, {"vcov": vcov}, is_fitted=True, variants=_variants)


@meaning(Reach.TERMS)
def _further_terms(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    return FormulaReader(text, FIXEST, arguments, one_sided=True).with_right_side(spec)


def _staggered(positional: str, **meant: Meaning) -> ModelClass:
    """An estimator of differences in differences, for which a regression can only stand in."""
    every = {"data": meanings.table, "yname": meanings.response, **meant}
    signature = Signature(f"data yname {positional}", every, harmless=positional, cluster=meanings.clusters)
    return ModelClass(signature, Traits(), intercept=True, is_fitted=True)


_COHORTS = {"gname": meanings.treatments, "idname": meanings.strata, "tname": meanings.strata, "xfml": _further_terms}

# Positions are listed as far as the releases agree on them.
ADAPTER = Adapter(
    fits={
        "feols": _estimator(
            Traits("gaussian", linear=True, refittable=True),
            f"fml data vcov vcov_kwargs weights ssc fixef_rm collin_tol {_STORAGE} weights_type",
            weights=_weights,
        ),
        "fepois": _estimator(
            Traits("poisson", linear=True, refittable=True),
            "fml data vcov vcov_kwargs weights weights_type offset ssc fixef_rm iwls_tol iwls_maxiter collin_tol",
            weights=_weights,
            offset=meanings.offset,
        ),
        "feglm": _estimator(
            Traits(linear=True, refittable=True),
            "fml data family vcov vcov_kwargs",
            family=_family,
            weights=_weights,
            offset=meanings.offset,
        ),
        "event_study": _staggered("idname tname gname xfml cluster estimator att", **_COHORTS),
        "lpdid": _staggered("idname tname gname vcov pre_window post_window never_treated att xfml", **_COHORTS),
        "did2s": _staggered(
            "first_stage second_stage treatment cluster weights",
            second_stage=_further_terms,
            first_stage=_further_terms,
            weights=meanings.weights,
        ),
        "quantreg": _estimator(
            Traits("gaussian", linear=True, is_of_quantile=True),
            f"""fml data vcov quantile method multi_method tol maxiter ssc collin_tol separation_check {_STORAGE}
                context split fsplit seed""",
        ),
    },
    harmless="""report utils summary etable dtable coefplot iplot qplot panelview bonferroni rwolf wyoung ssc get_ssc
        get_data get_bartik_data get_encouragement_data get_ivf_data get_motherhood_event_study_data get_twin_data
        get_worker_panel MapDemeaner LsmrDemeaner""",
)

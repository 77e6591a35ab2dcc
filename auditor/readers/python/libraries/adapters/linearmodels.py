"""linearmodels. Its formulas are formulaic's, but most have no intercept unless they name one."""

import re
from collections.abc import Mapping
from dataclasses import replace

from auditor.model.lineage import has_sources
from auditor.model.places import built_from
from auditor.model.spec import ModelSpec, Role, Traits
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter.operations import Handler
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import covariances, meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.columns import index_level
from auditor.readers.python.libraries.formulas import FORMULAIC, formula
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning, unread
from auditor.stats.covariance import Covariance

_ENTITY, _TIME = 0, 1


def _level(arguments: Arguments, level: int) -> Frame:
    assert arguments.data.response is not None
    return Frame(index_level(arguments.data.response, level, arguments.call))


@meaning(Reach.TERMS)
def _fixed_effects(spec: ModelSpec, groups: Value, arguments: Arguments) -> ModelSpec:
    roles = (Role.ABSORBED,) if arguments.setting("singletons", True) else (Role.ABSORBED, Role.WITHOUT_SINGLETONS)
    has_constant = spec.intercept or not all(has_sources(column.lineage) for column in spec.factors)
    covariance = spec.covariance or Covariance(has_constant=has_constant)
    spec = meanings.with_terms(spec, arguments.columns(groups, categorical=True), *roles)
    return replace(spec, intercept=True, covariance=covariance)


def _effects_of(level: int) -> Meaning:
    @meaning(Reach.TERMS)
    def add(spec: ModelSpec, is_wanted: Value, arguments: Arguments) -> ModelSpec:
        return _fixed_effects.effect(spec, _level(arguments, level), arguments) if arguments.plain(is_wanted) else spec

    return add


def _differenced(terms: Meaning) -> Meaning:
    """Differences within an entity take out all that it keeps over time, as its own intercept would."""

    @meaning(Reach.TERMS)
    def add(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
        return _effects_of(_ENTITY).effect(terms.effect(spec, value, arguments), True, arguments)

    return add


@meaning(Reach.TERMS)
def _absorbed(spec: ModelSpec, table: Value, arguments: Arguments) -> ModelSpec:
    """A column has an effect for each level only if it is of the categorical type, and otherwise one slope."""
    return replace(meanings.terms_in(Role.ABSORBED).effect(spec, table, arguments), intercept=True)


def _clusters_of(level: int) -> Meaning:
    @meaning(Reach.INTERVAL)
    def add(spec: ModelSpec, is_wanted: Value, arguments: Arguments) -> ModelSpec:
        more = arguments.columns(_level(arguments, level)) if arguments.plain(is_wanted) else ()
        return spec.with_role(Role.CLUSTERS, *spec.columns(Role.CLUSTERS), *more)

    return add


@meaning(Reach.TERMS)
def _dropped(spec: ModelSpec, value: Value, arguments: Arguments) -> ModelSpec:
    return spec


_KEYWORDS = {"EntityEffects": _ENTITY, "FixedEffects": _ENTITY, "TimeEffects": _TIME}
_PLAIN = replace(FORMULAIC, grammar=replace(FORMULAIC.grammar, implied_intercept=False))
_WITH_EFFECTS = replace(_PLAIN, reserved={word: _effects_of(level) for word, level in _KEYWORDS.items()})
# Only PanelOLS acts on these words. The other panel models take them out of the formula.
_WITHOUT_EFFECTS = replace(_PLAIN, reserved=dict.fromkeys(_KEYWORDS, _dropped))


@meaning(Reach.TERMS)
def _iv_formula(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    """Without a part in brackets, the text goes to formulaic as it is, and so has an intercept."""
    if not isinstance(text, str) or text.count("~") < 2:
        return formula(FORMULAIC).effect(spec, text, arguments)
    # The brackets are cut out of the text, so they need no plus sign before them.
    return formula(_PLAIN).effect(
        spec, built_from(re.sub(r"(?<=[\w)])\s*\[(?=[^][]*~)", " + [", text), [text]), arguments
    )


def _fit(covariance: Meaning) -> Signature:
    return Signature(
        harmless="""cov_type debiased kernel bandwidth center group_debias auto_df count_effects use_lsdv use_lsmr
            low_memory small_sample reweight iter_limit tol initial_weight starting display opt_options method
            absorb_options use_cache lsmr_options""",
        otherwise=Reach.INTERVAL,
        overall=covariance,
        clusters=meanings.clusters,
        cluster_entity=_clusters_of(_ENTITY),
        cluster_time=_clusters_of(_TIME),
    )


def _model(
    name: str,
    matrix: Mapping[str, Meaning],
    text: Meaning | None,
    *,
    exact: bool,
    harmless: str = "",
    **options: Meaning,
) -> dict[str, Handler]:
    """A class and any `from_formula`. It is `exact` if least squares on its terms gives the same coefficients."""
    traits = Traits("gaussian", linear=True, refittable=exact)
    is_panel = name in ("PanelOLS", "PooledOLS")
    fit = _fit(covariances.linearmodels_panel if is_panel else covariances.linearmodels_instrumental)

    def reader(order: str, meant: Mapping[str, Meaning]) -> ModelClass:
        every = {**meant, "weights": meanings.weights, **options}
        signature = Signature(order, every, harmless=f"check_rank {harmless}", consulted="singletons")
        return ModelClass(signature, traits, {"fit": fit})

    readers: dict[str, Handler] = {name: reader(" ".join(matrix), matrix)}
    if text:
        readers[f"{name}.from_formula"] = reader("formula data", {"data": meanings.table, "formula": text})
    return readers


_PANEL = {"dependent": meanings.response, "exog": meanings.terms}
_IV = {**_PANEL, "endog": meanings.terms_in(Role.ENDOGENOUS), "instruments": meanings.instruments}
_GMM = "weight_type clusters kernel bandwidth center debiased"
_MODELS = {
    **_model("OLS", _PANEL, _iv_formula, exact=True, harmless="fuller kappa"),
    **_model("IV2SLS", _IV, _iv_formula, exact=True),
    **_model(
        "IVLIML",
        _IV,
        _iv_formula,
        exact=False,
        harmless="fuller",
        kappa=unread(Reach.ROWS, "sets kappa, which at zero leaves the instruments unused"),
    ),
    **_model("IVGMM", _IV, _iv_formula, exact=False, harmless=_GMM),
    **_model("IVGMMCUE", _IV, _iv_formula, exact=False, harmless=_GMM),
    **_model("PooledOLS", _PANEL, formula(_WITHOUT_EFFECTS), exact=True),
    **_model("RandomEffects", _PANEL, formula(_WITHOUT_EFFECTS), exact=False),
    **_model("FamaMacBeth", _PANEL, formula(_WITHOUT_EFFECTS), exact=False),
    **_model(
        "FirstDifferenceOLS",
        {**_PANEL, "exog": _differenced(meanings.terms)},
        _differenced(formula(_WITHOUT_EFFECTS)),
        exact=False,
    ),
    **_model(
        "AbsorbingLS",
        _PANEL,
        None,
        exact=True,
        harmless="drop_absorbed",
        absorb=_absorbed,
        interactions=unread(Reach.TERMS, "absorbs interactions, which are not read"),
    ),
    **_model("BetweenOLS", _PANEL, formula(_WITHOUT_EFFECTS), exact=False),
    **_model(
        "PanelOLS",
        _PANEL,
        formula(_WITH_EFFECTS),
        exact=True,
        harmless="drop_absorbed",
        entity_effects=_effects_of(_ENTITY),
        time_effects=_effects_of(_TIME),
        other_effects=_fixed_effects,
    ),
}


ADAPTER = Adapter(
    fits=_MODELS,
    helpers={"PanelData": lambda call: call.raw(0, "x")},
    harmless="datasets compare generate_panel_data",
)

"""Each adapter against its installed library: every parameter is accounted for, and in the right position."""

import inspect
from importlib import import_module

import pytest
from support.causal_scripts import SCRIPTS

from auditor.readers.python.libraries.adapters import doubleml, econml, numpy, scipy, sklearn
from auditor.readers.python.libraries.estimators import DatasetClass, EstimatorClass, read_learner
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.procedures import ProcedureClass
from auditor.readers.python.libraries.registry import PACKAGES, adapter_for
from auditor.readers.python.libraries.signature import Reach
from auditor.readers.python.libraries.treatment_effect import TREATMENT_EFFECT

MODULES = {
    "statsmodels": "api formula.api miscmodels.ordinal_model sandbox.regression.gmm treatment.treatment_effects othermod.betareg",
    "econml": "dml dr metalearners orf grf iv.dml iv.dr",
    "sklearn": """experimental.enable_halving_search_cv experimental.enable_iterative_imputer calibration compose
        cross_decomposition decomposition discriminant_analysis dummy ensemble feature_selection gaussian_process impute isotonic
        kernel_ridge linear_model model_selection multiclass naive_bayes neighbors neural_network pipeline preprocessing
        random_projection svm tree""",
    "scipy": "stats",
    "linearmodels": "iv",
    "zepid": "causal.ipw causal.gformula causal.doublyrobust causal.snm",
    "causallib": "estimation preprocessing.transformers",
    "causalml": "inference.meta inference.tree inference.iv match propensity",
}
# The cases of these run where they are installed. Not all of them are in the `libraries` extra.
OPTIONAL = {script.package for script in SCRIPTS.values()}
EARLIER_NAMES = ("DoublyRobustVanilla", "DoublyRobustIpFeature", "DoublyRobustJoffe", *econml._EARLIER.split())
# The adapters' functions that are more than a table, and the signatures that they use.
BY_HAND = {
    "doubleml.DoubleMLData": doubleml._DATA.signature,
    "doubleml.DoubleMLClusterData": doubleml._CLUSTER_DATA.signature,
    "numpy.polyfit": numpy._POLYNOMIAL,
    "scipy.linregress": scipy._LINE,
    **{f"sklearn.{name}": sklearn._FOLDS for name in sklearn._FOLD_FUNCTIONS.split()},
}
# Methods that belong to the result of a fit.
RESULTS = {
    "get_robustcov_results": "statsmodels.regression.linear_model:RegressionResults",
    "vcov": "pyfixest.estimation.models.feols_:Feols",
}


def real(package, name):
    if package in OPTIONAL:
        pytest.importorskip(package)
    first, *rest = name.split(".")
    modules = [import_module(f"{package}.{each}") for each in MODULES.get(package, "").split()]
    found = next(getattr(module, first) for module in (*modules, import_module(package)) if hasattr(module, first))
    return getattr(found, rest[0]) if rest else found


def real_method(owner, name):
    if name in RESULTS:
        module, kind = RESULTS[name].split(":")
        owner = getattr(import_module(module), kind)
    return getattr(getattr(owner, "__self__", owner), name, None)


def signatures():
    """Each signature of each adapter, as (package, name, method, signature)."""
    for package in PACKAGES:
        adapter = adapter_for(package)
        deferred = {"TreatmentEffect": TREATMENT_EFFECT} if package == "statsmodels" else {}
        for name, handler in {**adapter.fits, **adapter.helpers, **deferred}.items():
            if name in EARLIER_NAMES:
                continue
            if isinstance(handler, ModelClass | EstimatorClass | DatasetClass | ProcedureClass):
                yield package, name, None, handler.signature
            elif f"{package}.{name}" in BY_HAND:
                yield package, name, None, BY_HAND[f"{package}.{name}"]
            if isinstance(handler, ModelClass):
                yield from ((package, name, *each) for each in {**handler.methods, **handler.settings}.items())
            elif isinstance(handler, ProcedureClass):
                yield from ((package, name, *each) for each in {**handler.steps, **handler.estimates}.items())
            elif isinstance(handler, EstimatorClass) and (handler.read is read_learner or package == "doubleml"):
                yield package, name, "fit", handler.fit


def parameters(function):
    """Those with names. A class that passes its keywords on has its base's too."""
    own = list(inspect.signature(function).parameters.values())
    named = [each for each in own if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and each.name != "self"]
    if inspect.isclass(function) and function.__module__.startswith("xgboost") and function.__name__.startswith("XGB"):
        named += [
            each for each in inspect.signature(real("xgboost", "XGBModel")).parameters.values() if each.name != "kwargs"
        ]
    return named


CASES = [
    pytest.param(*case, id=".".join(filter(None, case[:3])))
    for case in signatures()
    if case[3].otherwise is not Reach.NOTHING
]


@pytest.mark.parametrize(("package", "name", "method", "signature"), CASES)
def test_every_parameter_is_mapped_or_harmless(package, name, method, signature):
    function = real(package, name)
    if method and (function := real_method(function, method)) is None:
        pytest.skip("classes share their methods' signatures, and this one lacks the method")
    actual = parameters(function)
    assert {each.name for each in actual} - signature.listed == set()
    positional = [each.name for each in actual if each.kind is not each.KEYWORD_ONLY]
    shared = min(len(positional), len(signature.positional))
    assert signature.positional[:shared] == positional[:shared]


def test_every_library_has_cases():
    assert {case.values[0] for case in CASES} == {each for each in PACKAGES if adapter_for(each).fits}


def test_a_parameter_of_lightgbm_is_not_harmless_under_another_name():
    from lightgbm.basic import _ConfigAliases

    signature = adapter_for("lightgbm").fits["LGBMRegressor"].signature
    for aliases in _ConfigAliases._get_all_param_aliases().values():
        assert signature.harmless.isdisjoint(aliases) or signature.meanings.keys().isdisjoint(aliases)


IGNORED = [
    (name, keyword)
    for name, handler in adapter_for("statsmodels").fits.items()
    if name.islower() and "." not in name
    for keyword in sorted(handler.signature.ignored)
]


@pytest.mark.parametrize(("name", "keyword"), IGNORED)
def test_statsmodels_does_ignore_what_is_said_to_be_ignored(trial, name, keyword):
    outcome = "I((y > 3) * 1)" if "logit" in name or name == "probit" else "y"
    groups = "groups=df.g, " if name in ("mixedlm", "gee") or "conditional" in name else ""
    intercept = " - 1" if "conditional" in name else ""
    call = f'smf.{name}("{outcome} ~ x + a{intercept}", data=df, {groups}{{}}).fit().params'
    value = "df.b > 0" if keyword == "subset" else "df.w"
    plain = trial.execute(f"effect = {call.format('')}")["effect"]
    try:
        given = trial.execute(f"effect = {call.format(f'{keyword}={value}')}")["effect"]
    except (AttributeError, TypeError, ValueError):
        return  # A script that passes it does not run, and so has no estimate to misread.
    assert given.__array__() == pytest.approx(plain.__array__())


@pytest.mark.parametrize("name", ["ols", "glm", "poisson", "quantreg", "phreg"])
def test_statsmodels_ignores_weights_that_are_given_to_fit(trial, name):
    call = f'effect = smf.{name}("y ~ x + a", df).fit({{}}).params'
    assert (
        trial.execute(call.format("weights=df.w"))["effect"].tolist()
        == trial.execute(call.format(""))["effect"].tolist()
    )

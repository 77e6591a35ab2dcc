"""bambi. Its formulas are those of the formulae package, with lme4's random effects."""

from typing import Any

from auditor.model.lineage import Unreadable
from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Value, contents
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.formulas import FORMULAE, formula
from auditor.readers.python.libraries.meanings import with_traits
from auditor.readers.python.libraries.models import ModelClass
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning, unread

_NEAREST = {
    "gaussian": "gaussian",
    "t": "gaussian",
    "bernoulli": "binomial",
    "poisson": "poisson",
    "negativebinomial": "poisson",
    "gamma": "poisson",
}


def _new_formula(call: Call) -> Value:
    if len(call.args) > 1:
        raise Unreadable("models further parameters than the mean, which is not read")
    return call.raw(0, "formula")


def _new_prior(call: Call) -> Library:
    return Library(f"bambi.Prior.{call.get(0, 'name')}")


@meaning(Reach.NUMBERS)
def _family(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    return with_traits(spec, family=_NEAREST.get(name) if isinstance(name, str) else None)


@meaning(Reach.ROWS)
def _priors(spec: ModelSpec, priors: Value, arguments: Arguments) -> ModelSpec:
    """A prior with a peak at zero is the Bayesian form of an L1 penalty, and a number leaves nothing to fit."""
    if not isinstance(priors, dict):
        raise Unreadable("has priors from out of sight")
    names = {
        part.name.rpartition(".")[2] for part in contents(arguments.call.known(priors)) if isinstance(part, Library)
    }
    fixes_a_slope = any(isinstance(priors.get(column.name), int | float) for column in spec.factors)
    return with_traits(spec, penalised=True) if fixes_a_slope or "Laplace" in names else spec


@meaning(Reach.NUMBERS)
def _categorical(spec: ModelSpec, names: Any, arguments: Arguments) -> ModelSpec:
    """These are columns of the table, and need not be terms."""
    terms = {column.name for column in spec.factors}
    names = [names] if isinstance(names, str) else arguments.call.known(names)
    return meanings.categorical_terms.effect(spec, [name for name in names if name in terms], arguments)


_SAMPLER = """draws tune discard_tuned_samples omit_offsets include_mean include_response_params inference_method
    init n_init chains cores random_seed"""
_MODEL = ModelClass(
    Signature(
        """formula data family priors link categorical potentials dropna auto_scale noncentered center_predictors
            extra_namespace""",
        harmless="link dropna auto_scale noncentered center_predictors",
        data=meanings.table,
        formula=formula(FORMULAE),
        family=_family,
        priors=_priors,
        categorical=_categorical,
        potentials=unread(Reach.ROWS, "adds potentials, which may constrain the coefficients"),
        extra_namespace=unread(Reach.ROWS, "may give the names in its formula other meanings"),
    ),
    Traits(linear=True),
    {
        "fit": Signature(
            _SAMPLER,
            harmless=f"""{_SAMPLER} target_accept nuts nuts_sampler nuts_sampler_kwargs idata_kwargs progressbar
                compute_convergence_checks""",
        ),
    },
    name="bambi's model",
    harmless_methods="""build graph plot_priors prior_predictive set_alias compute_log_likelihood compute_log_prior
        r2_score""",
)


ADAPTER = Adapter(
    fits={"Model": _MODEL},
    helpers={"Formula": _new_formula, "Prior": _new_prior},
    harmless="interpret load_data config math",
)

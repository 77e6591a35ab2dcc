"""pyGAM. A model has a curve in every column, unless its `terms` name some by their positions."""

from dataclasses import dataclass, replace

from auditor.model.lineage import Unreadable
from auditor.model.spec import ModelSpec
from auditor.readers.python.frames.frame import as_state
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Value
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import EstimatorClass
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning

_SMOOTHING = "n_splines spline_order lam penalties constraints dtype basis edge_knots coding verbose"
_SETTINGS = f"max_iter tol distribution link scale callbacks expectile {_SMOOTHING}"
_TERM = Signature("feature", consulted="feature by", harmless=_SMOOTHING)


@dataclass(frozen=True)
class _Terms:
    """The positions of each term's columns."""

    positions: tuple[tuple[int, ...], ...]


def _term(call: Call) -> _Terms:
    """A curve, a slope or the levels of one column. With `by`, it is multiplied by another."""
    given = _TERM.checked(call)
    positions = (given.setting("feature"), given.setting("by"))
    return _Terms((tuple(each for each in positions if each is not None),))


def _tensor(call: Call) -> _Terms:
    """A surface has a curve in each of its columns."""
    if not all(isinstance(each, int) for each in call.args) or call.kwargs.keys() - _TERM.harmless:
        raise call.not_understood()
    return _Terms(tuple((call.get(place),) for place in range(len(call.args))))


@ops.operate.register
def _sum(terms: _Terms, operator: str, operands: tuple[Value, ...], at: Call) -> Value:
    parts = [each for each in operands if isinstance(each, _Terms)]
    if operator not in ("add", "iadd") or len(parts) != len(operands):
        return MISSING
    return _Terms(tuple(term for part in parts for term in part.positions))


@meaning(Reach.TERMS)
def _terms(spec: ModelSpec, terms: Value, arguments: Arguments) -> ModelSpec:
    if arguments.call.known(terms) == "auto":
        return spec
    assert arguments.earlier is not None
    if not isinstance(terms, _Terms) or as_state(arguments.earlier.raw("X"), arguments.call).ragged:
        raise Unreadable("has terms that are not read")
    return replace(spec, terms=tuple(tuple(spec.factors[each] for each in term) for term in terms.positions))


def _model(*, classifies: bool = False, fit: str = "X y weights") -> EstimatorClass:
    return EstimatorClass(
        Signature("terms max_iter tol", harmless=_SETTINGS, terms=_terms, fit_intercept=meanings.intercept),
        Signature(
            fit,
            harmless=f"return_scores keep_best objective progress {_SMOOTHING}",
            y=meanings.response,
            X=meanings.terms,
            weights=meanings.weights,
            exposure=meanings.log_offset,
        ),
        classifies=classifies,
        other_names={"gridsearch": "fit", "predict_mu": "predict_mean", "predict_proba": "predict_mean"},
    )


ADAPTER = Adapter(
    fits={
        **dict.fromkeys(("GAM", "LinearGAM", "GammaGAM", "InvGaussGAM", "ExpectileGAM"), _model()),
        "LogisticGAM": _model(classifies=True),
        "PoissonGAM": _model(fit="X y exposure weights"),
    },
    helpers={**dict.fromkeys("sfl", _term), "te": _tensor},
    harmless="datasets utils",
)

"""psmpy. Its score has every column that is not excluded, even the one that is named as the `target`."""

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.spec import ModelSpec
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.indexing import assigned
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import record_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Output
from auditor.readers.python.libraries import meanings, propensity
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.matching import matched_rows
from auditor.readers.python.libraries.predictions import predictions
from auditor.readers.python.libraries.procedures import CONSTRUCTOR, Procedure, ProcedureClass, Result
from auditor.readers.python.libraries.signature import Arguments, FitData, Signature

_SCORED, _MATCHED = "predicted_data", "df_matched"
_TABLE = Signature(
    "data treatment indx exclude target seed", consulted="data treatment indx exclude", harmless="target seed"
)
_LOGIT = Signature(y=meanings.response, X=meanings.terms)


def _scored_table(made: Arguments, call: Call) -> FrameState:
    if unknown := _TABLE.unlisted(made):
        raise Unreadable(unknown)
    table = as_state(ops.call_method(made.raw("data"), "drop", call.given(columns=made.get("exclude", []))), call)
    treatment = made.setting("treatment")
    names = [name for name in table.listed().columns if name not in (treatment, made.setting("indx"))]
    given = Arguments(call, {"y": treatment, "X": names}, FitData(table))
    model = record_fit(_LOGIT.apply(ModelSpec(call.site, "PsmPy", traits=propensity.LOGIT), given), call)
    scores = predictions(model, table, call, keeps_labels=True)
    table = assigned(table, "propensity_score", scores, call)
    return assigned(table, "propensity_logit", call.run(Library("scipy.special.logit"), scores), call)


def _score(study: Procedure, call: Call) -> Output:
    table = call.evaluator.attempt(call, _scored_table, study.step(CONSTRUCTOR), call)
    if isinstance(table, Unknown):
        record_fit(ModelSpec(call.site, study.name, unknown=table), call)
    study.keep(_SCORED, table if isinstance(table, Unknown) else Frame(table), call)
    return Output()


def _match(study: Procedure, call: Call) -> Output:
    table = as_state(study.kept(_SCORED), call)
    names = study.step(CONSTRUCTOR).setting("treatment"), call.text(0, "matcher", default="propensity_logit")
    treatment, key = (table.column(name, call.site) for name in names)
    study.keep(_MATCHED, matched_rows(table, treatment, [key], call, with_replacement=False), call)
    return Output()


def _kept(name: str) -> Result:
    return lambda study, at: study.doubt or study.kept(name) or at.unknown()


ADAPTER = Adapter(
    fits={
        "PsmPy": ProcedureClass(
            _TABLE,
            {},
            methods={
                "logistic_ps": _score,
                **dict.fromkeys(("knn_matched", "knn_matched_12n", "kdtree_matched", "kdtree_matched_12n"), _match),
            },
            attributes={name: _kept(name) for name in (_SCORED, _MATCHED)},
        )
    },
    harmless="functions plotting cohenD",
)

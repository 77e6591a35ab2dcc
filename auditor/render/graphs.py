"""The DAG as other libraries' objects."""

from typing import TYPE_CHECKING

import networkx as nx

from auditor.errors import AuditError
from auditor.graph.dag import Question, spoken

if TYPE_CHECKING:
    import pandas as pd
    from dowhy import CausalModel


def as_networkx(question: Question) -> "nx.DiGraph[str]":
    """The DAG with its roles as attributes, and each bidirected edge as a latent node."""
    dag = question.dag
    roles = dict.fromkeys(dag.unmeasured, "latent") | dict.fromkeys(dag.selection, "selection")
    roles |= dict.fromkeys(question.exposures, "exposure") | {question.outcome: "outcome"}
    graph: nx.DiGraph[str] = nx.DiGraph()
    for node in dag.arrows.parents:
        attributes = {"role": roles.get(node), "observed": "no" if node in dag.unmeasured else "yes"}
        if variable := dag.variables.get(node):
            attributes |= {"label": variable.label, "unit": variable.unit, "column": ",".join(variable.columns)}
            attributes["cost"] = None if variable.cost is None else str(float(variable.cost))
            attributes |= (marks := dag.panel_marks(node))
            attributes["role"] = ",".join(filter(None, (roles.get(node), marks.get("role"))))
        graph.add_node(spoken(node), **{key: value for key, value in attributes.items() if value})
    for tail, heads in dag.arrows.children.items():
        graph.add_edges_from((spoken(tail), head) for head in heads)
    for edge, coefficient in dag.coefficients.items():
        graph.edges[edge]["coef"] = coefficient
    return graph


def as_dowhy(question: Question, data: "pd.DataFrame") -> "CausalModel":
    """The question as DoWhy's model of this data."""
    try:
        from dowhy import CausalModel
    except ImportError:
        raise AuditError("DoWhy is not installed. It needs Python 3.13 or earlier.") from None
    # DoWhy takes every column for measured, whatever the graph says.
    measured = data.drop(columns=list(question.dag.latent), errors="ignore")
    return CausalModel(measured, list(question.exposures), question.outcome, graph=as_networkx(question))

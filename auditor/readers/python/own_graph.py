"""The DAG of an audit that is given none: the graph that the script itself gives to DoWhy."""

from pathlib import Path

from auditor.errors import AuditError
from auditor.model.dag_file import DagFile
from auditor.readers.python.model_file import read_source
from auditor.readers.python.reading import read_model


def own_graph(path: Path) -> DagFile | None:
    """A script's one graph, marked with its treatment and outcome. Raises if it has several."""
    graphs = read_model(read_source(path)).usage.graphs
    for other in graphs[1:]:
        if _question(other) != _question(graphs[0]):
            raise AuditError(
                "this is the file's second graph or question for DoWhy, and an audit has one. Name the DAG with --dag.",
                other.file,
                other.lines[other.outcomes[0]],
            )
    return next(iter(graphs), None)


def _question(graph: DagFile) -> object:
    return graph.dag.edges, graph.dag.latent, graph.exposures, graph.outcomes

"""A DAG as it was read, with the question that its marks state."""

from collections.abc import Mapping

from auditor.graph.dag import Dag
from auditor.records import record


@record
class DagFile:
    """A DAG, and the nodes that its file marks as exposures, as outcomes and as adjusted for."""

    dag: Dag
    file: str | None
    exposures: tuple[str, ...]
    outcomes: tuple[str, ...]
    adjusted: tuple[str, ...]
    lines: Mapping[str, int | None]
    """Where each node gets its role or, if it has none, is first named."""
    is_scripts_own: bool = False
    """Set for a graph that a model file gives to its estimator. `file` is then that model file."""

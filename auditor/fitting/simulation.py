"""A table drawn from a DAG."""

import pandas as pd

from auditor.errors import AuditError
from auditor.fitting.linear_sem import draw_rows
from auditor.model.dag_file import DagFile

_MAX_NODES = 3000
_MAX_CELLS = 200_000_000


def simulated_table(file: DagFile, rows: int, seed: int) -> pd.DataFrame:
    """Rows drawn from the DAG, without its latent nodes, and without the outcome where selection hides it."""
    dag = file.dag
    if not isinstance(rows, int) or rows < 1:
        raise AuditError(f"n must be a whole number of rows, not {rows!r}.")
    if len(dag.variables) > _MAX_NODES or rows * len(dag.variables) > _MAX_CELLS:
        raise AuditError(f"a simulation may have {_MAX_NODES:,} nodes and {_MAX_CELLS:,} cells at most.", file.file)
    table = pd.DataFrame(draw_rows(dag, rows, seed))
    for node in dag.selection:
        table[node] = (table[node] > 0).astype(int)
        table.loc[table[node] == 0, list(file.outcomes)] = float("nan")
    names = {node: variable.columns[0] for node, variable in dag.variables.items() if len(variable.columns) == 1}
    return table.drop(columns=list(dag.latent)).rename(columns=names)

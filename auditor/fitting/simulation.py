"""A table drawn from a DAG."""

import pandas as pd

from auditor.errors import AuditError
from auditor.estimate.linear_model import draw_rows
from auditor.readers.dag import DagFile

_MOST_NODES = 3000
_MOST_CELLS = 200_000_000


def simulated_table(file: DagFile, rows: int, seed: int) -> pd.DataFrame:
    dag = file.dag
    if not isinstance(rows, int) or rows < 1:
        raise AuditError(f"n must be a whole number of rows, not {rows!r}.")
    if len(dag.variables) > _MOST_NODES or rows * len(dag.variables) > _MOST_CELLS:
        raise AuditError(f"a simulation may have {_MOST_NODES:,} nodes and {_MOST_CELLS:,} cells at most.", file.file)
    table = pd.DataFrame(draw_rows(dag, rows, seed))
    for node in dag.selection:
        table[node] = (table[node] > 0).astype(int)
        table.loc[table[node] == 0, list(file.outcomes)] = float("nan")
    names = {node: variable.columns[0] for node, variable in dag.variables.items() if len(variable.columns) == 1}
    return table.drop(columns=list(dag.latent)).rename(columns=names)

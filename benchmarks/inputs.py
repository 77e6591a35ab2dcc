"""Generated inputs. Each is a function of its size and a seed."""

import random
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit


@dataclass(frozen=True)
class GraphCase:
    edges: list[tuple[str, str]]
    exposure: str
    outcome: str
    passing: list[str]
    failing: list[str]

    def dot(self) -> str:
        arrows = "\n".join(f"{tail} -> {head}" for tail, head in self.edges)
        return f"digraph {{\n{self.exposure} [role=exposure]\n{self.outcome} [role=outcome]\n{arrows}\n}}\n"

    def dagitty(self) -> str:
        return self.dot().replace("digraph", "dag").replace("role=", "")

    def script(self, features: list[str]) -> str:
        formula = " + ".join([f"{self.outcome} ~ {self.exposure}", *features])
        imports = "import pandas as pd\nimport statsmodels.formula.api as smf\n"
        return f'{imports}\ndf = pd.read_csv("data.csv")\nprint(smf.ols("{formula}", df).fit().summary())\n'


def graph_case(nodes: int, seed: int) -> GraphCase:
    """Each node has two earlier parents. The failing model holds a mediator and lacks a confounder."""
    chance = random.Random(seed)
    while True:
        edges = [(f"v{parent}", f"v{node}") for node in range(2, nodes) for parent in chance.sample(range(node), 2)]
        graph = nx.DiGraph(edges)
        exposure = f"v{chance.randrange(nodes // 4, nodes // 2)}"
        outcomes = sorted(nx.descendants(graph, exposure) - set(graph[exposure]), key=lambda name: int(name[1:]))
        if outcomes:
            parents, mediator = sorted(graph.predecessors(exposure)), nx.shortest_path(graph, exposure, outcomes[-1])[1]
            return GraphCase(edges, exposure, outcomes[-1], parents, [parents[0], mediator])


def write_table(folder: Path, rows: int, covariates: int = 50, seed: int = 0, levels: int = 20) -> None:
    """data.parquet and dag.dot. Half the covariates confound; x and y are numbers, and t and b are 0/1."""
    draw = np.random.default_rng(seed)
    names = [f"c{index}" for index in range(covariates - 1)]
    table = pd.DataFrame(draw.standard_normal((rows, len(names))), columns=names)
    confounders = names[: covariates // 2]
    common = table[confounders].sum(axis=1) / np.sqrt(len(confounders))
    table["x"], table["t"] = common + draw.standard_normal(rows), draw.binomial(1, expit(common))
    table["m"] = table.x + table.t + draw.standard_normal(rows)
    table["y"] = table.x + table.t + table.m + table[names].sum(axis=1) / 5 + draw.standard_normal(rows)
    table["b"], table["site"] = draw.binomial(1, expit(table.y / 5)), draw.integers(levels, size=rows)
    folder.mkdir(parents=True, exist_ok=True)
    table.to_parquet(folder / "data.parquet")
    for exposure in "xt":
        for outcome in "yb":
            arrows = f"{{{' '.join(confounders)}}} -> {exposure} -> m; {{{' '.join(names)} {exposure} m}} -> {outcome}"
            marks = f"{exposure} [role=exposure]; {outcome} [role=outcome]"
            (folder / f"{exposure}{outcome}.dot").write_text(f"digraph {{ {marks}; {arrows} }}")


def write_follow_up(folder: Path, rows: int, covariates: list[str], seed: int) -> None:
    """Times to an event in whole days, with a 0/1 exposure, a mediator and confounders."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, len(covariates))), columns=covariates)
    common = table.sum(axis=1) / len(covariates) ** 0.5
    table["x"] = (common + random.logistic(size=rows) > 0) * 1
    table["m"] = table.x + random.normal(size=rows)
    event, lost = random.exponential(500 / np.exp(0.4 * common - 0.3 * table.m)), random.uniform(30, 1000, rows)
    table.assign(t=np.ceil(np.minimum(event, lost)), d=(event < lost) * 1).to_parquet(folder / "data.parquet")
    arrows = f"{{{' '.join(covariates)}}} -> {{x y}}  x -> m -> y"
    (folder / "survival.dot").write_text(
        f"digraph {{ x [role=exposure]  y [role=outcome, time=t, event=d]  {arrows} }}"
    )

"""A DAG as a linear model with unit error variances (Wright 1934): the bias that it implies, and draws from it."""

from collections.abc import Collection, Mapping

import numpy as np

from auditor.errors import AuditError
from auditor.graph.dag import Dag, Edge, Question
from auditor.records import record
from auditor.stats.rows import Floats

_DRAWS = 200


@record
class LinearSem:
    """A linear structural equation model, as matrices."""

    position: Mapping[str, int]
    direct: Floats
    """Each edge's coefficient, at [child, parent]."""
    errors: Floats
    """The errors' covariance."""

    @classmethod
    def of(cls, dag: Dag, nodes: Collection[str], generator: np.random.Generator) -> "LinearSem":
        """The model over an ancestral set of nodes. A coefficient that the DAG omits is drawn."""
        position = {node: index for index, node in enumerate(sorted(nodes))}
        direct, errors = np.zeros((len(nodes), len(nodes))), np.eye(len(nodes))

        def within(pairs: Collection[Edge]) -> list[Edge]:
            return sorted(pair for pair in pairs if pair[0] in position and pair[1] in position)

        def drawn(count: int) -> Floats:
            return generator.uniform(0.3, 1, count) * generator.choice([-1, 1], count)  # type: ignore[no-any-return]

        edges, pairs = within(dag.edges), within(dag.bidirected)
        for (tail, head), default in zip(edges, drawn(len(edges)), strict=True):
            direct[position[head], position[tail]] = dag.coefficients.get((tail, head), default)
        # Scaled so that drawn covariances always fit unit variances.
        busiest = max(np.unique(pairs, return_counts=True)[1], default=1)
        for (first, second), default in zip(pairs, drawn(len(pairs)) * 0.8 / busiest, strict=True):
            ends = [position[first], position[second]]
            errors[ends, ends[::-1]] = dag.covariances.get((first, second), default)
        if pairs and np.linalg.eigvalsh(errors)[0] <= 0:
            raise AuditError(
                "the coef= of a bidirected edge is a correlation of errors, and these are too large. Lower them."
            )
        return cls(position, direct, errors)

    @property
    def total(self) -> Floats:
        """Each total effect, at [descendant, ancestor]."""
        return np.asarray(np.linalg.inv(np.eye(len(self.direct)) - self.direct), dtype=np.float64)

    def effects(self, question: Question, sets: Collection[Collection[str]]) -> list[float]:
        """The true effect, then the exposure's population coefficient given each set."""
        total = self.total
        covariance = total @ self.errors @ total.T
        exposure, outcome = self.position[question.exposures[0]], self.position[question.outcome]
        found = [(total if question.effect == "total" else self.direct)[outcome, exposure]]
        if question.mediators:
            around = self.direct.copy()
            around[[self.position[node] for node in question.mediators]] = 0
            found = [np.linalg.inv(np.eye(len(around)) - around)[outcome, exposure]]
        for members in sets:
            used = [exposure, *(self.position[node] for node in sorted(members))]
            found.append(np.linalg.solve(covariance[np.ix_(used, used)], covariance[used, outcome])[0])
        return list(map(float, found))


def bias_spread(question: Question, nodes: Collection[str], sets: Collection[Collection[str]], seed: int) -> Floats:
    """For each set, the 5th, 50th and 95th percentile of its bias's size over drawn coefficients."""
    generator = np.random.default_rng(seed)
    effects = np.array([LinearSem.of(question.dag, nodes, generator).effects(question, sets) for _ in range(_DRAWS)])
    return np.percentile(np.abs(effects[:, 1:] - effects[:, :1]), [5, 50, 95], axis=0).T


def draw_rows(dag: Dag, rows: int, seed: int) -> dict[str, Floats]:
    """Values of every node, drawn from the DAG's linear model."""
    generator = np.random.default_rng(seed)
    model = LinearSem.of(dag, dag.variables, generator)
    noise = generator.standard_normal((rows, len(model.position)))
    values = noise @ (model.total @ np.linalg.cholesky(model.errors)).T
    return {node: values[:, model.position[node]] for node in dag.variables}

"""The DAG as the user drew it, and the plain arrows that the algorithms walk."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from fractions import Fraction

Edge = tuple[str, str]
Nodes = frozenset[str]
Effect = Literal["total", "direct"]
Population = Literal["target", "sample"]

# Readers refuse this character, so a hidden cause cannot clash with a user's name.
_HIDDEN = "\0"


def hidden_cause(pair: Edge) -> str:
    """The latent parent that a bidirected edge stands for."""
    return _HIDDEN + _HIDDEN.join(sorted(pair))


def is_hidden_cause(node: str) -> bool:
    """Whether the node stands for a bidirected edge, and is none of the user's own."""
    return node.startswith(_HIDDEN)


def spoken(node: str) -> str:
    """A node's name as it reads in a sentence."""
    if not is_hidden_cause(node):
        return node
    _, first, second = node.split(_HIDDEN)
    return f"the hidden common cause of {first} and {second}"


@dataclass(frozen=True)
class Digraph:
    """A directed graph. Neighbours are sorted, so that every search repeats exactly."""

    parents: Mapping[str, tuple[str, ...]]
    children: Mapping[str, tuple[str, ...]]

    @classmethod
    def of(cls, nodes: Iterable[str], edges: Iterable[Edge]) -> "Digraph":
        """The graph of these nodes and (tail, head) pairs."""
        parents: dict[str, list[str]] = {node: [] for node in nodes}
        children: dict[str, list[str]] = {node: [] for node in parents}
        for tail, head in sorted(edges):
            parents[head].append(tail)
            children[tail].append(head)
        return cls(
            {node: tuple(tails) for node, tails in parents.items()},
            {node: tuple(heads) for node, heads in children.items()},
        )

    @cached_property
    def size(self) -> int:
        """The number of nodes and edges."""
        return len(self.parents) + sum(map(len, self.parents.values()))

    def walks_within(self, steps: int) -> int:
        """How many walks over the whole graph a search may make. A large graph gets fewer, and never none."""
        return max(2, steps // self.size)

    def without(self, edges: Iterable[Edge]) -> "Digraph":
        """A copy that lacks these edges."""
        gone = set(edges)
        parents, children = dict(self.parents), dict(self.children)
        for head in {head for _, head in gone}:
            parents[head] = tuple(tail for tail in parents[head] if (tail, head) not in gone)
        for tail in {tail for tail, _ in gone}:
            children[tail] = tuple(head for head in children[tail] if (tail, head) not in gone)
        return Digraph(parents, children)

    def without_arrows_from(self, tails: Iterable[str]) -> "Digraph":
        """A copy in which these nodes have no children."""
        return self.without((tail, head) for tail in tails for head in self.children[tail])

    def ancestors(self, nodes: Iterable[str], avoiding: Collection[str] = ()) -> Nodes:
        """The nodes themselves, and all that reach them without touching `avoiding`."""
        return _closure(self.parents, nodes, avoiding)

    def descendants(self, nodes: Iterable[str], avoiding: Collection[str] = ()) -> Nodes:
        """The nodes themselves, and all that they reach without touching `avoiding`."""
        return _closure(self.children, nodes, avoiding)

    def find_cycle(self) -> list[str]:
        """The nodes of one cycle in the arrows' order, or nothing."""
        waiting = {node: len(tails) for node, tails in self.parents.items()}
        ready = [node for node, count in waiting.items() if count == 0]
        while ready:
            for child in self.children[ready.pop()]:
                waiting[child] -= 1
                if waiting[child] == 0:
                    ready.append(child)
        # Each node left has a parent that is left too, so going upwards must repeat a node.
        node = next((node for node, count in waiting.items() if count), None)
        if node is None:
            return []
        position: dict[str, int] = {}
        while node not in position:
            position[node] = len(position)
            node = next(parent for parent in self.parents[node] if waiting[parent])
        return list(position)[position[node] :][::-1]


def _closure(step: Mapping[str, tuple[str, ...]], start: Iterable[str], avoiding: Collection[str]) -> Nodes:
    reached = set(start)
    pending = list(reached)
    while pending:
        for node in step[pending.pop()]:
            if node not in reached and node not in avoiding:
                reached.add(node)
                pending.append(node)
    return frozenset(reached)


class Variable(NamedTuple):
    """What the DAG says of one node, besides its arrows and its role."""

    label: str | None = None
    unit: str | None = None
    columns: tuple[str, ...] = ()
    cost: "Fraction | None" = None
    position: tuple[float, float] | None = None
    """Where it is drawn: across and down, in any unit."""
    follow_up: tuple[str, str] | None = None
    """For the time to an event: the column of the time at risk, and that of whether the event ended it."""
    event_time: str | None = None
    """For an exposure: the column that counts the periods since it began."""

    @property
    def factors(self) -> tuple[str, ...]:
        """The two columns whose product it is, if it is marked as `column="a:b"`."""
        names = tuple(name.strip() for name in self.columns[0].split(":")) if len(self.columns) == 1 else ()
        return names if len(names) == 2 and all(names) else ()


@dataclass(frozen=True)
class Dag:
    """A causal diagram, with the marks and the numbers that the user put on it."""

    variables: Mapping[str, Variable]
    edges: frozenset[Edge]
    bidirected: frozenset[Edge] = frozenset()
    latent: Nodes = frozenset()
    selection: Nodes = frozenset()
    coefficients: Mapping[Edge, float] = field(default_factory=dict)
    covariances: Mapping[Edge, float] = field(default_factory=dict)
    """The coefficients of bidirected edges."""
    censoring: Nodes = frozenset()
    """The selection nodes that end a row's follow-up, and leave it in the table."""
    unit: str | None = None
    time: str | None = None
    """The two keys of a panel."""
    constant_within: Mapping[str, str] = field(default_factory=dict)
    """Each node that has one value for all the rows that share a key, with that key."""
    lag_of: Mapping[str, str] = field(default_factory=dict)
    """Each node that is an earlier value of another, with that other."""

    @cached_property
    def keys(self) -> Nodes:
        """The unit, the time, and every node that another is constant within."""
        return frozenset(filter(None, (self.unit, self.time, *self.constant_within.values())))

    def panel_marks(self, node: str) -> dict[str, str]:
        """The attributes that give a node its place in a panel."""
        marks = {
            "role": {self.unit: "unit", self.time: "time"}.get(node),
            "constant_within": self.constant_within.get(node),
            "lag_of": self.lag_of.get(node),
            "event_time": self.variables[node].event_time,
        }
        return {name: value for name, value in marks.items() if value}

    @cached_property
    def unmeasured(self) -> Nodes:
        """The latent nodes, and the hidden cause behind each bidirected edge."""
        return self.latent | {hidden_cause(pair) for pair in self.bidirected}

    @cached_property
    def arrows(self) -> Digraph:
        """The graph with each bidirected edge written as a latent parent of its two ends."""
        hidden_edges = [(hidden_cause(pair), end) for pair in sorted(self.bidirected) for end in pair]
        hidden_nodes = [cause for cause, _ in hidden_edges]
        return Digraph.of([*self.variables, *hidden_nodes], [*self.edges, *hidden_edges])

    def with_children(self, parents_of: Mapping[str, Nodes]) -> "Dag":
        """The DAG with new leaves, such as a ratio of two columns or a row filter."""
        if not parents_of:
            return self
        return replace(
            self,
            variables={**self.variables, **dict.fromkeys(parents_of, Variable())},
            edges=self.edges | {(parent, leaf) for leaf, parents in parents_of.items() for parent in parents},
        )


@dataclass(frozen=True)
class Question:
    """Which effect is wanted, and for whom."""

    dag: Dag
    exposures: tuple[str, ...]
    outcome: str
    effect: Effect = "total"
    population: Population = "target"
    mediators: tuple[str, ...] = ()
    """With these, the direct effect is all that does not pass through them. Without, it is the single arrow."""

"""What every format is read into, and the checks that all of them share."""

import math
import re
import unicodedata
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from auditor.errors import AuditError
from auditor.graph.dag import Dag, Edge, Variable
from auditor.model.dag_file import DagFile
from auditor.names import did_you_mean, folded, nearest
from auditor.readers.dag.panel_marks import KEY_ROLES, MARKS, with_panel
from auditor.redaction import MASK, redacted, shortened

MAX_NODES = 100_000
MAX_EDGES = 200_000
UNDECIDED = "undecided"

ROLES = {
    "exposure": "exposure",
    "treatment": "exposure",
    "outcome": "outcome",
    "latent": "latent",
    "unobserved": "latent",
    "unmeasured": "latent",
    "selection": "selection",
    "selected": "selection",
    "adjusted": "adjusted",
}
# Accepted as notes. What a node really is follows from the arrows.
_DESCRIPTIVE_ROLES = {"confounder", "mediator", "collider", "instrument", "proxy", "precision", "covariate"}
_NODE_KEYS = {*ROLES, *MARKS, "role", "observed", "column", "cost", "unit", "label"}
_YES, _NO = {"true", "yes", "1"}, {"false", "no", "0"}
_DOWHY_LATENT = folded("Unobserved Confounders")


class Attribute(NamedTuple):
    """The value of a node's or an edge's attribute, and the line that gives it."""

    value: str
    line: int | None


Attributes = dict[str, Attribute]


@dataclass(eq=False, repr=False)
class DagBuilder:
    """Collects nodes and edges from a reader, and checks them."""

    file: str | None
    y_points_down: bool = False
    """As it does in dagitty's `pos`. In everyone else's it points up."""
    _nodes: dict[str, tuple[Attributes, int | None]] = field(default_factory=dict)
    _edges: dict[Edge, int | None] = field(default_factory=dict)
    _bidirected: set[Edge] = field(default_factory=set)
    _coefficients: dict[Edge, float] = field(default_factory=dict)
    _covariances: dict[Edge, float] = field(default_factory=dict)

    def error(self, message: str, line: int | None = None) -> AuditError:
        """An error at a line of this DAG."""
        return AuditError(message, self.file, line)

    def node(self, name: str, line: int | None, attributes: Attributes | None = None) -> str:
        """Declare a node or add to its attributes. Returns the name in its canonical spelling."""
        if not name.isascii():
            name = unicodedata.normalize("NFC", name)
        if name not in self._nodes:
            if not name.strip() or "\0" in name:
                raise self.error("a node has an empty or unprintable name. Give it one.", line)
            self.require_room_for_nodes(len(self._nodes) + 1, line)
            self._nodes[name] = ({}, line)
        if attributes:
            self._nodes[name][0].update(attributes)
        return name

    def syntax_error(self, text: str, line: int, found: str | None, advice: str) -> AuditError:
        """`found` is None at the end of the text."""
        if found is None:
            problem = "the text ends too early. Is a closing bracket, an 'end' or an arrow's target missing?"
        else:
            excerpt = shortened(text.split("\n", line)[line - 1].strip(), 100)
            found = found.split("\n")[0][:20].strip()
            if found not in excerpt and MASK in excerpt:
                found = MASK
            problem = f"unexpected {repr(found) if found else 'end of line'} in: {excerpt}\n{advice}"
        return self.error(f"syntax error: {problem}", line)

    def require_brevity(self, text: str, most: int) -> None:
        """Raise if the text has more than `most` tokens."""
        if len(text) > most and next(islice(re.finditer(r"\w+|\S|\n", text), most, None), None):
            raise self.error(f"a DAG in this format may have {most:,} words, signs and lines at most.")

    def require_room_for_nodes(self, nodes: int, line: int | None) -> None:
        """Raise if a DAG may not have this many nodes."""
        if nodes > MAX_NODES:
            raise self.error(f"a DAG may have {MAX_NODES:,} nodes at most.", line)

    def require_room_for(self, edges: int, line: int | None) -> None:
        """Raise if a DAG may not have this many edges."""
        if edges > MAX_EDGES:
            raise self.error(f"a DAG may have {MAX_EDGES:,} arrows at most.", line)

    def edge(self, tail: str, head: str, line: int | None, attributes: Attributes, *, both: bool = False) -> None:
        """Add an arrow or, with `both`, a hidden common cause."""
        tail, head = self.node(tail, line), self.node(head, line)
        if tail == head:
            raise self.error(
                f"'{tail}' has an arrow to itself, which is a cycle. "
                f"For carry-over in time, give the earlier value its own node: {tail}_before -> {tail}",
                line,
            )
        self.require_room_for(len(self._edges) + len(self._bidirected) + 1, line)
        pair = (min(tail, head), max(tail, head)) if both else (tail, head)
        if both:
            self._bidirected.add(pair)
        else:
            self._edges.setdefault(pair, line)
        if coefficient := attributes.get("coef") or attributes.get("beta"):
            (self._covariances if both else self._coefficients)[pair] = self._number("coef", coefficient)

    def drawn_edge(self, tail: str, head: str, line: int | None, attributes: Attributes, direction: str) -> bool:
        """Add an edge as Graphviz draws it, where `direction` is its default `dir`. False if it has no arrowhead."""

        def setting(key: str) -> str:
            return attributes[key].value.lower() if key in attributes else ""

        for end in ("arrowhead", "arrowtail"):
            if "odot" in setting(end):
                raise self.error(
                    f"the edge between '{tail}' and '{head}' ends in a circle ({end}=odot), which leaves its "
                    "direction open. Say which causes which (a -> b), or mark a hidden common cause (dir=both).",
                    attributes[end].line,
                )
        self._refuse_maybe(attributes)
        direction = setting("dir") or direction
        if direction not in ("forward", "back", "both", "none"):
            raise self.error(f"dir={direction} is not a direction. Use forward, back or both.", attributes["dir"].line)
        at_head = direction in ("forward", "both") and setting("arrowhead") != "none"
        at_tail = direction in ("back", "both") and setting("arrowtail") != "none"
        if at_head:
            self.edge(tail, head, line, attributes, both=at_tail)
        elif at_tail:
            self.edge(head, tail, line, attributes)
        return at_head or at_tail

    def _refuse_maybe(self, attributes: Attributes) -> None:
        if (maybe := attributes.get("maybe")) and maybe.value.lower() not in _NO:
            raise self.error(
                f"maybe={maybe.value} is not supported: an audit needs one DAG. "
                "Decide the edge and delete the mark, or audit a DAG for each possibility.",
                maybe.line,
            )

    def undirected(self, first: str, second: str, line: int | None, arrow: str, both: str) -> AuditError:
        """The error for an edge with no direction. `arrow` and `both` show the format's own ways to give one."""
        return self.error(
            f"the edge between '{first}' and '{second}' has no direction. "
            f"Say which causes which ({arrow}), or mark a hidden common cause ({both}).",
            line,
        )

    def finish(self) -> DagFile:
        """The DAG with its marks. Raises for a cycle, or for a role that means nothing."""
        if not self._nodes:
            raise self.error("the DAG is empty. Write its arrows, as in: digraph { age -> spend }")
        marked: dict[str, dict[str, int | None]] = {role: {} for role in (*ROLES.values(), *KEY_ROLES)}
        variables, lines = {}, {}
        for name, (attributes, line) in self._nodes.items():
            roles = self._roles(name, attributes)
            for role, role_line in roles.items():
                marked[role][name] = role_line
            lines[name] = next(filter(None, roles.values()), line)
            variables[name] = self._variable(attributes) if attributes else Variable()
        dag = Dag(
            variables,
            frozenset(self._edges),
            frozenset(self._bidirected),
            latent=frozenset(marked["latent"]),
            selection=frozenset(marked["selection"]),
            coefficients=self._coefficients,
            covariances=self._covariances,
            censoring=frozenset(filter(self._is_censoring, marked["selection"])),
        )
        if cycle := dag.arrows.find_cycle():
            raise self._cycle_error(cycle)
        marks = {
            mark: {name: attributes[mark] for name, (attributes, _) in self._nodes.items() if mark in attributes}
            for mark in MARKS
        }
        if any(marks.values()) or any(marked[role] for role in KEY_ROLES):
            dag = with_panel(dag, marked, marks, self.error)
            lines |= {name: mark.line for name, mark in marks["constant_within"].items()}
        exposures, outcomes, adjusted = (tuple(marked[role]) for role in ("exposure", "outcome", "adjusted"))
        return DagFile(dag, self.file, exposures, outcomes, adjusted, lines)

    def _is_censoring(self, name: str) -> bool:
        if (mark := self._nodes[name][0].get("censoring")) is None or mark.value.lower() in _NO:
            return False
        if mark.value.lower() not in _YES:
            raise self.error(f"censoring={mark.value} of '{name}' is neither true nor false.", mark.line)
        if edge := next((edge for edge in self._edges if edge[0] == name), None):
            message = f"'{name}' is censoring, which causes nothing. Draw the arrow to '{edge[1]}' from its reasons."
            raise self.error(message, self._edges[edge])
        return True

    def _cycle_error(self, cycle: list[str]) -> AuditError:
        edges = list(zip(cycle, cycle[1:] + cycle[:1], strict=True))
        last_drawn = max(edges, key=lambda edge: self._edges[edge] or 0)
        start = cycle.index(last_drawn[1])
        names = [*cycle[start:], *cycle[: start + 1]]
        if len(names) > 40:
            names[20:-10] = ["..."]
        return self.error(
            f"the arrows form a cycle: {' -> '.join(names)}. "
            "Remove one, or give a variable's earlier and later values a node each.",
            self._edges[last_drawn],
        )

    def _roles(self, name: str, attributes: Attributes) -> dict[str, int | None]:
        """The node's roles, each with the line that gives it."""
        self._refuse_maybe(attributes)
        roles: dict[str, int | None] = {}
        for key, (value, line) in attributes.items():
            if key == "role":
                words = re.findall(r"[^\s,;]+", value.lower())
                roles |= {self._role(word, line): line for word in words if word not in _DESCRIPTIVE_ROLES}
            elif key in ROLES or key == "observed":
                if value.lower() not in _YES | _NO:
                    raise self.error(f"{key}={value} of '{name}' is neither true nor false.", line)
                if (value.lower() in _YES) != (key == "observed"):
                    roles[ROLES.get(key, "latent")] = line
            elif key not in _NODE_KEYS:
                self.refuse_near_miss(key, _NODE_KEYS - {"label"}, line)
        label = attributes.get("label")
        if any(
            len(text) >= len(_DOWHY_LATENT) and folded(text) == _DOWHY_LATENT
            for text in (name, label.value if label else "")
        ):
            roles.setdefault("latent", None)
        return roles

    def _role(self, word: str, line: int | None) -> str:
        if word == UNDECIDED:
            raise self.error(
                "this variable is still undecided. Give it its arrows, then delete [role=undecided].", line
            )
        if word not in (*ROLES, *KEY_ROLES):
            hint = did_you_mean(word, [*ROLES, *KEY_ROLES, *_DESCRIPTIVE_ROLES])
            roles = "exposure, outcome, latent, selection, unit or time"
            raise self.error(f"'{word}' is not a role.{hint} Use {roles}.", line)
        return ROLES.get(word, word)

    def refuse_near_miss(self, word: str, known: set[str], line: int | None) -> None:
        """A mistyped `latent` would silently make a hidden node count as measured."""
        if len(word) > 2 and word not in _DRAWING_WORDS:
            match = nearest(word, known, cutoff=0.75)
            if match and abs(len(match) - len(word)) <= 1:
                raise self.error(f"'{word}' means nothing in a DAG. Did you mean '{match}'?", line)

    def _variable(self, attributes: Attributes) -> Variable:
        def text(key: str) -> str | None:
            return redacted(attributes[key].value.strip()) or None if key in attributes else None

        cost = None
        if "cost" in attributes:
            from fractions import Fraction

            cost = Fraction(str(self._number("cost", attributes["cost"])))
            if cost < 0:
                raise self.error("a cost cannot be negative.", attributes["cost"].line)
        columns = (part.strip(" '\"") for part in (text("column") or "").strip("[]").split(","))
        time, event = text("time"), text("event")
        return Variable(
            text("label"),
            text("unit"),
            tuple(filter(None, columns)),
            cost,
            self._position(attributes),
            # Either word alone may be a note.
            follow_up=(time, event) if time and event else None,
            event_time=text("event_time"),
        )

    def _position(self, attributes: Attributes) -> tuple[float, float] | None:
        """It only places a box, so one that is no pair of numbers is passed over."""
        try:
            x, y = map(float, attributes["pos"].value.strip("[]()! ").replace(",", " ").split()[:2])
        except (KeyError, ValueError):
            return None
        return (x, y if self.y_points_down else -y) if abs(x) + abs(y) < 1e12 else None

    def _number(self, key: str, attribute: Attribute) -> float:
        try:
            number = float(attribute.value)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{key}={attribute.value} is not a number. Write it like 1.5.", attribute.line)
        return number


# Common in drawings, and either close to one of our words or too frequent to be worth comparing.
_DRAWING_WORDS = {"pos", "shape", "style", "color", "colour", "fillcolor", "fontname", "fontsize", "count"}

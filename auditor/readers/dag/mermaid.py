"""Mermaid flowcharts. A node's ID is its name, and its classes are its roles."""

import html
import re
from functools import cache
from itertools import product
from pathlib import Path

from lark import Lark, ParseTree, Token, Tree, UnexpectedInput, UnexpectedToken

from auditor.names import did_you_mean
from auditor.readers.dag.builder import ROLES, Attribute, DagBuilder
from auditor.readers.dag.panel_marks import KEY_ROLES, MARKS

_HEADER = re.compile(
    r"(?:\s*---\n(?:.*\n)*?---\n)?(?:\s|%%\{(?s:.*?)\}%%|%%.*)*+"
    r"(?:flowchart(?:-elk)?|graph)(?:[ \t]+(?:T[BD]|BT|RL|LR|[<>^v])(?!\w))?",
    re.IGNORECASE,
)
_SETTING = re.compile(r"""(\w+)\s*:\s*(?:"([^"]*)"|([^,}\n]*))""")
_ADVICE = 'An arrow is written a --> b, and a label with brackets needs quotes: a["text (more)"].'


def read_mermaid(text: str, builder: DagBuilder) -> None:
    """Add the text's nodes and edges to the builder."""
    header = _HEADER.match(text)
    assert header is not None
    tree = _parse(re.sub(r".", " ", header[0]) + text[header.end() :] + "\n", builder)
    statements: list[ParseTree] = list(tree.iter_subtrees_topdown())  # type: ignore[no-untyped-call]
    boxes = {_box_name(_tokens(part)[0]) for part in statements if part.data == "subgraph"}
    names: set[str] = set()
    for chain in (part for part in statements if part.data == "chain"):
        names |= _read_chain(chain, boxes, builder)
    for classes in (_tokens(part)[0] for part in statements if part.data == "classes"):
        _read_class_statement(classes, names, builder)


@cache
def _parser() -> Lark:
    return Lark(Path(__file__).with_suffix(".lark").read_text(encoding="utf-8"), parser="lalr")


def _parse(text: str, builder: DagBuilder) -> ParseTree:
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        is_at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        found = None if is_at_end else text[error.pos_in_stream or 0 :][:20]
        raise builder.syntax_error(text, max(error.line, 1), found, _ADVICE) from None


def _tokens(tree: ParseTree) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def _branches(tree: ParseTree) -> list[ParseTree]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _box_name(opening: str) -> str:
    return opening.removeprefix("subgraph").split("[")[0].strip()


def _read_chain(chain: ParseTree, boxes: set[str], builder: DagBuilder) -> set[str]:
    groups = [[_tokens(node) for node in _branches(group)] for group in _branches(chain)]
    for tails, link, heads in zip(groups, _tokens(chain), groups[1:], strict=False):
        builder.require_room_for(len(tails) * len(heads), link.line)
        for (tail, *_), (head, *_) in product(tails, heads):
            if not link.endswith("~"):
                _read_link(str(tail), link, str(head), boxes, builder)
    names = set()
    for name, *details in (node for group in groups for node in group):
        # `e1@{ animate: true }` styles an edge, and is no node.
        styles_edge = any(re.search(r"\b(animat\w+|curve)\s*:", part) for part in details if part[0] == "@")
        if name not in boxes and not styles_edge:
            names.add(str(name))
            _read_node(name, details, builder)
    return names


def _read_link(tail: str, link: Token, head: str, boxes: set[str], builder: DagBuilder) -> None:
    for box in {tail, head} & boxes:
        raise builder.error(f"'{box}' is a subgraph, not a variable. Draw arrows to its members.", link.line)
    start = re.sub(r"^\w+@", "", link)[0]
    if not link.endswith(">") or start in "ox":
        raise builder.undirected(tail, head, link.line, "a --> b", "a <--> b")
    builder.edge(tail, head, link.line, {}, both=start == "<")


def _read_node(name: Token, details: list[Token], builder: DagBuilder) -> None:
    builder.node(str(name), name.line)
    for detail in details:
        label = None
        if detail.type == "CLASS":
            _give_class(str(name), detail[3:], detail.line, builder)
        elif detail.type == "SHAPE":
            quoted = re.search(r'(?s)"(.*)"', detail)
            label = quoted[1] if quoted else detail.strip("()[]{}>/\\")
        else:
            settings = {key: quoted or bare for key, quoted, bare in _SETTING.findall(detail)}
            label = settings.get("label")
            marks = {key: Attribute(settings[key], detail.line) for key in (*MARKS, "column") if key in settings}
            builder.node(str(name), name.line, marks)
        if label:
            builder.node(str(name), name.line, {"label": Attribute(_plain_label(label), detail.line)})


def _read_class_statement(statement: Token, names: set[str], builder: DagBuilder) -> None:
    _, *words = re.sub(r"\s*,\s*", ",", statement.split("%%")[0]).split()
    if len(words) != 2:
        raise builder.error("syntax error: write a class statement as: class a,b latent", statement.line)
    for name, style in product(*(word.split(",") for word in words)):
        if name in names:
            _give_class(name, style, statement.line, builder)
        elif style.lower() in ROLES:
            raise builder.error(f"'{name}' is not in the DAG.{did_you_mean(name, names)}", statement.line)


def _give_class(name: str, style: str, line: int | None, builder: DagBuilder) -> None:
    if style.lower() in ROLES:
        builder.node(name, line, {style.lower(): Attribute("true", line)})
    elif style.lower() in KEY_ROLES:
        builder.node(name, line, {"role": Attribute(style, line)})
    else:
        builder.refuse_near_miss(style.lower(), set(ROLES), line)


def _plain_label(label: str) -> str:
    text = re.sub(r"</?[a-zA-Z][^>]*>", " ", label.strip("`"))
    text = re.sub(r"(?<!&)#(\w+);", lambda code: f"&{'#' * code[1].isdigit()}{code[1]};", text)
    return " ".join(html.unescape(text).split())

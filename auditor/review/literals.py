"""Adding a name to a literal list or formula, or taking one out, with the rest of the text left as it is."""

import ast
import io
import re
import tokenize
from collections.abc import Collection, Iterator
from itertools import accumulate

from auditor.readers.formula import PIECES

Span = tuple[int, int]
_List = ast.List | ast.Tuple | ast.Set


class Code:
    """A script's text, with the lists and formulas that may hold a model's features."""

    def __init__(self, text: str, near: Collection[int], columns: Collection[str], outcomes: Collection[str]) -> None:
        """Only literals that name one of the model's `columns` are edited; those on the `near` lines first."""
        self.text, self._lines = text, text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        nodes = sorted(
            _literals(ast.parse(text)),
            key=lambda node: not any(node.lineno <= line <= (node.end_lineno or 0) for line in near),
        )
        self._lists: list[_List] = []
        self._formulas: list[tuple[ast.Constant, str]] = []
        for node in nodes:
            if isinstance(node, _List):
                names = list(_strings(node).values())
                # A list with the outcome in it chooses the frame's columns, which other code may need.
                if not node.elts or (
                    any(_mentions(name, columns) for name in names) and set(outcomes).isdisjoint(names)
                ):
                    self._lists.append(node)
            elif isinstance(node.value, str) and re.search("[~+]", node.value) and _mentions(node.value, columns):
                self._formulas.append((node, node.value))

    def without(self, names: Collection[str]) -> Iterator[str]:
        """The text as each literal, edited alone, would leave it."""
        for node, formula in self._formulas:
            if (places := self._places(node)) and (
                spans := _terms_to_delete(formula, *_right_side(formula), names)
            ) is not None:
                gone = {places[index] for start, end in spans for index in range(start, end)}
                yield "".join(letter for place, letter in enumerate(self.text) if place not in gone)
        for members in self._lists:
            for part, text in _strings(members).items():
                if _mentions(text, names) and "~" not in text:
                    yield self._without_element(members, part)

    def with_name(self, name: str, as_term: str) -> Iterator[str]:
        """The text as each literal would leave it, if it alone gained the name."""
        for node, formula in sorted(self._formulas, key=lambda each: "~" not in each[1]):
            if places := self._places(node):
                start, end = _right_side(formula)
                last = places[max(start + len(formula[start:end].rstrip()), 1) - 1] + 1
                plus = "+" if re.search(r"\S\+\S", formula) else " + "
                for term in dict.fromkeys([as_term, as_term.replace('"', "'")]):
                    yield f"{self.text[:last]}{plus}{term}{self.text[last:]}"
        for members in self._lists:
            yield from (self._with_element(members, element) for element in dict.fromkeys([name, as_term]))

    def _span(self, node: ast.expr) -> Span:
        ends = ((node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset))
        start, end = (
            self._starts[line - 1] + len(self._lines[line - 1].encode()[:offset].decode()) for line, offset in ends
        )
        return start, end

    def _places(self, node: ast.Constant) -> list[int] | None:
        """Where each letter of a string is in the text. None for one with escapes."""
        start, end = self._span(node)
        wrapped = f"({self.text[start:end]})"
        starts = [0, *accumulate(len(line) + 1 for line in wrapped.split("\n"))]
        places: list[int] = []
        for token in tokenize.generate_tokens(io.StringIO(wrapped).readline):
            if token.type == tokenize.STRING and (opening := re.match(r"""(\w*)(\"\"\"|'''|"|')""", token.string)):
                first = start - 1 + starts[token.start[0] - 1] + token.start[1]
                places += range(first + opening.end(), first + len(token.string) - len(opening[2]))
        return places if "".join(self.text[place] for place in places) == node.value else None

    def _without_element(self, parent: _List, element: ast.expr) -> str:
        text, (start, end) = self.text, self._span(element)
        comma = re.compile(r"[ \t]*,[ \t]*").match(text, end)
        before, after = text[:start], text[comma.end() if comma else end :]
        starts_line = not before[before.rfind("\n") + 1 :].strip()
        if starts_line and after.startswith("\n"):
            return before[: before.rfind("\n") + 1] + after[1:]
        if not comma and not starts_line:
            keeps_comma = isinstance(parent, ast.Tuple) and len(parent.elts) == 2
            before = before.rstrip(" ") if keeps_comma else re.sub(r",[ \t]*\Z", "", before)
        elif after[:1] in "\n])}" and not starts_line:
            before = before.rstrip(" ")
        return before + after

    def _with_element(self, parent: _List, name: str) -> str:
        text = self.text
        if not parent.elts:
            inside = self._span(parent)[0] + 1
            return f'{text[:inside]}"{name}"{"," * isinstance(parent, ast.Tuple)}{text[inside:]}'
        quote = text[self._span(list(_strings(parent))[-1])[1] - 1]
        element = quote + name.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote
        start, end = self._span(parent.elts[-1])
        indent = text[text.rfind("\n", 0, start) + 1 : start]
        rest = re.compile(r"([ \t]*,)?[ \t]*(#.*)?\n").match(text, end)
        if indent.strip() or not rest or parent.elts[-1].end_lineno == parent.end_lineno:
            return f"{text[:end]}, {element}{text[end:]}"
        comma_before, comma_after = ("", ",") if rest[1] else (",", "")
        return f"{text[:end]}{comma_before}{rest[0]}{indent}{element}{comma_after}\n{text[rest.end() :]}"


def _literals(tree: ast.AST) -> Iterator[_List | ast.Constant]:
    """Lists and strings that are written out, and not a part of something computed."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, _List | ast.Constant):
            yield node
        if not isinstance(
            node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp | ast.JoinedStr | ast.Compare
        ):
            pending += reversed(list(ast.iter_child_nodes(node)))


def _strings(node: _List) -> dict[ast.expr, str]:
    return {part: part.value for part in node.elts if isinstance(part, ast.Constant) and isinstance(part.value, str)}


def _mentions(text: str, names: Collection[str]) -> bool:
    return any(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w(])", text) for name in names if name in text)


def _split(text: str, start: int, end: int, operators: Collection[str]) -> list[Span]:
    """The parts between these operators, outside brackets and quotes."""
    parts, depth = [], 0
    for piece in PIECES.finditer(text, start, end):
        depth += (piece[0] in ("(", "[", "{")) - (piece[0] in (")", "]", "}"))
        if depth == 0 and piece[0] in operators:
            parts.append((start, piece.start()))
            start = piece.end()
    return [*parts, (start, end)]


def _right_side(formula: str) -> Span:
    """Without the sections after a bar."""
    return _split(formula, *_split(formula, 0, len(formula), ["~"])[:2][-1], ["|"])[0]


def _terms_to_delete(text: str, start: int, end: int, names: Collection[str], operator: str = "+") -> list[Span] | None:
    """None when nothing would be left."""
    parts = [_trimmed(text, *part) for part in _split(text, start, end, ["+", "-"] if operator == "+" else [operator])]
    inside = [_within_term(text, *part, names, operator) for part in parts]
    if all(spans is None for spans in inside):
        return None
    deleted: list[Span] = []
    for position, spans in enumerate(inside):
        if spans is not None:
            deleted += spans
        elif any(each is not None for each in inside[:position]):
            deleted.append((parts[position - 1][1], parts[position][1]))
        else:
            gap = text[parts[position][1] : parts[position + 1][0]]
            deleted.append(
                (parts[position][0], parts[position][1] + gap.index("-") if "-" in gap else parts[position + 1][0])
            )
    return deleted


def _within_term(text: str, start: int, end: int, names: Collection[str], operator: str) -> list[Span] | None:
    if not _mentions(text[start:end], names):
        return []
    if operator == "+":
        return _terms_to_delete(text, start, end, names, "*")
    if group := re.fullmatch(r"\((.*)\)(?:\s*\*\*\s*\d+)?", text[start:end], re.DOTALL):
        return _terms_to_delete(text, start + 1, start + group.end(1), names)
    return None


def _trimmed(text: str, start: int, end: int) -> Span:
    part = text[start:end]
    return (end - len(part.lstrip()), start + len(part.rstrip())) if part.strip() else (start, start)

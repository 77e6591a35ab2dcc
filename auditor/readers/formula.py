"""The algebra of Wilkinson formulas, as patsy, formulaic, bambi, pyfixest and linearmodels write them.

Each factor stays a piece of Python text here. Nothing is evaluated.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate, combinations

from auditor.model.lineage import Unreadable
from auditor.records import record

MAX_TERMS = 5000

FormulaTerm = tuple[str, ...]
_INTERCEPT: FormulaTerm = ()
_NO_INTERCEPT: FormulaTerm = ("0",)
PIECES = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\*\*|\|\||%in%|\S|\s+""")
_SHARED_OPERATORS = frozenset({"~", "+", "-", "*", "/", ":", "**"})


@record
class Grammar:
    """Where one library's formulas differ from another's."""

    operators: frozenset[str] = frozenset()
    """Those of `^`, `|`, `||` and `%in%` that it has. Any other symbol is Python's, and part of a factor."""
    implied_intercept: bool = True
    adds_negatives: bool = True
    """Whether `a + -1` takes the intercept out."""
    sorts_factors: bool = True
    """Whether `- b:a` takes `a:b` out."""


@dataclass(eq=False, repr=False)
class Formula:
    """A formula's terms, multiplied out."""

    targets: list[FormulaTerm] = field(default_factory=list)
    terms: list[FormulaTerm] = field(default_factory=list)
    intercept: bool = True
    groups: list[FormulaTerm] = field(default_factory=list)
    """Fixed effects, and the groups that have a random intercept."""
    random_slopes: list[FormulaTerm] = field(default_factory=list)
    endogenous: list[FormulaTerm] = field(default_factory=list)
    instruments: list[FormulaTerm] = field(default_factory=list)


def _tokens(text: str, grammar: Grammar) -> list[str]:
    """Operators, grouping brackets, and each factor whole."""
    tokens: list[str] = []
    factor, depth, operators = "", 0, _SHARED_OPERATORS | grammar.operators
    for piece in PIECES.findall(text):
        opens_group = piece in "([" and not factor.strip()
        if depth == 0 and (piece in operators or piece in ")]" or opens_group):
            tokens += filter(None, (factor.strip(), piece))
            factor = ""
        else:
            depth += (piece in "([{") - (piece in ")]}")
            factor += piece
    return [*tokens, *filter(None, [factor.strip()])]


def parse_formula(text: str, grammar: Grammar, every_column: Callable[[], list[str]] = list) -> Formula:
    """The terms of a formula. `every_column` gives what a `.` stands for."""
    return _Parser(_tokens(text, grammar), grammar, every_column).formula()


def expand_stepwise(text: str) -> list[str]:
    """pyfixest's `sw(a, b)`, `csw(a, b)` and `mvsw(a, b)`, as one formula for each step."""
    match = re.search(r"\b(c|mv|)sw(0?)\(((?:[^()]|\([^()]*\))*)\)", text)
    if match is None:
        return [text]
    kind, steps = match[1], re.split(r",(?![^(]*\))", match[3])
    if (2 ** len(steps) if kind == "mv" else len(steps) + 1) ** text.count("sw") > MAX_TERMS:
        raise Unreadable("stands for too many formulas")
    if kind == "c":
        steps = list(accumulate(steps, "{} + {}".format))
    elif kind == "mv":
        steps = [" + ".join(chosen) for size in range(len(steps)) for chosen in combinations(steps, size + 1)]
    if match[2] or kind == "mv":
        steps.insert(0, "1")
    return [formula for part in steps for formula in expand_stepwise(text.replace(match[0], part))]


def _unique(terms: list[FormulaTerm]) -> list[FormulaTerm]:
    first_spelling = {frozenset(term): term for term in reversed(terms)}
    return list(dict.fromkeys(first_spelling[frozenset(term)] for term in terms))


def _crossed(left: list[FormulaTerm], right: list[FormulaTerm]) -> list[FormulaTerm]:
    if len(left) * len(right) > MAX_TERMS:
        raise Unreadable(f"has more than {MAX_TERMS} terms")
    return _unique([tuple(dict.fromkeys(first + second)) for first in left for second in right])


class _Parser:
    def __init__(self, tokens: list[str], grammar: Grammar, every_column: Callable[[], list[str]]) -> None:
        self.tokens = tokens[::-1]
        self.grammar = grammar
        self.every_column = every_column
        self.result = Formula()

    def _accept(self, *options: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in options else None

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise Unreadable(f"has a formula that lacks a '{token}'")

    def formula(self) -> Formula:
        result = self.result
        result.targets = self._sum([])
        self._expect("~")
        terms = self._sum([_INTERCEPT] if self.grammar.implied_intercept else [])
        while self._accept("|"):
            section = self._sum([])
            if self._accept("~"):
                terms += self._instrumented(section)
            else:
                result.groups += section
        if self.tokens:
            raise Unreadable(f"has a formula with an unexpected '{self.tokens[-1]}'")
        result.intercept = _INTERCEPT in terms
        result.terms = _unique([term for term in terms if term not in (_INTERCEPT, _NO_INTERCEPT)])
        result.groups = [term for term in result.groups if term not in (_INTERCEPT, _NO_INTERCEPT)]
        return result

    def _instrumented(self, endogenous: list[FormulaTerm]) -> list[FormulaTerm]:
        self.result.endogenous += endogenous
        self.result.instruments += self._sum([])
        return endogenous

    def _sum(self, terms: list[FormulaTerm]) -> list[FormulaTerm]:
        sign = self._accept("+", "-") or "+"
        while sign:
            operand = self._product()
            if operand == [_NO_INTERCEPT]:
                operand, sign = [_INTERCEPT], "+" if sign == "-" else "-"
            if sign == "+":
                terms += operand
            else:
                key = frozenset if self.grammar.sorts_factors else tuple
                gone = set(map(key, operand))
                terms = [term for term in terms if key(term) not in gone]
            sign = self._accept("+", "-") or ""
            if sign == "+" and self.tokens[-2:] == ["1", "-"] and not self.grammar.adds_negatives:
                del self.tokens[-2:]
                sign = self._accept("+", "-") or ""
            elif sign == "+":
                sign = self._accept("+", "-") or sign
        return _unique(terms)

    def _product(self) -> list[FormulaTerm]:
        terms = self._interaction()
        while operator := self._accept("*", "/", "%in%"):
            right = self._interaction()
            if operator == "%in%":
                terms, right = right, terms
            if operator == "*":
                terms = _unique(terms + right + _crossed(terms, right))
            else:
                terms = terms + _crossed([tuple(dict.fromkeys(part for term in terms for part in term))], right)
        return terms

    def _interaction(self) -> list[FormulaTerm]:
        terms = self._power()
        # Between names, pyfixest's ^ joins fixed effects.
        while self._accept(":", "^"):
            terms = _crossed(terms, self._power())
        return terms

    def _power(self) -> list[FormulaTerm]:
        terms = base = self._operand()
        while len(self.tokens) > 1 and self.tokens[-1] in ("**", "^") and self.tokens[-2].isdigit():
            self.tokens.pop()
            for _ in range(min(int(self.tokens.pop()), len(base)) - 1):
                terms = _unique(terms + _crossed(terms, base))
            base = terms
        return terms

    def _is_before_bar(self) -> bool:
        depth = 0
        for token in reversed(self.tokens):
            depth += (token == "(") - (token == ")")
            if depth < 0 or (depth == 0 and token in ("|", "||")):
                return depth == 0
        return False

    def _random_effect(self) -> list[FormulaTerm]:
        """`(x | group)`, which adds no fixed term."""
        slopes = self._sum([_INTERCEPT])
        self._accept("|", "||")
        groups = self._sum([])
        self.result.groups += groups if _INTERCEPT in slopes else []
        self.result.random_slopes += filter(None, slopes)
        return []

    def _operand(self) -> list[FormulaTerm]:
        if self._accept("("):
            terms = self._random_effect() if self._is_before_bar() else self._sum([])
            self._expect(")")
            return terms
        if self._accept("["):
            endogenous = self._sum([])
            self._expect("~")
            terms = self._instrumented(endogenous)
            self._expect("]")
            return terms
        if not self.tokens or self.tokens[-1] in {*_SHARED_OPERATORS, *self.grammar.operators, ")", "]"}:
            raise Unreadable("has a formula with a term missing")
        token = self.tokens.pop()
        if token == ".":
            targets = {part for term in self.result.targets for part in term}
            return [
                (name if name.isidentifier() else f"`{name}`",) for name in self.every_column() if name not in targets
            ]
        return [_INTERCEPT if token == "1" else (_without_spaces(token),)]


def _without_spaces(factor: str) -> str:
    """So that `- I(a**2)` removes `I(a ** 2)`."""
    if factor.startswith("{") and factor.endswith("}"):
        factor = f"I({factor[1:-1]})"
    quoted_or_spaced = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?<=\w)\s(?=\s*\w))|\s+"""
    return re.sub(quoted_or_spaced, lambda match: match[1] or "", factor)

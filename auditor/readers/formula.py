"""The algebra of Wilkinson formulas, as patsy, formulaic, bambi, pyfixest and linearmodels write them.

Each factor stays a piece of Python text here. Nothing is evaluated.
"""

import re
from dataclasses import dataclass, field

from auditor.model.lineage import Unreadable

MAX_TERMS = 5000

FormulaTerm = tuple[str, ...]
_INTERCEPT: FormulaTerm = ()
_NO_INTERCEPT: FormulaTerm = ("0",)
PIECES = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\*\*|\|\||\S|\s+""")
_OPERATORS = {"~", "+", "-", "*", "/", ":", "**", "^", "|", "||"}


@dataclass
class Formula:
    targets: list[FormulaTerm] = field(default_factory=list)
    terms: list[FormulaTerm] = field(default_factory=list)
    intercept: bool = True
    groups: list[FormulaTerm] = field(default_factory=list)
    """Fixed effects, and the groups of random effects."""
    endogenous: list[FormulaTerm] = field(default_factory=list)
    instruments: list[FormulaTerm] = field(default_factory=list)


def _tokens(text: str) -> list[str]:
    """Operators, grouping brackets, and each factor whole."""
    tokens: list[str] = []
    factor, depth = "", 0
    for piece in PIECES.findall(text):
        opens_group = piece in "([" and not factor.strip()
        if depth == 0 and (piece in _OPERATORS or piece in ")]" or opens_group):
            tokens += filter(None, (factor.strip(), piece))
            factor = ""
        else:
            depth += (piece in "([{") - (piece in ")]}")
            factor += piece
    return [*tokens, *filter(None, [factor.strip()])]


def parse_formula(text: str, every_column: list[str] | None = None, implied_intercept: bool = True) -> Formula:
    """`every_column` is what a `.` stands for."""
    return _Parser(_tokens(text), every_column or []).formula(implied_intercept)


def has_dot(text: str) -> bool:
    return "." in _tokens(text)


def expand_stepwise(text: str) -> list[str]:
    """pyfixest's `sw(a, b)` and `csw(a, b)`, as one formula for each step."""
    match = re.search(r"\b(c?)sw(0?)\(((?:[^()]|\([^()]*\))*)\)", text)
    if match is None:
        return [text]
    options = re.split(r",(?![^(]*\))", match[3])
    steps = [" + ".join(options[: end + 1]) for end in range(len(options))] if match[1] else options
    texts = [text[: match.start()] + part + text[match.end() :] for part in ["1"] * bool(match[2]) + steps]
    if len(texts) ** text.count("sw") > MAX_TERMS:
        raise Unreadable("stands for too many formulas")
    return [formula for part in texts for formula in expand_stepwise(part)]


def _unique(terms: list[FormulaTerm]) -> list[FormulaTerm]:
    first_spelling = {frozenset(term): term for term in reversed(terms)}
    return list(dict.fromkeys(first_spelling[frozenset(term)] for term in terms))


def _crossed(left: list[FormulaTerm], right: list[FormulaTerm]) -> list[FormulaTerm]:
    if len(left) * len(right) > MAX_TERMS:
        raise Unreadable(f"has more than {MAX_TERMS} terms")
    return _unique([tuple(dict.fromkeys(first + second)) for first in left for second in right])


class _Parser:
    def __init__(self, tokens: list[str], every_column: list[str]) -> None:
        self.tokens = tokens[::-1]
        self.every_column = every_column
        self.result = Formula()

    def _accept(self, *options: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in options else None

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise Unreadable(f"has a formula that lacks a '{token}'")

    def formula(self, implied_intercept: bool) -> Formula:
        result = self.result
        result.targets = self._sum([])
        self._expect("~")
        terms = self._sum([_INTERCEPT] if implied_intercept else [])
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
                gone = {frozenset(term) for term in operand}
                terms = [term for term in terms if frozenset(term) not in gone]
            sign = self._accept("+", "-") or ""
            if sign == "+":
                sign = self._accept("+", "-") or sign
        return _unique(terms)

    def _product(self) -> list[FormulaTerm]:
        terms = self._interaction()
        while operator := self._accept("*", "/"):
            right = self._interaction()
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

    def _operand(self) -> list[FormulaTerm]:
        if self._accept("("):
            terms = self._sum([])
            if self._accept("|", "||"):
                self.result.groups += self._sum([])
                terms = [term for term in terms if term]
            self._expect(")")
            return terms
        if self._accept("["):
            endogenous = self._sum([])
            self._expect("~")
            terms = self._instrumented(endogenous)
            self._expect("]")
            return terms
        if not self.tokens or self.tokens[-1] in _OPERATORS | {")", "]"}:
            raise Unreadable("has a formula with a term missing")
        token = self.tokens.pop()
        if token == ".":
            targets = {part for term in self.result.targets for part in term}
            return [
                (name if name.isidentifier() else f"`{name}`",) for name in self.every_column if name not in targets
            ]
        return [_INTERCEPT if token == "1" else (_without_spaces(token),)]


def _without_spaces(factor: str) -> str:
    """So that `- I(a**2)` removes `I(a ** 2)`."""
    if factor.startswith("{") and factor.endswith("}"):
        factor = f"I({factor[1:-1]})"
    quoted_or_spaced = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?<=\w)\s(?=\s*\w))|\s+"""
    return re.sub(quoted_or_spaced, lambda match: match[1] or "", factor)

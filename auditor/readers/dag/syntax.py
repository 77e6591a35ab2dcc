"""Parsing with a grammar, and saying where it went wrong."""

from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from auditor.readers.dag.draft import Draft


@cache
def _parser(grammar: str) -> Lark:
    return Lark((Path(__file__).parent / grammar).read_text(encoding="utf-8"), parser="lalr")


def parse(grammar: str, text: str, draft: Draft, advice: str) -> Any:
    try:
        return _parser(grammar).parse(text)
    except UnexpectedInput as error:
        line = max(error.line, 1)
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            problem = "the text ends too early. Is a closing bracket, an 'end' or an arrow's target missing?"
        else:
            found = error.char if isinstance(error, UnexpectedCharacters) else text[error.pos_in_stream or 0 :]
            found = found.split("\n")[0][:20].strip()
            excerpt = text.split("\n")[line - 1].strip()[:100]
            what = f"'{found}'" if found else "end of line"
            problem = f"unexpected {what} in: {excerpt}\n{advice}"
        raise draft.error(f"syntax error: {problem}", line) from None

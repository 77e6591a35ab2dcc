"""The f-strings of Python 3.12, whose fields may reuse the quotes around them, as Python 3.11 can parse them."""

import re

_STRING = r"""(?s:\"\"\"(?:\\.|.)*?\"\"\"|'''(?:\\.|.)*?''')|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_TOKEN = rf"""#.*|(?<!\w)(?i:fr?|rf)(?P<quote>"(?!"")|'(?!''))|{_STRING}"""
_IN_FIELD = rf"[{{}}]|{_STRING}"
_OTHER = {'"': "'", "'": '"'}


def with_older_f_strings(text: str) -> str:
    """Every byte keeps its place. A field that has no older spelling becomes a name that is not defined."""
    pieces, done = [], 0
    while token := re.compile(_TOKEN).search(text, done):
        pieces.append(text[done : token.end()])
        done = token.end()
        while token["quote"] and (part := re.compile(rf"\\.|\{{\{{|[{{\n{token['quote']}]").search(text, done)):
            end = _end_of_field(text, part.start()) if part[0] == "{" else part.end()
            field = text[part.start() : end]
            pieces += [text[done : part.start()], _respelled(field, token["quote"]) if part[0] == "{" else field]
            done = end
            if part[0] in (token["quote"], "\n"):
                break
    return "".join([*pieces, text[done:]])


def _end_of_field(text: str, start: int) -> int:
    depth = 0
    for part in re.compile(_IN_FIELD).finditer(text, start):
        depth += {"{": 1, "}": -1}.get(part[0], 0)
        if depth == 0:
            return part.end()
    return start + 1


def _respelled(field: str, quote: str) -> str:
    if "\n" in field or not (quote in field or "\\" in field):
        return field
    if _OTHER[quote] in field or "\\" in field:
        return "{" + "_" * (len(field.encode()) - 2) + "}"
    return field.replace(quote, _OTHER[quote])

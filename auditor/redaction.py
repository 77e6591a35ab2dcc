"""Hiding passwords and tokens in text that is about to be shown.

A secret is known by what stands around it, so text is redacted before it is cut to length: use `shortened`.
"""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache, lru_cache
from typing import TypeVar, cast

MASK = "***"

_Record = TypeVar("_Record")

_PASSWORD = r"pass(?:word|wd|phrase)|pwd"
_NAME = (
    rf"(?:{_PASSWORD}|(?<![a-z])(?:pass|pw|sig)|secret|token|credentials?|signature|authorization"
    r"|(?:api|access|account|auth|private|secret|subscription)[_-]?key)"
)
_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
# In a notebook's JSON, a quote has a backslash before it.
_LITERAL = rf"""(?:\\".*?\\"|{_STRING})"""
_BARE = r"""[^\s"'`;&,)\\]++"""
_SCHEME = r"(?<![\w+.-])[a-z][\w+.-]++:/{1,2}+"
# Each hides its group `secret`. A path has lost one of a URL's two slashes.
_SECRETS = (
    # scheme://user:password@host. People leave @, / and # in a password unescaped.
    rf"""{_SCHEME}[^\s:/"']*+:(?!\d+/)(?P<secret>[^\s"]{{1,500}})@""",
    rf"""{_SCHEME}[^\s:/"']*+:(?P<secret>\d+/[^\s"'?]{{0,200}})@(?=[\w.-]+[:/"'])""",
    # https://token@host
    r"""https?:/{1,2}+(?P<secret>[^\s:/"'@]++)@""",
    # user:password@host with no scheme, and Oracle's user/password@host
    r"""(?:["']|thin:)\w++[:/](?P<secret>[^\s"'/@]++)@(?=[\w/(])""",
    # Tokens that begin with their issuer's prefix, and a key in a query string with no URL before it
    r"\b(?-i:gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk-|hf_|dapi|AKIA|eyJ)(?P<secret>(?=[\w.-]*\d)[\w.-]{16,})",
    rf"[?&]key=(?P<secret>{_BARE})",
    # password="x", "password": "x", PASSWORD: str = "x", environ["TOKEN"] = "x", getenv("TOKEN", "x")
    rf"""(?:{_NAME}|\bkey)(?:(?:\\?["']\]?|:\ *str)?\ *=|\\?["']\ *:)"""
    rf"""\ *[rbf]{{0,2}}(?P<secret>{_LITERAL})(?<!["']["'])""",
    rf"""(?:getenv|\.get|setdefault)\(\\?["']\w*{_NAME}\\?["'],\ *(?P<secret>{_LITERAL})""",
    # PWD={a;b} and token=x in a connection string, and password: x in settings
    rf"{_NAME}=(?![=(\[]|[rbf]{{0,2}}[\\\"'])(?P<secret>\{{[^}}\n]*+\}}++|[^\s\"'`;&\\]++)",
    rf"(?:{_PASSWORD})(?:\ +=|:)\ +(?!=)(?P<secret>{_STRING}|{_BARE})",
    rf"\b(?:bearer|authorization:\ *\w+)\ +(?P<secret>{_BARE})",
)
_URL = rf"""{_SCHEME}[^\s"'`]++"""
# Any value of a query string, and a part of the path that is too long and mixed to be a word.
_IN_URL = r"(?<==)[^&;#]+|(?<=\?)[^&;#=]++(?!=)|(?<=[/:])(?=[\w-]*\d)(?=[\w-]*[^\W_]{16})[\w-]{20,}"
# Which argument of a login is the secret depends on the library, so all its strings are hidden.
_LOGIN = (
    r"(?:(?:connect|connection|create_engine|login|auth|client|credentials?|url\.create)\(|auth\ *=\ *[(\[])"
    rf"(?:{_STRING}|\((?:{_STRING}|[^()\"'\n])*+\)|[^()\"'\n])*+"
)
_CLUES = (
    *(":/", "@", "pass", "pw", "sig", "secret", "token", "key", "auth", "bearer", "credential"),
    *("connect", "create", "login", "client"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "sk-", "hf_", "dapi", "akia", "eyj"),
)


@lru_cache(maxsize=4096)
def redacted(text: str) -> str:
    """The text with a mask for each password, token or key that its form gives away."""
    if not _may_have_secret(text):
        return text
    text = _compiled(_LOGIN).sub(lambda call: _compiled(_LITERAL).sub(f'"{MASK}"', call[0]), text)
    for pattern in _SECRETS:
        text = _compiled(pattern).sub(_masked, text)
    return _compiled(_URL).sub(lambda url: _compiled(_IN_URL).sub(MASK, url[0]), text)


@lru_cache(maxsize=4096)
def shortened(text: str, most: int) -> str:
    """The first line of the text, redacted, in `most` characters at most."""
    line = redacted(text.partition("\n")[0])
    return line if len(line) <= most else line[: most - 3] + "..."


def redacted_record(record: _Record) -> _Record:
    """A result, or a tuple or a mapping of results, with all its text redacted. What has no secret is not copied."""
    done: dict[int, object] = {}

    def visit(value: object) -> object:
        if id(value) not in done:
            done[id(value)] = cleaned(value)
        return done[id(value)]

    def cleaned(value: object) -> object:
        if isinstance(value, str):
            return value if (text := redacted(value)) == value else text
        if isinstance(value, tuple):
            parts = tuple(map(visit, value))
            return value if parts == value else parts
        if isinstance(value, Mapping):
            items = [(visit(key), visit(part)) for key, part in value.items()]
            return value if items == list(value.items()) else dict(items)
        if is_dataclass(value) and not isinstance(value, type):
            old = {field.name: getattr(value, field.name) for field in fields(value)}
            changed = {name: visit(part) for name, part in old.items() if visit(part) is not part}
            return replace(value, **changed) if changed else value
        return value

    return cast(_Record, visit(record))


def _may_have_secret(text: str) -> bool:
    """Spares most audits the time to compile the patterns."""
    if text.isidentifier():
        return False
    lower = text.lower()
    return any(clue in lower for clue in _CLUES)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _masked(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    quote = re.match(r"""(?:\\?["'])?""", match["secret"])
    assert quote is not None
    return f"{match.string[match.start() : start]}{quote[0]}{MASK}{quote[0]}{match.string[end : match.end()]}"

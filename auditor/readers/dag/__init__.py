"""A DAG from a file, from text or from another library's object. The format is told from the text."""

import os
import re
from pathlib import Path

from auditor.errors import AuditError
from auditor.files import read_text, with_unix_line_ends
from auditor.model.dag_file import DagFile
from auditor.readers.dag.builder import DagBuilder

_MAX_TOKENS, _MAX_MERMAID_TOKENS = 1_000_000, 200_000
_FENCE = re.compile(
    r"^[ \t>]*(?P<fence>```+|~~~+)[ \t]*\{?(?:mermaid|dot|graphviz|dagitty)\b.*\n"
    r"(?P<body>(?:.*\n)*?)[ \t>]*(?:(?P=fence)|\Z)",
    re.MULTILINE | re.IGNORECASE,
)
_MERMAID = re.compile(
    r"(?:\s*---\n(?:.*\n)*?---\n)?(?:\s|%%\{(?s:.*?)\}%%|%%.*)*+"
    r"(?:flowchart\b(?![ \t]*[-<\[])|graph(?:[ \t]+(?:T[BD]|BT|RL|LR|[<>^v]))?[ \t]*(?:[;\n]|\Z)(?!\s*[{\[]))",
    re.IGNORECASE,
)
_GML = r'(?:\s|#.*|(?:Creator|Version|comment)\s+(?:"[^"]*"|\S+))*+graph\s*\[(?!\s*\w+\s*=)'


def read_dag(source: object) -> DagFile:
    """The DAG in a file, in text, or in a networkx or DoWhy object."""
    if isinstance(source, DagFile):
        return source
    if isinstance(source, str) and _is_dag_text(source):
        return read_dag_text(source, None)
    if isinstance(source, str | os.PathLike):
        return read_dag_text(read_text(Path(source), "DAG"), str(source))

    from auditor.readers.dag.objects import read_object

    return read_object(source)


def _is_dag_text(source: str) -> bool:
    return not source or (bool(re.search(r"[\n{\[]|->|<-", source)) and not os.path.exists(source))


def read_dag_text(text: str, file: str | None) -> DagFile:
    """The DAG in a text, which errors say is from `file`."""
    builder = DagBuilder(file)
    text = _without_markdown(with_unix_line_ends(text.removeprefix("\ufeff")), builder)
    if not text.strip():
        raise builder.error("the DAG is empty. Write its arrows, as in: digraph { age -> spend }")
    is_mermaid = _MERMAID.match(text)
    builder.require_brevity(text, _MAX_MERMAID_TOKENS if is_mermaid else _MAX_TOKENS)
    if is_mermaid:
        from auditor.readers.dag.mermaid import read_mermaid

        read_mermaid(text, builder)
    elif re.match(_GML, text):
        from auditor.readers.dag.objects import read_gml

        read_gml(text, builder)
    else:
        from auditor.readers.dag.dot import read_dot

        read_dot(text, builder)
    return builder.finish()


def _without_markdown(text: str, builder: DagBuilder) -> str:
    """The fenced diagram, if there is one, on the same lines as in the document."""
    fences = list(_FENCE.finditer(text if text.endswith("\n") else text + "\n"))
    if not fences:
        return text
    lines = [text.count("\n", 0, fence.start("body")) for fence in fences[:2]]
    if len(fences) > 1:
        message = f"a second diagram starts here; the first is on line {lines[0]}. Keep one DAG in a file."
        raise AuditError(message, builder.file, lines[1])
    return "\n" * lines[0] + re.sub(r"(?m)^[ \t]*(?:> ?)+", "", fences[0]["body"])

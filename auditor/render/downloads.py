"""A link under each figure and table that saves it as a file.

The files are made from the page itself. So a new figure needs nothing added, and a file holds only what the page shows.
"""

import base64
import csv
import io
import re
from collections import Counter
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, TreeBuilder

from auditor.render.figure_files import as_svg, text_of

# Users' text is escaped in the page, so each of these tags is the report's own.
_PARTS = re.compile(
    r"<h[23]\b[^>]*>(?P<heading>.*?)</h[23]>"
    r'|<figure\b.*?</figure>(?:\s*</div>(?=\s*<p class="legend">))?(?:\s*<p class="legend">.*?</p>)?'
    r"|<table\b.*?</table>(?:</div>)?"
    r"|<blockquote\b.*?</blockquote>",
    re.DOTALL,
)
_NUMBER = re.compile(r"[+−-]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def with_downloads(page: str, prefix: str = "") -> str:
    """A part of the report, with its links. A file is named by the prefix and the heading that it stands under."""
    heading, seen = "", Counter[str]()

    def linked(match: re.Match[str]) -> str:
        nonlocal heading
        part = _parsed(match[0])
        if match["heading"] is not None:
            heading = "-".join(re.findall(r"[^\W_]+", text_of(part).lower()))[:60]
            return match[0]
        what, extension, media, content = _file_of(part)
        seen[f"{heading}.{extension}"] += 1
        count = seen[f"{heading}.{extension}"]
        name = f"{prefix}{heading}{f'-{count}' if count > 1 else ''}.{extension}"
        address = f"data:{media};base64,{base64.b64encode(content.encode()).decode()}"
        link = f'<a download="{name}" href="{address}">Download the {what} ({extension.upper()})</a>'
        return f'{match[0]}\n<p class="download screen-only">{link}</p>'

    return _PARTS.sub(linked, page)


def _file_of(part: Element) -> tuple[str, str, str, str]:
    first, *legend = part
    if first.tag == "table":
        return "table", "csv", "text/csv", _as_csv(first)
    if first.tag == "figure":
        return "figure", "svg", "image/svg+xml", as_svg(first, *legend)
    return "paragraph", "txt", "text/plain", text_of(first) + "\n"


def _as_csv(table: Element) -> str:
    # Without the mark at its start, Excel would not take the file for UTF-8.
    file = io.StringIO()
    file.write("\ufeff")
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
        [_cell(text_of(cell)) for cell in row] for row in table.iter("tr")
    )
    return file.getvalue()


def _cell(text: str) -> str:
    """A spreadsheet reads a number as a number, and anything else as text, never as a formula."""
    if _NUMBER.fullmatch(text):
        return text.replace("−", "-").replace(",", "").removeprefix("+")
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


class _Parser(HTMLParser):
    """HTML as a tree. Each element of the report is closed, except for a line break."""

    def __init__(self) -> None:
        super().__init__()
        self.tree, self.depth = TreeBuilder(), 0
        self.tree.start("part", {})

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "br":
            self.tree.data(" · ")
        else:
            self.tree.start(tag, {name: _printable(value or "") for name, value in attrs})
            self.depth += 1

    def handle_endtag(self, tag: str) -> None:
        if self.depth:
            self.tree.end(tag)
            self.depth -= 1

    def handle_data(self, data: str) -> None:
        self.tree.data(_printable(data))


def _parsed(html: str) -> Element:
    parser = _Parser()
    parser.feed(html)
    parser.close()
    return parser.tree.end("part")


def _printable(text: str) -> str:
    """XML has no way to write a control character."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)

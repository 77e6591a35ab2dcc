"""A figure of the report as an SVG file that stands alone: of a fixed size, on white, with its labels and its key.

In the page, labels are HTML and places are percentages, so that a figure suits any screen. Here both become pixels.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from auditor.render.lettering import width_of, wrapped

_WIDTH, _MARGIN, _LINE = 760, 12, 16
_LABELS, _STRIP, _VALUES = 220, 310, 170
_PLOT_LEFT, _PLOT_WIDTH = 56, 590
_PAINT = re.compile(r"(?:fill|stroke[\w-]*|color|opacity|font-size|font-style|text-anchor):[^;]+")
# An outline that is painted under its letters covers them in programs that do not know paint-order.
_OVERRIDES = ".sheet .name{stroke:none}.sheet .words{fill:#1b2430;font-size:13px;text-anchor:start}"


def as_svg(figure: Element, legend: Element | None = None) -> str:
    """The file's text, for a diagram, a plot, or a chart of rows."""
    sheet = _Sheet(f"sheet {figure.get('class', '')}")
    if "diagram" in _classes(figure):
        sheet.diagram(next(each for each in figure if "paper" in _classes(each)))
    elif "plot" in _classes(figure):
        sheet.plot(figure)
    else:
        sheet.rows(figure)
    if legend is not None:
        sheet.legend(legend)
    return sheet.finished()


def text_of(element: Element) -> str:
    """All its words, on one line."""
    return " ".join("".join(element.itertext()).split())


def _classes(element: Element) -> list[str]:
    return element.get("class", "").split()


class _Sheet:
    """A drawing that grows downwards."""

    def __init__(self, classes: str) -> None:
        self.root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"})
        self.style = SubElement(self.root, "style")
        SubElement(self.root, "rect", width="100%", height="100%", fill="#fff")
        self.body = SubElement(self.root, "g", {"class": classes})
        self.width, self.bottom = _WIDTH, float(_MARGIN)

    def diagram(self, picture: Element) -> None:
        width, height = map(int, picture.attrib["viewbox"].split()[2:])
        self.width = max(width + 2 * _MARGIN, 360)
        self.embed(picture, (self.width - width) / 2, self.bottom, width, height)
        self.bottom += height

    def plot(self, figure: Element) -> None:
        self.width = _PLOT_LEFT + _PLOT_WIDTH + 2 * _MARGIN
        for part in figure:
            if part.tag == "svg":
                height = float(part.attrib["height"])
                self.embed(part, _PLOT_LEFT, self.bottom + 10, _PLOT_WIDTH, height)
                self.bottom += height + 32
            elif "across" in _classes(part):
                self.bottom += self.write(text_of(part), _PLOT_LEFT + _PLOT_WIDTH, self.bottom, _PLOT_WIDTH, "end")
            else:
                for line in part if part.tag == "ul" else [part]:
                    self.bottom += self.write(text_of(line), _MARGIN, self.bottom, self.width - 2 * _MARGIN)

    def rows(self, figure: Element) -> None:
        for row in figure:
            parts = {name: part for part in row for name in _classes(part)}
            if "strip" not in parts:
                self.bottom += 8 + self.write(text_of(row), _MARGIN, self.bottom + 8, _WIDTH - 2 * _MARGIN, bold=True)
                continue
            top, left, strip = self.bottom, 2 * _MARGIN + _LABELS, parts["strip"]
            height = float(strip.attrib["height"])
            self.embed(strip, left, top, _STRIP, height)
            if "axis-title" in parts:
                height += self.write(text_of(parts["axis-title"]), left + _STRIP / 2, top + height, 500, "middle")
            words = 0.0
            for text in parts["label"].itertext():
                words += self.write(text, _MARGIN, top + 6 + words, _LABELS, muted=words > 0)
            figures = self.write(text_of(parts["value"]), _WIDTH - _MARGIN, top + 6, _VALUES + _MARGIN, "end")
            self.bottom += max(height, words + 10, figures + 10)

    def legend(self, legend: Element) -> None:
        left, self.bottom = float(_MARGIN), self.bottom + 10
        for entry in legend:
            text, sample = text_of(entry), next(iter(entry), None)
            indent = 0 if sample is None else 32
            if left > _MARGIN and left + indent + width_of(text, 13) > self.width - _MARGIN:
                left, self.bottom = _MARGIN, self.bottom + _LINE + 6
            if sample is not None:
                self._sample(sample, left)
            height = self.write(text, left + indent, self.bottom, self.width - left - indent, muted=True)
            left, self.bottom = left + indent + width_of(text, 13) + _MARGIN, self.bottom + height - _LINE
        self.bottom += _LINE

    def _sample(self, sample: Element, left: float) -> None:
        if sample.tag == "svg":
            is_centred = "viewbox" in sample.attrib
            self.embed(sample, left + 13 * is_centred, self.bottom + (9 if is_centred else 5), 26, _LINE)
            return
        # A swatch looks like what it explains, so it borrows that thing's class.
        kind = _classes(sample)[-1]
        borrowed = {"class": "exposure" if kind == "ends" else kind}
        group = SubElement(self.body, "g", {"class": "" if kind == "corner" else "dag"})
        size = {"x": f"{left:.0f}", "y": f"{self.bottom + 2:.0f}", "width": "24", "height": "14"}
        SubElement(SubElement(group, "g", borrowed), "rect", size, rx="1" if kind in ("held", "corner") else "7")

    def write(
        self, text: str, x: float, top: float, room: float, anchor: str = "", *, bold: bool = False, muted: bool = False
    ) -> float:
        """Returns the height of its lines."""
        lines = wrapped(text, 13, room) if text.strip() else []
        styles = [f"text-anchor:{anchor}"] * bool(anchor) + ["font-weight:bold"] * bold + ["opacity:.75"] * muted
        for number, line in enumerate(lines):
            place = {"x": f"{x:.0f}", "y": f"{top + 13 + number * _LINE:.0f}", "class": "words"}
            SubElement(self.body, "text", place | ({"style": ";".join(styles)} if styles else {})).text = line
        return len(lines) * _LINE

    def embed(self, picture: Element, left: float, top: float, width: float, height: float) -> None:
        group = SubElement(
            self.body, "g", {"class": picture.get("class", "")}, transform=f"translate({left:g},{top:g})"
        )
        group.extend(_in_pixels(each, width, height) for each in picture)

    def finished(self) -> str:
        height = round(self.bottom + _MARGIN)
        self.root.attrib |= {"width": str(self.width), "height": str(height), "viewBox": f"0 0 {self.width} {height}"}
        used = {name for element in self.root.iter() for name in _classes(element)}
        self.style.text = "".join(rule for needs, rule in _rules() if needs <= used) + _OVERRIDES
        return tostring(self.root, encoding="unicode")


def _in_pixels(element: Element, width: float, height: float, stretch: float = 1) -> Element:
    """A copy with no percentage and no SVG inside another, which drawing programs handle badly."""

    def pixels(name: str, value: str) -> str:
        if name == "points":
            return re.sub(r"([-\d.]+),", lambda x: f"{float(x[1]) * stretch:.1f},", value)
        if name == "class":
            return re.sub(r" f\d+", "", value)
        whole = width if name.startswith(("x", "width")) else height
        return f"{float(value[:-1]) * whole / 100:.1f}" if value.endswith("%") else value

    copy = Element(element.tag, {name: pixels(name, value) for name, value in element.items()})
    copy.text = (element.text or "").strip()
    if element.tag == "svg":
        place = f"translate({copy.get('x', 0)},{copy.get('y', 0)})"
        copy.tag, copy.attrib = "g", {"class": element.get("class", ""), "transform": place}
        stretch = width / float(element.attrib["viewbox"].split()[2]) if "viewbox" in element.attrib else 1
    copy.extend(_in_pixels(each, width, height, stretch) for each in element if each.tag != "title")
    return copy


@cache
def _rules() -> list[tuple[set[str], str]]:
    """The page's rules for painting SVG, in its light colours, each with the classes that it needs."""
    sheet = (Path(__file__).parent / "templates/style.css").read_text(encoding="utf-8")
    variables = dict(reversed(re.findall(r"(--[\w-]+): ([^;]+);", sheet)))
    while "var(" in sheet:
        sheet = re.sub(r"var\((--[\w-]+)\)", lambda use: variables.get(use[1], "0"), sheet)
    return list(_painting(sheet))


def _painting(sheet: str) -> Iterator[tuple[set[str], str]]:
    for selectors, block in re.findall(r"(?m)^((?:\.|svg )[^{]+) \{(.*)\}$", sheet):
        if paint := ";".join(_PAINT.findall(re.sub(r"\w+-color:[^;]+", "", block))).replace(": ", ":"):
            yield from ((set(re.findall(r"\.([\w-]+)", each)), f"{each}{{{paint}}}") for each in selectors.split(", "))

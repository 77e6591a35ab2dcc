"""Which pandas a script is written for, since some of its steps mean something else from one release to the next."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from auditor.errors import AuditError
from auditor.files import read_text, repository_of
from auditor.model.places import Site

_RELEASES = (1, 2, 3)
_IN_USE = (2, 3)
# Locks come first, since they are exact.
_PIN_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "requirements*.txt", "requirements/*.txt"),
    *("environment.yml", "environment.yaml", "Pipfile", "pyproject.toml", "setup.cfg", "setup.py"),
)
_LARGEST_PIN_FILE = 20_000_000
_CLAUSE = r"(?:[<>=!~^]{1,3}\s*)\d[\d.*]*"
_PINS = r"""(?imx)
      ^name\ =\ "pandas"\nversion\ =\ "(\d[\d.]*)                                  # a lock file in TOML
    | "pandas":\ \{[^{}]*"version":\ "(==\d[\d.]*)                                 # Pipfile.lock
    | ^pandas\s*=\s*(?:\{[^}\n]*?version\s*=\s*)?"([^"\n]*\d[^"\n]*)"              # Poetry and Pipfile
    | ^(?:[^\#\n]*?(?:[\s"']|::))?pandas(?:\[[^]\n]*\])?\s*\(?\s*(CLAUSE(?:\s*,\s*CLAUSE)*)  # pip and conda
    """.replace("CLAUSE", _CLAUSE)


@dataclass(eq=False, repr=False)
class PandasVersion:
    """The major release that one reading assumes, and what that reading showed about it."""

    folder: Path | None = None
    """The script's, from which pins are sought upwards."""
    known: int | None = None
    """From the interpreter that runs the script, or for a second reading."""
    newest: int = _RELEASES[-1]
    """The last release that has every spelling met so far."""
    assumed: int | None = None
    """What the reading took, if it came to ask."""
    matters_at: Site | None = None
    """The first step at which releases could differ on the verdict."""

    @cached_property
    def _allowed(self) -> tuple[int, ...]:
        if self.known:
            return (self.known,)
        return (pinned_releases(self.folder) if self.folder else ()) or _IN_USE

    @property
    def possible(self) -> list[int]:
        """The releases that the script may be for, newest first."""
        return sorted({min(release, self.newest) for release in self._allowed}, reverse=True)

    def is_before(self, release: int, matters_at: Site | None = None) -> bool:
        """Whether this reading assumes an older release. Give the step if the answer could change a verdict."""
        self.assumed = self.assumed or self.possible[0]
        self.matters_at = self.matters_at or matters_at
        return self.assumed < release

    def removed_in(self, release: int) -> None:
        """Note a spelling that this release no longer has."""
        self.newest = min(self.newest, release - 1)


def pinned_releases(folder: Path) -> tuple[int, ...]:
    """The major releases of pandas that the nearest pin allows, up to the root of the repository."""
    for path in _pin_files(folder.resolve()):
        try:
            text = read_text(path, "requirements", _LARGEST_PIN_FILE)
        except AuditError:
            continue
        if "pandas" in text.lower() and (pins := ["".join(groups) for groups in re.findall(_PINS, text)]):
            return tuple(release for release in _RELEASES if any(_allows(pin, release) for pin in pins))
    return ()


def _pin_files(folder: Path) -> Iterator[Path]:
    root = repository_of(folder) or folder.parent
    for place in (folder, *folder.parents):
        if place.is_relative_to(root):
            yield from (path for pattern in _PIN_FILES for path in sorted(place.glob(pattern)) if path.is_file())


def _allows(pin: str, release: int) -> bool:
    """Whether some version with this major number meets every clause, such as `>=1.5, <3`."""
    for operator, major, rest in re.findall(r"([<>=!~^]*)\s*(\d+)([\d.*]*)", pin):
        is_round = not rest.strip(".0")
        if operator in (">", ">="):
            is_met = release >= int(major)
        elif operator in ("<", "<="):
            is_met = release < int(major) + (operator == "<=" or not is_round)
        else:
            is_met = operator == "!=" or release == int(major)
        if not is_met:
            return False
    # An open lower bound was written long ago, and installs a current release today.
    return release in _IN_USE or bool(re.search(r"^[^>!]|<", pin.strip()))

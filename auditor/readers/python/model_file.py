"""The code of a model file, whichever kind of script or notebook it is."""

import re
from pathlib import Path

from auditor.files import LARGEST_SOURCE, read_text
from auditor.model.places import Source
from auditor.readers.python.interpreter.modules import LARGEST_MODULE

_MARIMO = re.compile(r"(?m)^\w+ = (marimo|mo)\.App\(")
# A magic, a shell's line or the mark of a cell.
_EXPORTED = re.compile(r"(?m)^[ \t]*(?:[\w, ]+= *)?[%!]|^[ \t]*# ?(%|In ?\[|MAGIC|COMMAND -|Commented out IPy)")


def read_source(path: Path) -> Source:
    """The code as Python, with each line tied to its line in the file."""
    if path.suffix.lower() == ".ipynb":
        from auditor.readers.python.notebook import notebook_source

        return notebook_source(path, read_text(path, "model", LARGEST_SOURCE))
    script = Source(path, read_text(path, "model", LARGEST_MODULE))
    if path.suffix.lower() == ".qmd":
        from auditor.readers.python.quarto import quarto_source

        return quarto_source(path, script.text)
    if _MARIMO.search(script.text):
        from auditor.readers.python.marimo import marimo_source

        return marimo_source(script)
    if _EXPORTED.search(script.text):
        from auditor.readers.python.exports import exported_source

        return exported_source(script)
    return script

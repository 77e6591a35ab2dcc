"""Results as text, JSON and HTML. Nothing is computed here."""

from importlib import import_module

from auditor.results import Audit


def rendered(audit: Audit, kind: str) -> str:
    """The audit in one of the formats that programs read."""
    return str(import_module(f"auditor.render.{'data' if kind == 'json' else kind}").render(audit))

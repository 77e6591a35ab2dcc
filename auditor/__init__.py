"""Hold a model's features to its causal DAG."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from auditor.errors import AuditError, AuditFailed
from auditor.version import __version__

if TYPE_CHECKING:
    from auditor.api import Result, audit, simulate

__all__ = ["AuditError", "AuditFailed", "Result", "__version__", "audit", "simulate"]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext auditor` adds `%audit`."""
    import_module("auditor.magic").load(shell)


def __getattr__(name: str) -> Any:
    """Imported on first use, since the command's start-up passes through here."""
    if name == "methods":
        return import_module("auditor.methods")
    if name in __all__:
        return getattr(import_module("auditor.api"), name)
    raise AttributeError(f"module 'auditor' has no attribute '{name}'")

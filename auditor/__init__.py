"""Hold a model's features to its causal DAG."""

from auditor.api import Result, audit, simulate
from auditor.errors import AuditError, AuditFailed
from auditor.version import __version__

__all__ = ["AuditError", "AuditFailed", "Result", "__version__", "audit", "simulate"]

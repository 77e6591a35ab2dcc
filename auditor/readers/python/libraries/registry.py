"""Finding a package's adapter. Each is loaded when a script first calls into its package."""

from functools import cache
from importlib import import_module
from pathlib import Path

from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries.adapter import Adapter

PACKAGES = sorted(file.stem for file in Path(__file__).with_name("adapters").glob("[a-z]*.py"))
# Modelling packages without an adapter. Their fits are listed as unknown, so that none is passed over.
_UNREAD = (
    *("causalimpact", "csdid", "glum"),
    *("pymc", "pymer4", "pymatch", "pysyncon", "rdrobust", "sksurv"),
)
_WITHOUT_ADAPTER = Adapter(harmless="datasets graphics metrics plot plotting predict statistics utils")


@cache
def adapter_for(package: str) -> Adapter:
    """The package's adapter, or one that knows none of its fits."""
    if package not in PACKAGES:
        return _WITHOUT_ADAPTER
    adapter: Adapter = import_module(f"{__package__}.adapters.{package}").ADAPTER
    return adapter


@function(*(f"{package}.*" for package in (*PACKAGES, *_UNREAD)))
def _call_into_package(call: Call) -> Value:
    return adapter_for(call.name.partition(".")[0])(call)

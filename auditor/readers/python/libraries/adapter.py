"""All that is known of one library."""

import re
from collections.abc import Mapping
from dataclasses import field
from importlib import import_module

from auditor.readers.python.interpreter.external_calls import external_call, receives_data, unknown_fit
from auditor.readers.python.interpreter.operations import Call, Handler
from auditor.readers.python.interpreter.values import Library, Value
from auditor.records import record

_LOADER = re.compile(r"(load|fetch)(_|$)|rdrobust_RD")


def unlisted_call(call: Call) -> Value:
    """A call into a modelling package that receives data is a fit. Without data, its methods may receive some."""
    if receives_data(call):
        return unknown_fit(call)
    result = external_call(call.name, call)
    return result if _LOADER.match(call.last_name) else Library(call.name)


def not_a_fit(call: Call) -> Value:
    """A call that is not followed, and that leaves its arguments as they are unless told to work in place."""
    return external_call(call.name, call)


def deferred(module: str, name: str) -> Handler:
    """A handler in one of this package's modules, which is imported only if a script needs it."""
    return lambda call: getattr(import_module(f"{__package__}.{module}"), name)(call)


def if_given_data(handler: Handler) -> Handler:
    """For a function of general use, which is a fit only when it is handed columns."""
    return lambda call: handler(call) if receives_data(call) else not_a_fit(call)


@record
class Adapter:
    """A library's functions and classes. Each goes by the end of its dotted name, and the longest match counts."""

    fits: Mapping[str, Handler] = field(default_factory=dict)
    """Those that make a model, or that hold its data."""
    helpers: Mapping[str, Handler] = field(default_factory=dict)
    """Those that make another argument of a fit, such as a family."""
    harmless: str = ""
    """The modules and functions that fit nothing: metrics, tests, plots and data sets."""
    otherwise: Handler = unlisted_call

    def __call__(self, call: Call) -> Value:
        parts = call.name.split(".")[1:]
        for start in range(len(parts)):
            ending = ".".join(parts[start:])
            if handler := self.fits.get(ending) or self.helpers.get(ending):
                return handler(call)
        if set(parts).intersection(self.harmless.split()):
            return not_a_fit(call)
        return self.otherwise(call)

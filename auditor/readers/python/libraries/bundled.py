"""Loaders of the data sets that come with a package. Each gives a table, whose columns are taken by name."""

from dataclasses import dataclass

from auditor.model.lineage import Unknown
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import starting_frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Output, Value


@dataclass(eq=False, repr=False)
class Bundle:
    """What `load_pandas` returns."""

    loaded: Step
    table: Frame


def bundled_table(name: str, recipe: Step, call: Call) -> Frame:
    """A starting point that this recipe loads."""
    return Frame(starting_frame(call.context.origin(f"the data set {name}", recipe, call.site)))


def load_pandas(call: Call) -> Bundle:
    """The loader in one data set's module."""
    package, *_, name, _ = call.name.replace(".data.", ".").split(".")
    loaded = step("bundle", "statsmodels.datasets" if package == "statsmodels" else package, name, site=call.site)
    return Bundle(loaded, bundled_table(name, step("part_of_bundle", loaded, "data", site=call.site), call))


@ops.attribute.register(Bundle)
@ops.item.register(Bundle)
def _part(bundle: Bundle, name: Value, at: Call) -> Value:
    if name == "data":
        return bundle.table
    if name not in ("endog", "exog", "endog_name", "exog_name"):
        return Output()
    names = at.context.view.peek(step("part_of_bundle", bundle.loaded, f"{str(name).removesuffix('_name')}_name"))
    if names is None:
        return at.unknown("needs the data set, which is not at hand")
    return names if str(name).endswith("_name") else ops.item(bundle.table, names, at)


@ops.invalidate.register
def _invalidate_bundle(bundle: Bundle, unknown: Unknown, at: Call) -> None:
    ops.invalidate(bundle.table, unknown, at)

"""How a value would be computed. Reading only writes recipes down; `replay` follows them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import field, replace
from typing import Any

from auditor.model.places import Site
from auditor.records import record


@record
class Step:
    """One call. `.name` is a method of the first argument, `@name` its attribute, and any other
    operation is a function in the table of operations, or one of replay's own steps.
    Arguments are plain values or further steps."""

    operation: str
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    site: Site | None = None
    factual: bool = False
    """A summary of the data as observed, such as a mean, which setting the exposure must not move."""
    stand_in: "Step | None" = None
    """Values that are close enough for a check on the data, where the real ones cannot all be replayed."""


def step(operation: str, *args: Any, site: Site | None = None) -> Step:
    """A step with no keyword arguments."""
    return Step(operation, args, site=site)


def steps_in(value: object) -> Iterator[Step]:
    """The steps among a step's arguments."""
    if isinstance(value, Step):
        yield value
    elif isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from steps_in(part)


def steps_behind(recipes: Iterable[Step], ends: Collection[Step] = ()) -> dict[Step, None]:
    """These steps and all that they or their stand-ins need, short of `ends`."""
    found: dict[Step, None] = {}
    pending = list(recipes)
    while pending:
        if (recipe := pending.pop()) not in found and recipe not in ends:
            found[recipe] = None
            pending += steps_in((recipe.args, recipe.kwargs, recipe.stand_in))
    return found


def steps_after(starts: Iterable[Step], among: Iterable[Step]) -> set[Step]:
    """These steps, and those of `among` that need them."""
    users: dict[Step, list[Step]] = {}
    for recipe in among:
        for needed in steps_in((recipe.args, recipe.kwargs, recipe.stand_in)):
            users.setdefault(needed, []).append(recipe)
    found, pending = set(), list(starts)
    while pending:
        if (recipe := pending.pop()) not in found:
            found.add(recipe)
            pending += users.get(recipe, ())
    return found


@record
class Template:
    """A recipe that is followed again and again, with other values in place of some of its steps."""

    result: Step
    inputs: tuple[Step, ...]


def for_each_group(result: Step, values: Step, groups: Step, site: Site) -> Step:
    """What `result` makes of `values`, made of each group's own values."""
    template = template_of(result, values)
    return step("each_group", template, groups, *template.inputs, site=site)


def template_of(result: Step, values: Step) -> Template:
    """Its inputs are `values`, and the steps which are the same whatever those are."""
    behind = steps_behind([result], ends=[values])
    users: dict[Step, list[Step]] = {}
    for each in behind:
        for part in steps_in((each.args, each.kwargs)):
            users.setdefault(part, []).append(each)
    varying, pending = {values}, [values]
    while pending:
        new = set(users.get(pending.pop(), ())) - varying
        varying |= new
        pending += new
    shared = [each for each in users if each not in varying and not varying.isdisjoint(users[each])]
    return Template(result, (values, *shared))


def overruled(mask: Step, value: bool) -> dict[Step, Step]:
    """The change that makes a mask say `value` in every row."""
    return {mask: step("like", replace(mask), value)}


def blocked(site: Site, what: str | None = None, stand_in: Step | None = None) -> Step:
    """A step that only running the file can make."""
    return Step("blocked", (what,), site=site, stand_in=stand_in)


# The only names that replay lets pandas look up from a string, as in `transform("mean")`.
REDUCTIONS = frozenset(
    {"mean", "median", "sum", "prod", "min", "max", "std", "var", "sem", "quantile", "skew", "count"}
    | {"nunique", "any", "all", "first", "last", "size"}
)
DISTRIBUTIONS = frozenset(
    {"normal", "standard_normal", "randn", "uniform", "random", "rand", "binomial", "poisson", "exponential"}
    | {"gamma", "beta", "lognormal", "logistic", "integers", "randint", "choice", "permutation", "standard_t"}
    | {"multivariate_normal", "negative_binomial", "chisquare", "laplace"}
)
TRANSFORMERS = frozenset(
    {"StandardScaler", "MinMaxScaler", "RobustScaler", "MaxAbsScaler", "PowerTransformer", "SimpleImputer"}
    | {"OrdinalEncoder", "LabelEncoder", "OneHotEncoder", "SplineTransformer", "Binarizer", "LabelBinarizer"}
    | {"KBinsDiscretizer", "QuantileTransformer", "KNNImputer"}
)

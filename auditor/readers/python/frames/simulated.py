"""Arrays that a script makes from nothing: ranges, constants and random draws."""

from dataclasses import dataclass, field, replace

from auditor.model.lineage import ColumnState, Derived, Kind, Unknown, has_sources
from auditor.model.operations import Shape, names_of, signature
from auditor.model.recipe import DISTRIBUTIONS, Step, blocked
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.elementwise import derive
from auditor.readers.python.frames.frame import Frame, Statistic, same_call, sourceless, spread_arguments
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Value, contents

_OF_ROWS = ("choice", "randint", "integers", "permutation")


def _made(recipe: Step, call: Call) -> Frame:
    """An array with no other sources than the columns among the arguments."""
    operands = spread_arguments(call)
    if not any(isinstance(operand, Frame) for operand in operands):
        return Frame(sourceless(recipe))
    return Frame(replace(derive(Kind.COARSE, recipe, operands, call), array=True))


@listed_function(*names_of(Shape.SOURCE, r"numpy\..*"))
def _make_array(call: Call) -> Frame:
    return _made(same_call(call.name, call), call)


@function("numpy.repeat", "numpy.tile")
def _pattern(call: Call) -> Value:
    """A pattern of constants, such as a design's periods or arms."""
    arrays = [each.state for each in contents((call.args, call.kwargs)) if isinstance(each, Frame)]
    if any(not each.series or has_sources(each.only.lineage) for each in arrays):
        return external_call(call.name, call)
    call.known((call.args, call.kwargs))
    is_listed = signature(call.name).unlisted(call.args, call.kwargs) is None
    return Frame(sourceless(same_call(call.name, call) if is_listed else blocked(call.site)))


@dataclass(eq=False, repr=False)
class Generator:
    """One of numpy's random generators."""

    state: dict[str, Step | None] = field(default_factory=dict)
    """Under "last", its seeding or its latest draw, which the next draw must follow; None if not known."""


@function("numpy.random.default_rng", "numpy.random.RandomState", "numpy.random.seed")
def _seed(call: Call) -> Generator | None:
    seed = call.raw(0, "seed")
    seeded = Step("generator", (call.last_name, seed), site=call.site) if isinstance(seed, int) else None
    if call.last_name != "seed":
        return Generator({"last": seeded})
    call.evaluator.undo_log.write(call.context.random_state, "last", seeded)
    return None


@function(*(f"numpy.random.{name}" for name in DISTRIBUTIONS))
def _global_draw(call: Call) -> Value:
    return _draw(Generator(call.context.random_state), call.last_name, call)


@ops.call_method.register
def _draw(generator: Generator, name: str, call: Call) -> Value:
    last = generator.state["last"]
    if name not in DISTRIBUTIONS or "out" in call.kwargs:
        written = [(part, part.owners) for part in spread_arguments(call) if isinstance(part, Frame)]
        ops.invalidate((generator, call.args, written), call.unknown(), call)
        raise call.not_understood()
    drawn = same_call("draw", call, last, name) if isinstance(last, Step) else None
    call.evaluator.undo_log.write(generator.state, "last", drawn)
    call.evaluator.draws += 1
    may_pick_rows = name in _OF_ROWS and _draws_evenly(name, call)
    recipe = Step("drawn", (drawn,), site=call.site)
    if drawn is None:
        seeded = Step("generator", ("RandomState" if name == "randint" else "default_rng", call.evaluator.draws))
        stand_in = Step("drawn", (same_call("draw", call, seeded, name),)) if may_pick_rows else None
        recipe = blocked(call.site, "a draw with no known seed", stand_in)
    logic = ("draw from all" if _reaches_every_row(name, call) else "draw", ())
    result = replace(_made(recipe, call).state, logic=logic if may_pick_rows else None)
    for column in result.columns.values():
        if isinstance(column.lineage, Derived):
            column.lineage.is_drawn = True
    if name in ("choice", "permutation") and result.earlier and not may_pick_rows:
        result = replace(result, positions=blocked(call.site))
        if name == "permutation" and result.series and has_sources(result.only.lineage):
            result = replace(result, columns={result.name: ColumnState(call.unknown("shuffles a column's values"))})
    return Frame(result)


def _draws_evenly(name: str, call: Call) -> bool:
    """Whether it gives each number, or each row's label, the same chance."""
    tables = [each.state for each in spread_arguments(call) if isinstance(each, Frame)]
    is_of_rows = all(
        each.logic == ("index", ()) or not has_sources(each.only.lineage) for each in tables if each.series
    )
    return is_of_rows and all(each.series for each in tables) and (name != "choice" or call.raw(3, "p") is None)


def _reaches_every_row(name: str, call: Call) -> bool:
    """Whether it draws from a table's labels, or from the numbers below its length."""
    population = call.raw(0, "a", "x", "low")
    if name in ("randint", "integers") and population == 0:
        population = call.raw(1, "high")
    if isinstance(population, Frame):
        return population.state.logic == ("index", ())
    if not isinstance(population, Statistic):
        return False
    recipe = population.recipe
    return (recipe.args[0] if recipe.operation == "operator.getitem" else recipe).operation in ("len", "@shape")


@ops.invalidate.register
def _invalidate_generator(generator: Generator, unknown: Unknown, at: Call) -> None:
    at.evaluator.undo_log.write(generator.state, "last", None)

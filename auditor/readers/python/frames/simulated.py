"""Arrays that a script makes from nothing: ranges, constants and random draws."""

from dataclasses import dataclass, field, replace

from auditor.model.lineage import ColumnState, Kind, Unknown, has_sources
from auditor.model.operations import Shape, names_of
from auditor.model.recipe import DISTRIBUTIONS, Step, blocked
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.elementwise import derive
from auditor.readers.python.frames.frame import Frame, same_call, sourceless, spread_arguments
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Value


def _made(recipe: Step, call: Call) -> Frame:
    """An array with no other sources than the columns among the arguments."""
    operands = spread_arguments(call)
    if not any(isinstance(operand, Frame) for operand in operands):
        return Frame(sourceless(recipe))
    return Frame(replace(derive(Kind.COARSE, recipe, operands, call), array=True))


@listed_function(*names_of(Shape.SOURCE, r"numpy\..*"))
def _make_array(call: Call) -> Frame:
    return _made(same_call(call.name, call), call)


@dataclass(eq=False)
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
    recipe = Step("drawn", (drawn,), site=call.site) if drawn else blocked(call.site, "a draw with no known seed")
    result = _made(recipe, call).state
    if name in ("choice", "permutation") and result.earlier:
        result = replace(result, positions=blocked(call.site))
        if name == "permutation" and result.series and has_sources(result.only.lineage):
            result = replace(result, columns={result.name: ColumnState(call.unknown("shuffles a column's values"))})
    return Frame(result)


@ops.invalidate.register
def _invalidate_generator(generator: Generator, unknown: Unknown, at: Call) -> None:
    at.evaluator.undo_log.write(generator.state, "last", None)

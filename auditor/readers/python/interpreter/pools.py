"""Pools of workers. What they compute is what a plain loop would."""

from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import Instance, Library, Native, Value
from auditor.records import record


@record
class Pool:
    """A pool of threads or of processes."""


@function("multiprocessing.*.Pool", "multiprocessing.*.ThreadPool")
@function("concurrent.*.ThreadPoolExecutor", "concurrent.*.ProcessPoolExecutor")
def _pool(call: Call) -> Value:
    if initializer := call.raw(None, "initializer"):
        call.run(initializer, *ops.elements(call.raw(None, "initargs", default=()), call))
    return Pool()


@function("concurrent.*.as_completed")
def _as_completed(call: Call) -> Value:
    return call.raw(0, "fs")


@ops.call_method.register
def _method(pool: Pool, name: str, call: Call) -> Value:
    if name in ("close", "join", "terminate", "shutdown"):
        return None
    if name == "submit":
        result = call.run(*call.args, **call.kwargs)
        return Instance({"result": Native(lambda _: result)})
    if name == "starmap":
        return [call.run(call.raw(0), *ops.elements(each, call)) for each in ops.elements(call.raw(1), call)]
    if name not in ("map", "imap", "imap_unordered"):
        raise call.not_understood()
    return call.run(Library("builtins.map"), *(each for each in call.args if not isinstance(each, int)))

"""causaldata: the tables of several textbooks."""

from auditor.readers.python.libraries.adapter import Adapter, not_a_fit
from auditor.readers.python.libraries.bundled import load_pandas

ADAPTER = Adapter(helpers={"load_pandas": load_pandas}, otherwise=not_a_fit)

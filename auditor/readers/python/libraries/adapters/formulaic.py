"""formulaic, called by itself."""

from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.formulas import matrices_outside_a_fit

ADAPTER = Adapter(helpers=dict.fromkeys(("model_matrix", "get_model_matrix"), matrices_outside_a_fit))

"""patsy, called by itself."""

from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.formulas import matrices_outside_a_fit

ADAPTER = Adapter(
    helpers={"dmatrices": matrices_outside_a_fit}, harmless="dmatrix build_design_matrices bs cr cc contrasts"
)

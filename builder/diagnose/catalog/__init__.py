"""Every sign of `explain`. Where two start or end at the same place in a log, the earlier one wins."""

from builder.diagnose.catalog import compilers, configure, gpu, host, libraries, linking, mpi, python, sources, triton
from builder.diagnose.signs import Sign

SIGNS: tuple[Sign, ...] = tuple(
    value
    for module in (triton, mpi, compilers, gpu, libraries, python, configure, linking, sources, host)
    for value in vars(module).values()
    if isinstance(value, Sign)
)

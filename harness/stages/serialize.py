"""The `serialize` stage."""

import re
from pathlib import Path
from typing import Any

from etconform.harness.executor import NoKernel
from etconform.harness.flow import Flow


def to_executorch(edge: Any, flow: Flow) -> Any:
    return flow.serialize(edge) if flow.serialize else edge.to_executorch()


def serialize(edge: Any, flow: Flow, path: Path) -> set[str]:
    """Writes the `.pte` file, and gives the kernels that it asks the runtime for."""
    try:
        program = to_executorch(edge, flow)
    except Exception as error:
        # A kernel is an out variant, so an operator with none can have no kernel.
        if absent := re.search(r"Missing out variants: \{(.*?)\}", f"{error} {error.__cause__}"):
            raise NoKernel(sorted(re.findall(r"'(.*?)'", absent[1]))) from error
        raise
    with path.open("wb") as file:
        program.write_to_file(file)
    return {
        f"{op.name}.{op.overload}" if op.overload else op.name
        for plan in program.executorch_program.execution_plan
        for op in plan.operators
    }

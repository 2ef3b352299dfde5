"""unittest's runner and Django's, under any command. A pytest that the command starts is read too."""

import shlex
from dataclasses import dataclass

from review.runners.protocol import Invocation, Order
from review.runners.pytest import PytestRunner
from review.sandbox.scripts import script


@dataclass(frozen=True, eq=False)
class UnittestRunner(PytestRunner):
    """Its script shares the pytest plugin's folder, order and format of reports."""

    def invoke(self, order: Order) -> Invocation:
        pytest = super().invoke(order)
        folder = shlex.quote(str(order.places.inputs / "pytest"))
        # First on the path, as Python loads only one `sitecustomize`.
        exports = f'export CUPPER_SUITE_FOLDER="$PWD" PYTHONPATH={folder}"${{PYTHONPATH:+:$PYTHONPATH}}"'
        exports += f" CUPPER_CALLS={shlex.quote(order.calls)}" if order.calls else ""
        scripts = {
            "pytest/sitecustomize.py": script("cupper_startup.py"),
            "pytest/cupper_unittest.py": script("cupper_unittest.py"),
        }
        return Invocation(f"{exports}\n{pytest.script}", {**pytest.inputs, **scripts})

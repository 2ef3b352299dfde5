"""As `sitecustomize`, it notes what loads unittest's cases, and with which variables. It runs no test."""

import json
import os
import sys
from pathlib import Path

from cupper_unittest_loading import replace_loading

_OUTPUTS = Path(os.environ["CUPPER_OUTPUTS"])


def _note_and_exit() -> None:
    main = sys.modules["__main__"]
    spec = getattr(main, "__spec__", None)
    runner = {
        "kind": "unittest",
        "directory": str(Path.cwd()),
        "program": spec.name if spec else getattr(main, "__file__", ""),
        "is_module": bool(spec),
        "arguments": sys.argv[1:],
        "uses_django": "django.test.runner" in sys.modules,
    }
    if not (_OUTPUTS / "in-tests").exists():
        (_OUTPUTS / "in-tests").write_bytes(b"\0".join(map(b"=".join, os.environb.items())))
        (_OUTPUTS / "runner").write_text(json.dumps(runner))
    os._exit(0)


restore_loading = replace_loading(_note_and_exit)

"""The exceptions that a web framework turns into a 500 response, and its test client may not raise."""

from __future__ import annotations

import sys
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from cupper_probe_frames import LIBRARY, owner_of

# By module, the function that is called while an exception that the application did not handle is current.
_LAST_RESORTS = {
    "django.core.handlers.exception": "handle_uncaught_exception",
    "flask.app": "Flask.handle_exception",
}
_STARLETTE = "starlette.middleware.errors"  # which sends the response, and then raises again


class ServerErrors:
    """An import hook, so that it costs nothing where no framework is loaded."""

    def __init__(self) -> None:
        self.errors: list[BaseException] = []

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in (*_LAST_RESORTS, _STARLETTE) else None
        if spec is None or owner_of(spec.origin or "") != LIBRARY:
            return None
        load = spec.loader.exec_module

        def load_and_wrap(module: Any) -> None:
            load(module)
            if name == _STARLETTE:
                self._wrap_application(module.ServerErrorMiddleware)
            else:
                holder, _, function = _LAST_RESORTS[name].rpartition(".")
                self._wrap_handler(getattr(module, holder, module), function)

        spec.loader.exec_module = load_and_wrap
        return spec  # type: ignore[no-any-return]

    def _wrap_handler(self, holder: Any, name: str) -> None:
        handler = getattr(holder, name)

        @wraps(handler)
        def noting(*arguments: Any, **keywords: Any) -> Any:
            error = sys.exc_info()[1]
            self.errors += [] if error is None else [error]
            return handler(*arguments, **keywords)

        setattr(holder, name, noting)

    def _wrap_application(self, middleware: Any) -> None:
        application = middleware.__call__

        @wraps(application)
        async def noting(*arguments: Any, **keywords: Any) -> None:
            try:
                await application(*arguments, **keywords)
            except Exception as error:
                self.errors.append(error)
                raise

        middleware.__call__ = noting

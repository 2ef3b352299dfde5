"""One JSON object a line on stderr, libraries' messages included."""

import logging
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from review.common.redaction import redact


def configure_logs(debug: bool = False) -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
        structlog.processors.format_exc_info,
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    structlog.configure(
        [*shared, formatter.wrap_for_formatter], logger_factory=structlog.stdlib.LoggerFactory()
    )
    handler = logging.StreamHandler()
    last: list[Processor] = [
        formatter.remove_processors_meta,
        _redact_event,
        structlog.processors.JSONRenderer(),
    ]
    handler.setFormatter(formatter(foreign_pre_chain=shared, processors=last))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("bot").setLevel(logging.DEBUG if debug else logging.INFO)
    logging.captureWarnings(True)
    for name in ("dbos", "github"):  # each brings a handler of its own
        logging.getLogger(name).handlers[:] = [handler]
        logging.getLogger(name).propagate = False


def _redact_event(logger: object, level: str, event: EventDict) -> EventDict:
    return {name: _redacted(value) for name, value in event.items() if value is not None}


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {redact(str(name)): _redacted(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(each) for each in value]
    return value if isinstance(value, int | float | None) else redact(str(value))

"""Structured logs: one line an event, as JSON unless a person is watching."""

import logging
import sys

import structlog


def configure_logs() -> None:
    # Plain tracebacks, since the richer ones print local variables, which may hold secrets.
    console = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    renderers: list[structlog.typing.Processor] = (
        [console]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    processors: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[*processors, *renderers],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # What asyncio and uvicorn log gets the same form. A handler on the root logger would also print
    # for libraries that are silent by default, such as urllib3, whose messages hold URLs with tokens.
    logging.lastResort = handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    formatter = structlog.stdlib.ProcessorFormatter
    handler.setFormatter(
        formatter(processors=[formatter.remove_processors_meta, *renderers], foreign_pre_chain=processors)
    )
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addHandler(handler)

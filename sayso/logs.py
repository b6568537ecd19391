"""Structured logs on stderr: JSON lines, or readable lines on a terminal."""

import logging
import sys
import traceback
from contextlib import suppress

import structlog


class _Lines(structlog.WriteLogger):
    def msg(self, message: str) -> None:
        # A log on a full disk must not fail the work that it tells of.
        with suppress(OSError):
            super().msg(message)

    debug = info = warning = error = exception = msg


def configure(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(_frames_only),
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*shared, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Lines(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared))
    # Below warnings, libraries log whole requests.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)


def _frames_only(exc_info: structlog.typing.ExcInfo) -> str:
    """Formats an exception as only its type and its place, since its own text can quote a message."""
    kind, _, trace = exc_info
    return "".join([*traceback.format_tb(trace), kind.__name__ if kind else ""])

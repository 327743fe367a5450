"""Logging, as plain text or JSON, filtered in Sinker's syntax."""

import logging
import sys
from typing import Any

import structlog

from kubetempo.problems import Problem
from workers.options import LogFormat

_OURS = ("activities", "kubetempo", "watchers", "workers", "workflows")
_LEVELS = {
    "trace": logging.DEBUG,
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warn": logging.WARNING,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "off": logging.CRITICAL + 1,
}


def parse_filter(text: str) -> dict[str, int]:
    """Levels by logger from `kubetempo=debug,warn`. The empty name stands for all others."""
    levels = {"": logging.WARNING}
    for directive in filter(None, map(str.strip, text.lower().split(","))):
        target, _, level = map(str.strip, directive.rpartition("="))
        if level not in _LEVELS:
            choices = ", ".join(_LEVELS)
            raise Problem("InvalidConfiguration", f"log level {level!r} is not one of {choices}")
        names = _OURS if target.partition("::")[0] in ("sinker", "kubetempo") else (target,)
        levels |= dict.fromkeys(names, _LEVELS[level])
    return levels


def configure_logging(log_filter: str, log_format: LogFormat) -> None:
    for name, level in parse_filter(log_filter).items():
        logging.getLogger(name).setLevel(level)
    annotate: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    render: list[structlog.typing.Processor] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if log_format is LogFormat.JSON
        else [
            _escape_controls,
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(),
                exception_formatter=structlog.dev.plain_traceback,  # the rich one prints locals
            ),
        ]
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(
            foreign_pre_chain=annotate, processors=[formatter.remove_processors_meta, *render]
        )
    )
    logging.getLogger().handlers = [handler]
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *annotate, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )


def _escape_controls(
    _: Any, __: str, event: structlog.typing.EventDict
) -> structlog.typing.EventDict:
    """Names that users chose must not forge lines or drive the terminal."""
    return {
        key: repr(value)[1:-1] if isinstance(value, str) and not value.isprintable() else value
        for key, value in event.items()
    }

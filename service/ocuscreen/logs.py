"""The service's log: one line an event on standard error, with no patient detail."""

import logging
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TextIO

import structlog
from structlog.typing import EventDict

SILENCED = ("pydicom", "pynetdicom", "highdicom", "python_multipart")
"""These libraries quote headers and file names in what they log and warn."""


class _Stderr(logging.Handler):
    """The end of the line for our events, and the way in for the libraries' records."""

    def emit(self, record: logging.LogRecord) -> None:
        said = record.getMessage().strip()
        structlog.get_logger().log(record.levelno, said, by=record.name, exc_info=record.exc_info)

    def msg(self, line: str) -> None:
        with suppress(OSError):  # a log on a full disk must not change any answer
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = msg


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _without_values(out: TextIO, exc_info: Any) -> None:
    """Describes an error without patient details.

    An error's text may quote the patient. That of the system or the database does not.
    """
    for error in _causes(exc_info[1]):
        kind = type(error).__name__
        said = f": {error}" if isinstance(error, OSError) or kind == "OperationalError" else ""
        out.write(f"\n{''.join(traceback.format_tb(error.__traceback__))}{kind}{said}")


def configure_logs() -> None:
    stderr = _Stderr(logging.WARNING)
    structlog.configure(
        processors=[
            structlog.processors.TimeStamper("iso"),
            structlog.processors.add_log_level,
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=_without_values
            ),
        ],
        logger_factory=lambda: stderr,
    )
    threading.excepthook = lambda fault: structlog.get_logger().error(
        "a thread failed", exc_info=fault.exc_value
    )
    for library in ("uvicorn", "dbos"):
        logging.getLogger(library).handlers = [stderr]
        logging.getLogger(library).propagate = False
    for library in SILENCED:
        logging.getLogger(library).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module=library)


def count_errors(count: Callable[[], None]) -> None:
    """Whatever is logged as an error from now on, ours or a library's."""

    def counting(_logger: object, level: str, event: EventDict) -> EventDict:
        if level in ("error", "exception", "critical"):
            count()
        return event

    structlog.configure(processors=[counting, *structlog.get_config()["processors"]])

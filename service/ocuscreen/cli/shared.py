"""What the commands share: options, access to a site's data, and printing."""

import getpass
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from ocuscreen.domain.errors import NotFound

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from ocuscreen.statistics import Rate
    from ocuscreen.workflows.archive import Archive


console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
"""Standard output. Names and labels are users' text, and stay as they were written."""
MODELS_HELP = "A folder of bundles, in place of the shipped ones."
Models = Annotated[Path | None, typer.Option(metavar="DIR", help=MODELS_HELP)]
NewBundle = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the new bundle.")]


def examples(*commands: str) -> str:
    """Formats the examples that end a command's help. The backspace line stops their wrapping."""
    return "\n  ".join(["\b\nExamples:", *commands])


def database(*, creating: bool = False, migrating: bool = True) -> "Engine":
    """Opens the site's database."""
    from ocuscreen.settings import read_settings
    from ocuscreen.store.database import open_database

    os.umask(0o077)
    settings = read_settings()
    if not (settings.database_url or settings.data_dir.is_dir()):
        if not creating:
            raise NotFound(f"there is no data in {settings.data_dir}; set OCUSCREEN_DATA_DIR")
        settings.data_dir.mkdir(parents=True)
    return open_database(settings.database, migrating=migrating)


def archive(*, creating: bool = False, migrating: bool = True) -> "Archive":
    from ocuscreen.settings import read_settings
    from ocuscreen.store.storage import open_storage
    from ocuscreen.workflows.archive import Archive

    return Archive(database(creating=creating, migrating=migrating), open_storage(read_settings()))


def actor() -> str:
    """Returns the name under which the audit trail records a command."""
    return f"(shell: {getpass.getuser()})"


def print_table(headings: str, rows: Iterable[Sequence[object]]) -> None:
    """Prints plain columns. Users wrote some of the text, so control characters are dropped."""
    lines = [headings.upper().split()] + [
        ["".join(filter(str.isprintable, "-" if cell is None else str(cell))) for cell in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def titled_table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, box=box.SIMPLE_HEAD)


def fraction(rate: "Rate | None") -> str:
    return f"{rate.count}/{rate.of}" if rate else ""

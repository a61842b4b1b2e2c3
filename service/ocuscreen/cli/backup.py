"""`ocuscreen backup` and `ocuscreen restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocuscreen.cli import shared
from ocuscreen.cli.shared import examples

if TYPE_CHECKING:
    from ocuscreen.workflows.backup import Copied

app = typer.Typer()


@app.command(epilog=examples("ocuscreen backup /backups/2027-01-04"))
def backup(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Copy the site's database and images into a folder. The service may be running."""
    from ocuscreen.workflows.backup import back_up

    _report(back_up(shared.archive(migrating=False), folder, shared.actor()), "backed up")


@app.command(
    epilog=examples(
        "ocuscreen restore /backups/2027-01-04",
        "OCUSCREEN_DATABASE_URL=postgresql://... OCUSCREEN_STORAGE_URL=s3://... "
        "ocuscreen restore old-data/",
    )
)
def restore(
    folder: Annotated[Path, typer.Argument(help="A backup, or a stopped service's data folder.")],
) -> None:
    """Fill an empty site from a backup. This also moves a site from SQLite to PostgreSQL."""
    from ocuscreen.settings import read_settings
    from ocuscreen.workflows.backup import restore

    archive, scratch = shared.archive(creating=True), read_settings().data_dir
    scratch.mkdir(parents=True, exist_ok=True)
    _report(restore(folder, archive, scratch, shared.actor()), "restored")


def _report(copied: "Copied", done: str) -> None:
    print(f"Screenings {done}: {copied.screenings}")
    for screening_id in copied.incomplete:
        print(f"An image of screening {screening_id} was missing, and is not in the copy.")
    if copied.incomplete:
        raise typer.Exit(1)

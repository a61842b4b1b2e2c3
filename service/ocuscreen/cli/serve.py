"""`ocuscreen serve` and `ocuscreen migrate`."""

import gc
import os
import sys

import typer

from ocuscreen.cli import shared
from ocuscreen.cli.shared import Models, examples

app = typer.Typer()


@app.command(epilog=examples("ocuscreen serve", "ocuscreen serve --models site-models/"))
def serve(models: Models = None) -> None:
    """Run the REST service, the DICOM node and the workers. Set up by OCUSCREEN_* variables."""
    gc.disable()  # imports leave little garbage, and looking for it is a fifth of their time
    from ocuscreen import server
    from ocuscreen.settings import read_settings

    gc.freeze()
    gc.enable()
    server.serve(read_settings(models))
    # A job that is waiting to retry would hold the process open. The next start resumes it.
    sys.stderr.flush()
    os._exit(0)


@app.command(epilog=examples("ocuscreen migrate"))
def migrate() -> None:
    """Bring the database's tables up to date, as `serve` does when it starts."""
    from ocuscreen.workflows.job_client import migrate_queues

    migrate_queues(shared.database(creating=True))
    print("The database is up to date.")

"""The command line.

Each command imports its large libraries only when it runs, so that `--help` answers at once.
"""

import sys
from typing import Annotated

import typer

from ocuscreen import __version__
from ocuscreen.cli import (
    administer,
    backup,
    check,
    models,
    monitor,
    oct,
    progression,
    screen,
    serve,
    train,
    users,
    validate,
)
from ocuscreen.cli.shared import examples
from ocuscreen.domain.errors import OcuscreenError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        "ocuscreen screen photos/ --csv results.csv",
        "ocuscreen serve",
        "ocuscreen evaluate --help",
    ),
)
app.add_typer(screen.app)
app.add_typer(progression.app)
app.add_typer(serve.app)
app.add_typer(administer.app)
app.add_typer(check.app)
app.add_typer(users.app)
app.add_typer(backup.app)
app.add_typer(models.app)
app.add_typer(monitor.app)
app.add_typer(validate.app)
app.add_typer(train.app)
app.add_typer(oct.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Screens fundus photographs and OCT scans. Decision support that no regulator has cleared."""
    from ocuscreen.logs import configure_logs

    configure_logs()


def main() -> None:
    try:
        app()
    except (OcuscreenError, OSError) as error:
        print(f"ocuscreen: {error}", file=sys.stderr)
        sys.exit(2)

"""The command line. Each command imports what it needs only when it runs."""

import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from ocuscreen import __version__
from ocuscreen.cli import administer
from ocuscreen.domain.errors import OcuscreenError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

MODELS_HELP = "A folder of bundles, in place of the shipped ones."
Models = Annotated[Path | None, typer.Option(metavar="DIR", help=MODELS_HELP)]
Manifest = Annotated[Path, typer.Argument(help="A CSV file with a row for each labelled image.")]
NewBundle = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the new bundle.")]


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


@app.command()
def screen(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    json: Annotated[bool, typer.Option("--json", help="One line of JSON for each file.")] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a table.")] = None,
    overlays: Annotated[Path | None, typer.Option(metavar="DIR", help="Save overlays.")] = None,
    by_study: Annotated[
        bool, typer.Option("--by-study", help="Screen each DICOM study as one patient.")
    ] = False,
    grade_all: Annotated[
        bool, typer.Option("--grade-all", help="For research: give findings for poor images too.")
    ] = False,
    fluorescence: Annotated[
        bool, typer.Option("--fluorescence", help="With the overlays, save simulated fluorescence.")
    ] = False,
    models: Models = None,
) -> None:
    """Screen files and folders, with no server or database."""
    from ocuscreen.cli.screen import Options, screen_paths

    if not screen_paths(
        paths, Options(json, csv, overlays, by_study, grade_all, models, fluorescence)
    ):
        raise typer.Exit(1)


@app.command()
def progression(
    file: Annotated[Path, typer.Argument(help="A CSV file with a date and an MD for each visit.")],
    forecast: Annotated[
        list[datetime] | None, typer.Option(formats=["%Y-%m-%d"], help="A date to forecast.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="For dates such as 03/04/2021.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="One line of JSON for each eye.")] = False,
    models: Models = None,
) -> None:
    """Give the slope, a forecast and the risk of progression from visual fields."""
    from ocuscreen.cli.progression import follow_visits

    follow_visits(file, [moment.date() for moment in forecast or []], date_order, json, models)


@app.command()
def serve(models: Models = None) -> None:
    """Run the REST service, the DICOM node and the workers. Set up by OCUSCREEN_* variables."""
    from ocuscreen import server
    from ocuscreen.settings import read_settings

    server.serve(read_settings(models))
    # A job that is waiting to retry would hold the process open. The next start resumes it.
    sys.stderr.flush()
    os._exit(0)


@app.command()
def evaluate(
    manifest: Manifest,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for report.html and report.json.")
    ] = Path("evaluation"),
    models: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help=f"{MODELS_HELP} Repeat to compare.")
    ] = None,
    split: Annotated[list[str] | None, typer.Option(help="Score only this split.")] = None,
    source: Annotated[list[str] | None, typer.Option(help="Score only this source.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also compare this column's groups.")
    ] = None,
) -> None:
    """Write a validation report on labelled images."""
    from ocuscreen.cli.validate import evaluate_manifest

    evaluate_manifest(manifest, out, models or [], split or [], source or [], by or [])


@app.command()
def calibrate(
    manifest: Manifest,
    out: NewBundle = Path("calibrated"),
    models: Models = None,
    equalise: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Even out its groups' miss rates.")
    ] = None,
) -> None:
    """Refit the temperature and thresholds to a site's labelled images, as a new bundle."""
    from ocuscreen.cli.validate import calibrate_manifest

    calibrate_manifest(manifest, out, models, equalise)


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(help="h-uq-mff, retina, oct-biomarkers, or another.")],
    data: Annotated[Path, typer.Option(metavar="MANIFEST", help="The labelled images.")],
    out: NewBundle = Path("trained"),
    work: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For checkpoints; else the user's cache.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Learn nothing from this source.")
    ] = None,
    steps: Annotated[
        list[str] | None, typer.Option(metavar="STAGE=N", help="Change a stage's length.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    version: Annotated[str, typer.Option(help="The new bundle's version.")] = "1.0.0",
    weight_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give its groups equal weight.")
    ] = None,
) -> None:
    """Train a recipe and export it as a bundle. Run it again to resume."""
    from ocuscreen.cli.train import train_recipe

    train_recipe(recipe, data, out, work, leave_out or [], steps or [], seed, version, weight_by)


@app.command()
def select(
    table: Annotated[
        Path | None, typer.Argument(help="A CSV of candidates; else the OCT bundle's detectors.")
    ] = None,
    plot: Annotated[Path, typer.Option(metavar="FILE", help="For the front, as a PNG.")] = Path(
        "front.png"
    ),
    models: Models = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Choose OCT biomarkers by NSGA-II, and plot the Pareto front."""
    from ocuscreen.cli.oct import select_biomarkers

    select_biomarkers(table, plot, models, seed)


@app.command()
def rules(
    table: Annotated[Path, typer.Argument(help="An edited copy of the OCT bundle's rules.csv.")],
    out: NewBundle = Path("edited"),
    models: Models = None,
) -> None:
    """Check an edited AMD rule table, and make a new bundle with it."""
    from ocuscreen.cli.oct import replace_rules

    replace_rules(table, out, models)


app.add_typer(administer.app)


def main() -> None:
    try:
        app()
    except (OcuscreenError, OSError) as error:
        print(f"ocuscreen: {error}", file=sys.stderr)
        sys.exit(2)

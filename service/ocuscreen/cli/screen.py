"""`ocuscreen screen`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ocuscreen.cli.shared import Models, examples
from ocuscreen.domain.errors import InvalidSettings

app = typer.Typer()


@app.command(
    epilog=examples(
        "ocuscreen screen photos/",
        "ocuscreen screen photos/ --csv results.csv --overlays overlays/",
        "ocuscreen screen study/ --by-study --json",
    )
)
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
    from ocuscreen.batch import BatchOptions, find_files, screen_files
    from ocuscreen.cli.results import json_line, print_table, result_lines, write_csv
    from ocuscreen.settings import read_settings

    settings, files = read_settings(models), find_files(paths, csv)
    if fluorescence and not overlays:
        raise InvalidSettings(
            "--fluorescence saves its pictures with the overlays; add --overlays DIR"
        )
    # Fail now, and not after the last image, if the results have nowhere to go.
    if overlays:
        overlays.mkdir(parents=True, exist_ok=True)
    if csv:
        csv.touch()
    options, lines = BatchOptions(overlays, by_study, grade_all, fluorescence), []
    with closing(screen_files(files, options, settings)) as outcomes:
        for outcome in outcomes:
            lines += result_lines(outcome)
            if json:
                print(json_line(outcome), flush=True)
    if csv:
        write_csv(lines, csv)
    if not json:
        print_table(lines)
    if any(line.error for line in lines):
        raise typer.Exit(1)

"""`ocuscreen progression`."""

from __future__ import annotations

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from ocuscreen.cli.shared import Models, console, examples

if TYPE_CHECKING:
    from ocuscreen.domain.progression import FieldHistory, Progression
    from ocuscreen.visual_field.visits import PatientEye

app = typer.Typer()


@app.command(epilog=examples("ocuscreen progression visits.csv --forecast 2030-01-01"))
def progression(
    file: Annotated[Path, typer.Argument(help="A CSV file with a date and an MD for each visit.")],
    forecast: Annotated[
        list[datetime] | None, typer.Option(formats=["%Y-%m-%d"], help="A date to forecast.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="For dates such as 03/04/2021.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One line of JSON for each eye.")] = False,
    models: Models = None,
) -> None:
    """Give the slope, a forecast and the risk of progression from visual fields."""
    from ocuscreen.domain.results import DISCLAIMER
    from ocuscreen.inference.bundle import read_bundle
    from ocuscreen.settings import read_settings
    from ocuscreen.visual_field.forecast import Forecaster, ProgressionDescription
    from ocuscreen.visual_field.visits import read_visits

    forecast_dates = [moment.date() for moment in forecast or []]
    histories = read_visits(file, date_order, forecast_dates)
    forecaster = Forecaster(read_bundle(ProgressionDescription, read_settings(models).models_dir))
    for patient_eye, history in histories.items():
        answer = forecaster.assess(history)
        if as_json:
            named = {name: value for name, value in vars(patient_eye).items() if value}
            print(json.dumps(named | answer.model_dump(mode="json")))
        else:
            _show(patient_eye, history, answer)
    if not as_json:
        console.print(DISCLAIMER, style="dim")


def _show(patient_eye: PatientEye, history: FieldHistory, answer: Progression) -> None:
    first, last = history.visits[0], history.visits[-1]
    slope = "not known: it takes three visits over a year"
    if answer.slope_interval:
        low, high = answer.slope_interval
        slope = f"{answer.slope_db_per_year:+z.2f} dB a year (90%: {low:+z.2f} to {high:+z.2f})"
    table = Table(box=box.SIMPLE, show_header=False, pad_edge=False)
    table.add_row("Visits", f"{len(history.visits)}, from {first.date} to {last.date}")
    table.add_row("Last MD", f"{last.md_db:+z.2f} dB, {answer.severity}")
    table.add_row("Slope", slope)
    for ahead in answer.forecast:
        low, high = ahead.interval
        table.add_row(
            f"MD on {ahead.date}", f"{ahead.md_db:+z.1f} dB (90%: {low:+z.1f} to {high:+z.1f})"
        )
    table.add_row("Risk", f"{answer.progression_risk:.0%} of losing 2 dB more in three years")
    table.add_row("Alert", "yes" if answer.alert else "no", style="bold red" * answer.alert)
    table.add_row("Next test", str(answer.next_test_date))
    if str(patient_eye):
        console.print(str(patient_eye), style="bold")
    console.print(table, soft_wrap=False)
    console.print("".join(f"{reason}.\n" for reason in answer.reasons))

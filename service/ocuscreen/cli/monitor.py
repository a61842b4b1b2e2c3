"""`ocuscreen monitor` and `ocuscreen dossier`. They work whether or not the service is running."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Column, Table
from rich.text import Text

from ocuscreen.cli import shared
from ocuscreen.cli.shared import Models, console, examples

if TYPE_CHECKING:
    from ocuscreen.monitoring.checks import Check

app = typer.Typer()
monitor = typer.Typer(
    epilog=examples(
        "ocuscreen monitor",
        "ocuscreen monitor --period 2027-Q1",
        'ocuscreen monitor accept "Acme NW8 71"',
        "ocuscreen monitor export verdicts/",
    )
)
app.add_typer(monitor, name="monitor")


@monitor.callback(invoke_without_command=True)
def run_checks(
    context: typer.Context,
    period: Annotated[
        str | None, typer.Option(metavar="NAME", help="A month or a quarter, and not the present.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give every figure, as JSON.")] = False,
) -> None:
    """Run the checks of drift, accuracy and bias. The exit status is 1 if any alerts."""
    from ocuscreen.monitoring.alerts import read_period
    from ocuscreen.monitoring.checks import CheckState
    from ocuscreen.monitoring.monitor import Monitor
    from ocuscreen.monitoring.status import read_status
    from ocuscreen.screening.models import read_models
    from ocuscreen.settings import read_settings

    if context.invoked_subcommand:
        return
    engine = shared.database()
    Monitor(engine, read_models(read_settings().models_dir)).run(afresh=True)
    with engine.connect() as connection:
        if period:
            reports = [read_period(connection, period)]
            checks = reports[0].by_period
        else:
            status = read_status(connection)
            reports, checks = list(status.reports.values()), status.by_period
    alerts = [check for _, check in checks if check.state == CheckState.ALERT]
    if as_json:
        listed = [{"window": window, **check.model_dump(mode="json")} for window, check in checks]
        figures = {each.name: each.model_dump(mode="json", exclude={"checks"}) for each in reports}
        print(json.dumps({"checks": listed, "reports": figures}))
    else:
        _print(checks, alerts)
    if alerts:
        raise typer.Exit(1)


@monitor.command()
def accept(camera: str) -> None:
    """Take a new or changed camera as it now is. Its next images become its baseline."""
    from ocuscreen.monitoring.alerts import accept_camera

    accept_camera(shared.database(), camera, shared.actor())
    print("Accepted. Its next images are its new baseline.")


@monitor.command("acknowledge")
def acknowledge_alert(
    name: Annotated[
        str,
        typer.Argument(
            help="overturned_green, risk_review, outside_validation, or a month or a quarter."
        ),
    ],
) -> None:
    """Record that an alert has been looked into, or that a reminder's work is done."""
    from ocuscreen.monitoring.alerts import acknowledge

    acknowledge(shared.database(), name, shared.actor())
    print("Acknowledged.")


@monitor.command()
def export(
    folder: Path,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Screened on or after this day.")
    ] = None,
) -> None:
    """Write the verdicts and their images as a manifest for evaluate, calibrate and train."""
    from ocuscreen.workflows.exporting import MANIFEST, WRITTEN, export_verdicts

    counts = export_verdicts(shared.archive(), folder, since, shared.actor())
    print(f"Wrote {counts.pop(WRITTEN, 0):,} images to {folder / MANIFEST}")
    for cause, count in counts.items():
        print(f"Left out {count:,}: {cause}.")
    print("They are the original files, so a DICOM one names its patient.")


@app.command(
    epilog=examples(
        "ocuscreen dossier",
        "ocuscreen dossier --validation evaluation/report.json --risks our-risks.yaml",
    )
)
def dossier(
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("dossier.html"),
    validation: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A report.json or oct.json from evaluate. Repeatable."),
    ] = None,
    risks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The site's own risk register.")
    ] = None,
    models: Models = None,
) -> None:
    """Write the safety dossier: intended use, risks, validation, bias and the monitoring plan."""
    from ocuscreen.monitoring.dossier import compile_dossier
    from ocuscreen.monitoring.monitor import Monitor
    from ocuscreen.screening.models import read_models
    from ocuscreen.settings import read_settings
    from ocuscreen.web.monitoring import dossier_document

    settings, engine = read_settings(models), None
    bundles = read_models(settings.models_dir)
    # Before a site has any data, the dossier is of the bundles alone.
    if settings.database_url or settings.data_dir.is_dir():
        engine = shared.database()
        # With the service's own bundles, since it shows the reports that this run stores.
        Monitor(engine, read_models(read_settings().models_dir)).run(afresh=True)
    dossier = compile_dossier(settings, bundles, engine, validation or [], risks)
    out.write_text(dossier_document(dossier), encoding="utf-8")
    print(f"Wrote {out}")


def _print(checks: Sequence[tuple[str, Check]], alerts: Sequence[Check]) -> None:
    from ocuscreen.monitoring.checks import CheckState

    styles = {CheckState.ALERT: "bold red", CheckState.OK: "green"}
    state, about = Column("State", no_wrap=True), Column("Of", overflow="fold")
    table = Table(state, "Check", about, "When", "Found", box=box.SIMPLE_HEAD, pad_edge=False)
    for window, check in checks:
        cells = map(Text, (check.kind.label, check.about, window, check.says))
        table.add_row(Text(check.state.label, styles.get(check.state, "dim")), *cells)
    console.print(table, soft_wrap=False)
    names = ", ".join(dict.fromkeys(check.kind.alert for check in alerts))
    console.print(f"For what to do, see the runbook under {names}." if alerts else "No alerts.")

"""`ocuscreen monitor` and `ocuscreen dossier`."""

import json
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.table import Column, Table
from rich.text import Text
from sqlalchemy import Engine

from ocuscreen.cli.commands import site
from ocuscreen.cli.terminal import console
from ocuscreen.monitoring.acknowledging import read_period
from ocuscreen.monitoring.checks import Check, CheckState
from ocuscreen.monitoring.monitor import Monitor
from ocuscreen.monitoring.status import read_status
from ocuscreen.screening.models import read_models
from ocuscreen.settings import read_settings

STYLES = {CheckState.ALERT: "bold red", CheckState.OK: "green"}


def run_and_show(engine: Engine, period: str | None, as_json: bool) -> bool:
    """Whether any check alerts."""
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
    return bool(alerts)


def _print(checks: Sequence[tuple[str, Check]], alerts: Sequence[Check]) -> None:
    state, about = Column("CheckState", no_wrap=True), Column("Of", overflow="fold")
    table = Table(state, "Check", about, "When", "Found", box=box.SIMPLE_HEAD, pad_edge=False)
    for window, check in checks:
        said = map(Text, (check.kind.label, check.about, window, check.says))
        table.add_row(Text(check.state.label, STYLES.get(check.state, "dim")), *said)
    console.print(table, soft_wrap=False)
    names = ", ".join(dict.fromkeys(check.kind.alert for check in alerts))
    console.print(f"For what to do, see the runbook under {names}." if alerts else "No alerts.")


def write_dossier(
    out: Path, validations: Sequence[Path], risks: Path | None, models_dir: Path | None
) -> None:
    """Before a site has any data, it is of the bundles alone."""
    from ocuscreen.monitoring.dossier import compile_dossier
    from ocuscreen.web.dossier import dossier_document

    settings, engine = read_settings(models_dir), None
    models = read_models(settings.models_dir)
    if settings.database_url or settings.data_dir.is_dir():
        engine = site.database()
        # With the service's own bundles, since it shows the reports that this run stores.
        Monitor(engine, read_models(read_settings().models_dir)).run(afresh=True)
    dossier = compile_dossier(settings, models, engine, validations, risks)
    out.write_text(dossier_document(dossier), encoding="utf-8")

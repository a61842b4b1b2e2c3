"""What the safety dossier holds. Its figures come from bundles, reports and the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Engine

from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import Finding, listed
from ocuscreen.evaluation.report.content import BundleReport, ValidationReport
from ocuscreen.evaluation.report.oct import OctReport
from ocuscreen.inference.bundle import Bundle, read_bundle
from ocuscreen.monitoring.monitor import bias_report
from ocuscreen.monitoring.plan import Step, plan
from ocuscreen.monitoring.reports import MonitoringReport, Period
from ocuscreen.monitoring.risks import Risk, read_risks
from ocuscreen.monitoring.status import MonitoringStatus, read_status
from ocuscreen.reports.wording import duration
from ocuscreen.screening.models import Models
from ocuscreen.settings import Settings
from ocuscreen.visual_field.forecast import ProgressionDescription

EVALUATED: TypeAdapter[ValidationReport | list[OctReport]] = TypeAdapter(
    ValidationReport | list[OctReport]
)
BIAS_OVER = timedelta(days=365)
"""Longer than a quarter, so that small groups can be judged."""


@dataclass(frozen=True)
class Validation:
    """The report of `ocuscreen evaluate` on an installed bundle."""

    name: str
    photographs: BundleReport | None = None
    scans: OctReport | None = None


@dataclass(frozen=True)
class Dossier:
    made_at: datetime
    settings: Settings
    models: Models
    bundles: list[Bundle[Any]]
    looks_for: dict[str, str]
    risks: list[Risk]
    has_own_risks: bool
    validations: list[Validation]
    plan: list[Step]
    status: MonitoringStatus | None
    """None before the site has any data."""
    recent_groups: MonitoringReport | None


def compile_dossier(
    settings: Settings,
    models: Models,
    engine: Engine | None,
    validations: Sequence[Path],
    risks: Path | None,
) -> Dossier:
    status = recent_groups = None
    now = datetime.now(UTC)
    if engine:
        with engine.connect() as connection:
            status = read_status(connection, now)
            recent = Period(f"the last {duration(BIAS_OVER)}", now - BIAS_OVER, now)
            recent_groups = bias_report(connection, recent, now)
    fundus, scans = models.fundus.description.findings, models.oct.description.findings
    return Dossier(
        made_at=now,
        settings=settings,
        models=models,
        bundles=[*vars(models).values(), read_bundle(ProgressionDescription, settings.models_dir)],
        looks_for={
            "photographs": listed(fundus),
            "scans": listed(scans),
            "green": listed(settings.programme),
            "nowhere": ", ".join(f.label for f in Finding if f not in fundus | scans),
        },
        risks=read_risks(risks),
        has_own_risks=risks is not None,
        validations=[_validation(path, models) for path in validations],
        plan=plan(),
        status=status,
        recent_groups=recent_groups,
    )


def _validation(path: Path, models: Models) -> Validation:
    """Reads an evaluation of an installed bundle.

    Another bundle's figures would pass for the installed one's, so they are refused.
    """
    try:
        report = EVALUATED.validate_json(path.read_bytes())
    except ValidationError as error:
        raise InvalidRequest(f"{path} is not a JSON report from `ocuscreen evaluate`") from error
    if isinstance(report, list):
        if scans := [each for each in report if each.bundle == models.oct.label]:
            return Validation(path.name, scans=scans[0])
    elif own := [each for each in report.bundles if each.label == models.fundus.label]:
        return Validation(f"{report.manifest}, {report.created_at:%Y-%m-%d}", photographs=own[0])
    raise InvalidRequest(f"{path} is not of an installed bundle; run `ocuscreen evaluate` again")

"""Writes a report as JSON, and as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL import Image

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.evaluation import plots
from ocuscreen.evaluation.cases import Case, Columns, grouped
from ocuscreen.evaluation.report import POOLED, BundleReport, Report, Run, held_out
from ocuscreen.evaluation.scoring import picture_of
from ocuscreen.reports.overlay import draw_overlay


def write_report(report: Report, runs: Sequence[Run], folder: Path) -> Path:
    (folder / "report.json").write_text(report.model_dump_json(indent=1), encoding="utf-8")
    templates = Environment(
        loader=PackageLoader("ocuscreen.evaluation", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pictures = [_pictures(b, cases) for b, (_, cases) in zip(report.bundles, runs, strict=True)]
    page = templates.get_template("report.html").render(
        report=report, pictures=pictures, pooled=POOLED, disclaimer=DISCLAIMER
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _pictures(report: BundleReport, cases: Sequence[Case]) -> dict[str, object]:
    scored = Columns(held_out(cases)).cases
    groups = grouped(scored, lambda case: case.row.source)
    if len(groups) > 1:
        groups = {POOLED: scored} | groups
    by_row = {case.row.number: case for case in scored}
    worst = [by_row[error.row] for error in report.findings[Finding.GLAUCOMA].worst_errors]
    return {
        "performance": _inline(plots.performance({k: Columns(v) for k, v in groups.items()})),
        "curves": _inline(plots.learning_curves(report.training.stages)),
        "errors": {
            case.row.number: _inline(
                draw_overlay(picture_of(case.row), case.image, Finding.GLAUCOMA)
            )
            for case in worst
        },
    }


def _inline(picture: Figure | Image.Image) -> str:
    buffer, kind = io.BytesIO(), "png" if isinstance(picture, Figure) else "jpeg"
    if isinstance(picture, Figure):
        picture.savefig(buffer, format=kind)
    else:
        picture.save(buffer, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"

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
from ocuscreen.evaluation.cases import POOLED, Case, Columns, held_out, with_pool
from ocuscreen.evaluation.report import BundleReport, Report, Run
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
    by_row = {case.row.number: case for case in cases}

    def performance(finding: Finding) -> str:
        groups = with_pool(Columns(held_out(cases), finding).cases)
        return _inline(plots.performance({k: Columns(v, finding) for k, v in groups.items()}))

    def overlay(case: Case, finding: Finding) -> str:
        return _inline(draw_overlay(picture_of(case.row), case.image, finding))

    return {
        "performance": {finding: performance(finding) for finding in report.findings},
        "curves": [_inline(plots.learning_curves(each.stages)) for each in report.training],
        "errors": {
            (finding, error.row): overlay(by_row[error.row], finding)
            for finding, found in report.findings.items()
            for error in found.worst_errors
        },
    }


def _inline(picture: Figure | Image.Image) -> str:
    buffer, kind = io.BytesIO(), "png" if isinstance(picture, Figure) else "jpeg"
    if isinstance(picture, Figure):
        picture.savefig(buffer, format=kind)
    else:
        picture.save(buffer, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"

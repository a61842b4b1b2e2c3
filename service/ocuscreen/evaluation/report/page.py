"""Writes a report as JSON, and as one HTML file that holds its own plots and pictures."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import roc_curve

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import DISCLAIMER
from ocuscreen.evaluation.cases import POOLED, FindingArrays, LabelledResult, held_out, with_pool
from ocuscreen.evaluation.report.content import BundleReport, Run, ValidationReport
from ocuscreen.evaluation.scoring import picture_of
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.reports.overlay import draw_overlay
from ocuscreen.statistics import CALIBRATION_BINS, reliability

LEAST_IN_BIN = 5
"""A bin with fewer images says nothing about calibration, and only scrambles the picture."""


def write_report(report: ValidationReport, runs: Sequence[Run], folder: Path) -> Path:
    """Writes report.json and report.html, and returns the path of the page."""
    (folder / "report.json").write_text(report.model_dump_json(indent=1), encoding="utf-8")
    templates = Environment(
        loader=PackageLoader("ocuscreen.evaluation.report"),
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


def _pictures(report: BundleReport, cases: Sequence[LabelledResult]) -> dict[str, object]:
    by_row = {case.row.number: case for case in cases}

    def performance(finding: Finding) -> str:
        groups = with_pool(FindingArrays(held_out(cases), finding).cases)
        return _inline(performance_plots({k: FindingArrays(v, finding) for k, v in groups.items()}))

    def overlay(case: LabelledResult, finding: Finding) -> str:
        return _inline(draw_overlay(picture_of(case.row), case.image, finding))

    return {
        "performance": {finding: performance(finding) for finding in report.findings},
        "curves": [_inline(learning_curves(each.stages)) for each in report.training],
        "errors": {
            (finding, error.row): overlay(by_row[error.row], finding)
            for finding, own in report.findings.items()
            for error in own.worst_errors
        },
    }


def performance_plots(groups: Mapping[str, FindingArrays]) -> Figure:
    """Plots ROC, reliability, and accuracy against coverage, with the first group in bold."""
    figure, (roc, reliable, coverage) = _panels(3, 4.2)
    lines = []
    for number, columns in enumerate(groups.values()):
        colour, width = ("black", 2.2) if number == 0 else (f"C{number - 1}", 1.1)
        if columns.diseased.any() and not columns.diseased.all():
            false_alarms, sensitivity, _ = roc_curve(columns.diseased, columns.probability)
            roc.plot(false_alarms, sensitivity, color=colour, linewidth=width)
        bins = int(np.clip(np.sqrt(len(columns.cases)) / 2, 3, CALIBRATION_BINS))
        sizes, predicted, observed = reliability(columns.diseased, columns.probability, count=bins)
        enough = sizes >= LEAST_IN_BIN
        reliable.plot(predicted[enough], observed[enough], ".-", color=colour, linewidth=width)
        correct = columns.correct[np.argsort(columns.uncertainty, kind="stable")]
        kept = np.arange(1, len(correct) + 1)
        shown = slice(len(correct) // 20, None)  # the first few images make only noise
        accuracy = correct.cumsum() / kept
        lines += coverage.plot(
            kept[shown] / len(kept), accuracy[shown], color=colour, linewidth=width
        )
    for panel in (roc, reliable):
        panel.plot([0, 1], [0, 1], ":", color="grey")
    roc.set(title="ROC", xlabel="1 - specificity", ylabel="Sensitivity")
    reliable.set(title="Reliability", xlabel="Probability given", ylabel="Share with the disease")
    coverage.set(title="Coverage", xlabel="Share kept, least uncertain first", ylabel="Accuracy")
    legend = figure.legend(lines, list(groups), loc="outside lower center", ncols=10, frameon=False)
    for name in legend.get_texts():
        name.set_parse_math(False)
    return figure


def learning_curves(stages: Sequence[StageRecord]) -> Figure:
    figure, panels = _panels(len(stages), 2.6)
    for panel, stage in zip(panels, stages, strict=True):
        steps = [point.step for point in stage.curve]
        panel.plot(steps, [point.training_loss for point in stage.curve], label="train")
        panel.plot(steps, [point.validation_loss for point in stage.curve], label="validation")
        panel.set(title=stage.name, xlabel="Step")
    panels[0].set_ylabel("Loss")
    panels[0].legend(frameon=False)
    return figure


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((11, height), dpi=110, layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
    return figure, panels


def _inline(picture: Figure | Image.Image) -> str:
    buffer, kind = io.BytesIO(), "png" if isinstance(picture, Figure) else "jpeg"
    if isinstance(picture, Figure):
        picture.savefig(buffer, format=kind)
    else:
        picture.save(buffer, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"

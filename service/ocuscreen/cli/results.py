"""The output of `ocuscreen screen`: a table on the terminal, a CSV file, or lines of JSON."""

import csv
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ocuscreen.batch import Failure, Outcome
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.quality import Problem
from ocuscreen.domain.results import DISCLAIMER, OEDEMA_CAVEAT, FindingResult
from ocuscreen.domain.vocabulary import Urgency
from ocuscreen.spreadsheet import as_text


@dataclass(frozen=True)
class ResultLine:
    """One image. The decision, the colour and the reasons are its whole screening's."""

    file: str
    modality: str = ""
    eye: str = ""
    decision: str = ""
    urgency: str = ""
    triage: str = ""
    gradable: int | None = None
    quality: float | None = None
    dr_grade: int | None = None
    amd_stage: str = ""
    vertical_cdr: float | None = None
    findings: Mapping[Finding, FindingResult] = field(default_factory=dict)
    reasons: str = ""
    error: str = ""

    def cells(self) -> dict[str, object]:
        """Returns the CSV's cells, with two for each finding, blank where it was not assessed."""
        cells: dict[str, object] = {}
        for name, value in vars(self).items():
            if name != "findings":
                cells[name] = value
                continue
            for finding, figure in product(Finding, ("probability", "uncertainty")):
                cells[f"{finding}_{figure}"] = getattr(value.get(finding), figure, None)
        return cells


def result_lines(outcome: Outcome) -> list[ResultLine]:
    if isinstance(outcome, Failure):
        return [ResultLine(outcome.name, error=outcome.message.removeprefix(f"{outcome.name}: "))]
    lines = []
    for image in outcome.images:
        retinopathy = image.findings.get(Finding.DIABETIC_RETINOPATHY)
        is_unreadable = Problem.UNREADABLE in image.quality.problems
        lines.append(
            ResultLine(
                file=image.name,
                modality=image.modality,
                eye=image.eye or "",
                decision=outcome.decision,
                urgency=outcome.urgency,
                triage=outcome.triage,
                gradable=int(image.quality.gradable),
                quality=image.quality.score,
                dr_grade=retinopathy.grade if retinopathy else None,
                amd_stage=image.amd.stage if image.amd else "",
                vertical_cdr=image.disc.vertical_cdr if image.disc else None,
                findings=image.findings,
                reasons=". ".join(outcome.reasons),
                error=Problem.UNREADABLE.advice if is_unreadable else "",
            )
        )
    return lines


def write_csv(lines: Sequence[ResultLine], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # Excel needs the mark
        writer = csv.writer(file)
        writer.writerow(ResultLine("").cells())
        writer.writerows(map(as_text, line.cells().values()) for line in lines)


def print_table(lines: Sequence[ResultLine]) -> None:
    table = Table(
        Column("File", overflow="fold"),
        "Decision",
        "Triage",
        "Why",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for line in lines:
        table.add_row(
            Text(line.file),
            Text("refer urgently", style="bold")
            if line.urgency == Urgency.URGENT
            else line.decision.replace("_", " ") or "error",
            Text(line.triage, style=f"bold {line.triage}"),
            Text(line.error or line.reasons),
        )
    counts = Counter(line.triage or "not screened" for line in lines)
    console = Console(highlight=False)
    console.print(table)
    console.print(", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) + ".")
    console.print(f"{OEDEMA_CAVEAT} {DISCLAIMER}", style="dim")


def json_line(outcome: Outcome) -> str:
    if isinstance(outcome, Failure):
        error = {"code": outcome.code, "message": outcome.message}
        return json.dumps({"name": outcome.name, "error": error})
    return outcome.model_dump_json(ensure_ascii=True)

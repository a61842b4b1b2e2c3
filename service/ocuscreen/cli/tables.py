"""Results as a table, on the terminal or in a CSV file."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.problems import Problem
from ocuscreen.domain.results import DISCLAIMER, Screening

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Failure:
    name: str
    code: str
    message: str


Outcome = Screening | Failure


@dataclass(frozen=True)
class Line:
    """One image. The decision, the colour and the reasons are its whole screening's."""

    file: str
    eye: str = ""
    decision: str = ""
    triage: str = ""
    gradable: int | None = None
    quality: float | None = None
    glaucoma_probability: float | None = None
    glaucoma_uncertainty: float | None = None
    vertical_cdr: float | None = None
    reasons: str = ""
    error: str = ""


def rows_of(outcome: Outcome) -> list[Line]:
    if isinstance(outcome, Failure):
        return [Line(outcome.name, error=outcome.message.removeprefix(f"{outcome.name}: "))]
    lines = []
    for image in outcome.images:
        glaucoma = image.findings.get(Finding.GLAUCOMA)
        lines.append(
            Line(
                file=image.name,
                eye=image.eye or "",
                decision=outcome.decision,
                triage=outcome.triage,
                gradable=int(image.quality.gradable),
                quality=image.quality.score,
                glaucoma_probability=glaucoma.probability if glaucoma else None,
                glaucoma_uncertainty=glaucoma.uncertainty if glaucoma else None,
                vertical_cdr=image.disc.vertical_cdr if image.disc else None,
                reasons=". ".join(outcome.reasons),
                error=Problem.UNREADABLE.advice
                if Problem.UNREADABLE in image.quality.problems
                else "",
            )
        )
    return lines


def write_csv(lines: Sequence[Line], path: Path) -> None:
    def as_text(cell: object) -> object:
        """A spreadsheet would run a file name that starts like a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell

    with path.open("w", newline="", encoding="utf-8-sig") as file:  # Excel needs the mark
        writer = csv.writer(file)
        writer.writerow(field.name for field in fields(Line))
        writer.writerows(map(as_text, asdict(line).values()) for line in lines)


def print_table(lines: Sequence[Line]) -> None:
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
            line.decision.replace("_", " ") or "error",
            Text(line.triage, style=f"bold {line.triage}"),
            Text(line.error or line.reasons),
        )
    counts = Counter(line.triage or "not screened" for line in lines)
    console = Console(highlight=False)
    console.print(table)
    console.print(", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) + ".")
    console.print(f"Only glaucoma is assessed. {DISCLAIMER}", style="dim")

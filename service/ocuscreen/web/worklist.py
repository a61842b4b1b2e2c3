"""The worklist, as a page and as a CSV file."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from ocuscreen.api.dependencies import TheArchive, TheService
from ocuscreen.api.reviews import After, CaseFilter, SearchText, read_worklist
from ocuscreen.domain.review import Rank, Standing
from ocuscreen.domain.vocabulary import Role
from ocuscreen.reports.wording import person
from ocuscreen.review.worklist import Case
from ocuscreen.spreadsheet import as_text
from ocuscreen.store import cases
from ocuscreen.web.auth import Clinician, Operator
from ocuscreen.web.pages import page_router, redirect, render
from ocuscreen.web.verdict_form import signed_notice

ROWS_ON_A_PAGE, ROWS_AT_ONCE = 50, 1000
COLUMNS = "screening_id standing rank since triage decision patient_id patient_name"
COLUMNS += " accession_number reasons"
QUEUES = {rank.label: cases.Filter(rank=rank) for rank in Rank} | {
    "Retake": cases.Filter(Standing.RETAKE)
}
router = page_router()


@dataclass(frozen=True)
class Queue:
    label: str
    chosen: cases.Filter
    count: int
    first: Case | None


def query_of(chosen: cases.Filter) -> dict[str, object]:
    """Turns a filter back into the query of an address."""
    standing = None if chosen.standing == Standing.WAITING else chosen.standing
    return {"standing": standing, "rank": chosen.rank and int(chosen.rank), "colour": chosen.colour}


@router.get("/")
def worklist_page(
    request: Request,
    service: TheService,
    user: Operator,
    chosen: CaseFilter,
    q: SearchText = "",
    after: After = None,
    signed: str = "",
) -> Response:
    if not user.role.includes(Role.REVIEW):
        return redirect("/camera")
    archive = service.archive
    found, following = read_worklist(archive, user.actor, chosen, q, after, ROWS_ON_A_PAGE)
    with archive.engine.connect() as connection:
        queues = [
            Queue(
                label,
                queue,
                cases.count(connection, replace(queue, reader=user.actor)),
                next(
                    iter(cases.listed(connection, replace(queue, reader=user.actor), None, 1)), None
                ),
            )
            for label, queue in QUEUES.items()
        ]
    return render(
        request,
        "worklist.html",
        cases=found,
        queues=queues,
        chosen=chosen,
        query_of=query_of,
        sought=q.strip(),
        after=after,
        following=following,
        signed=signed_notice(service.reviews, signed, user),
        most=cases.MOST_COUNTED,
        is_cut=len(found) == ROWS_ON_A_PAGE,
    )


@router.get("/worklist.csv")
def worklist_file(
    archive: TheArchive, user: Clinician, chosen: CaseFilter, q: SearchText = ""
) -> Response:
    def pieces() -> Iterator[str]:
        yield "\ufeff" + _csv([COLUMNS.split()])  # Excel needs the mark
        after = None
        while True:
            found, after = read_worklist(archive, user.actor, chosen, q, after, ROWS_AT_ONCE)
            yield _csv(map(_row, found))
            if not after:
                return

    saving = {"Content-Disposition": 'attachment; filename="worklist.csv"'}
    return StreamingResponse(pieces(), headers=saving, media_type="text/csv")


def _row(case: Case) -> list[object]:
    return [
        case.screening_id,
        case.standing,
        case.rank.name.lower(),
        case.since.astimezone().isoformat(timespec="seconds"),
        case.colour,
        case.outcome,
        case.patient_id,
        person(case.patient_name),
        case.accession_number,
        case.reason,
    ]


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()

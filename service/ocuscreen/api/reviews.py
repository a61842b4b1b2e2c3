"""The routes that give the worklist and take a clinician's verdict."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from ocuscreen.api.dependencies import Reviewer, TheArchive, TheService
from ocuscreen.api.downloads import Position
from ocuscreen.api.problems import documented
from ocuscreen.api.screenings import BLANK_IS_ABSENT, visible, with_links
from ocuscreen.domain.context import Patient
from ocuscreen.domain.results import Exclusion, Screening
from ocuscreen.domain.review import Awaiting, Opinion, Rank, Standing
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.review.worklist import Case
from ocuscreen.store import audit, cases
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.reviews import Signer
from ocuscreen.workflows.service import Service

router = APIRouter(tags=["review"], responses=documented(403))
Frame = Annotated[int | None, Query(ge=1, le=2**16, description="Of a volume, from 1")]
After = Annotated[
    str | None, Query(pattern=r"^[0-3]_[0-9]{1,18}_[0-9a-f-]+$", description="Set by `next`")
]
SearchText = Annotated[
    str, Query(max_length=200, description="The start of a name, an id or an accession number")
]


class Jpeg(Response):
    media_type = "image/jpeg"


class Listed(Value):
    """A case. It does not say why a result is hidden, since an audit's is known to be green."""

    screening_id: str
    standing: Standing
    rank: Rank
    since: datetime
    is_overdue: bool
    colour: str
    """The triage, or `hidden`."""
    outcome: str | None
    """The decision, or `withdrawn`."""
    reason: str | None
    awaits: Awaiting | None
    patient_id: str | None
    patient_name: str | None
    accession_number: str | None


class Worklist(Value):
    items: list[Listed]
    next: str | None


class PlainImage(Value):
    place: str
    """The key for its eye in a verdict's `findings`."""
    modality: Modality
    frames: int
    picture: str
    excluded: Exclusion | None
    """An excluded image does not count, and is not to be graded."""


class Ungraded(Value):
    """All that grading needs, and nothing of the model's result."""

    id: str
    revision: int
    patient: Patient | None
    captured_at: datetime | None
    images: list[PlainImage]


async def _filter(
    standing: Standing = Standing.WAITING,
    rank: Annotated[Rank | None, BLANK_IS_ABSENT] = None,
    colour: Annotated[Literal["green", "yellow", "red", "hidden"] | None, BLANK_IS_ABSENT] = None,
) -> cases.Filter:
    return cases.Filter(standing, rank, colour)


CaseFilter = Annotated[cases.Filter, Depends(_filter)]


def read_worklist(
    archive: Archive, actor: str, chosen: cases.Filter, sought: str, after: str | None, limit: int
) -> tuple[list[Case], str | None]:
    """Reads a page of cases, and the next page's `after`. A search has one page, and no filter."""
    chosen = replace(chosen, reader=actor)
    rank, time, last_id = (after or "__").split("_")
    with archive.engine.begin() as connection:
        if sought.strip():
            found = cases.search(connection, sought, limit)
        else:
            cursor = (int(rank), int(time), last_id) if after else None
            found = cases.listed(connection, chosen, cursor, limit + 1)
        subjects = [(case.screening_id, None) for case in found[:limit]]
        audit.record(connection, actor, audit.Action.READ, subjects, "worklist")
    has_more = len(found) > limit
    return found[:limit], "{}_{}_{}".format(*cases.cursor_of(found[-2])) if has_more else None


@router.get("/worklist")
def list_cases(
    request: Request,
    archive: TheArchive,
    caller: Reviewer,
    chosen: CaseFilter,
    q: SearchText = "",
    after: After = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Worklist:
    """By rank: 0 urgent, 1 unspecified abnormality, 2 referral, 3 the rest. Then oldest first."""
    found, last = read_worklist(archive, caller.name, chosen, q, after, limit)
    following = last and f"{request.url.path}?{request.url.include_query_params(after=last).query}"
    items = [Listed.model_validate(case, from_attributes=True) for case in found]
    return Worklist(items=items, next=following)


@router.get("/worklist/{screening_id}", responses=documented(404))
def get_ungraded(service: TheService, caller: Reviewer, screening_id: str) -> Ungraded:
    """The case without its result, which is how an audit or a shadow case is graded."""
    screening = service.archive.screening(screening_id)
    service.archive.record(caller.name, audit.Action.READ, [screening], "get_ungraded")
    frames = service.renderer.frame_counts(screening)
    images = [
        PlainImage(
            place=image.place(position),
            modality=image.modality,
            frames=frames[position],
            excluded=image.excluded,
            picture=f"/v1/worklist/{screening.id}/images/{position}",
        )
        for position, image in enumerate(screening.images)
    ]
    return Ungraded(
        id=screening.id,
        revision=screening.revision,
        patient=screening.patient,
        captured_at=screening.captured_at,
        images=images,
    )


@router.get(
    "/worklist/{screening_id}/images/{position}", response_class=Jpeg, responses=documented(404)
)
def get_picture(
    service: TheService,
    caller: Reviewer,
    screening_id: str,
    position: Position,
    frame: Frame = None,
    full: Annotated[bool, Query(description="At the camera's own size, to zoom into")] = False,
) -> Jpeg:
    """The image with nothing drawn on it."""
    return plain_picture(service, caller.name, screening_id, position, frame, full)


def plain_picture(
    service: Service, actor: str, screening_id: str, position: int, frame: int | None, full: bool
) -> Jpeg:
    screening = service.archive.screening(screening_id)
    service.archive.record(actor, audit.Action.READ, [screening], "get_picture")
    return Jpeg(service.renderer.jpeg(screening_id, position, frame, full=full))


@router.post("/screenings/{screening_id}/review", responses=documented(404, 409))
def review(service: TheService, caller: Reviewer, screening_id: str, opinion: Opinion) -> Screening:
    """Signs the screening in the key's name, and sends the final or the corrected reports.

    If `awaits` is set in the answer, the reading is stored, and awaits another reader.
    """
    has_seen = bool(visible(service.archive, caller, [service.archive.screening(screening_id)]))
    signer = Signer(caller.name, caller.name, has_seen)
    return with_links(service.reviews.sign(screening_id, opinion, signer))

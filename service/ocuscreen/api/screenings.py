"""The routes that screen images and give results back. All their work is done in threads."""

import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi import Path as PathParameter
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ValidationError

from ocuscreen.access.keys import Caller
from ocuscreen.api.dependencies import Submitter, TheArchive, TheService, only_own, sees_hidden
from ocuscreen.api.guard import MAX_BODY_BYTES
from ocuscreen.api.multipart import Part, boundary_of, parts_of
from ocuscreen.api.problems import describe, documented
from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import Forbidden, InvalidRequest, NotFound, TooLarge
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Role, Triage
from ocuscreen.store import cases
from ocuscreen.store.audit import Action
from ocuscreen.store.deliveries import Delivery
from ocuscreen.store.results import Search, cursor_of
from ocuscreen.workflows.archive import Archive, Pending
from ocuscreen.workflows.corrections import Justification
from ocuscreen.workflows.intake import Submission
from ocuscreen.workflows.service import Service

FORM_TYPE = "multipart/form-data"
FORM: dict[str, Any] = {
    "type": "object",
    "required": ["images"],
    "additionalProperties": False,
    "properties": {
        "images": {
            "type": "array",
            "items": {"type": "string", "format": "binary"},
            "description": "One patient's files",
        },
        "context": {"type": "string", "description": "JSON: the patient, the order and the eyes"},
    },
}
QUEUED: dict[int | str, dict[str, Any]] = {
    202: {"model": Pending, "description": "Stored, and not yet screened. Poll `Location`"}
}
router = APIRouter(tags=["screenings"])
BLANK_IS_ABSENT = BeforeValidator(lambda value: value or None)


def visible(archive: Archive, caller: Caller, screenings: list[Screening]) -> list[Screening]:
    """Leaves out the screenings whose results are hidden from this caller."""
    if sees_hidden(caller):
        return screenings
    with archive.engine.connect() as connection:
        hidden = cases.hidden_among(connection, [each.id for each in screenings], caller.name)
    return [each for each in screenings if each.id not in hidden]


def _outcome(
    request: Request,
    archive: TheArchive,
    caller: Submitter,
    screening_id: str,
    revision: Annotated[
        int | None, Query(ge=1, lt=2**31, description="The latest if absent")
    ] = None,
) -> Screening | Pending:
    outcome = archive.outcome(screening_id, revision, only_own(caller))
    if isinstance(outcome, Screening):
        if not visible(archive, caller, [outcome]):
            raise Forbidden(
                f"the result is hidden until it is graded; see /v1/worklist/{outcome.id}"
            )
        archive.record(caller.name, Action.READ, [outcome], request.scope["route"].name)
    return outcome


Outcome = Annotated[Screening | Pending, Depends(_outcome)]


async def _stored(outcome: Outcome) -> Screening:
    if isinstance(outcome, Pending):
        raise NotFound("the screening is not ready yet")
    return outcome


Stored = Annotated[Screening, Depends(_stored)]
"""The screening that the address names, if the caller may read it. The reading is audited."""


class Page(BaseModel):
    items: list[Screening]
    next: str | None


def with_links(screening: Screening) -> Screening:
    """Fills in the address of each finding's overlay."""
    return screening.with_overlays(
        lambda position, finding: (
            f"/v1/screenings/{screening.id}/images/{position}/overlays/{finding}"
            f"?revision={screening.revision}"
        )
    )


def _answer(outcome: Screening | Pending, **headers: str) -> Screening | JSONResponse:
    if isinstance(outcome, Screening):
        return with_links(outcome)
    headers |= {"Location": f"/v1/screenings/{outcome.id}", "Retry-After": "1"}
    return JSONResponse(outcome.model_dump(), 202, headers)


IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A repeat gives the first's screening")
]
Prefer = Annotated[list[str] | None, Header(description="`respond-async` gives a 202")]
FORM_BODY = {"requestBody": {"required": True, "content": {FORM_TYPE: {"schema": FORM}}}}


@router.post(
    "/screen",
    response_model=Screening,
    responses=QUEUED | documented(409, 421, 429),
    openapi_extra=FORM_BODY,
)
async def screen(
    request: Request,
    service: TheService,
    caller: Submitter,
    idempotency_key: IdempotencyKey = None,
    prefer: Prefer = None,
) -> Screening | JSONResponse:
    """Screens one patient's images. What is acknowledged is already stored.

    They join the patient's visit that has the same order, accession number or study, or for which a
    clinician has asked for a retake. The answer is then that screening's next revision.
    """
    return await _submit(request, service, caller, idempotency_key, prefer, None)


def _own(archive: TheArchive, caller: Submitter, screening_id: str) -> str:
    archive.outcome(screening_id, submitted_by=only_own(caller))
    return screening_id


OwnId = Annotated[str, Depends(_own)]
"""The id in the address, if it is of a screening that the caller may change."""


@router.post(
    "/screenings/{screening_id}/images",
    response_model=Screening,
    responses=QUEUED | documented(404, 409, 421, 429),
    openapi_extra=FORM_BODY,
)
async def add_images(
    request: Request,
    service: TheService,
    caller: Submitter,
    visit: OwnId,
    idempotency_key: IdempotencyKey = None,
    prefer: Prefer = None,
) -> Screening | JSONResponse:
    """Adds pictures to a visit, and gives its next revision."""
    return await _submit(request, service, caller, idempotency_key, prefer, visit)


@router.post(
    "/screenings/{screening_id}/images/{position}/remove",
    response_model=Screening,
    responses=documented(403, 404, 409) | {204: {"description": "Done; the result is hidden"}},
)
def remove_image(
    service: TheService,
    caller: Submitter,
    visit: OwnId,
    position: Annotated[int, PathParameter(ge=0)],
    why: Justification,
) -> Screening | Response:
    """Takes a stray picture out of a visit. One that shows disease needs the `review` role."""
    is_reader = caller.role.includes(Role.REVIEW)
    screening = service.corrections.remove_image(
        visit, position, why.reason, caller.name, is_reader=is_reader
    )
    is_shown = visible(service.archive, caller, [screening])
    return with_links(screening) if is_shown else Response(status_code=204)


async def _submit(
    request: Request,
    service: Service,
    caller: Caller,
    idempotency_key: str | None,
    prefer: list[str] | None,
    screening_id: str | None,
) -> Screening | JSONResponse:
    if not (boundary := boundary_of(request, FORM_TYPE)):
        raise InvalidRequest(f"images: send one or more files, as {FORM_TYPE}")
    waits = "respond-async" not in re.split(r"[\s,;]+", " ".join(prefer or []).lower())
    key = idempotency_key and idempotency_key.strip('"')  # the header's draft standard quotes it

    def submit(parts: list[Part]) -> Screening | Pending:
        return service.intake.submit(
            Submission(*_form(parts), caller.name, key, waits, screening_id)
        )

    async with parts_of(request, boundary) as parts:
        # Its own threads: a crowd of uploads waits on disk, and probes and reads still get theirs.
        outcome = await to_thread.run_sync(
            submit, parts, limiter=request.app.state.screening_threads
        )
    return _answer(outcome, **({} if waits else {"Preference-Applied": "respond-async"}))


def _form(parts: list[Part]) -> tuple[list[tuple[str, Path]], Context]:
    """Splits the form into its images and its context.

    A misspelt field is an error: dropping it would lose the patient, or an eye.
    """
    images, contexts = ([p for p in parts if p.option("name") == n] for n in FORM["properties"])
    if not images or len(contexts) > 1 or len(images) + len(contexts) < len(parts):
        raise InvalidRequest("the form takes one or more 'images', one 'context', and nothing else")
    if any(part.path.stat().st_size > MAX_BODY_BYTES for part in contexts):
        raise TooLarge(f"the context is past the limit of {MAX_BODY_BYTES // 2**20} MiB")
    json = b"".join(part.path.read_bytes() for part in contexts).removeprefix(BOM_UTF8)
    try:
        context = Context.model_validate_json(json.strip() or "{}")
    except ValidationError as error:
        raise InvalidRequest(describe(error.errors(), within="context")) from error
    return [
        (p.option("filename") or f"image {n}", p.path) for n, p in enumerate(images, 1)
    ], context


@router.get("/screenings")
def list_screenings(
    archive: TheArchive,
    caller: Submitter,
    request: Request,
    study_uid: str | None = None,
    patient_id: str | None = None,
    triage: Annotated[Triage | None, BLANK_IS_ABSENT] = None,
    held: Annotated[bool | None, BLANK_IS_ABSENT] = None,
    flagged: Annotated[bool | None, BLANK_IS_ABSENT] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    after: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,18}_[0-9a-f-]+$", description="Set by `next`")
    ] = None,
) -> Page:
    """Each screening's latest revision, newest first. `next` is the address of the next page."""
    time, _, last_id = (after or "").partition("_")
    cursor = (int(time), last_id) if after else None
    search = Search(study_uid, patient_id, triage, only_own(caller), held, flagged)
    screenings = archive.newest(search, cursor, limit + 1)
    shown = visible(archive, caller, screenings[:limit])
    archive.record(caller.name, Action.READ, shown, "list_screenings")
    following = None
    if len(screenings) > limit:
        url = request.url.include_query_params(
            after="{}_{}".format(*cursor_of(screenings[limit - 1]))
        )
        following = f"{url.path}?{url.query}"
    return Page(items=[with_links(screening) for screening in shown], next=following)


@router.get(
    "/screenings/{screening_id}", response_model=Screening, responses=QUEUED | documented(403, 404)
)
def get_screening(outcome: Outcome) -> Screening | JSONResponse:
    """A queued request that could not be screened gives the error that it would have got."""
    return _answer(outcome)


@router.get("/screenings/{screening_id}/deliveries", responses=documented(403, 404))
def list_deliveries(archive: TheArchive, screening: Stored) -> list[Delivery]:
    """What has become of each revision's reports."""
    return archive.deliveries(screening.id)

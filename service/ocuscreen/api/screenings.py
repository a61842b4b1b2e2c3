"""The routes that screen images and give results back. All their work is done in threads."""

from codecs import BOM_UTF8
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, File, Form, Query, Request, UploadFile
from pydantic import BaseModel, BeforeValidator, ValidationError
from starlette.datastructures import UploadFile as UploadedPart

from ocuscreen.api.problems import describe, documented
from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest, TooLarge
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.screening import screener
from ocuscreen.store.deliveries import Delivery
from ocuscreen.store.results import Search, cursor_of
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.intake import Intake

MAX_IMAGES = 64
router = APIRouter(tags=["screenings"])


async def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


TheArchive = Annotated[Archive, Depends(_archive)]


def _stored(
    archive: TheArchive,
    screening_id: str,
    revision: Annotated[
        int | None, Query(ge=1, lt=2**31, description="The latest if absent")
    ] = None,
) -> Screening:
    return archive.screening(screening_id, revision)


Stored = Annotated[Screening, Depends(_stored)]


class Page(BaseModel):
    items: list[Screening]
    next: str | None


def _linked(screening: Screening) -> Screening:
    return screening.with_overlays(
        lambda position, finding: (
            f"/v1/screenings/{screening.id}/images/{position}/overlays/{finding}"
            f"?revision={screening.revision}"
        )
    )


@router.post("/screen", responses=documented(413, 503))
async def screen(
    request: Request,
    images: Annotated[list[UploadFile], File(description="One patient's files")],
    context: Annotated[
        UploadFile | str | None, Form(description="JSON: the patient, the order and the eyes")
    ] = None,
) -> Screening:
    """Screens one patient's photographs. The result is stored before it is returned."""
    if len(images) > MAX_IMAGES:
        raise TooLarge(f"the request has {len(images)} images; the limit is {MAX_IMAGES}")
    json: str | bytes | None = context if isinstance(context, str) else None
    if isinstance(context, UploadedPart):
        json = (await context.read()).removeprefix(BOM_UTF8)
    try:
        told = Context.model_validate_json(json or "{}")
    except ValidationError as error:
        raise InvalidRequest(describe(error.errors(), within="context")) from error
    intake: Intake = request.app.state.intake

    def read_and_screen() -> Screening:
        files = [
            screener.File.of(image.filename or f"image {number}", image.file.read())
            for number, image in enumerate(images, 1)
        ]
        return _linked(intake.screen(files, told))

    # Its own threads: a crowd of uploads waits on disk, and probes and reads still get theirs.
    return await to_thread.run_sync(read_and_screen, limiter=request.app.state.screening_threads)


@router.get("/screenings")
def list_screenings(
    archive: TheArchive,
    request: Request,
    study_uid: str | None = None,
    patient_id: str | None = None,
    triage: Annotated[Triage | None, BeforeValidator(lambda colour: colour or None)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    after: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,18}_[0-9a-f-]+$", description="Set by `next`")
    ] = None,
) -> Page:
    """Each screening's latest revision, newest first. `next` is the address of the next page."""
    time, _, last_id = (after or "").partition("_")
    cursor = (int(time), last_id) if after else None
    found = archive.newest(Search(study_uid, patient_id, triage), cursor, limit + 1)
    following = None
    if len(found) > limit:
        url = request.url.include_query_params(after="{}_{}".format(*cursor_of(found[limit - 1])))
        following = f"{url.path}?{url.query}"
    return Page(items=[_linked(screening) for screening in found[:limit]], next=following)


@router.get("/screenings/{screening_id}", responses=documented(404))
def get_screening(screening: Stored) -> Screening:
    return _linked(screening)


@router.get("/screenings/{screening_id}/deliveries", responses=documented(404))
def list_deliveries(archive: TheArchive, screening: Stored) -> list[Delivery]:
    """What has become of each revision's reports."""
    return archive.deliveries(screening.id)

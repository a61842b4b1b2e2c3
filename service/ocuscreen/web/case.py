"""The case page, where a clinician reads a screening and signs it."""

from dataclasses import dataclass
from datetime import date, datetime

from fastapi import Request, Response

from ocuscreen.access.users import User
from ocuscreen.api.dependencies import TheService
from ocuscreen.api.problems import problem_of
from ocuscreen.api.reviews import CaseFilter
from ocuscreen.domain.amd import Biomarker, Stage
from ocuscreen.domain.context import Patient
from ocuscreen.domain.errors import InvalidRequest, WrongState
from ocuscreen.domain.results import Exclusion, Screening
from ocuscreen.domain.review import ENGLISH_R, MAX_COMMENT, Awaiting, Standing
from ocuscreen.domain.vocabulary import Eye, Status
from ocuscreen.reports.scan_overlay import radar_points, radar_reaches
from ocuscreen.reports.summary import (
    GRADE_NAMES,
    excluded_words,
    grade_words,
    headline,
    verdict_words,
)
from ocuscreen.reports.wording import ACTS
from ocuscreen.review.second_reading import own_reading
from ocuscreen.screening.fundus.timeline import DiscSummary
from ocuscreen.store import audit, cases
from ocuscreen.store.results import history_of
from ocuscreen.web.auth import Clinician
from ocuscreen.web.eyes import panels
from ocuscreen.web.pages import TEMPLATES, page_router, redirect, render
from ocuscreen.web.verdict_form import (
    Fields,
    Preview,
    opinion_of,
    preview,
    signed_notice,
    starting_fields,
)
from ocuscreen.web.worklist import query_of
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.reviews import OPENING, Signer
from ocuscreen.workflows.service import Service

MOST_VISITS = 12
TEMPLATES.globals |= {
    "acts": ACTS,
    "biomarkers": list(Biomarker),
    "stages": list(Stage),
    "grade_names": GRADE_NAMES,
    "english_r": ENGLISH_R,
    "grade_words": grade_words,
    "headline": headline,
    "verdict_words": verdict_words,
    "radar_points": radar_points,
    "radar_reaches": radar_reaches,
}
router = page_router()


@dataclass(frozen=True)
class EarlierScreening:
    """A line of the patient's timeline."""

    id: str
    taken: date | datetime
    result: Screening | None
    looks: dict[Eye, DiscSummary]


@router.get("/cases/{screening_id}")
def case_page(
    request: Request,
    service: TheService,
    user: Clinician,
    screening_id: str,
    chosen: CaseFilter,
    signed: str = "",
) -> Response:
    return _page(request, service, user, screening_id, chosen, signed=signed)


@router.post("/cases/{screening_id}")
def sign_case(
    request: Request,
    service: TheService,
    user: Clinician,
    screening_id: str,
    chosen: CaseFilter,
    fields: Fields,
) -> Response:
    reviews = service.reviews
    case = reviews.case(screening_id)
    try:
        reviews.sign(screening_id, opinion_of(fields), Signer(user.full_name, user.actor))
    except InvalidRequest as error:
        return _page(request, service, user, screening_id, chosen, error, fields)
    except WrongState as error:  # what they chose was about another revision
        comment = fields.get("comment", "")
        return _page(request, service, user, screening_id, chosen, error, comment=comment)
    following = None
    if case.standing == chosen.standing == Standing.WAITING:
        following = reviews.after(case, chosen, user.actor, urgent_first=chosen == cases.Filter())
    return _go_to(following, chosen, signed=screening_id)


@router.post("/cases/{screening_id}/preview")
def preview_verdict(
    service: TheService, user: Clinician, screening_id: str, fields: Fields
) -> Preview:
    return preview(service.reviews, screening_id, opinion_of(fields), user)


@router.get("/cases/{screening_id}/next")
def skip_case(
    service: TheService, user: Clinician, screening_id: str, chosen: CaseFilter
) -> Response:
    reviews = service.reviews
    return _go_to(reviews.after(reviews.case(screening_id), chosen, user.actor), chosen)


def _go_to(screening_id: str | None, chosen: cases.Filter, signed: str | None = None) -> Response:
    return redirect(
        f"/cases/{screening_id}" if screening_id else "/", **query_of(chosen), signed=signed
    )


def _page(
    request: Request,
    service: Service,
    user: User,
    screening_id: str,
    chosen: cases.Filter,
    error: InvalidRequest | WrongState | None = None,
    fields: dict[str, str] | None = None,
    signed: str = "",
    comment: str = "",
) -> Response:
    archive = service.archive
    (screening,) = archive.flagged([archive.screening(screening_id)])
    case = service.reviews.case(screening_id)
    colleague = service.reviews.in_other_hands([screening_id], user.actor).get(screening_id, "")
    archive.record(user.actor, audit.Action.READ, [screening], OPENING)
    frames = service.renderer.frame_counts(screening)
    is_hidden, is_withdrawn = case.is_hidden_from(user.actor), screening.status == Status.WITHDRAWN
    own = own_reading(screening, user.actor)
    is_arbitration = screening.awaits == Awaiting.ARBITRATION
    typed = fields or starting_fields(None if is_hidden or is_arbitration else own)
    typed |= {"comment": comment} if comment else {}
    kept = [image for image in screening.images if image.excluded != Exclusion.REMOVED]
    has_read = user.actor in (case.first_reader, case.second_reader)
    return render(
        request,
        "case.html",
        problem_of(error).status if error else 200,
        case=case,
        revision=typed.get("revision", screening.revision),
        patient=screening.patient or Patient(),
        taken=screening.taken,
        flags=screening.flags,
        is_held=screening.held,
        is_withdrawn=is_withdrawn,
        can_sign=not (is_withdrawn or (is_arbitration and has_read)),
        has_read=has_read,
        excluded=excluded_words(screening),
        can_remove=not is_withdrawn and len(kept) > 1,
        english=service.settings.english_grades,
        result=None if is_hidden else screening,
        eyes=list(panels(own, frames, is_hidden=is_hidden or is_withdrawn)),
        visits=_visits(archive, user, screening),
        # Whether a first reading was sent tells how grave it was.
        deliveries=None if is_hidden and case.awaits else archive.deliveries(screening_id),
        colleague=colleague.removeprefix("user:"),
        query=query_of(chosen),
        signed=signed_notice(service.reviews, signed, user),
        fault=error and str(error),
        typed=typed,
        max_comment=MAX_COMMENT,
    )


def _visits(archive: Archive, user: User, screening: Screening) -> list[EarlierScreening]:
    """Lists the patient's screenings, newest first."""
    history = history_of(archive.engine, screening.patient or Patient(), MOST_VISITS)
    with archive.engine.connect() as connection:
        hidden = cases.hidden_among(connection, [each.id for each in history])
    others = [each for each in history if each.id not in {*hidden, screening.id}]
    archive.record(user.actor, audit.Action.READ, others, "timeline")
    return [
        EarlierScreening(each.id, each.taken, None, {})
        if each.id in hidden
        else EarlierScreening(
            each.id,
            each.taken,
            each,
            {eye: look for eye in Eye if (look := DiscSummary.of(each.images, eye))},
        )
        for each in sorted(history, key=lambda each: each.taken_at.timestamp(), reverse=True)
    ]

"""Copies from each new revision what the checks need, away from the path that screens."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import Connection, Engine

from ocuscreen.domain.context import Patient, age_band, group_name
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import Exclusion, ImageResult, Screening, evidence
from ocuscreen.domain.review import Act
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Decision, Modality, Sex, Status, Triage
from ocuscreen.monitoring.drift import IMAGES_PER_SCREENING
from ocuscreen.monitoring.measures import measured
from ocuscreen.store import cases, observations, results, visits
from ocuscreen.store.database import microseconds
from ocuscreen.store.observations import MonitoredRevision, Stream

UNNAMED = "Unnamed camera"
BATCH_SIZE = 200
LOOK_BACK = timedelta(days=1)
"""A revision is dated when it is made, and may be stored after others that were made later."""


class AutomatedOutcome(StrEnum):
    """The model's outcome. Verdicts are sampled by it: it decides whether a clinician looks."""

    GREEN = "green"
    UNSURE = "unsure"
    RETAKE = "retake"
    REFER = "refer"


class GradedFinding(Value):
    """One eye's finding, as the model and a clinician saw it."""

    modality: Modality
    bundle: str
    finding: Finding
    probability: float
    positive: bool
    present: bool


def catch_up(engine: Engine, now: datetime, seconds: float = math.inf) -> bool:
    """Copies the revisions that are not yet copied, and says whether it finished in time."""
    deadline = time.monotonic() + seconds
    with engine.connect() as connection:
        latest = min(observations.latest_revision_us(connection), microseconds(now))
    after = latest - LOOK_BACK // timedelta(microseconds=1), ""
    while time.monotonic() < deadline:
        with engine.connect() as connection:
            due = observations.unobserved(connection, after, BATCH_SIZE)
            extracted = [each for _, id_ in due if (each := _extract(connection, id_))]
        if not due:
            return True
        # One lock at a time: whoever else locks two screenings cannot then deadlock with this.
        for observation, images in extracted:
            with engine.begin() as connection:
                visit = visits.locked(connection, observation.screening_id)
                if visit and visit.revision == observation.revision:
                    observations.put(connection, observation, images)
        after = due[-1]
    return False


def camera_of(image: ImageResult) -> str:
    return "".join(filter(str.isprintable, image.camera or "")).strip() or UNNAMED


def _extract(
    connection: Connection, screening_id: str
) -> tuple[MonitoredRevision, list[tuple[Stream, str, dict[str, float]]]] | None:
    if not (screening := results.find(connection, screening_id)):
        return None  # it has just been erased
    case, patient = cases.find(connection, screening_id), screening.patient or Patient()
    counts = screening.status != Status.WITHDRAWN
    observation = MonitoredRevision(
        screening_id,
        screening.revision,
        revised_at_us=microseconds(screening.created_at),
        screened_at_us=microseconds(screening.first_screened_at or screening.created_at),
        stratum=_automated_outcome(screening).value if counts else None,
        verdict=_verdict(screening),
        at_random=bool(case and (case.shadow or case.audit_probability)),
        graded=[each.model_dump(mode="json") for each in _graded_findings(screening)],
        age=age_band(patient.age_on(screening.taken_at)),
        sex=None if patient.sex == Sex.UNKNOWN else group_name(patient.sex),
        ethnicity=group_name(patient.ethnicity),
        camera=camera_of(screening.images[0]),
    )
    images = [
        (stream, screening.models[Modality(stream.modality)], measured(image))
        for stream, own in _by_stream(
            [i for i in screening.images if i.excluded != Exclusion.REMOVED]
        ).items()
        for image in own[:: math.ceil(len(own) / IMAGES_PER_SCREENING)]
    ]
    return observation, images if counts else []


def _automated_outcome(screening: Screening) -> AutomatedOutcome:
    proposal = screening.proposal
    if proposal.decision in (Decision.RETAKE, Decision.REFER):
        return AutomatedOutcome(proposal.decision.value)
    return AutomatedOutcome.GREEN if proposal.triage == Triage.GREEN else AutomatedOutcome.UNSURE


def _verdict(screening: Screening) -> str | None:
    """Returns the clinician's decision. A referral as ungradable says nothing about disease."""
    if not (review := screening.settled):
        return None
    return (review.action if review.action == Act.UNGRADABLE else review.decision).value


def _graded_findings(screening: Screening) -> Iterator[GradedFinding]:
    places = screening.places
    for place, labels in screening.settled.findings.items() if screening.settled else ():
        for modality, bundle in screening.models.items():
            shown = evidence([image for image in places[place] if image.modality == modality])
            for finding in labels.keys() & shown.keys():
                result = shown[finding].findings[finding]
                yield GradedFinding(
                    modality=modality,
                    bundle=bundle,
                    finding=finding,
                    probability=result.probability,
                    positive=result.positive,
                    present=labels[finding],
                )


def _by_stream(images: Sequence[ImageResult]) -> dict[Stream, list[ImageResult]]:
    """Groups images by camera and modality.

    A picture too poor to be known for what it is counts against the camera that took it.
    """
    kinds = {camera_of(i): i.modality for i in images if i.modality != Modality.OTHER}
    streams = defaultdict(list)
    for image in images:
        camera, modality = camera_of(image), image.modality
        if modality == Modality.OTHER:
            modality = kinds.get(camera, Modality.FUNDUS)
        streams[Stream(camera, modality.value)].append(image)
    return streams

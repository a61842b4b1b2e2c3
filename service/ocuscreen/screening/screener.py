"""The one pipeline: a patient's files in, a screening out. Every way in calls this."""

import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import partial
from typing import Self

import cv2

from ocuscreen.domain.context import Context, Patient, patient_group
from ocuscreen.domain.errors import InvalidRequest, TooLarge, UnreadableImage
from ocuscreen.domain.findings import PROGRAMME, Finding
from ocuscreen.domain.quality import Problem, refused
from ocuscreen.domain.reasons import Reason, ReasonCode
from ocuscreen.domain.results import ImageResult, NotScreened, Screening
from ocuscreen.domain.vocabulary import Eye, Modality, Status, Triage
from ocuscreen.imaging.file import File, images_of
from ocuscreen.inference.fundus import Equalised
from ocuscreen.inference.oct import rules_of
from ocuscreen.inference.runtime import Device
from ocuscreen.metrics import Metrics
from ocuscreen.screening.executors import open_executor
from ocuscreen.screening.fundus.clinical import (
    ClinicalRisk,
    ClinicalStream,
    clinical_reasons,
    with_clinical,
)
from ocuscreen.screening.fundus.timeline import rises
from ocuscreen.screening.identity import placed, with_headers
from ocuscreen.screening.models import Models
from ocuscreen.screening.pipeline import Outcome, Task
from ocuscreen.screening.triage import side_by_side, triage
from ocuscreen.visual_field.estimate import FieldEstimator


class Screener:
    """Screens one patient's images. Safe to share between threads."""

    def __init__(
        self,
        models: Models,
        device: Device = "auto",
        metrics: Metrics | None = None,
        programme: Sequence[Finding] = PROGRAMME,
        history: Callable[[Patient], Sequence[Screening]] = lambda patient: (),
    ) -> None:
        """`history` gives a patient's other screenings, where any are kept."""
        cv2.setNumThreads(1)  # the cores are already shared out between images
        self._executor = open_executor(models, device, metrics or Metrics())
        self.device, self.capacity = self._executor.device, self._executor.capacity
        """`capacity` is how many callers at once keep every worker busy."""
        self.models = {Modality.FUNDUS: models.fundus.label, Modality.OCT: models.oct.label}
        detected = models.fundus.description.findings | models.oct.description.findings
        self._programme = [finding for finding in programme if finding in detected]
        self.rules = rules_of(models.oct)
        self._fundus, self._history = models.fundus.description, history
        self._clinical = ClinicalStream(models.clinical)
        self._field = FieldEstimator(models.field_loss)

    @property
    def works(self) -> bool:
        """False while a GPU is lost. `screen` then raises `Busy`."""
        return self._executor.works

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._executor.close()

    def screen(
        self,
        files: Sequence[File],
        context: Context | None,
        *,
        grade_all: bool = False,
        keep_unreadable: bool = False,
        doubts: Sequence[ReasonCode] = (),
    ) -> Screening:
        """A first, preliminary revision.

        With no context at all, the files stand alone, as if their headers named no patient.
        An unreadable image is an error, unless `keep_unreadable` makes it an ungradable result:
        a PACS was told long ago that its image was stored, and cannot be asked for another.
        Each of `doubts` is given as a reason, and keeps the screening out of green.
        """
        headers = [file.header for file in files if file.header]
        context = with_headers(context, headers) if context else Context()
        sources = images_of(files)
        _check(files, sources, context)
        age = _age_years(files, context)
        risks = self._clinical.risks(context, age)
        equalised = self._fundus.equalised
        group = patient_group(equalised.column, context, age) if equalised else None
        tasks = [Task(source, grade_all, group) for source in sources]
        seen, unread = [], []
        for task, future in zip(tasks, self._started(tasks), strict=True):
            one, why_unread = _awaited(task, future, keep_unreadable)
            seen.append(one.map(partial(self._finished, task, context, risks)))
            unread += why_unread
        images = side_by_side([one.served for one in seen])
        reasons = [*clinical_reasons(risks), *(Reason(code=code) for code in doubts), *unread]
        study_uid = next((image.dicom.study_uid for image in images if image.dicom), None)
        reasons += self._rises(images, context, study_uid)
        if lowered_for := _lowered_for(equalised, group, images):
            named = {"group": lowered_for}
            reasons.append(
                Reason(code=ReasonCode.LOWERED_THRESHOLD, values=named, triage=Triage.GREEN)
            )
        # The fundus bundle's gate sees every picture.
        used = {Modality.FUNDUS, *(image.modality for image in images)}
        return Screening(
            id=str(uuid.uuid4()),
            revision=1,
            status=Status.PRELIMINARY,
            created_at=datetime.now(UTC),
            study_uid=study_uid,
            patient=context.patient,
            accession_number=context.accession_number,
            order_number=context.order_number,
            captured_at=context.captured_at,
            clinical=context.clinical,
            programme=self._programme,
            threshold_group=lowered_for,
            images=side_by_side([one.shown for one in seen]) if grade_all else images,
            not_screened=[
                NotScreened(name=file.name, reason=reason)
                for file in files
                if (reason := file.why_not_screened)
            ],
            models={modality: label for modality, label in self.models.items() if modality in used},
            **dict(triage(images, context, reasons, age_years=age, programme=self._programme)),
        )

    def _rises(
        self, images: Sequence[ImageResult], context: Context, study_uid: str | None
    ) -> Iterator[Reason]:
        history = self._history(context.patient) if context.patient else ()
        return rises(
            images,
            context.captured_at or datetime.now(UTC),
            # A study's own earlier revision is not an earlier visit.
            [each for each in history if not study_uid or each.study_uid != study_uid],
            self.models[Modality.FUNDUS],
            self._fundus.findings[Finding.GLAUCOMA].temperature,
        )

    def _started(self, tasks: Sequence[Task]) -> Iterator[Future[Outcome]]:
        """Only a few ahead of the caller, so that a large study does not hold up the others."""
        ahead: deque[Future[Outcome]] = deque()
        for task in tasks:
            ahead.append(self._executor.submit(task))
            if len(ahead) > self.capacity:
                yield ahead.popleft()
        yield from ahead

    def _finished(
        self,
        task: Task,
        context: Context,
        risks: Mapping[Eye, ClinicalRisk],
        image: ImageResult,
    ) -> ImageResult:
        """With its eye, its estimated field, and what that eye's measurements add."""
        threshold = self._fundus.for_group(task.group).findings[Finding.GLAUCOMA].threshold
        estimated = self._field.with_estimate(placed(image, task.source, context))
        return with_clinical(estimated, risks, threshold)


def _awaited(
    task: Task, seen: Future[Outcome], keep_unreadable: bool
) -> tuple[Outcome, list[Reason]]:
    try:
        return seen.result(), []
    except (UnreadableImage, TooLarge) as error:
        name = task.source[0].name
        if not keep_unreadable:
            raise type(error)(f"{name}: {error}") from error
        quality = refused(Problem.UNREADABLE)
        image = ImageResult(name=name, modality=Modality.OTHER, quality=quality)
        return Outcome(image, image), [
            Reason(code=ReasonCode.DECODING_FAILED, values={"cause": str(error)})
        ]


def _check(files: Sequence[File], sources: Sequence[object], context: Context) -> None:
    if not sources:
        causes = "".join(f"; {file.name}: {file.why_not_screened}" for file in files[:3])
        raise InvalidRequest(f"there is no image to screen{causes}")
    names = [file.name for file in files]
    for name in context.eyes:
        if names.count(name) != 1:
            raise InvalidRequest(
                f"context.eyes names '{name}', but {names.count(name)} files have that name"
            )


def _age_years(files: Sequence[File], context: Context) -> float | None:
    """When the images were taken, by a birth date or else by the tags."""
    headers = [file.header for file in files if file.header]
    for patient, taken in [
        (context.patient, context.captured_at),
        *((header.patient, header.captured_at) for header in headers),
    ]:
        if patient and patient.birth_date:
            return patient.age_on(taken or datetime.now(UTC))
    return next((header.age_years for header in headers if header.age_years is not None), None)


def _lowered_for(
    equalised: Equalised | None, group: str | None, images: Sequence[ImageResult]
) -> str | None:
    """The group, if one of its own thresholds judged a photograph."""
    judged = {f for image in images if image.modality == Modality.FUNDUS for f in image.findings}
    if equalised and judged & equalised.of(group).keys():
        return f"{equalised.column}: {group}"
    return None

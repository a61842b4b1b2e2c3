"""Turns one patient's files into a screening. Every way in calls this."""

import hashlib
import json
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
from ocuscreen.domain.visit import date_flags
from ocuscreen.domain.vocabulary import Eye, Modality, Status, Triage
from ocuscreen.imaging.file import FILE_MISSING, File, images_of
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
from ocuscreen.screening.identity import completed, labelled, placed
from ocuscreen.screening.models import Models
from ocuscreen.screening.pipeline import Evidence, Outcome, Task
from ocuscreen.screening.superseding import superseded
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
        self._gate_label = models.gate.label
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
    ) -> Screening:
        """Screens the files of one request, as a first, preliminary revision.

        With no context at all, the files stand alone, as if their headers named no patient.
        An unreadable image is an error, unless `keep_unreadable` makes it an ungradable result.
        """
        files = labelled(files, context or Context(), can_refuse=not keep_unreadable)
        context = completed(context, files) if context else Context()
        captures = filter(None, (file.receipt.captured_at for file in files))
        doubts = [Reason(code=k.doubt) for k in date_flags(captures, datetime.now(UTC)) if k.doubt]
        tasks = self._tasks(files, context, grade_all)
        return self._concluded(files, context, tasks, self._read(tasks), doubts, str(uuid.uuid4()))

    def screen_visit(
        self, files: Sequence[File], told: Context, evidence: Evidence, screening_id: str
    ) -> Screening:
        """Screens a stored visit's files. Only a picture that `evidence` lacks is read.

        `evidence` is left holding that of exactly these pictures.
        """
        context = completed(told, files)
        tasks = self._tasks(files, context, grade_all=False)
        bases = list(map(self._basis, tasks))
        unread = {
            basis: task
            for basis, task in zip(bases, tasks, strict=True)
            if basis not in evidence
            or evidence[basis].error == FILE_MISSING
            or (evidence[basis].error and _can_refuse(task))
        }
        evidence.update(zip(unread, self._read(list(unread.values())), strict=True))
        for stale in evidence.keys() - bases:
            del evidence[stale]
        outcomes = [evidence[basis] for basis in bases]
        return self._concluded(files, context, tasks, outcomes, [], screening_id)

    def _tasks(self, files: Sequence[File], context: Context, grade_all: bool) -> list[Task]:
        if not (sources := images_of(files)):
            causes = "".join(f"; {file.name}: {file.why_not_screened}" for file in files[:3])
            raise InvalidRequest(f"there is no image to screen{causes}")
        equalised, age = self._fundus.equalised, _age_years(files, context)
        group = patient_group(equalised.column, context, age) if equalised else None
        return [Task(source, grade_all, group) for source in sources]

    def _basis(self, task: Task) -> str:
        """A digest of all that one picture's outcome depends on."""
        content = [
            (file.receipt.digest, file.header and file.header.source.sop_instance_uid)
            for file in task.source
        ]
        basis = [content, task.group, self.models, self._gate_label]
        return hashlib.sha256(json.dumps(basis).encode()).hexdigest()

    def _read(self, tasks: Sequence[Task]) -> list[Outcome]:
        """Runs only a few tasks ahead, so that a large study does not hold up the others."""
        outcomes, ahead = [], deque[tuple[Task, Future[Outcome]]]()
        for task in tasks:
            ahead.append((task, self._executor.submit(task)))
            if len(ahead) > self.capacity:
                outcomes.append(_awaited(*ahead.popleft()))
        return [*outcomes, *(_awaited(*each) for each in ahead)]

    def _concluded(
        self,
        files: Sequence[File],
        context: Context,
        tasks: Sequence[Task],
        outcomes: Sequence[Outcome],
        doubts: Sequence[Reason],
        screening_id: str,
    ) -> Screening:
        """Triages the whole visit from its pictures' outcomes. It decodes nothing."""
        age, group = _age_years(files, context), tasks[0].group
        risks = self._clinical.risks(context, age)
        outcomes = [
            outcome.map(partial(self._in_context, task, risks))
            for task, outcome in zip(tasks, outcomes, strict=True)
        ]
        images = side_by_side(superseded([each.served for each in outcomes]))
        reasons = [*clinical_reasons(risks), *doubts]
        reasons += [
            Reason(code=ReasonCode.DECODING_FAILED, values={"cause": outcome.error})
            for outcome, image in zip(outcomes, images, strict=True)
            if outcome.error and not image.excluded
        ]
        reasons += self._rises(images, context, screening_id)
        if lowered_for := _lowered_for(self._fundus.equalised, group, images):
            named = {"group": lowered_for}
            reasons.append(
                Reason(code=ReasonCode.LOWERED_THRESHOLD, values=named, triage=Triage.GREEN)
            )
        verdict = triage(images, context, reasons, age_years=age, programme=self._programme)
        if tasks[0].grade_all:
            images = side_by_side([outcome.shown for outcome in outcomes])
        # The fundus bundle's gate sees every picture.
        used = {Modality.FUNDUS, *(image.modality for image in images)}
        return Screening(
            id=screening_id,
            revision=1,
            status=Status.PRELIMINARY,
            created_at=datetime.now(UTC),
            study_uid=next((image.dicom.study_uid for image in images if image.dicom), None),
            patient=context.patient,
            accession_number=context.accession_number,
            order_number=context.order_number,
            captured_at=context.captured_at,
            clinical=context.clinical,
            programme=self._programme,
            gate=self._gate_label,
            threshold_group=lowered_for,
            images=images,
            not_screened=[
                NotScreened(name=file.name, reason=reason)
                for file in files
                if (reason := file.why_not_screened)
            ],
            models={modality: label for modality, label in self.models.items() if modality in used},
            **dict(verdict),
        )

    def _in_context(
        self, task: Task, risks: Mapping[Eye, ClinicalRisk], image: ImageResult
    ) -> ImageResult:
        """Gives an image its eye, its estimated field, and what that eye's measurements add."""
        threshold = self._fundus.for_group(task.group).findings[Finding.GLAUCOMA].threshold
        estimated = self._field.with_estimate(placed(image, task.source))
        return with_clinical(estimated, risks, threshold)

    def _rises(
        self, images: Sequence[ImageResult], context: Context, screening_id: str
    ) -> Iterator[Reason]:
        history = self._history(context.patient) if context.patient else ()
        return rises(
            images,
            context.captured_at or datetime.now(UTC),
            [each for each in history if each.id != screening_id],
            self.models[Modality.FUNDUS],
            self._fundus.findings[Finding.GLAUCOMA].temperature,
        )


def _can_refuse(task: Task) -> bool:
    return task.source[0].receipt.can_refuse


def _awaited(task: Task, future: Future[Outcome]) -> Outcome:
    """The task's outcome. An unreadable image is one too, if its sender cannot be told."""
    try:
        return future.result()
    except (UnreadableImage, TooLarge) as error:
        name = task.source[0].name
        if _can_refuse(task):
            raise type(error)(f"{name}: {error}") from error
        image = ImageResult(name=name, modality=Modality.OTHER, quality=refused(Problem.UNREADABLE))
        return Outcome(image, image, str(error))


def _age_years(files: Sequence[File], context: Context) -> float | None:
    """The patient's age when the images were taken, by a birth date or else by the tags."""
    headers = [file.header for file in files if file.header and not file.receipt.removed]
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

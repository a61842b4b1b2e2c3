"""The one pipeline: a patient's files in, a screening out. Every way in calls this."""

import uuid
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Self

import cv2

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest, TooLarge, UnreadableImage
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.problems import Problem
from ocuscreen.domain.results import ImageResult, NotScreened, Screening
from ocuscreen.domain.vocabulary import Eye, EyeSource, Modality, Status
from ocuscreen.imaging.decode import Picture, decode
from ocuscreen.inference.batcher import Batcher
from ocuscreen.inference.runtime import Device, Networks, cores
from ocuscreen.metrics import Metrics
from ocuscreen.screening import gate
from ocuscreen.screening.file import File
from ocuscreen.screening.identity import with_headers
from ocuscreen.screening.image import image_result
from ocuscreen.screening.models import Models
from ocuscreen.screening.reader import Reader, Reading
from ocuscreen.screening.triage import side_by_side, triage

MAX_BATCH = {"cpu": 4, "cuda": 32}


class Screener:
    """Safe to share between threads, whose images it batches together."""

    def __init__(
        self,
        models: Models,
        device: Device = "auto",
        metrics: Metrics | None = None,
    ) -> None:
        cv2.setNumThreads(1)  # the cores are already shared out between images
        bundle = models.fundus
        self._metrics = metrics or Metrics()
        self._calibration = bundle.description.findings[Finding.GLAUCOMA]
        self.models = {Modality.FUNDUS: bundle.label}
        networks = Networks(bundle, device)
        self.device = networks.device
        self._decoders = ThreadPoolExecutor(cores(), "decoder")
        self._batcher = Batcher(
            Reader(networks, bundle.description.preprocessing, self._metrics),
            workers=cores() if self.device == "cpu" else 2,
            max_size=MAX_BATCH[self.device],
        )
        self._metrics.queue_depth.labels("inference").set_function(lambda: self._batcher.depth)
        self.capacity = 2 * cores() * (1 if self.device == "cpu" else 8)
        """How many callers at once keep every worker busy."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._decoders.shutdown()
        self._batcher.close()

    def read(self, picture: Picture) -> Future[Reading]:
        return self._batcher.submit(picture)

    def screen(
        self,
        files: Sequence[File],
        context: Context | None,
        *,
        grade_all: bool = False,
        keep_unreadable: bool = False,
        doubts: Sequence[str] = (),
    ) -> Screening:
        """A first, preliminary revision.

        With no context at all, the files stand alone, as if their headers named no patient.
        An unreadable image is an error, unless `keep_unreadable` makes it an ungradable result:
        a PACS was told long ago that its image was stored, and cannot be asked for another.
        Each of `doubts` is given as a reason, and keeps the screening out of green.
        """
        headers = [file.header for file in files if file.header]
        context = with_headers(context, headers) if context else Context()
        photographs = [file for file in files if not file.why_not_screened]
        _check(files, photographs, context)
        started = [self._decoders.submit(self._start, file) for file in photographs]
        images = []
        for file, start in zip(photographs, started, strict=True):
            try:
                reading = start.result().result()
                image = image_result(file.name, reading, self._calibration, grade_all=grade_all)
            except (UnreadableImage, TooLarge) as error:
                if not keep_unreadable:
                    raise type(error)(f"{file.name}: {error}") from error
                quality = gate.refused(Problem.UNREADABLE)
                image = ImageResult(name=file.name, modality=Modality.OTHER, quality=quality)
            images.append(_placed(image, file, context))
        images = side_by_side(images)
        return Screening(
            id=str(uuid.uuid4()),
            revision=1,
            status=Status.PRELIMINARY,
            created_at=datetime.now(UTC),
            study_uid=next((image.dicom.study_uid for image in images if image.dicom), None),
            patient=context.patient,
            accession_number=context.accession_number,
            order_number=context.order_number,
            captured_at=context.captured_at,
            clinical=context.clinical,
            images=images,
            not_screened=[
                NotScreened(name=file.name, reason=reason)
                for file in files
                if (reason := file.why_not_screened)
            ],
            models=self.models,
            **dict(triage(images, context, doubts)),
        )

    def _start(self, file: File) -> Future[Reading]:
        with self._metrics.timing("decode"):
            return self.read(decode(file.data))


def _check(files: Sequence[File], photographs: Sequence[File], context: Context) -> None:
    if not photographs:
        causes = "".join(f"; {file.name}: {file.why_not_screened}" for file in files[:3])
        raise InvalidRequest(f"there is no photograph to screen{causes}")
    names = [file.name for file in files]
    for name in context.eyes:
        if names.count(name) != 1:
            raise InvalidRequest(
                f"context.eyes names '{name}', but {names.count(name)} files have that name"
            )


def _placed(image: ImageResult, file: File, context: Context) -> ImageResult:
    """The image with its eye, from the caller, the tags or the pixels, in that order."""
    claims: list[tuple[Eye | None, EyeSource | None]] = [
        (context.eyes.get(file.name), EyeSource.CALLER),
        (file.header.eye if file.header else None, EyeSource.TAGS),
        (image.eye_in_picture, EyeSource.PIXELS),
    ]
    eye, source = next((claim for claim in claims if claim[0]), (None, None))
    dicom = file.header.source if file.header else None
    return image.model_copy(update={"eye": eye, "eye_source": source, "dicom": dicom})

"""The workflows, put together."""

from functools import partial

from ocuscreen.inference.bundle import read_bundle
from ocuscreen.metrics import Metrics
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import Settings
from ocuscreen.visual_field.forecast import Forecaster, ProgressionDescription
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.arrivals import Arrivals
from ocuscreen.workflows.backlog import Backlog
from ocuscreen.workflows.corrections import Corrections
from ocuscreen.workflows.delivery import Outbox
from ocuscreen.workflows.erasure import (
    FLUSH_SCHEDULE,
    await_flush,
    delete_old_images,
    remove_abandoned,
)
from ocuscreen.workflows.heartbeat import Heartbeat
from ocuscreen.workflows.intake import Intake
from ocuscreen.workflows.jobs import Jobs
from ocuscreen.workflows.publishing import Publisher
from ocuscreen.workflows.rendering import Renderer
from ocuscreen.workflows.reviews import Reviews


class Service:
    """Everything that the ways in call. Nothing runs until `jobs` is started."""

    def __init__(
        self,
        settings: Settings,
        screener: Screener,
        archive: Archive,
        metrics: Metrics,
        heartbeat: Heartbeat,
    ) -> None:
        self.settings, self.archive, self.metrics = settings, archive, metrics
        self.screener = screener
        self.forecaster = Forecaster(read_bundle(ProgressionDescription, settings.models_dir))
        self.jobs = jobs = Jobs(archive.engine, heartbeat)
        self.renderer = Renderer(archive)
        outbox = Outbox(settings, archive, self.renderer, jobs, metrics)
        self.publisher = publisher = Publisher(settings, screener, outbox, metrics)
        backlog = Backlog(settings, publisher, archive, jobs, metrics)
        self.intake = Intake(settings, publisher, backlog, archive, metrics)
        self.corrections = Corrections(archive, publisher, backlog)
        self.arrivals = Arrivals(archive, backlog)
        self.reviews = Reviews(settings, archive, publisher)
        metrics.failing_jobs.follow(
            "job", lambda: sum(bool(j.screening_id) for j in jobs.failing())
        )
        metrics.failing_jobs.follow(
            "chore", lambda: sum(not j.screening_id for j in jobs.failing())
        )
        if not settings.is_shared:
            jobs.schedule("flush", FLUSH_SCHEDULE, partial(await_flush, archive, 1))
        jobs.every_hour(partial(remove_abandoned, archive))
        jobs.every_hour(partial(delete_old_images, archive, settings.keep_images_days))

"""A site's database, filled with results written by hand, for monitoring to look at."""

import uuid
from datetime import UTC, datetime, timedelta

import numpy as np

from ocuscreen.domain.quality import Features
from ocuscreen.domain.results import FindingResult
from ocuscreen.domain.review import Opinion
from ocuscreen.domain.vocabulary import Release
from ocuscreen.monitoring.monitor import Monitor
from ocuscreen.monitoring.status import read_status
from ocuscreen.review.release import released
from ocuscreen.review.signing import signed
from ocuscreen.review.worklist import case_of
from ocuscreen.store import cases, results, visits
from ocuscreen.store.visits import StoredFile, VisitRow
from tests.results import image, screening

START = datetime(2026, 1, 5, tzinfo=UTC)
CHANCES = {"green": (0.0, 0.1), "yellow": (0.1, 0.5), "positive": (0.5, 1.0)}


class Clinic:
    """Its clock moves on a minute with each patient."""

    def __init__(self, engine, models, release=Release.AUTO, now=START):
        self.engine, self.models, self.release, self.now = engine, models, release, now
        self.rng = np.random.default_rng(0)

    def screen(self, count, kind="green", *, present=None, audited=False, patient=None, **how):
        """`present` is the verdict on glaucoma: True, False, or `by chance` at its probability."""
        made, models = [], {"fundus": self.models.fundus.label}
        with self.engine.begin() as connection:
            for _ in range(count):
                self.now += timedelta(minutes=1)
                own = {"id": f"P-{self.rng.integers(10**9)}", **(patient or {})}
                first = screening(
                    *self._eyes(kind, **how),
                    patient=own,
                    id=str(uuid.UUID(bytes=self.rng.bytes(16))),
                    created_at=self.now,
                    models=models,
                    programme=["glaucoma"],
                )
                first = released(first, None, self.release, held=False)
                visits.add(connection, VisitRow(first.id), [StoredFile("key", "x", None)])
                results.add_revision(connection, first)
                case = case_of(first, None, self.release, audit_share=float(audited))
                cases.put(connection, case, None)
                if present is not None:
                    self._sign(connection, first, case, present)
                made.append(first)
        return made

    def status(self, **later):
        self.now += timedelta(minutes=1) + timedelta(**later)
        Monitor(self.engine, self.models).run(self.now, afresh=True)
        with self.engine.connect() as connection:
            return read_status(connection, self.now)

    def _eyes(self, kind, camera="Room 1", sharpness=0.3, **features):
        normal, chance = self.rng.normal, self.rng.uniform(*CHANCES[kind])
        for eye in ("right", "left"):
            looks = Features(
                brightness=normal(130, 20),
                contrast=normal(60, 10),
                saturation=normal(0.6, 0.05),
                sharpness=normal(sharpness, 0.03),
                **features,
            )
            plain = image(eye, kind, camera=camera, features=looks)
            result = FindingResult(**dict(plain.findings["glaucoma"]) | {"probability": chance})
            yield plain.model_copy(update={"findings": plain.findings | {"glaucoma": result}})

    def _sign(self, connection, first, case, present):
        if present == "by chance":
            present = bool(self.rng.random() < first.images[0].findings["glaucoma"].probability)
        grades = {eye: {"glaucoma": present} for eye in ("right", "left")}
        opinion = Opinion(revision=1, action="grade", findings=grades)
        verdict = signed(first, opinion, "Dr Lee", blind=True)
        review = verdict.review.model_copy(update={"signed_at": self.now})
        verdict = verdict.model_copy(update={"created_at": self.now, "review": review})
        second = released(verdict, first, self.release, held=False)
        results.add_revision(connection, second)
        cases.put(connection, case_of(second, case, self.release, 0), case)
        results.put_verdict(connection, second, case.audit_probability)

"""What monitoring needs of each screening's latest revision, in a form that is quick to read."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    delete,
    exists,
    func,
    insert,
    select,
    tuple_,
)

from ocuscreen.store.tables import (
    observed_images,
    observed_screenings,
    screenings,
)

Span = tuple[int, int]
"""From and until, in microseconds. The end is left out."""
PERSON = func.coalesce(screenings.c.patient_id, screenings.c.id).label("person")


_seen, _images = observed_screenings.c, observed_images.c


@dataclass(frozen=True)
class MonitoredRevision:
    screening_id: str
    revision: int
    revised_at_us: int
    screened_at_us: int
    """When it got its first result."""
    stratum: str | None
    """What the model said of it. None once it is withdrawn."""
    verdict: str | None
    """None until it is signed."""
    at_random: bool
    """It went to a clinician by lot or in shadow, and not for anything that it showed."""
    graded: Sequence[Mapping[str, Any]]
    age: str | None
    sex: str | None
    ethnicity: str | None
    camera: str | None


@dataclass(frozen=True)
class Stream:
    """One device's images of one kind."""

    camera: str
    modality: str


@dataclass(frozen=True)
class ObservedImage:
    person: str
    screened_at_us: int
    bundle: str
    measures: Mapping[str, float]


def latest_revision_us(connection: Connection) -> int:
    return connection.scalar(select(func.max(_seen.revised_at_us))) or 0


def first_screening_us(connection: Connection) -> int | None:
    first: int | None = connection.scalar(select(func.min(_seen.screened_at_us)))
    return first


def unobserved(connection: Connection, after: tuple[int, str], limit: int) -> list[tuple[int, str]]:
    """The time and id of each screening whose latest revision is not here, oldest first."""
    order = screenings.c.revised_at_us, screenings.c.id
    is_here = exists().where(
        _seen.screening_id == screenings.c.id, _seen.revision == screenings.c.revision
    )
    query = select(*order).where(tuple_(*order) > after, ~is_here).order_by(*order).limit(limit)
    return [(at_us, screening_id) for at_us, screening_id in connection.execute(query)]


def put(
    connection: Connection,
    observation: MonitoredRevision,
    images: Sequence[tuple[Stream, str, Mapping[str, float]]],
) -> None:
    """Replaces a locked screening's rows. `images` gives each one's stream, bundle and measures."""
    for table in (observed_screenings, observed_images):
        connection.execute(delete(table).where(table.c.screening_id == observation.screening_id))
    connection.execute(insert(observed_screenings), asdict(observation))
    own = {"screening_id": observation.screening_id, "screened_at_us": observation.screened_at_us}
    if rows := [
        {**own, **asdict(stream), "position": position, "bundle": bundle, "measures": measures}
        for position, (stream, bundle, measures) in enumerate(images)
    ]:
        connection.execute(insert(observed_images), rows)


def streams(connection: Connection, span: Span, limit: int) -> list[Stream]:
    """The streams that had images in the span, busiest first."""
    key = _images.camera, _images.modality
    query = select(*key).where(*_within(observed_images, span)).group_by(*key)
    rows = connection.execute(query.order_by(func.count().desc(), *key).limit(limit))
    return [Stream(*row) for row in rows]


def has_camera(connection: Connection, camera: str) -> bool:
    return bool(connection.scalar(select(exists().where(_images.camera == camera))))


def images(
    connection: Connection,
    stream: Stream,
    span: Span,
    limit: int,
    *,
    bundle: str | None = None,
    latest: bool = False,
) -> list[ObservedImage]:
    """A stream's first images in the span, oldest first; or its latest, newest first."""
    at = _images.screened_at_us
    query = (
        select(PERSON, at, _images.bundle, _images.measures)
        .join_from(observed_images, screenings)
        .where(_images.camera == stream.camera, _images.modality == stream.modality)
        .where(*_within(observed_images, span), *([_images.bundle == bundle] if bundle else []))
    )
    rows = connection.execute(query.order_by(at.desc() if latest else at).limit(limit))
    return [ObservedImage(*row) for row in rows]


def images_before(connection: Connection, at_us: int, limit: int) -> int:
    """Counts the images from any camera before then, up to `limit`."""
    some = select(_images.camera).where(_images.screened_at_us < at_us).limit(limit)
    return connection.execute(select(func.count()).select_from(some.subquery())).scalar_one()


def tally(
    connection: Connection, span: Span, column: str | None = None
) -> list[tuple[str | None, str, int, int]]:
    """For each value of the column and each stratum: how many there are, and how many signed."""
    key = [*([_seen[column]] if column else []), _seen.stratum]
    query = select(*key, func.count(), func.count(_seen.verdict)).group_by(*key)
    query = query.where(*_within(observed_screenings, span), _seen.stratum.is_not(None))
    return [
        (row[0] if column else None, row[-3], row[-2], row[-1]) for row in connection.execute(query)
    ]


def signed(
    connection: Connection, span: Span, stratum: str, limit: int | None, *, at_random: bool = False
) -> list[tuple[str, MonitoredRevision]]:
    """The signed revisions of a stratum, each with its patient.

    Ids are random, so those within the limit are a random sample.
    """
    query = (
        select(PERSON, observed_screenings)
        .join_from(observed_screenings, screenings)
        .where(*_within(observed_screenings, span), _seen.stratum == stratum)
        .where(_seen.verdict.is_not(None), *([_seen.at_random] if at_random else []))
    )
    rows = connection.execute(query.order_by(_seen.screening_id).limit(limit))
    return [(person, MonitoredRevision(*fields)) for person, *fields in rows]


def _within(table: Table, span: Span) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    return table.c.screened_at_us >= span[0], table.c.screened_at_us < span[1]

"""A visit: one patient's pictures from any way in, which have one result between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from ocuscreen.domain.context import Clinical, Context
from ocuscreen.domain.identity import combined
from ocuscreen.domain.revision import FlagKind
from ocuscreen.domain.vocabulary import Eye

MAX_VISIT_FILES = 2048
SAME_DAY = timedelta(hours=12)
SAME_VISIT = timedelta(days=7)
"""Pictures further apart are of two visits, unless the later ones were asked for."""
RECALL = timedelta(days=90)
"""After this, the pictures that a visit already has are too old to be joined with new ones."""
CLOCK_ERROR = timedelta(days=1)
"""How far ahead of ours a device's clock may be, as in another time zone."""
GRAVER = {"iop_mmhg": max, "cct_um": min, "rnfl_um": min, "md_db": min}
"""For each clinical value, which of two is of more concern."""


@dataclass(frozen=True)
class Receipt:
    """What is known of a file besides its content."""

    eye: Eye | None = None
    camera: str | None = None
    """Both as the caller named them."""
    captured_at: datetime | None = None
    added_in: int = 1
    """The first revision that could hold it."""
    removed: bool = False
    digest: str | None = None
    """Of its pixels, by which its stored evidence is found."""
    can_refuse: bool = False
    """Its sender waits for an answer, so if it is unreadable that is an error and not a result."""


@dataclass(frozen=True)
class Identifiers:
    """What a visit's files, or some that have just come, are known by."""

    orders: frozenset[str]
    accessions: frozenset[str]
    studies: frozenset[str]
    captures: frozenset[datetime]
    received_at: datetime
    """Stands in for the captures where there is none."""

    @property
    def times(self) -> list[float]:
        """In seconds, earliest first. A time with no offset is the clinic's."""
        return sorted(moment.timestamp() for moment in self.captures or [self.received_at])

    def is_near(self, new: "Identifiers", within: timedelta = SAME_VISIT) -> bool:
        gaps = (abs(theirs - ours) for ours in self.times for theirs in new.times)
        return min(gaps) <= within.total_seconds()

    def is_followed_by(self, new: "Identifiers") -> bool:
        """Whether the new pictures could be those that this visit's patient was called back for."""
        # By day, since a capture with no time of day is stored at midnight.
        first, later = (datetime.fromtimestamp(t[0]).date() for t in (self.times, new.times))  # noqa: DTZ006
        return timedelta() <= later - first <= RECALL


def joins(visit: Identifiers, new: Identifiers, *, is_incomplete: bool) -> bool:
    """Whether new files of a visit's patient belong to it by what they are called.

    An order or an accession number that comes back after weeks is a new visit's, as under a
    standing order. A study does not change its date, so such files join it and are flagged.
    """
    order, accession, study = (
        bool(ours & theirs) if ours and theirs else None
        for ours, theirs in [
            (visit.orders, new.orders),
            (visit.accessions, new.accessions),
            (visit.studies, new.studies),
        ]
    )
    if not (order or accession or study):
        return False
    if order is False or accession is False:  # one order may have an accession for each eye
        return visit.is_near(new, SAME_VISIT if order else SAME_DAY)
    return bool(study) or visit.is_near(new) or (is_incomplete and visit.is_followed_by(new))


def date_flags(captures: Iterable[datetime], now: datetime) -> list[FlagKind]:
    """What is wrong with the times at which one visit's pictures were taken."""
    times = sorted(moment.timestamp() for moment in captures)
    is_ahead = bool(times) and times[-1] > (now + CLOCK_ERROR).timestamp()
    is_split = any(later - one > SAME_VISIT.total_seconds() for one, later in pairwise(times))
    return [FlagKind.FUTURE_CAPTURE] * is_ahead + [FlagKind.MIXED_DATES] * is_split


def merged(visit: Context, new: Context) -> Context:
    """Adds what a request says of the whole visit to what was known, which it never overrules.

    Of two clinical values the graver is kept, so that only a clinician can end a referral.
    """
    none = Clinical()
    return Context(
        patient=combined(filter(None, [visit.patient, new.patient])),
        accession_number=visit.accession_number or new.accession_number,
        order_number=visit.order_number or new.order_number,
        absent_eye=visit.absent_eye or new.absent_eye,
        groups=visit.groups or new.groups,
        clinical={
            eye: _graver(visit.clinical.get(eye, none), new.clinical.get(eye, none))
            for eye in visit.clinical | new.clinical
        },
    )


def _graver(one: Clinical, other: Clinical) -> Clinical:
    given = {name: {getattr(one, name), getattr(other, name)} - {None} for name in GRAVER}
    return Clinical(**{name: GRAVER[name](values) for name, values in given.items() if values})

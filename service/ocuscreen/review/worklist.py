"""Whether a screening waits for a clinician, how far up the list, and whether its result shows."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ocuscreen.domain.context import Patient
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.reasons import ReasonCode, sentences
from ocuscreen.domain.results import Screening, evidence
from ocuscreen.domain.review import RETAKE_DUE, Awaiting, Proposal, Rank, Review, Standing
from ocuscreen.domain.vocabulary import Decision, Release, Status, Triage, Urgency
from ocuscreen.review.retakes import still_wanted

HIDDEN = "hidden"
"""Stands for the colour while the model's result is hidden."""
DRAWS = 2**48
"""The low bits of a screening's id, all of which are random (RFC 9562 5.4)."""


@dataclass(frozen=True)
class Case:
    """A line of the worklist. While the result is hidden, it gives none of it away but urgency."""

    screening_id: str
    standing: Standing
    rank: Rank
    since: datetime
    """When it came to have this standing."""
    colour: str
    shadow: bool
    audit_probability: float | None
    """The chance with which this green was drawn for audit; None if it was not drawn."""
    patient_id: str | None
    patient_name: str | None
    accession_number: str | None
    outcome: str | None
    """The decision, or that it was withdrawn."""
    reason: str | None
    awaits: Awaiting | None = None
    first_reader: str | None = None
    second_reader: str | None = None
    """While it awaits another reader, the accounts that have read it."""

    def is_hidden_from(self, account: str) -> bool:
        return self.is_hidden and account != self.first_reader

    @property
    def is_hidden(self) -> bool:
        return self.colour == HIDDEN

    @property
    def waited(self) -> timedelta:
        return datetime.now(UTC) - self.since

    @property
    def is_overdue(self) -> bool:
        """No patient waits on a shadow case."""
        due = RETAKE_DUE if self.standing == Standing.RETAKE else self.rank.due
        return self.standing != Standing.CLOSED and not self.shadow and self.waited > due


def case_of(
    screening: Screening, earlier: Case | None, release: Release, audit_share: float
) -> Case:
    is_withdrawn = screening.status == Status.WITHDRAWN
    if earlier and (screening.signed or screening.awaits or is_withdrawn):
        shadow, probability = earlier.shadow, earlier.audit_probability
    else:
        # Once a result has gone to the chart, its corrections must follow it.
        shadow = release == Release.SHADOW and (not earlier or earlier.shadow)
        probability = audit_share if _is_drawn(screening, audit_share) and not shadow else None
    is_hidden = (shadow or bool(probability)) and not (screening.review or screening.readings)
    is_hidden = is_hidden or screening.awaits == Awaiting.SECOND_READER
    standing = _standing(screening, is_hidden)
    rank = Rank.OTHER if standing == Standing.CLOSED else _rank(screening)
    if is_hidden and (shadow or rank != Rank.URGENT):  # an urgent referral cannot wait a week
        rank = Rank.OTHER
    readers = [each.account for each in screening.readings if screening.awaits]
    colour = Triage.worst(screening.triage, Triage.YELLOW) if screening.awaits else screening.triage
    patient = screening.patient or Patient()
    return Case(
        screening.id,
        standing,
        rank,
        earlier.since if earlier and earlier.standing == standing else screening.created_at,
        HIDDEN if is_hidden else colour.value,
        shadow,
        probability,
        patient.id,
        patient.name,
        screening.accession_number,
        Status.WITHDRAWN.value if is_withdrawn else None if is_hidden else screening.decision.value,
        None if is_hidden or is_withdrawn else ". ".join(screening.reasons),
        screening.awaits,
        *readers,
    )


def quoted_screenings(screening: Screening) -> list[str]:
    """Lists the ids of the earlier screenings whose figures this one's reasons give."""
    return [str(r.values["screening"]) for r in screening.grounds if "screening" in r.values]


def without_quoting(screening: Screening, hidden: Collection[str]) -> Screening:
    """Takes the figures of hidden screenings out of the reasons. The result stays as grave."""
    grounds = [
        reason.changed(code=ReasonCode.DISC_CHANGED, values={})
        if reason.values.get("screening") in hidden
        else reason
        for reason in screening.grounds
    ]
    return screening.model_copy(update={"grounds": grounds, "reasons": sentences(grounds)})


def _is_drawn(screening: Screening, share: float) -> bool:
    """By its id, so that a later revision has no second chance."""
    return screening.triage == Triage.GREEN and uuid.UUID(screening.id).int % DRAWS < share * DRAWS


def _standing(screening: Screening, is_hidden: bool) -> Standing:
    if screening.status == Status.WITHDRAWN:
        return Standing.CLOSED
    if screening.awaits:
        return Standing.WAITING
    if screening.signed:
        return Standing.RETAKE if screening.signed.asks_retake else Standing.CLOSED
    if still_wanted(screening) and not _outranks_verdict(screening):
        return Standing.RETAKE
    return Standing.CLOSED if screening.is_final and not is_hidden else Standing.WAITING


def _outranks_verdict(screening: Screening) -> bool:
    """Whether later pictures refer the patient, or refer them urgently, and the verdict did not."""
    model, review = screening.proposal, screening.review
    return review is not None and (
        (model.decision == Decision.REFER != review.decision)
        or (model.urgency == Urgency.URGENT != review.urgency)
    )


def _rank(screening: Screening) -> Rank:
    """A case that a clinician has seen takes the higher of their place and the model's."""
    said: list[Proposal | Review] = [screening.proposal, *filter(None, [screening.review])]
    said += [each.review for each in screening.readings]
    if any(each.urgency == Urgency.URGENT for each in said):
        return Rank.URGENT
    other = Finding.OTHER_ABNORMALITY
    showing = (evidence(images).get(other) for images in screening.places.values())
    if any(image and image.findings[other].positive for image in showing):
        return Rank.UNSPECIFIED
    return Rank.REFERRAL if any(each.decision == Decision.REFER for each in said) else Rank.OTHER

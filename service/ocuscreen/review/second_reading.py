"""Double reading: a second, blind reader, and a third who settles their disagreement."""

import uuid
from dataclasses import dataclass

from ocuscreen.domain.errors import Forbidden
from ocuscreen.domain.reasons import Reason, ReasonCode, sentences
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import UNREAD, Awaiting, Proposal, Reading, Review
from ocuscreen.domain.vocabulary import Decision, Urgency
from ocuscreen.review.marks import model_marks, overlaid, present, retinopathy_of
from ocuscreen.review.signing import with_review

DRAW_BITS = 32
"""The high bits of a screening's id, which are random. The draw for audit takes the low ones."""
PROVISIONAL = Reason(code=ReasonCode.PROVISIONAL)


@dataclass(frozen=True)
class SecondReading:
    """Which verdicts a site has read twice."""

    is_on: bool = False
    share: float = 0
    """Of those that neither make nor end a referral."""

    def is_due(self, latest: Screening, review: Review) -> bool:
        """A retake is not: it settles nothing, and the case is read again when its images come."""
        is_repeat = bool(latest.settled and is_same_verdict(latest, latest.settled, review))
        if not self.is_on or review.asks_retake or is_repeat:
            return False
        draw = uuid.UUID(latest.id).int >> (128 - DRAW_BITS)
        is_drawn = draw < self.share * 2**DRAW_BITS
        return is_drawn or Decision.REFER in (latest.decision, review.decision)


def check_turn(latest: Screening, account: str, *, blind: bool) -> None:
    """Refuses a reader who may not give the reading that the screening awaits."""
    readers = [each.account for each in latest.readings]
    if latest.awaits == Awaiting.ARBITRATION and account in readers:
        raise Forbidden("you have read this case already, so a third reader must settle it")
    if latest.awaits == Awaiting.SECOND_READER and account not in readers and not blind:
        raise Forbidden("a second reading must be blind, and your key can read this result")


def own_reading(latest: Screening, account: str) -> Screening:
    """Returns the screening as an account signed it, if its reading is not yet settled.

    For anyone else it is as it stands, without the words that mark a verdict as provisional.
    """
    readings = latest.readings if latest.awaits else []
    standing = latest.review.signed_at if latest.review else None
    chosen = [each for each in readings if each.account == account]
    chosen += [each for each in readings if each.review.signed_at == standing]
    if not chosen:
        return latest
    return with_review(latest, chosen[0].review, chosen[0].grounds, chosen[0].reasons)


def after_reading(
    latest: Screening, verdict: Screening, account: str, policy: SecondReading
) -> Screening:
    """Returns the screening after one more reading. `verdict` is it as that reader signed it.

    Until the readers have settled, the result stays as it was, unless a reading is graver: a
    referral must not wait for a colleague, so it stands meanwhile, as a provisional verdict.
    """
    assert verdict.review, "it has just been signed"
    reading = Reading(
        account=account, review=verdict.review, reasons=verdict.reasons, grounds=verdict.grounds
    )
    others = [each for each in latest.readings if latest.awaits and each.account != account]
    readings, awaits = [*others, reading], None
    if not others:  # the first reader may still change their mind
        if latest.awaits or policy.is_due(latest, reading.review):
            awaits = Awaiting.SECOND_READER
        elif latest.settled and is_same_verdict(latest, latest.settled, reading.review):
            readings = latest.readings
        else:
            readings = []
    elif len(others) == 1:
        first = others[0]
        if is_same_verdict(latest, first.review, reading.review):
            verdict = with_review(latest, first.review, first.grounds, first.reasons)
        else:
            awaits = Awaiting.ARBITRATION
    if awaits:
        is_graver = gravity(reading.review) > gravity(latest)
        verdict = _provisional(latest, reading) if is_graver else latest
    return verdict.model_copy(update={"readings": readings, "awaits": awaits})


def is_same_verdict(screening: Screening, first: Review, second: Review) -> bool:
    """Whether two verdicts agree in their outcome, and in whatever the second one marked."""
    holding = overlaid({} if first.blind else model_marks(screening), first.findings)
    one, other = retinopathy_of(first), retinopathy_of(second)
    return (
        (first.decision, first.urgency, first.eyes)
        == (second.decision, second.urgency, second.eyes)
        and (first.action in UNREAD) == (second.action in UNREAD)
        and present(overlaid(holding, second.findings)) == present(holding)
        and all(one[place] == other[place] for place in one.keys() & other.keys())
    )


def gravity(outcome: Proposal | Review) -> tuple[bool, bool]:
    return outcome.decision == Decision.REFER, outcome.urgency == Urgency.URGENT


def _provisional(latest: Screening, reading: Reading) -> Screening:
    return with_review(
        latest,
        reading.review.model_copy(update={"provisional": True}),
        [*reading.grounds, PROVISIONAL],
        [*reading.reasons, *sentences([PROVISIONAL])],
    )

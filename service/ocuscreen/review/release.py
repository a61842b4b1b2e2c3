"""Whether a result is held, preliminary, final, a correction or withdrawn."""

import secrets
from datetime import UTC, datetime

from ocuscreen.domain.reasons import Reason, ReasonCode
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import Review
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.domain.vocabulary import Decision, Release, Status, Triage, Urgency


def released(
    screening: Screening, earlier: Screening | None, release: Release, *, held: bool = False
) -> Screening:
    """Makes the screening the revision after `earlier`, and gives it its status."""
    review = screening.review
    if earlier and earlier.review and not review:
        review = earlier.review.model_copy(update={"reopened": True})
    # Sending the model's new result would overwrite the clinician's in the chart, unless they
    # asked for these pictures.
    is_reopened = bool(review and review.reopened)
    held = held or bool(review and is_reopened and not review.asks_retake)
    is_automatic = release == Release.AUTO and screening.triage == Triage.GREEN
    is_provisional = bool(review and review.provisional)
    is_final = not (held or is_provisional or is_reopened) and (bool(review) or is_automatic)
    revision, replaces = (earlier.revision + 1, earlier.reported) if earlier else (1, [])
    is_endorsed = bool(review and not review.amends and is_final)
    confirms = is_endorsed and bool(earlier and earlier.is_final)
    # Only a correction can replace a final result (HL7 table 0085).
    is_before_final = (is_endorsed or is_provisional) and not (earlier and earlier.finalised_in)
    if earlier and confirms:
        status = earlier.status
    elif replaces and not (held or is_before_final):
        status = Status.CORRECTED
    else:
        status = Status.FINAL if is_final else Status.PRELIMINARY
    return screening.model_copy(
        update={
            "revision": revision,
            "status": status,
            "review": review,
            "first_screened_at": earlier and (earlier.first_screened_at or earlier.created_at),
            "held": held,
            "confirms": confirms,
            "replaces": replaces,
            "nonces": _with_nonce(earlier),
            "finalised_in": revision if is_final else earlier and earlier.finalised_in,
            "reassigned_from": (earlier or screening).reassigned_from,
        }
    )


def after_verdict(earlier: Screening | None) -> list[Reason]:
    """The reasons that a verdict passes on to the model's next result, when the pictures change.

    A clinician's referral is among them. One that a retake only left standing is the model's own,
    and the new pictures decide it again.
    """
    if not (earlier and earlier.review):
        return []
    code = ReasonCode.RETAKE_ANSWERED if earlier.review.asks_retake else ReasonCode.REOPENED
    reasons, review = [Reason(code=code)], earlier.review
    if review.decision == Decision.REFER and is_own_referral(review):
        standing = Reason(code=ReasonCode.STANDING_REFERRAL, decision=Decision.REFER)
        reasons.append(standing.changed(urgent=review.urgency == Urgency.URGENT))
    return reasons


def is_own_referral(review: Review) -> bool:
    """Whether a referral is the clinician's, and not the model's that a retake left standing."""
    is_as_the_models = (review.decision, review.urgency) == (
        review.model.decision,
        review.model.urgency,
    )
    has_passed_on = any(r.code == ReasonCode.STANDING_REFERRAL for r in review.model.grounds)
    has_found = any(is_there for marks in review.findings.values() for is_there in marks.values())
    return not review.asks_retake or not is_as_the_models or has_passed_on or has_found


def unsent(screening: Screening) -> Screening:
    """Makes the next revision of a screening whose reports need not change."""
    revision = screening.revision + 1
    return screening.model_copy(
        update={
            "revision": revision,
            "created_at": datetime.now(UTC),
            "first_screened_at": screening.first_screened_at or screening.created_at,
            "confirms": True,
            "nonces": _with_nonce(screening),
            "replaces": screening.reported,
            "finalised_in": revision if screening.is_final else screening.finalised_in,
        }
    )


def withdrawn(latest: Screening, withdrawal: Withdrawal) -> Screening:
    """Makes the last revision that a screening can have."""
    return latest.model_copy(
        update={
            "revision": latest.revision + 1,
            "status": Status.WITHDRAWN,
            "created_at": datetime.now(UTC),
            "first_screened_at": latest.first_screened_at or latest.created_at,
            "held": False,
            "confirms": False,
            "replaces": latest.reported,
            "nonces": _with_nonce(latest),
            "awaits": None,
            "withdrawal": withdrawal,
        }
    )


def _with_nonce(earlier: Screening | None) -> dict[int, str]:
    """The earlier revisions' nonces, and a new one for the next."""
    nonce = secrets.token_hex(8)
    return {**earlier.nonces, earlier.revision + 1: nonce} if earlier else {1: nonce}

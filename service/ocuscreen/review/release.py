"""Whether a result is held, preliminary, final, a correction or withdrawn."""

import secrets
from datetime import UTC, datetime

from ocuscreen.domain.results import Screening
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.domain.vocabulary import Release, Status, Triage


def released(
    screening: Screening, earlier: Screening | None, release: Release, *, held: bool = False
) -> Screening:
    """Makes the screening the revision after `earlier`, and gives it its status."""
    review = screening.review
    if earlier and earlier.review and not review:
        review = earlier.review.model_copy(update={"reopened": True})
    # Sending the model's new result would overwrite the clinician's in the chart.
    held = held or bool(review and review.reopened)
    is_automatic = release == Release.AUTO and screening.triage == Triage.GREEN
    is_provisional = bool(review and review.provisional)
    is_final = not (held or is_provisional) and (bool(review) or is_automatic)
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

"""Whether a result is preliminary, final or a correction."""

from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Release, Status, Triage


def released(screening: Screening, earlier: Screening | None, release: Release) -> Screening:
    """The screening as the revision after `earlier`, with its status."""
    if earlier and earlier.status != Status.PRELIMINARY:
        # An EMR lets only a correction replace a result that it holds as final.
        status = Status.CORRECTED
    elif release == Release.AUTO and screening.triage == Triage.GREEN:
        status = Status.FINAL
    else:
        status = Status.PRELIMINARY
    revision = earlier.revision + 1 if earlier else 1
    return screening.model_copy(update={"status": status, "revision": revision})

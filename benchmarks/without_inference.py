"""`ocuscreen serve` with inference taken out: every study gets a copy of the first one's result."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from ocuscreen.cli import main
from ocuscreen.domain.context import Context
from ocuscreen.domain.results import Screening
from ocuscreen.imaging.file import File
from ocuscreen.screening.screener import Screener

screen, first = Screener.screen, []


def copied(screener: Screener, files: Sequence[File], context: Context, **options) -> Screening:
    if not first:
        first.append(screen(screener, files, context, **options))
    header = files[0].header
    screener._history(header.patient)  # a query that each real screening makes
    own = {"id": str(uuid.uuid4()), "created_at": datetime.now(UTC), "patient": header.patient}
    return first[0].model_copy(update=own | {"study_uid": header.source.study_uid})


if __name__ == "__main__":
    Screener.screen = copied
    main()

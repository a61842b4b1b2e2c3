"""Gives stored results, as values, those of their reasons that must outlast a signature.

Release 1.0.0 stored only sentences. The other reasons are worked out again from the images.
"""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

FIXED: dict[str, dict[str, Any]] = {
    "Patients under 18 are outside the intended use": {
        "code": "child",
        "values": {"years": 18},
        "triage": "red",
        "decision": "undetermined",
    },
    "An image was also received under another patient": {"code": "other_patient"},
    "The study also holds images of another patient": {"code": "mixed_study"},
    "A resend differed from the first, which was kept": {"code": "changed_resend"},
    "An earlier result of this study was withdrawn": {"code": "after_withdrawal"},
}
BY_VALUES = "the clinical values suggest glaucoma"
PAGE = 500

revisions = sa.table("revisions", *map(sa.column, ("screening_id", "revision", "document")))


def upgrade() -> None:
    connection, key = op.get_bind(), sa.tuple_(revisions.c.screening_id, revisions.c.revision)
    affected = sa.or_(*(revisions.c.document.contains(words) for words in (*FIXED, BY_VALUES)))
    page = sa.select(revisions).where(affected).order_by(*key.clauses).limit(PAGE)
    last = "", 0
    while rows := connection.execute(page.where(key > last)).all():
        for screening_id, number, document in rows:
            result, last = json.loads(document), (screening_id, number)
            for said in (result, *([result["review"]["model"]] if result["review"] else [])):
                said["grounds"] = list(filter(None, map(_as_value, said["reasons"])))
            changed = revisions.update().where(key == last).values(document=json.dumps(result))
            connection.execute(changed)


def _as_value(sentence: str) -> dict[str, Any] | None:
    if found := re.fullmatch(rf"(Right|Left) eye: {BY_VALUES} \(([\d.]+)\)", sentence):
        return {
            "code": "clinical_referral",
            "eye": found[1].lower(),
            "values": {"probability": float(found[2])},
            "decision": "refer",
        }
    return FIXED.get(sentence)

"""Whether each report is urgent, and since when it has waited."""

import json
from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

OWN = "screening_id = :screening_id AND revision = :revision"


def upgrade() -> None:
    op.add_column(
        "deliveries", sa.Column("urgent", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("deliveries", sa.Column("queued_at_us", sa.BigInteger))
    connection = op.get_bind()
    unsent = (
        "SELECT DISTINCT screening_id, revision FROM deliveries "
        "WHERE state IN ('pending', 'refused')"
    )
    for key in connection.execute(sa.text(unsent)).mappings().all():
        stored = connection.scalar(sa.text(f"SELECT document FROM revisions WHERE {OWN}"), key)
        document = json.loads(stored)
        made = datetime.fromisoformat(document["created_at"])
        connection.execute(
            sa.text(f"UPDATE deliveries SET urgent = :urgent, queued_at_us = :at WHERE {OWN}"),
            {**key, "urgent": document["urgency"] == "urgent", "at": round(made.timestamp() * 1e6)},
        )

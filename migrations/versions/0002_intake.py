"""Flags, holds, queued requests, roles and the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _switch(name: str) -> sa.Column:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns), unique=unique)


def upgrade() -> None:
    added = {
        "screenings": [
            *map(_switch, ("held", "withdrawn", "reassigned")),
            sa.Column("images_at_us", sa.BigInteger),
            sa.Column("submitted_by", sa.String),
            sa.Column("context", sa.Text),
            sa.Column("request_key", sa.String),
            sa.Column("request_digest", sa.String),
            sa.Column("failure", sa.Text),
            sa.Column("draft", sa.Text),
        ],
        "files": [sa.Column("patient_id", sa.String), sa.Column("fingerprint", sa.String)],
        "deliveries": [sa.Column("answer", sa.String)],
        "api_keys": [
            sa.Column("role", sa.String, nullable=False, server_default="admin"),
            _switch("revoked"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute("UPDATE screenings SET images_at_us = COALESCE(revised_at_us, 0)")
    op.create_table(
        "flags",
        sa.Column("screening_id", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("other_screening", sa.String),
        sa.Column("dismissed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("screening_id", "kind", name="pk_flags"),
        sa.ForeignKeyConstraint(["screening_id"], ["screenings.id"], "fk_flags_screenings"),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("at_us", sa.BigInteger, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("screening_id", sa.String),
        sa.Column("revision", sa.Integer),
        sa.Column("detail", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
    )

    unsettled = sa.text("settled_count < file_count")
    partial = {"sqlite_where": unsettled, "postgresql_where": unsettled}
    op.create_index("ix_screenings_unsettled", "screenings", ["id"], **partial)
    _index("screenings", "request_key", unique=True)
    _index("screenings", "images_at_us")
    _index("screenings", "held", "revised_at_us", "id")
    _index("screenings", "submitted_by", "revised_at_us", "id")
    _index("files", "key")
    _index("files", "sop_instance_uid")
    _index("files", "fingerprint", "patient_id")
    _index("api_keys", "digest", unique=True)
    _index("flags", "dismissed", "screening_id")
    _index("audit", "screening_id", "id")
    _index("audit", "actor", "id")

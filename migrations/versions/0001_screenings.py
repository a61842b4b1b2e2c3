"""Screenings with their revisions, files and deliveries; API keys."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "screenings",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("push_key", sa.String),
        sa.Column("file_count", sa.Integer, nullable=False),
        sa.Column("settled_count", sa.Integer, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("revised_at_us", sa.BigInteger),
        sa.Column("study_uid", sa.String),
        sa.Column("patient_id", sa.String),
        sa.Column("triage", sa.String),
        sa.PrimaryKeyConstraint("id", name="pk_screenings"),
        sa.UniqueConstraint("push_key", name="uq_screenings_push_key"),
    )
    for columns in (
        ["revised_at_us", "id"],
        ["study_uid"],
        ["patient_id"],
        ["triage", "revised_at_us", "id"],
    ):
        op.create_index(f"ix_screenings_{'_'.join(columns)}", "screenings", columns)
    op.create_table(
        "revisions",
        sa.Column("screening_id", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("screening_id", "revision", name="pk_revisions"),
        sa.ForeignKeyConstraint(["screening_id"], ["screenings.id"], "fk_revisions_screenings"),
    )
    op.create_table(
        "files",
        sa.Column("screening_id", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("why_not_screened", sa.String),
        sa.Column("sop_instance_uid", sa.String),
        sa.Column("patient", sa.Text),
        sa.PrimaryKeyConstraint("screening_id", "position", name="pk_files"),
        sa.ForeignKeyConstraint(["screening_id"], ["screenings.id"], "fk_files_screenings"),
        sa.UniqueConstraint(
            "screening_id", "sop_instance_uid", name="uq_files_screening_id_sop_instance_uid"
        ),
    )
    op.create_table(
        "deliveries",
        sa.Column("screening_id", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("destination", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("detail", sa.String),
        sa.PrimaryKeyConstraint("screening_id", "revision", "destination", name="pk_deliveries"),
        sa.ForeignKeyConstraint(
            ["screening_id", "revision"],
            ["revisions.screening_id", "revisions.revision"],
            "fk_deliveries_revisions",
        ),
    )
    op.create_index("ix_deliveries_state_destination", "deliveries", ["state", "destination"])
    op.create_table(
        "api_keys",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_api_keys"),
    )

"""Lets a screening gather files from several requests and studies.

What a request said of each file moves to that file's row, since names recur between requests.
"""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

PAGE = 1000
NAMING = ("study_uid", "accession_number", "order_number")
OF_FILES = (*NAMING, "captured_at", "eye", "camera")

screenings = sa.table("screenings", *map(sa.column, ("id", "context", "revision")))
revisions = sa.table("revisions", *map(sa.column, ("screening_id", "revision", "document")))
files = sa.table("files", *map(sa.column, ("screening_id", "name", *OF_FILES)))


def upgrade() -> None:
    _add_tables()
    for name in OF_FILES:
        op.add_column("files", sa.Column(name, sa.String))
    op.add_column("files", sa.Column("added_in", sa.Integer, nullable=False, server_default="1"))
    op.add_column(
        "files", sa.Column("removed", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column(
        "screenings", sa.Column("drafted_count", sa.Integer, nullable=False, server_default="0")
    )
    op.execute(
        "INSERT INTO requests "
        "(id, screening_id, submitted_by, idempotency_key, digest, queued_count) "
        "SELECT id, id, submitted_by, request_key, request_digest, "
        "CASE WHEN settled_count < file_count THEN file_count ELSE 0 END "
        "FROM screenings WHERE submitted_by IS NOT NULL"
    )
    op.drop_index("ix_screenings_request_key", "screenings")
    for name in ("request_key", "request_digest"):
        op.drop_column("screenings", name)
    op.execute(
        "UPDATE files SET "
        "study_uid = (SELECT study_uid FROM screenings WHERE id = files.screening_id), "
        "accession_number = (SELECT accession_number FROM cases "
        "WHERE cases.screening_id = files.screening_id)"
    )
    _move_contexts()
    _copy_orders()
    for name in NAMING:
        op.create_index(f"ix_files_{name}_patient_id", "files", [name, "patient_id"])


def _add_tables() -> None:
    def of_screening(table: str) -> sa.ForeignKeyConstraint:
        name = f"fk_{table}_screenings"
        return sa.ForeignKeyConstraint(["screening_id"], ["screenings.id"], name=name)

    op.create_table(
        "requests",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("screening_id", sa.String, nullable=False),
        sa.Column("submitted_by", sa.String, nullable=False),
        sa.Column("idempotency_key", sa.String),
        sa.Column("digest", sa.String),
        sa.Column("queued_count", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_requests"),
        of_screening("requests"),
    )
    op.create_index("ix_requests_idempotency_key", "requests", ["idempotency_key"], unique=True)
    op.create_index("ix_requests_screening_id", "requests", ["screening_id"])
    op.create_table(
        "evidence",
        sa.Column("screening_id", sa.String, nullable=False),
        sa.Column("basis", sa.String, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.PrimaryKeyConstraint("screening_id", "basis", name="pk_evidence"),
        of_screening("evidence"),
    )


def _move_contexts() -> None:
    connection = op.get_bind()
    told = sa.select(screenings.c.id, screenings.c.context).where(screenings.c.context.is_not(None))
    for screening_id, context in _documents(told):
        own = files.update().where(files.c.screening_id == screening_id)
        eyes = context.pop("eyes", {})
        shared = {name: context.pop(name, None) for name in ("camera", "captured_at")}
        shared |= {name: context.get(name) for name in ("accession_number", "order_number")}
        if shared := {name: value for name, value in shared.items() if value}:
            connection.execute(own.values(shared))
        for name, eye in eyes.items():
            connection.execute(own.where(files.c.name == name).values(eye=eye))
        if eyes or shared:
            row = screenings.update().where(screenings.c.id == screening_id)
            connection.execute(row.values(context=json.dumps(context)))


def _copy_orders() -> None:
    """An order number that came in a DICOM header is known only to the result."""
    latest = sa.select(screenings.c.id, revisions.c.document).where(
        revisions.c.screening_id == screenings.c.id,
        revisions.c.revision == screenings.c.revision,
        ~revisions.c.document.contains('"order_number":null'),
    )
    for screening_id, result in _documents(latest):
        own = files.update().where(files.c.screening_id == screening_id)
        op.get_bind().execute(own.values(order_number=result["order_number"]))


def _documents(query: sa.Select[Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each screening's id and its parsed JSON, a page at a time."""
    page, last = query.order_by(screenings.c.id).limit(PAGE), ""
    while rows := op.get_bind().execute(page.where(screenings.c.id > last)).all():
        yield from ((screening_id, json.loads(text)) for screening_id, text in rows)
        last = rows[-1][0]

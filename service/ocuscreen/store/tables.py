"""The tables. A change here needs a migration; a test compares the two."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

UNSETTLED = text("settled_count < file_count")

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

screenings = Table(
    "screenings",
    metadata,
    Column("id", String, primary_key=True),
    # One study of one patient, for images that arrive one by one.
    Column("push_key", String, unique=True),
    Column("file_count", Integer, nullable=False),
    # How many of the files the result has taken into account.
    Column("settled_count", Integer, nullable=False),
    # The latest revision, 0 until there is one, and the fields that it is looked up by.
    Column("revision", Integer, nullable=False),
    Column("revised_at_us", BigInteger),
    Column("study_uid", String),
    Column("patient_id", String),
    Column("triage", String),
    Column("held", Boolean, nullable=False, server_default=false()),
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    Column("reassigned", Boolean, nullable=False, server_default=false()),
    # When the last file came. Null once the images have been deleted.
    Column("images_at_us", BigInteger),
    # For a request: the key's name, the context, and digests of its Idempotency-Key and content.
    Column("submitted_by", String),
    Column("context", Text),
    Column("request_key", String),
    Column("request_digest", String),
    # Why a queued request could not be screened.
    Column("failure", Text),
    # The result of an incomplete study, while it waits for the other eye.
    Column("draft", Text),
    Index(None, "request_key", unique=True),
    Index(None, "images_at_us"),
    Index(None, "held", "revised_at_us", "id"),
    Index(None, "submitted_by", "revised_at_us", "id"),
    Index("ix_screenings_unsettled", "id", sqlite_where=UNSETTLED, postgresql_where=UNSETTLED),
    Index(None, "revised_at_us", "id"),
    Index(None, "study_uid"),
    Index(None, "patient_id"),
    Index(None, "triage", "revised_at_us", "id"),
)

revisions = Table(
    "revisions",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("document", Text, nullable=False),
)

files = Table(
    "files",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("key", String, nullable=False),
    Column("name", String, nullable=False),
    Column("why_not_screened", String),
    # What a resend is known by: the UID, the patient as JSON, and a digest of the pixel data.
    Column("sop_instance_uid", String),
    Column("patient", Text),
    Column("patient_id", String),
    Column("fingerprint", String),
    Index(None, "key"),
    Index(None, "sop_instance_uid"),
    Index(None, "fingerprint", "patient_id"),
    UniqueConstraint("screening_id", "sop_instance_uid"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("screening_id", String, primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("destination", String, primary_key=True),
    Column("state", String, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("detail", String),
    Column("answer", String),
    ForeignKeyConstraint(
        ["screening_id", "revision"], ["revisions.screening_id", "revisions.revision"]
    ),
    Index(None, "state", "destination"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("name", String, primary_key=True),
    Column("digest", String, nullable=False),
    Column("role", String, nullable=False, server_default="admin"),
    Column("revoked", Boolean, nullable=False, server_default=false()),
    Index(None, "digest", unique=True),
)

flags = Table(
    "flags",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("kind", String, primary_key=True),
    Column("other_screening", String),
    Column("dismissed", Boolean, nullable=False),
    Index(None, "dismissed", "screening_id"),
)

# It has no foreign key, because it outlives an erased screening.
audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("at_us", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("screening_id", String),
    Column("revision", Integer),
    Column("detail", Text),
    Index(None, "screening_id", "id"),
    Index(None, "actor", "id"),
)

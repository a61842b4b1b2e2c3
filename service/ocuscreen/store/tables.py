"""The tables. A change here needs a migration; a test compares the two."""

from sqlalchemy import (
    BigInteger,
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
)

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
    # For pushed objects only: the UID that a sender may repeat, and the header's patient as JSON.
    Column("sop_instance_uid", String),
    Column("patient", Text),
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
)

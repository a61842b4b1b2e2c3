"""Every table. A change here needs a migration; a test compares the two."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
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
    # Set if the visit began with a pushed object.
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
    # The key of its first request, and what its requests said of the whole visit.
    Column("submitted_by", String),
    Column("context", Text),
    # Why a queued request could not be screened.
    Column("failure", Text),
    # The result so far of a visit that is still arriving, and how many files it covers.
    Column("draft", Text),
    Column("drafted_count", Integer, nullable=False, server_default="0"),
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
    # What its visit is found by. The time is ISO 8601, with an offset only if one was given.
    Column("study_uid", String),
    Column("accession_number", String),
    Column("order_number", String),
    Column("captured_at", String),
    # As the caller named them.
    Column("eye", String),
    Column("camera", String),
    # The first revision that could hold it, and whether someone has taken it out of the visit.
    Column("added_in", Integer, nullable=False, server_default="1"),
    Column("removed", Boolean, nullable=False, server_default=false()),
    Index(None, "study_uid", "patient_id"),
    Index(None, "accession_number", "patient_id"),
    Index(None, "order_number", "patient_id"),
    Index(None, "key"),
    Index(None, "sop_instance_uid"),
    Index(None, "fingerprint", "patient_id"),
    UniqueConstraint("screening_id", "sop_instance_uid"),
)

requests = Table(
    "requests",
    metadata,
    Column("id", String, primary_key=True),
    Column("screening_id", ForeignKey("screenings.id"), nullable=False),
    Column("submitted_by", String, nullable=False),
    # Digests of its Idempotency-Key and of its content, if it had a key.
    Column("idempotency_key", String),
    Column("digest", String),
    # If it did not wait: how many files the result must cover to answer it.
    Column("queued_count", Integer, nullable=False),
    Index(None, "idempotency_key", unique=True),
    Index(None, "screening_id"),
)

# One picture's result before its visit's triage. `basis` is a digest of what that depends on.
evidence = Table(
    "evidence",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("basis", String, primary_key=True),
    Column("document", Text, nullable=False),
    Column("error", Text),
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
    Column("urgent", Boolean, nullable=False, server_default=false()),
    Column("queued_at_us", BigInteger),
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


# The people who sign in.
users = Table(
    "users",
    metadata,
    Column("name", String, primary_key=True),
    Column("full_name", String, nullable=False),
    Column("role", String, nullable=False),
    # Null once the user is removed. The row stays, so that a name in the audit trail has one owner.
    Column("password_hash", String),
)
sessions = Table(
    "sessions",
    metadata,
    Column("digest", String, primary_key=True),
    Column("user_name", ForeignKey("users.name"), nullable=False),
    Column("started_at_us", BigInteger, nullable=False),
    Column("used_at_us", BigInteger, nullable=False),
)
# Keyed by a digest, because people type their password as their name.
sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("digest", String, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("first_at_us", BigInteger, nullable=False),
    Index(None, "first_at_us"),
)


# The worklist: a row for each screening's latest revision.
cases = Table(
    "cases",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("standing", String, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("since_us", BigInteger, nullable=False),
    Column("colour", String, nullable=False),
    Column("shadow", Boolean, nullable=False),
    Column("audit_probability", Float),
    Column("patient_id", String),
    Column("patient_name", String),
    Column("accession_number", String),
    Column("outcome", String),
    Column("reason", Text),
    # The reading that it still needs, and who may not give it.
    Column("awaits", String),
    Column("first_reader", String),
    Column("second_reader", String),
    Index(None, "standing", "rank", "since_us", "screening_id"),
    Index(None, "standing", "colour", "rank", "since_us", "screening_id"),
    Index(None, "patient_id", "standing"),
)
# What a case is searched by. Words sort by their bytes, so that a prefix is a range.
case_words = Table(
    "case_words",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("word", String().with_variant(String(collation="C"), "postgresql"), primary_key=True),
    Index(None, "word", "screening_id"),
)


# Each screening's latest verdict, beside the model's result. The revision holds its findings.
verdicts = Table(
    "verdicts",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("signed_at_us", BigInteger, nullable=False),
    Column("reviewer", String, nullable=False),
    Column("action", String, nullable=False),
    Column("decision", String, nullable=False),
    Column("model_decision", String, nullable=False),
    Column("model_triage", String, nullable=False),
    Column("blind", Boolean, nullable=False),
    Column("audit_probability", Float),
    Column("overturns_green", Boolean, nullable=False),
    Index(None, "signed_at_us"),
    Index(None, "overturns_green", "signed_at_us"),
)


GROUP_COLUMNS = ("age", "sex", "ethnicity", "camera")
# What monitoring needs of each screening's latest revision, and of its images.
observed_screenings = Table(
    "observed_screenings",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("revised_at_us", BigInteger, nullable=False),
    Column("screened_at_us", BigInteger, nullable=False),
    Column("stratum", String),
    Column("verdict", String),
    Column("at_random", Boolean, nullable=False),
    Column("graded", JSON, nullable=False),
    *(Column(name, String) for name in GROUP_COLUMNS),
    Index(None, "revised_at_us"),
    Index(None, "screened_at_us"),
)
observed_images = Table(
    "observed_images",
    metadata,
    Column("screening_id", ForeignKey("screenings.id"), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("screened_at_us", BigInteger, nullable=False),
    Column("camera", String, nullable=False),
    Column("modality", String, nullable=False),
    Column("bundle", String, nullable=False),
    Column("measures", JSON, nullable=False),
    Index(None, "camera", "modality", "screened_at_us"),
    Index(None, "camera", "modality", "bundle", "screened_at_us"),
    Index(None, "screened_at_us", "camera", "modality"),
)


monitoring_reports = Table(
    "monitoring_reports",
    metadata,
    Column("name", String, primary_key=True),
    Column("made_at_us", BigInteger, nullable=False),
    Column("document", Text, nullable=False),
)
acknowledgements = Table(
    "acknowledgements",
    metadata,
    Column("kind", String, primary_key=True),
    Column("subject", String, primary_key=True),
    Column("at_us", BigInteger, primary_key=True, autoincrement=False),
    Column("actor", String, nullable=False),
)


# The `serve` processes that share the database.
replicas = Table(
    "replicas",
    metadata,
    Column("id", String, primary_key=True),
    Column("role", String, nullable=False),
    Column("storage", String, nullable=False),
    Column("started_at_us", BigInteger, nullable=False),
    # A count and not a time, so that no two machines' clocks are ever compared.
    Column("beats", BigInteger, nullable=False),
)

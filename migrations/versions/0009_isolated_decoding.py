"""Drops the list of files that crash a decoder, which no longer takes the service with it."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.drop_table("crashers")

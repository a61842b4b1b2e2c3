"""The reading that a case still needs, and who has read it."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for name in ("awaits", "first_reader", "second_reader"):
        op.add_column("cases", sa.Column(name, sa.String))
